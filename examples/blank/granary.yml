version: 1

# Fill this in, then run `granary check` and `granary run`.
# `granary init DIR --example shop` makes a project that already works.

sources:
#  crm:
#    type: files                      # or sqlite, postgres, mysql or http
#    tables:
#      customers: {path: data/customers.csv, key: id}
#      orders: {path: data/orders/*.csv, extract: changes, key: id}

dimensions:
#  dim_customer:
#    sql: select id, name, city from crm.customers
#    key: id
#    history: {city: 2}               # a change of city starts a new version
#  dim_date: {kind: date}

facts:
#  fact_orders:
#    sql: select id, customer_id, ordered_at, amount from crm.orders
#    key: id
#    time: ordered_at
#    roles:
#      customer: {to: dim_customer, by: customer_id}
#      date: {to: dim_date, by: ordered_at}

marts:
#  revenue_by_city:
#    sql: |
#      select c.city, sum(f.amount) as revenue
#      from dw.fact_orders f join dw.dim_customer c using (customer_key)
#      group by c.city
#    key: city
