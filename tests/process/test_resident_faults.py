"""A server's runtime outlives its runs, so a statement that fails must leave no trace in it.

fault_shim.so must lie beside the binary.
"""

from serving import Server, eventually
from streamed_project import ODS, TABLES, Streaming

MODELS = """
dimensions:
  dim_owner: {key: id, history: 2, sql: "select id, name from pg.owners"}
facts:
  fact_accounts:
    key: id
    sql: select id, owner, balance from pg.accounts
    roles: {holder: {to: dim_owner, by: owner, current: true}}
marts:
  totals: {key: name, sql: "select name, sum(balance) + %d as total from ods.balances group by name"}
"""


class Faults(Streaming):
    def start_server(self) -> Server:
        return self.enterContext(Server(self.folder, fault_pause=0))

    def sweep(self, numbers: range, text: str, edits_at: int) -> None:
        self.declare(TABLES, ODS + MODELS % 0)
        self.granary("run")
        served, changes, extra = self.serve(), 0, 0
        for number in numbers:
            if number == edits_at:
                self.declare(TABLES, ODS + MODELS % (extra := 1000))
            served.order_fault(number, text)
            while served.orders.exists():
                changes += 1
                self.sql(f"update accounts set balance = {changes} where id = 1; update owners set name = 'n{changes}'")
                served.await_rows("select name, total from mart.totals", [[f"n{changes}", 900 + changes + extra]])
                served.await_rows("select balance from dw.fact_accounts where id = 1", [[changes]])
        eventually(lambda: {table["status"] for table in served.get("/api/status")["tables"]}, {"current"})
        self.assertIn("planted fault", served.log())
        served.stop()
        self.assertEqual(self.balances(), ["100", *map(str, range(1, changes + 1))])
        self.assertEqual(self.rows("select count(*) from dw.dim_owner where id = 1"), [str(changes + 1)])
        self.granary("verify")

    def test_each_commit_fails_once(self) -> None:
        self.sweep(range(1, 5), "COMMIT", edits_at=3)

    def test_statements_fail_in_turn(self) -> None:
        self.sweep(range(1, 60, 3), "", edits_at=31)
