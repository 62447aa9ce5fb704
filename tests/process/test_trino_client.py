"""Trino's client protocol, against a server that only pretends. tests/trino has those that need a cluster."""

import base64
import json
import os
import signal
import time
from collections.abc import Callable
from unittest.mock import patch

from harness import HANG_SECONDS, ProjectTest
from servers import PASSWORD
from serving import eventually
from web_server import Reply, Request, WebServer

MARK = [1, "", json.dumps({"format": 1, "views_in": "dw"})]


def entry(schema: str, name: str, column: str) -> list[object]:
    counts = dict.fromkeys(("most_rows", "writes", "tidied_at", "last_ending", "sweep_through", "sweep_from"), 0)
    shape = {
        "schema": schema,
        "name": name,
        "columns": [[column, "BIGINT"]],
        "stored": name,
        "select": "",
        "inputs": [],
    }
    return [1, f"{schema}.{name}", json.dumps(shape | counts)]


class ClientTest(ProjectTest):
    """The warehouse has one table, and `pages` answers the query of it."""

    def setUp(self) -> None:
        super().setUp()
        self.server = self.enterContext(WebServer())
        self.server.answer = self.answer
        self.pages: Callable[[Request], Reply] = lambda _: self.page(data=[[7]])
        self.enterContext(patch.dict(os.environ))
        os.environ.pop("GRANARY_WAREHOUSE", None)
        self.declare()

    def declare(self, **settings: object) -> None:
        usual = {
            "engine": "trino",
            "url": self.server.url,
            "catalog": "dw",
            "staging_catalog": "stage",
            "landing": "in",
        }
        self.write("granary.yml", f"version: 1\nwarehouse: {json.dumps(usual | settings)}\n")

    def page(self, following: str = "", **members: object) -> Reply:
        link = {"nextUri": following if "://" in following else self.server.url + following} if following else {}
        return Reply({"id": "q", "stats": {}} | link | members)

    def answer(self, request: Request) -> Reply:
        if request.body.startswith("SELECT number, entry, value"):
            return self.page(data=[entry("meta", "warehouse", "format_version"), entry("dw", "t", "n"), MARK])
        if "format_version" in request.body:
            return self.page(data=[[1]])
        return Reply(status=204) if request.method == "DELETE" else self.pages(request)

    def failure(self, status: int = 1) -> str:
        errors = self.granary("query", "from dw.t", status=status).stderr
        self.assertNotIn(PASSWORD, errors)
        return errors

    def test_rows_may_be_on_any_page(self) -> None:
        pages = {
            "/v1/statement": self.page("/1", data=[[1]]),
            "/1": self.page("/2"),
            "/2": self.page("/3", data=[[2], [None]]),
            "/3": self.page(data=[[9007199254740993]]),
        }
        self.pages = lambda request: pages[request.path]
        self.assertEqual(self.rows("select n from dw.t"), ["1", "2", "", "9007199254740993"])
        headers = self.server.requests[0].headers
        self.assertEqual((headers["X-Trino-User"], headers["X-Trino-Time-Zone"]), ("granary", "UTC"))
        self.assertIn("query_max_run_time=7200s", headers["X-Trino-Session"])

    def test_a_busy_gateway_and_a_cluster_that_is_starting_are_tried_again(self) -> None:
        starting = self.page(error={"errorName": "NO_NODES_AVAILABLE", "message": "No nodes"})
        replies = [
            Reply(status=503),
            starting,
            self.page("/1"),
            Reply(status=502),
            Reply(status=429),
            Reply(status=504),
        ]
        self.pages = lambda _: replies.pop(0) if replies else self.page(data=[[7]])
        self.assertEqual(self.rows("from dw.t"), ["7"])
        self.assertEqual([request.path for request in self.server.requests[-4:]], ["/1"] * 4)

    def test_failures_name_their_cause(self) -> None:
        self.declare(retries=1, password=PASSWORD)
        for reply, cause in (
            (self.page(error={"errorName": "DIVISION_BY_ZERO", "message": "Division by zero"}), "Trino: Division by"),
            (Reply(status=503), "answered 503, on the last of 2 tries"),
            (Reply(status=401), "check the warehouse's `user`"),
            (Reply(status=404), "coordinator's address"),
            (Reply(b"<html>"), "its answer is not Trino's"),
            (self.page(data=[[1, 2]]), "rows of another length"),
        ):
            self.pages = lambda _, reply=reply: reply  # type: ignore[misc]
            self.assertIn(cause, self.failure())

    def test_a_statement_is_cancelled_at_an_interrupt_and_at_its_time_limit(self) -> None:
        def for_ever(_: Request) -> Reply:
            time.sleep(0.05)
            return self.page("/more")

        self.pages = for_ever
        query = self.start("query", "from dw.t")
        eventually(lambda: any(request.path == "/more" for request in self.server.requests))
        query.send_signal(signal.SIGINT)
        query.communicate(timeout=HANG_SECONDS)
        self.assertEqual((self.server.requests[-1].method, self.server.requests[-1].path), ("DELETE", "/more"))

        self.declare(time_limit="1s")
        self.assertIn("longer than 1s", self.failure())
        self.assertEqual(self.server.requests[-1].method, "DELETE")

    def test_credentials_go_only_to_the_coordinator(self) -> None:
        other = self.enterContext(WebServer())
        other.answer = lambda _: self.page(data=[[7]])
        self.pages = lambda request: self.page("/own" if request.method == "POST" else other.url + "/far")
        basic = "Basic " + base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        os.environ["SECRET"] = PASSWORD
        for settings, header in (
            ({"user": "ann", "password": "${SECRET}"}, basic),
            ({"token": "${SECRET}"}, f"Bearer {PASSWORD}"),
        ):
            self.declare(**settings)
            self.server.requests.clear()
            self.assertEqual(self.rows("from dw.t"), ["7"])
            self.assertEqual({request.headers["Authorization"] for request in self.server.requests}, {header})
            self.assertIsNone(other.requests[-1].headers["Authorization"])

    def test_a_newer_format_is_refused(self) -> None:
        self.server.answer = lambda _: self.page(data=[[1, "", json.dumps({"format": 2})]])
        self.assertIn("format version 2, which is newer", self.failure())

    def test_wrong_settings_are_refused_before_anything_is_sent(self) -> None:
        for settings, cause in (
            ({"url": "http://trino.invalid", "password": PASSWORD}, "without TLS"),
            ({"url": "trino"}, "not a web address"),
            ({"engine": "presto"}, "trino"),
            ({"catalogue": "dw"}, "did you mean 'catalog'"),
            ({"prefix": 'a"b'}, "can't be part of a name"),
            ({"landing": "gs://bucket"}, "neither a folder nor"),
            ({"password": PASSWORD, "token": PASSWORD}, "keep one of the two"),
        ):
            self.declare(**settings)
            self.assertIn(cause, self.failure(2))
        self.assertEqual(self.server.requests, [])

    def test_the_variable_overrides_the_setting(self) -> None:
        os.environ["GRANARY_WAREHOUSE"] = "other.duckdb"
        self.granary("run")
        self.assertTrue((self.folder / "other.duckdb").exists())
        self.assertEqual(self.server.requests, [])
