-- By hand, knowing that payments are only ever added: carry the balances into a new day, then work out the accounts
-- that have new payments again, from the day of their earliest.
BEGIN;
CREATE TEMP TABLE news AS FROM read_parquet(printf('payments/%03d.parquet', getvariable('batch')));
INSERT INTO payments FROM news;
INSERT INTO balance
SELECT account, balance, getvariable('today'), strftime(getvariable('today'), '%Y%m%d')::BIGINT
FROM balance
WHERE period = getvariable('today') - 1 AND NOT EXISTS (FROM balance WHERE period = getvariable('today'));

CREATE TEMP TABLE touched AS SELECT account, min(paid_at)::DATE AS since FROM news GROUP BY ALL;
DELETE FROM balance b USING touched t WHERE b.account = t.account AND b.period >= t.since;
INSERT INTO balance
WITH daily AS (
  SELECT account, greatest(paid_at::DATE, since) AS period, sum(amount) AS amount
  FROM payments JOIN touched USING (account) GROUP BY ALL
), days AS (
  SELECT account, since + unnest(range(getvariable('today') + 1 - since))::INTEGER AS period FROM touched
)
SELECT account, sum(amount) OVER (PARTITION BY account ORDER BY period), period, strftime(period, '%Y%m%d')::BIGINT
FROM days LEFT JOIN daily USING (account, period);
COMMIT;
