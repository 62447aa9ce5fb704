-- The hand-written baseline for a batch whose customer changes are backdated: each splits the version that held
-- then, and takes over its later sales. Set the variable batch first.
BEGIN;
CREATE TEMP MACRO arrived(name) AS TABLE
FROM read_parquet(printf('data/%s/%03d.parquet', name, getvariable('batch')));
CREATE TEMP TABLE new_customers AS FROM arrived('customers');
CREATE TEMP TABLE new_products AS FROM arrived('products');
CREATE TEMP TABLE new_sales AS FROM arrived('sales');
INSERT INTO customers FROM new_customers;
INSERT INTO products FROM new_products;
INSERT INTO sales FROM new_sales;

CREATE TEMP TABLE new_versions AS
SELECT (SELECT max(customer_key) FROM dim_customer) + row_number() OVER () AS customer_key, c.id, c.name, c.email,
       c.segment, t.city, t.region, c.updated_at AS valid_from, d.valid_to, d.customer_key AS split_key
FROM new_customers c LEFT JOIN cities t ON t.id = c.city_id
JOIN dim_customer d ON d.id = c.id AND c.updated_at >= d.valid_from AND c.updated_at < d.valid_to;
UPDATE dim_customer d SET valid_to = n.valid_from FROM new_versions n WHERE d.customer_key = n.split_key;
INSERT INTO dim_customer SELECT * EXCLUDE (split_key) FROM new_versions;
UPDATE fact_sales f SET customer_key = n.customer_key FROM new_versions n
WHERE f.customer_key = n.split_key AND f.sold_at >= n.valid_from;

UPDATE dim_product d SET name = n.name, category = n.category FROM new_products n WHERE d.id = n.id;

CREATE TEMP TABLE new_facts AS FROM keyed('new_sales');
DELETE FROM fact_sales WHERE id IN (SELECT id FROM new_facts);
INSERT INTO fact_sales FROM new_facts;

CREATE TEMP TABLE changed_days AS
SELECT date_key FROM new_facts
UNION SELECT date_key FROM fact_sales WHERE customer_key IN (SELECT customer_key FROM new_versions);
DELETE FROM daily_revenue WHERE date_key IN (FROM changed_days);
INSERT INTO daily_revenue
SELECT f.date_key, c.region, sum(f.amount), count(*)
FROM fact_sales f JOIN dim_customer c USING (customer_key)
WHERE f.date_key IN (FROM changed_days) GROUP BY ALL;
COMMIT;
