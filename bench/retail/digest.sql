-- What Granary and the baseline must agree on: every row of the mart, and every sale with what its keys lead to.
SELECT * FROM (
  SELECT count(*) AS mart_rows, sum(revenue) AS revenue,
         sum(hash(concat_ws('|', date_key, region, revenue, sales))) AS mart_hash
  FROM mart.daily_revenue
), (
  SELECT count(*) AS sales,
         sum(hash(f.id, f.amount::DECIMAL(18, 2), f.date_key::BIGINT, c.id, c.segment, c.city, p.id, p.category)) AS sales_hash
  FROM dw.fact_sales f JOIN dw.dim_customer c USING (customer_key) JOIN dw.dim_product p USING (product_key)
)
