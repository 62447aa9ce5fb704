-- By hand: keep the payments, and run each account's daily sums over every day since its first.
CREATE TABLE payments AS FROM 'payments/000.parquet';
CREATE TABLE balance AS
WITH daily AS (
  SELECT account, paid_at::DATE AS period, sum(amount) AS amount FROM payments GROUP BY ALL
), totals AS (
  SELECT account, period AS since, sum(amount) OVER days AS balance,
         lead(period, 1, getvariable('today') + 1) OVER days AS until
  FROM daily WINDOW days AS (PARTITION BY account ORDER BY period)
), days AS (
  SELECT account, balance, since + unnest(range(until - since))::INTEGER AS period FROM totals
)
SELECT *, year(period) * 10000 + month(period) * 100 + day(period) AS date_key FROM days;
