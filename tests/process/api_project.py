"""A project of one table, api.t, and the API that it reads."""

import os
from unittest.mock import patch

from harness import ProjectTest
from web_server import WebServer

SECRET = "s3cret-t0ken"
ROWS = [{"id": n} for n in range(1, 6)]


def two_from(start: str | int) -> list[dict[str, int]]:
    return ROWS[int(start) : int(start) + 2]


class ApiTest(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        self.api = self.enterContext(WebServer())
        self.enterContext(patch.dict(os.environ, TOKEN=SECRET, no_proxy="*"))

    def project(self, table: str = "", source: str = "retries: 0", url: str = "") -> None:
        self.write(
            "granary.yml",
            f"""
            version: 1
            sources:
              api:
                type: http
                url: {url or self.api.url + "/v1"}
                headers: {{X-Token: "${{TOKEN}}"}}
                {source}
                tables:
                  t: {{path: things, key: id, {table}}}
            """,
        )

    def assert_collects_all(self) -> None:
        self.granary("run")
        self.assertEqual(self.rows("select id from api.t order by id"), ["1", "2", "3", "4", "5"])

    def assert_breaks(self, message: str) -> None:
        done = self.granary("run", status=1)
        self.assertIn(message, done.stdout + done.stderr)
        self.assertNotIn(SECRET, done.stdout + done.stderr)
        self.assertNotIn(SECRET.encode(), (self.folder / "warehouse.duckdb").read_bytes())

    def targets(self) -> list[str]:
        return [request.target for request in self.api.requests]

    def start_anew(self, table: str, source: str = "retries: 0") -> None:
        (self.folder / "warehouse.duckdb").unlink(missing_ok=True)
        self.api.requests.clear()
        self.project(table, source)
