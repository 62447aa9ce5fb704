"""A project over a new PostgreSQL database."""

import json
import subprocess
import textwrap
from typing import Any

from harness import ProjectTest
from servers import PASSWORD, Postgres, shared_postgres


class PostgresTest(ProjectTest):
    """The source is named `pg`."""

    def make_server(self) -> Postgres:
        return shared_postgres()

    def setUp(self) -> None:
        super().setUp()
        self.server = self.make_server()
        self.database = self.server.new_database()
        self.warnings = ""

    def sql(self, script: str) -> list[str]:
        return self.server.sql(self.database, script)

    def declare(self, tables: str, rest: str = "", url: str = "", settings: str = "") -> None:
        source = f"type: postgres\nurl: {url or self.server.url(self.database)}\n{settings}\ntables:\n"
        source += textwrap.indent(textwrap.dedent(tables), "  ")
        self.save(
            "granary.yml", f"version: 1\nsources:\n  pg:\n{textwrap.indent(source, '    ')}\n{textwrap.dedent(rest)}"
        )

    def steps(self, *arguments: str, status: int = 0) -> dict[str, dict[str, Any]]:
        """Runs a command, by default `run`, and gives its steps by name."""
        done = self.granary(*(arguments or ["run"]), "--json", status=status)
        self.assertNotIn(PASSWORD, done.stdout + done.stderr)
        self.warnings = "".join(line for line in done.stderr.splitlines() if line.startswith("warning"))
        return {step["name"]: step for step in json.loads(done.stdout)["steps"]}

    def error_of(self, table: str) -> str:
        return str(self.steps("run", status=1)[f"pg.{table}"]["error"])

    def assert_mirrored(self, table: str, columns: str = "*") -> None:
        self.assertCountEqual(
            self.rows(f"select {columns} from pg.{table}"), self.sql(f"select {columns} from {table}")
        )

    def history(self, table: str, columns: str) -> list[str]:
        return self.rows(f"select {columns}, _deleted from psa.pg__{table} order by 1, _effective_at")

    def open_transaction(self, script: str, database: str = "") -> subprocess.Popen[str]:
        """Begins one and runs the statements. `commit` ends it."""
        client = self.enterContext(
            subprocess.Popen(
                self.server.psql(database or self.database), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        )
        assert client.stdin is not None and client.stdout is not None
        print(f"begin; {script}; select 'open';", file=client.stdin, flush=True)
        self.assertEqual(client.stdout.readline(), "open\n")
        return client

    def reader_url(self) -> str:
        """Of a user who may read the tables that there are, and no more."""
        user = f"reader_{self.database}"
        self.sql(
            f"create role {user} login password '{PASSWORD}'; grant select on all tables in schema public to {user}"
        )
        return self.server.url(self.database, user)

    def commit(self, client: subprocess.Popen[str], script: str = "commit;") -> None:
        client.communicate(script)
        self.assertEqual(client.returncode, 0)

    def slots(self, columns: str = "slot_name") -> list[str]:
        return self.sql(f"select {columns} from pg_replication_slots where database = current_database()")
