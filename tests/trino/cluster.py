"""What the tests on Trino share. They take their servers from tests/process, which must be on PYTHONPATH."""

import functools
import json
import os
import subprocess
from pathlib import Path
from typing import Any
from unittest.mock import patch

from harness import ProjectTest
from trino_server import Trino, ask

SHOP = """version: 1
sources:
  shop:
    type: files
    tables:
      customers: {path: customers.csv, key: id}
      orders: {path: orders.csv, key: id}
dimensions:
  dim_customer: {sql: "select id, city from shop.customers", key: id, history: 2}
facts:
  fact_orders:
    sql: select id, customer_id, amount from shop.orders
    key: id
    roles: {customer: {to: dim_customer, by: customer_id, current: true}}
marts:
  total: {sql: "select 1 as one, sum(amount) as amount from dw.fact_orders", key: one}
"""


@functools.cache
def shared_setting() -> str:
    """That of `./dev with-trino`, or else of a cluster for all the tests of this process."""
    return os.environ.get("GRANARY_WAREHOUSE") or Trino().start().setting()


class TrinoTest(ProjectTest):
    """Its folder's warehouse is on the shared cluster, under a prefix of its own."""

    def setUp(self) -> None:
        super().setUp()
        self.prefix = "t" + "".join(filter(str.isalnum, self.folder.name[-8:])) + "x"
        self.setting: dict[str, Any] = json.loads(self.base_setting()) | {"prefix": self.prefix}
        self.enterContext(patch.dict(os.environ))
        self.use()

    def base_setting(self) -> str:
        return shared_setting()

    def use(self, **changes: object) -> None:
        os.environ["GRANARY_WAREHOUSE"] = json.dumps(self.setting | changes)

    def use_duckdb(self) -> None:
        os.environ.pop("GRANARY_WAREHOUSE", None)

    def direct(self, sql: str) -> list[list[Any]]:
        """As any other client. `~` starts the name of one of this warehouse's schemas."""
        return ask(self.setting["url"], sql.replace("~", f"dw.{self.prefix}_"))

    def duckdb(self, sql: str) -> None:
        subprocess.run(["duckdb", "-bail"], input=sql, text=True, cwd=self.folder, check=True, capture_output=True)

    def write_shop(self, city: str = "Oslo", amount: int = 10) -> None:
        self.write("granary.yml", SHOP)
        self.write("customers.csv", f"id,city\n1,{city}\n2,Rome\n")
        self.write("orders.csv", f"id,customer_id,amount\n1,1,{amount}\n2,2,5\n")

    def landed(self) -> list[Path]:
        return list(Path(self.setting["landing"]).glob(f"dw_{self.prefix}_granary/*"))
