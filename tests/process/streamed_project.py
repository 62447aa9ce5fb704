"""A join of two tables of PostgreSQL, and a server that follows their log."""

from postgres_project import PostgresTest
from serving import Server

TABLES = "accounts: {extract: log}\nowners: {extract: log}"
ODS = """
ods:
  balances:
    sql: select a.id, a.balance, o.name from pg.accounts a join pg.owners o on o.id = a.owner
    key: id
"""


class Streaming(PostgresTest):
    def setUp(self) -> None:
        super().setUp()
        self.sql("""create table owners (id int primary key, name text); insert into owners values (1, 'Ann');
            create table accounts (id int primary key, owner int, balance int);
            insert into accounts select n, 1, 100 from generate_series(1, 10) n""")
        self.declare(TABLES, ODS)

    def start_server(self) -> Server:
        return self.enterContext(Server(self.folder))

    def serve(self) -> Server:
        served = self.start_server()
        served.await_first_run()
        return served

    def assert_arrives(self, served: Server, balance: int) -> None:
        self.sql(f"update accounts set balance = {balance} where id = 1")
        served.await_rows("select balance from ods.balances where id = 1", [[balance]])

    def balances(self) -> list[str]:
        return self.rows("select balance from psa.pg__accounts where id = 1 order by _effective_at")

    def is_streaming(self, served: Server) -> bool:
        return bool(served.get("/api/status")["server"]["sources"][0]["streaming"])
