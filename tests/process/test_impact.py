"""What `granary impact` predicts is what a run does once the column is really gone."""

import json
import shutil
import sqlite3
from contextlib import closing

from harness import ProjectTest

PROJECT = """
version: 1
sources:
  db:
    type: sqlite
    path: db.sqlite
    tables:
      people: {extract: watermark, watermark: serial, checks: {adult: age >= 18}, exclude: secret}
      cities: {}
      towns: {from: cities}
      notes: {query: "select id, body from notes", key: id}
  pos:
    type: files
    tables:
      sales: {path: sales.csv, key: id, changed_at: sold, delete_when: void, columns: {cost: double}}
ods:
  people: {sql: select * from db.people, key: id}
  pivoted: {sql: "pivot (select size from db.towns) on size in (1, 2) using count(*)"}
dimensions:
  dim_person: {sql: "select id, city from ods.people", key: id, roles: {city: {to: dim_city, by: city}}}
  dim_city: {sql: "select id, name from db.cities", key: id}
  dim_flags: {kind: junk, columns: channel}
  dim_date: {kind: date}
facts:
  fact_sales:
    sql: select * from pos.sales
    key: id
    roles: {person: {to: dim_person, by: person}, date: {to: dim_date, by: sold}, flags: {to: dim_flags, by: channel}}
    measures: {revenue: {sum: amount}}
  fact_units:
    kind: periodic
    every: year
    since: 2024-01-01
    sql: select person, sum(units) as units from pos.sales where sold < $period_end group by person
    key: person
marts:
  cube: {measures: revenue, by: flags.channel}
"""

# Each table's one row. Its first column is its primary key.
TABLES: dict[str, dict[str, object]] = {
    "db.people": {"id": 1, "serial": 1, "age": 30, "city": 1, "name": "Ann", "secret": "x"},
    "db.cities": {"id": 1, "name": "Oslo", "size": 2, "motto": "x"},
    "db.notes": {"id": 1, "body": "x"},
    "pos.sales": {
        "id": 1,
        "sold": "2024-01-01",
        "void": "false",
        "cost": 1,
        "person": 1,
        "amount": 5,
        "units": 1,
        "channel": "web",
        "remark": "x",
    },
}
FATES = ("broken", "stopped", "intact")


class Impact(ProjectTest):
    def write_sources(self, without: str = "") -> None:
        (self.folder / "db.sqlite").unlink(missing_ok=True)
        for table, whole in TABLES.items():
            row = {column: value for column, value in whole.items() if f"{table}.{column}" != without}
            source, name = table.split(".")
            if source == "pos":
                self.write(f"{name}.csv", f"{','.join(row)}\n{','.join(map(str, row.values()))}\n")
                continue
            columns = ", ".join("id integer primary key" if column == "id" else column for column in row)
            with closing(sqlite3.connect(self.folder / "db.sqlite")) as database, database:
                database.execute(f"create table {name} ({columns})")
                database.execute(f"insert into {name} values ({','.join('?' * len(row))})", list(row.values()))

    def predicted(self, column: str) -> dict[str, set[str]]:
        impact = json.loads(self.granary("impact", column, "--json").stdout)
        return {fate: set(impact[fate]) for fate in FATES}

    def test_the_loss_of_each_column_does_what_was_predicted(self) -> None:
        self.write("granary.yml", PROJECT)
        self.write_sources()
        before_any_run = self.predicted("db.cities.id")
        self.granary("run")
        self.assertEqual(self.predicted("db.cities.id"), before_any_run)
        loaded = shutil.copy(self.folder / "warehouse.duckdb", self.folder / "loaded")
        harmless = set()
        for column in (f"{table}.{column}" for table, row in TABLES.items() for column in row):
            with self.subTest(column):
                shutil.copy(loaded, self.folder / "warehouse.duckdb")
                predicted = self.predicted(column)
                self.write_sources(without=column)
                steps = json.loads(self.granary("run", "--json", status=int(bool(predicted["broken"]))).stdout)["steps"]
                actual: dict[str, set[str]] = {fate: set() for fate in FATES}
                for step in steps:
                    actual[step["status"] if step["status"] in FATES else "intact"].add(step["name"])
                self.assertEqual(actual, predicted)
                if not predicted["broken"]:
                    harmless.add(column)
        self.assertEqual(harmless, {"db.people.name", "db.people.secret", "db.cities.motto", "pos.sales.remark"})
