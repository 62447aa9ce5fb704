"""Web APIs: pages, parameters, retries, and where credentials go."""

import base64
import gzip
import math
import os
import signal
import ssl
import threading
import time
from collections.abc import Callable
from email.utils import formatdate

from api_project import ROWS, SECRET, ApiTest, two_from
from harness import HANG_SECONDS
from servers import PROGRAMS
from web_server import Reply, Request, WebServer


class Requests(ApiTest):
    def test_the_address_is_put_together_and_encoded(self) -> None:
        self.project('params: {q: "a b&c=é", tag: [x, y], empty: ""}', url=self.api.url + "/v1/?key=k")
        self.write("granary.yml", (self.folder / "granary.yml").read_text().replace("things", '"/é s/a%2Fb?z=1%2B"'))
        self.api.answer = lambda _: Reply(ROWS)
        self.assert_collects_all()
        self.assertEqual(self.targets(), ["/v1/%C3%A9%20s/a%2Fb?key=k&z=1%2B&q=a%20b%26c%3D%C3%A9&tag=x&tag=y&empty="])
        self.assertEqual(self.api.requests[0].headers["X-Token"], SECRET)

    def test_a_compressed_answer_with_nested_values(self) -> None:
        self.project("records: result.items")
        body = b'{"result": {"items": [{"id": 1, "price": 0.10, "tags": ["a", "b"], "to": {"city": "Oslo"}}]}}'
        self.api.answer = lambda _: Reply(gzip.compress(body), headers={"Content-Encoding": "gzip"})
        self.granary("run")
        self.assertEqual(self.rows('select price, tags[2], "to".city from api.t'), ["0.10,b,Oslo"])

    def test_the_watermark_is_left_out_until_there_is_one(self) -> None:
        self.project(
            'extract: watermark, changed_at: seen, lookback: 1h, params: {q: "seen>={watermark}", '
            'local: "{watermark:%d/%m/%Y %H:%M}", all: y}',
            "timezone: Europe/Oslo",
        )
        self.api.answer = lambda _: Reply([{"id": 1, "seen": "2024-03-01T10:00:00.5Z"}])
        self.granary("run")
        self.api.answer = lambda _: Reply([])
        self.granary("run")
        self.granary("run")
        later = {"q": "seen>=2024-03-01T09:00:00Z", "local": "01/03/2024 10:00", "all": "y"}
        self.assertEqual([request.params for request in self.api.requests], [{"all": "y"}, later, later])
        self.assertEqual(self.rows("select id from api.t"), ["1"])

    def test_a_watermark_that_is_a_number(self) -> None:
        self.project('extract: watermark, watermark: id, params: {from: "{watermark}"}')
        self.api.answer = lambda _: Reply(ROWS)
        self.granary("run")
        self.granary("run")
        self.assertEqual(self.targets(), ["/v1/things", "/v1/things?from=5"])

    def test_a_bad_row_is_located_by_its_number(self) -> None:
        self.project("paginate: {page: p}, params: {key: '${TOKEN}'}")
        self.api.answer = lambda r: Reply({"1": ROWS, "2": [{"id": None}], "3": []}[r.params["p"]])
        self.assert_collects_all()
        self.assertEqual(self.rows("select location from meta.quarantine"), ["t:6"])


class Pages(ApiTest):
    def test_a_link_in_the_page(self) -> None:
        def answer(request: Request) -> Reply:
            at = int(request.params.get("at", 0))
            link = {0: f"{self.api.url}/v1/things?at=2", 2: "things?at=4", 4: None}[at]
            return Reply({"value": two_from(at), "paging": {"@odata.nextLink": link}})

        self.project("records: value, paginate: {next: paging.@odata.nextLink}", url=self.api.url + "/v1?key=k")
        self.api.answer = answer
        self.assert_collects_all()
        self.assertEqual(self.targets(), ["/v1/things?key=k", "/v1/things?at=2&key=k", "/v1/things?at=4&key=k"])

    def test_the_link_header(self) -> None:
        links = {
            "0": r'</last>; title="; rel=next", <?at=2&fields=a,b>; title="\"<x>, y"; REL="prefetch Next"',
            "2": "<?at=4>; rel=next, <?at=0>; rel=prev",
            "4": '<?at=2>; rel="prev"; rel=next, <?at=9>; rel="next-archive", <?at=9>; anchor="/x"; rel=next',
        }
        self.project("params: {at: 0}, paginate: {next: link}")
        self.api.answer = lambda r: Reply(two_from(r.params["at"]), headers={"Link": links[r.params["at"]]})
        self.assert_collects_all()
        self.assertEqual(len(self.targets()), 3)

    def test_a_cursor_goes_past_an_empty_page_and_ends_at_one_that_stays(self) -> None:
        pages = {"": (ROWS[:2], "a+/="), "a+/=": ([], 7), "7": (ROWS[2:], "end"), "end": ([], "end")}
        self.project("records: data, params: {size: 2}, paginate: {cursor: next, param: after}")
        self.api.answer = lambda r: Reply(dict(zip(("data", "next"), pages[r.params.get("after", "")], strict=True)))
        self.assert_collects_all()
        self.assertEqual(self.targets()[-1], "/v1/things?size=2&after=end")

    def test_page_numbers_start_at_one(self) -> None:
        self.project("paginate: {page: p}")
        self.api.answer = lambda r: Reply(two_from(int(r.params["p"]) * 2 - 2))
        self.assert_collects_all()

    def test_page_numbers_start_where_params_says_and_may_end_in_no_content(self) -> None:
        self.project("params: {p: 0}, paginate: {page: p}")
        self.api.answer = lambda r: (
            Reply(status=204) if r.params["p"] == "3" else Reply(two_from(int(r.params["p"]) * 2))
        )
        self.assert_collects_all()

    def test_pages_may_end_in_null(self) -> None:
        self.project("records: data, paginate: {page: p}")
        self.api.answer = lambda r: Reply({"data": two_from(int(r.params["p"]) * 2 - 2) or None})
        self.assert_collects_all()

    def test_offsets_overlap_by_a_row(self) -> None:
        self.project("paginate: {offset: skip}")
        self.api.answer = lambda r: Reply(two_from(r.params["skip"]))
        self.assert_collects_all()
        self.assertEqual([request.params["skip"] for request in self.api.requests], ["0", "1", "2", "3", "4", "5"])

    def test_pages_that_never_end_are_stopped(self) -> None:
        cursor = "paginate: {cursor: next, param: at}"
        loops: list[tuple[str, Callable[[int], object], str]] = [
            ("paginate: {page: p}", lambda n: {"data": ROWS, "asked": n}, "the same rows as an earlier page"),
            (cursor, lambda n: {"data": [{"id": n}], "next": n % 3}, "a page that was read already"),
            (cursor, lambda n: {"data": [], "next": n}, "1000 pages with no rows"),
        ]
        for paginate, page, message in loops:
            with self.subTest(message):
                self.project(f"records: data, {paginate}")
                self.api.answer = lambda _, page=page: Reply(page(len(self.api.requests)))  # type: ignore[misc]
                self.assert_breaks(message)

    def test_a_failed_page_fails_the_copy(self) -> None:
        self.project("records: data, paginate: {next: next}")
        self.api.answer = lambda _: Reply({"data": ROWS})
        self.assert_collects_all()
        failures = {
            "page 2 of t from http://127.0.0.1": Reply({"error": SECRET}, 404),
            "answered 500": Reply(status=500),
            "not valid JSON: a list or an object": Reply(b"<html>Log in</html>"),
            "page 2 of t:1: this is not valid JSON": Reply(b""),
            "not valid JSON: unexpected end": Reply(b'{"data": [{"id": 3}'),
            "bytes missing": Reply(b'{"data": []}', headers={"Content-Length": "99"}),
            "no list of rows at `records: data`": Reply({"error": SECRET}),
            "one object, not a list": Reply({"data": {"id": 3}}),
            "`next` holds no link": Reply({"data": [], "next": {"url": "x"}}),
            "no web address": Reply({"data": [], "next": (self.folder / "granary.yml").as_uri()}),
            "redirected more than": Reply(status=302, headers={"Location": "/again"}),
            "larger than 256 MB": Reply(gzip.compress(bytes(257 << 20), 1), headers={"Content-Encoding": "gzip"}),
        }
        first = Reply({"data": ROWS[:2], "next": "/more"})
        for message, second in failures.items():
            with self.subTest(message):
                self.api.answer = lambda r, second=second: first if r.path == "/v1/things" else second  # type: ignore[misc]
                self.assert_breaks(message)
        self.assertEqual(self.rows("select count(*) from api.t"), ["5"])


class Retries(ApiTest):
    def test_passing_faults_are_tried_again_without_doubling_rows(self) -> None:
        replies = [Reply(status=503), Reply(b'[{"id": 9},', headers={"Content-Length": "99"}), Reply(ROWS)]
        self.project(source="")
        self.api.answer = lambda _: replies.pop(0)
        self.assert_collects_all()

    def test_tries_are_counted_and_a_refusal_gets_one(self) -> None:
        self.project(source="retries: 1")
        self.api.answer = lambda _: Reply(status=502)
        self.assert_breaks("on the last of 2 tries")
        self.api.answer = lambda _: Reply(status=401)
        self.assert_breaks("check the credentials")
        self.assertEqual(len(self.api.requests), 3)

    def assert_waits(self, header: Callable[[float], str]) -> None:
        """The server refuses until the time that it named, and there is only one more try."""
        opens: list[float] = []

        def answer(_: Request) -> Reply:
            opens.append(time.time() + 1)
            return (
                Reply(ROWS) if time.time() >= opens[0] else Reply(status=429, headers={"Retry-After": header(opens[0])})
            )

        self.project(source="retries: 1")
        self.api.answer = answer
        self.assert_collects_all()

    def test_retry_after_in_seconds(self) -> None:
        self.assert_waits(lambda _: "1")

    def test_retry_after_as_a_date(self) -> None:
        self.assert_waits(lambda opens: formatdate(math.ceil(opens), usegmt=True))

    def test_a_rate_limit_may_be_a_403(self) -> None:
        self.project(source="retries: 1")
        replies = [Reply(status=403, headers={"Retry-After": "0"}), Reply(ROWS)]
        self.api.answer = lambda _: replies.pop(0)
        self.assert_collects_all()
        spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 7200)}
        self.api.answer = lambda _: Reply(status=403, headers=spent)
        self.assert_breaks("for its rate limit, and asks for a longer wait")

    def test_the_servers_own_timeout_is_named(self) -> None:
        self.project()
        self.api.answer = lambda _: Reply(status=504)
        self.assert_breaks("a timeout of its own")

    def test_a_wait_of_hours_is_not_made(self) -> None:
        self.project(source="")
        self.api.answer = lambda _: Reply(status=429, headers={"Retry-After": "7200"})
        self.assert_breaks("asks for a longer wait")

    def hold(self, reply: Reply | None = None) -> threading.Event:
        """Gives the reply, or none while the test lasts. The event is set when a request has come."""
        asked, over = threading.Event(), threading.Event()
        self.addCleanup(over.set)

        def answer(_: Request) -> Reply:
            asked.set()
            if reply is None:
                over.wait()
            return reply or Reply()

        self.api.answer = answer
        return asked

    def test_a_silent_server_times_out(self) -> None:
        self.project(source="retries: 0\n                timeout: 1s")
        self.hold()
        self.assert_breaks("silent for 1s")

    def test_ctrl_c_ends_a_request_and_a_wait(self) -> None:
        self.project(source="timeout: 1h")
        for reply in (None, Reply(status=503, headers={"Retry-After": "800"})):
            asked = self.hold(reply)
            run = self.start("run")
            self.assertTrue(asked.wait(HANG_SECONDS))
            run.send_signal(signal.SIGINT)
            self.assertIn("interrupted", run.communicate(timeout=HANG_SECONDS)[1], "it stopped in good order")


class Credentials(ApiTest):
    def setUp(self) -> None:
        super().setUp()
        self.other = self.enterContext(WebServer())
        self.other.answer = lambda _: Reply(ROWS[2:])
        self.url = self.api.url.replace("//", "//ann:p%40${TOKEN}@") + "?key=${TOKEN}"

    def assert_other_got_none(self) -> None:
        (request,) = self.other.requests
        self.assertNotIn(SECRET, request.target + str(request.headers))
        self.assertIsNone(request.headers["Authorization"])

    def test_they_follow_a_redirect_within_the_origin(self) -> None:
        self.project(url=self.url)
        self.api.answer = lambda r: Reply(ROWS) if r.path == "/new" else Reply(status=301, headers={"Location": "/new"})
        self.assert_collects_all()
        last = self.api.requests[-1]
        self.assertEqual((last.headers["X-Token"], last.params["key"]), (SECRET, SECRET))
        self.assertEqual(
            last.headers["Authorization"], "Basic " + base64.b64encode(f"ann:p@{SECRET}".encode()).decode()
        )

    def test_they_stay_behind_at_a_redirect_to_another_origin(self) -> None:
        self.project(url=self.url)
        self.api.answer = lambda _: Reply(status=307, headers={"Location": self.other.url + "/export?signature=1"})
        self.other.answer = lambda _: Reply(ROWS)
        self.assert_collects_all()
        self.assert_other_got_none()

    def test_they_stay_behind_at_a_link_to_another_origin(self) -> None:
        self.project("paginate: {next: link}", url=self.url)
        self.api.answer = lambda _: Reply(ROWS[:2], headers={"Link": f"<{self.other.url}/more>; rel=next"})
        self.assert_collects_all()
        self.assert_other_got_none()

    def test_a_link_that_carries_a_parameter_away_is_not_followed(self) -> None:
        self.project("params: {key: '${TOKEN}'}")
        for query in (f"key={SECRET}", f"back=%2Fthings%3Fkey%3D{SECRET}"):
            reply = Reply(status=302, headers={"Location": f"{self.other.url}/?{query}"})
            self.api.answer = lambda _, reply=reply: reply  # type: ignore[misc]
            self.assert_breaks("with the table's parameters")
        self.assertEqual(self.other.requests, [])

    def test_none_go_to_a_server_whose_certificate_is_not_trusted(self) -> None:
        options = "-x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
        self.call([PROGRAMS / "openssl", "req", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"])
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.folder / "cert.pem", self.folder / "key.pem")
        server = self.enterContext(WebServer(tls))
        server.answer = lambda _: Reply(ROWS)
        self.project(url=server.url)
        self.assert_breaks("SSL_CERT_FILE")
        self.assertEqual(server.requests, [])
        os.environ["SSL_CERT_FILE"] = "cert.pem"
        self.assert_collects_all()

    def test_a_warning_of_no_rows_shows_none(self) -> None:
        self.project()
        self.write("granary.yml", (self.folder / "granary.yml").read_text().replace("things", "'things?key=${TOKEN}'"))
        self.api.answer = lambda _: Reply([])
        warnings = self.granary("run").stderr
        self.assertIn("no rows", warnings)
        self.assertNotIn(SECRET, warnings)

    def test_errors_show_none(self) -> None:
        self.project(url=f"ann:{SECRET}@@[/")
        self.assert_breaks("the `url` of api is not a web address")
        self.project(url=self.url.replace("?", "/${TOKEN}?"))
        self.assert_breaks("answered 404")
        os.environ["TOKEN"] = f"{SECRET}\r\nX-Other: 1"
        self.project()
        self.assert_breaks("the header X-Token has a line break")
