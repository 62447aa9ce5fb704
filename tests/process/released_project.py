"""A project with every kind of extract, table and target, as each released format has stored it.

To record a format, with the program that was released with it: GRANARY=PROGRAM python released_project.py FORMAT
"""

import io
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

from postgres_project import PostgresTest
from web_server import Reply, WebServer

ARCHIVES = Path(__file__).parents[1] / "formats"
RECORDED_DAYS = (1, 2)

MODELS = """
maps: {segments: {r: retail, t: trade}}
ods:
  sales: {sql: "select * exclude (price), qty * price as amount from shop.sales", key: id}
  tips: {sql: "select _row_id as id, who, amount from shop.tips", key: id}
  cities: {sql: "select json_group_array(id) as ids, city from shop.customers group by city", key: city}
dimensions:
  dim_customer:
    sql: select id, name, name as born_as, city, segment from shop.customers
    key: id
    history: {born_as: 0, city: 2, segment: 3}
  dim_brand: {sql: "select id, name from web.brands", key: id, history: 2}
  dim_product: {sql: "select id, brand from depot.products", key: id, roles: {brand: {to: dim_brand, by: brand}}}
  dim_date: {kind: date}
  dim_time: {kind: time}
  dim_channel: {kind: junk, columns: [channel]}
facts:
  fact_sales:
    sql: select id, customer, sold, channel, amount from ods.sales
    key: id
    time: sold
    roles:
      buyer: {to: dim_customer, by: customer}
      date: {to: dim_date, by: sold}
      time: {to: dim_time, by: sold}
      channel: {to: dim_channel, by: channel}
    measures: {revenue: {sum: amount}}
  fact_stock:
    kind: periodic
    every: month
    since: 2024-01-01
    sql: select product, units from shop.stock
    key: product
    roles: {product: {to: dim_product, by: product}}
  fact_orders:
    kind: accumulating
    sql: select id, status from pg.orders
    key: id
    milestones: {shipped: status = 'shipped'}
marts:
  by_city: {measures: [revenue], by: [buyer.city]}
  top_rate: {sql: "select max(rate) as rate from shop.rates"}
publish:
  lake: {type: parquet, path: out/lake, tables: [dw.dim_customer, dw.fact_sales]}
  laptop: {type: duckdb, path: out/readers.duckdb, tables: [dw.dim_customer, dw.fact_sales]}
"""

SOURCES = """
sources:
  shop:
    type: files
    tables:
      customers:
        path: in/customers*.csv
        extract: changes
        key: id
        changed_at: changed
        delete_when: gone
        columns: {segment: {map: segments}}
      sales: {path: in/sales*.csv, extract: changes, key: id, checks: {positive: qty > 0}}
      tips: {path: in/tips.csv, extract: changes}
      stock: {path: in/stock*.csv, extract: snapshots, key: product}
      rates: {path: in/rates.csv, exclude: pin}
      retired: {path: in/retired.csv, key: id, extract: RETIRED}
  depot: {type: sqlite, path: in/depot.db, tables: {products: {extract: watermark, changed_at: changed}}}
  web: {type: http, url: "API", tables: {brands: {key: id}}}
"""

FILES = {
    1: {
        "customers1.csv": "id,name,city,segment,changed,gone\n"
        "1,Ada,Oslo,r,2024-01-01,false\n2,Bo,Lima,t,2024-01-02,false\n3,Cy,Pune,?,2024-01-02,false\n",
        "sales9.csv": "id,customer,sold,channel,qty,price\n1,1,2024-01-05 09:00,1,1,10\n2,1,2024-02-05 10:00,2,2,20\n"
        "3,2,2024-01-07 11:00,1,1,30\n4,4,2024-01-08 12:00,1,1,40\n5,2,2024-01-09 13:00,1,0,50\n6,ragged\n",
        "tips.csv": "who,amount\na,1\na,1\n",
        "stock-2024-01-15.csv": "product,units\n1,5\n2,6\n",
        "rates.csv": "rate,pin\n1,11\n1,12\n2,13\n",
        "retired.csv": "id\n1\n",
    },
    2: {
        "customers2.csv": "id,name,city,segment,changed,gone\n1,Ada L,Rome,t,2024-02-01,false\n2,,,,2024-03-01,true\n",
        "sales10.csv": "id,customer,sold,channel,qty,price\n2,1,2024-02-05 10:00,3,2,20\n",
        "tips.csv": "who,amount\na,1\na,1\nb,2\n",
        "stock-2024-02-15.csv": "product,units\n1,4\n2,many\n",
        "rates.csv": "rate,pin\n1,11\n2,13\n3,14\n",
    },
    3: {
        "customers3.csv": "id,name,city,segment,changed,gone\n"
        "1,Ada,Bern,r,2024-01-20,false\n4,Di,Oslo,r,2024-01-03,false\n5,Ed,Oslo,r,2024-03-03,false\n",
        "sales11.csv": "id,customer,sold,channel,qty,price\n7,5,2024-03-05 10:00,2,1,70\n",
        "tips.csv": "who,amount\na,1\na,1\nb,2\na,1\n",
        "stock-2024-01-20.csv": "product,units\n1,9\n3,1\n",
        "rates.csv": "rate,pin\n1,11\n1,15\n3,14\n",
    },
}

PRODUCTS = {
    1: "create table products (id integer primary key, brand integer, changed timestamp);"
    "insert into products values (1, 1, '2024-01-01 00:00:00'), (2, 3, '2024-01-02 00:00:00')",
    2: "update products set brand = 2, changed = '2024-03-01 00:00:00' where id = 1",
    3: "insert into products values (3, 1, '2024-04-01 00:00:00')",
}

ORDERS = {
    1: "create table orders (id int primary key, status text, changed timestamp);"
    "insert into orders values (1, 'new', '2024-01-01'), (2, 'new', '2024-01-02')",
    2: "update orders set status = 'shipped', changed = '2024-03-01' where id = 1",
    3: "update orders set status = 'shipped', changed = '2024-04-01' where id = 2",
}

BRANDS = {1: ["Elm", "Fir"], 2: ["Elm", "Yew"], 3: ["Oak", "Yew", "Ash"]}


class ReleasedProject(PostgresTest):
    def setUp(self) -> None:
        super().setUp()
        self.api = self.enterContext(WebServer())
        self.day = 0

    def advance_to(self, day: int, slot: str) -> None:
        """Brings the sources from where they stand to that day."""
        (self.folder / "in").mkdir(exist_ok=True)
        while self.day < day:
            self.day += 1
            for name, text in FILES[self.day].items():
                self.write(f"in/{name}", text)
            with closing(sqlite3.connect(self.folder / "in" / "depot.db")) as depot:
                depot.executescript(PRODUCTS[self.day])
            self.sql(ORDERS[self.day])
        self.api.answer = lambda _: Reply([{"id": id, "name": name} for id, name in enumerate(BRANDS[day], 1)])
        self.declare("orders: {extract: log, changed_at: changed}", MODELS, settings=slot)
        (self.folder / "models").mkdir(exist_ok=True)
        sources = SOURCES.replace("API", self.api.url).replace("RETIRED", "full" if day == 1 else "none")
        self.write("models/sources.yml", sources)

    def clock(self) -> list[str]:
        return ["--now", f"2024-0{self.day + 1}-20"]

    def run_days(self, days: tuple[int, ...], slot: str) -> None:
        for day in days:
            self.advance_to(day, slot)
            self.steps("run", *self.clock())

    def unpack(self, archive: Path, name: str) -> None:
        with tarfile.open(archive) as files:
            files.extractall(self.folder / "unpacked", filter="data")
        shutil.copytree(self.folder / "unpacked" / name, self.folder, symlinks=True, dirs_exist_ok=True)

    def record(self, archive: tarfile.TarFile, name: str, slot: str) -> None:
        self.run_days(RECORDED_DAYS, slot)
        for path in ("warehouse.duckdb", "out"):
            archive.add(self.folder / path, f"{name}/{path}")


def record(number: str) -> None:
    """A slot's usual name tells where its warehouse was made, and one that the project gives does not."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz") as archive:
        for name, slot in (("named-slot", "slot: released"), ("usual-slot", "")):
            project = ReleasedProject()
            project.setUp()
            project.record(archive, name, slot)
            project.doCleanups()
    ARCHIVES.mkdir(exist_ok=True)
    (ARCHIVES / f"{number}.tar.xz").write_bytes(packed.getvalue())


if __name__ == "__main__":
    record(sys.argv[1])
