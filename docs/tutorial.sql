-- The made-up database that tutorial.md starts from.
create table cities (id int primary key, name text, country text);
create table customers (
  id int primary key, name text, city_id int references cities, password_hash text, updated_at timestamptz);
create table products (id int primary key, title text, category text);
create table orders (
  id int primary key, customer_id int references customers, product_id int references products,
  ordered_at timestamptz, quantity int, amount numeric(10, 2));

insert into cities values (1, 'Oslo', 'Norway'), (2, 'Lima', 'Peru'), (3, 'Lisbon', 'Portugal');
insert into customers values
  (1, 'Ada', 1, 'x', '2024-01-01'), (2, 'Ben', 2, 'x', '2024-01-01'), (3, 'Cleo', 1, 'x', '2024-01-01');
insert into products values (1, 'Kettle', 'kitchen'), (2, 'Lamp', 'home');
insert into orders values
  (1, 1, 1, '2024-01-10 10:00Z', 1, 40), (2, 2, 2, '2024-01-20 15:00Z', 2, 50),
  (3, 3, 2, '2024-02-05 09:00Z', 1, 25), (4, 1, 2, '2024-02-18 17:00Z', 4, 100);
