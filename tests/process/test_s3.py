"""Files in a bucket, on a real MinIO."""

import gzip
import io
import os
import re
import threading
from unittest.mock import patch

import openpyxl
from harness import ProjectTest
from relay import Relay
from s3_server import ACCESS_KEY, environment_without_aws, shared_minio
from servers import PASSWORD, START_SECONDS
from web_server import Reply, Request, WebServer


class S3(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        self.minio = shared_minio()
        self.bucket = self.minio.new_bucket()
        self.relay = self.enterContext(Relay(self.minio.port))
        self.sent: list[bytes] = []
        self.relay.on_send = self.sent.append
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.relay.port}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "TMPDIR": str(self.scratch),
            "no_proxy": "*",
        }
        self.enterContext(patch.dict(os.environ, environment_without_aws() | variables, clear=True))

    def put(self, key: str, body: bytes | str) -> None:
        self.minio.send("PUT", f"{self.bucket}/{key}", body if isinstance(body, bytes) else body.encode())

    def project(self, path: str, table: str = "", source: str = "") -> None:
        tables = f'{{t: {{path: "s3://{self.bucket}/{path}", key: id, {table}}}}}'
        self.write("granary.yml", f"version: 1\nsources:\n  s: {{type: files, retries: 0, tables: {tables}, {source}}}")

    def downloads_of_run(self) -> list[str]:
        self.sent.clear()
        self.granary("run")
        self.assertEqual(list(self.scratch.iterdir()), [], "no copy is left behind")
        return re.findall(rf"GET /{self.bucket}/(\S+) ", b"".join(self.sent).decode())

    def ids(self) -> str:
        return " ".join(self.rows("select id from s.t order by id"))

    def assert_breaks(self, message: str) -> None:
        done = self.granary("run", status=1)
        self.assertIn(message, done.stdout + done.stderr)
        self.assertNotIn(PASSWORD, done.stdout + done.stderr)

    def test_every_format_and_compression(self) -> None:
        self.call(["duckdb", "-c", "copy (select 3 as id) to 'c.parquet'; copy (select 4 as id) to 'd.jsonl.zst'"])
        book, saved = openpyxl.Workbook(), io.BytesIO()
        book.worksheets[0].append(["id"])
        book.worksheets[0].append([5])
        book.save(saved)
        self.put("in/a.csv.gz", gzip.compress(b"id\n1\n"))
        self.put("in/b.json", '[{"id": 2}]')
        for name in ("c.parquet", "d.jsonl.zst"):
            self.put(f"in/{name}", (self.folder / name).read_bytes())
        self.put("in/e.xlsx", saved.getvalue())
        self.put("in/_SUCCESS", "")
        self.project("in/*")
        self.assertEqual(len(self.downloads_of_run()), 5)
        self.assertEqual(self.ids(), "1 2 3 4 5")
        self.assertEqual(self.downloads_of_run(), [])
        self.minio.send("DELETE", f"{self.bucket}/in/b.json")
        self.granary("run")
        self.assertEqual(self.ids(), "1 3 4 5")

    def test_globs_match_as_in_folders(self) -> None:
        keys = ["d/a1.csv", "d/b2.csv", "d/.a3.csv", "d/day=1 é+&%/a4.csv", "d/x/y/a5.csv", "e/a6.csv", "d/[a].csv"]
        keys += ["d/.ipynb_checkpoints/a8.csv", "d/_temporary/0/a9.csv", "d/bell\x07/.a.csv"]
        for number, key in enumerate(keys, 1):
            self.put(key, f"id\n{number}\n")
        globs = {
            "d/*.csv": "1 2 7",
            "d/**/a?.csv": "1 4 5",
            "d/**": "1 2 4 5 7",
            "*/[a-a]*.csv": "1 6",
            "d/day=1 é+&%/*": "4",
            "d/day=1 é+&%/a4.csv": "4",
            "d/[a].csv": "7",
            "d/.*/*.csv": "8",
            "d/_temporary/**": "9",
        }
        for glob, ids in globs.items():
            with self.subTest(glob):
                self.project(glob)
                self.granary("run")
                self.assertEqual(self.ids(), ids)

    def test_folders_give_columns(self) -> None:
        self.put("in/city=San%20Jos%C3%A9/a.csv", "id\n1\n")
        self.project("in/**/*.csv")
        self.granary("run")
        self.assertEqual(self.rows("select id, city from s.t"), ["1,San José"])

    def test_the_next_run_removes_what_a_killed_one_downloaded(self) -> None:
        self.put("t.csv", "id\n1\n")
        self.project("t.csv")
        asked, killed = threading.Event(), threading.Event()

        def hold_download(data: bytes) -> None:
            if data.startswith(b"GET"):
                asked.set()
                killed.wait()

        self.relay.on_send = hold_download
        run = self.start("run")
        self.assertTrue(asked.wait(START_SECONDS))
        (self.folder / "other").mkdir()
        self.write("other/granary.yml", "version: 1\nsources:\n  s: {type: files, tables: {t: {path: t.csv}}}")
        self.write("other/t.csv", "id\n1\n")
        self.granary("--project", "other", "run")
        self.assertEqual(len(list(self.scratch.iterdir())), 1, "a folder that is in use stays")
        run.kill()
        run.wait()
        killed.set()
        (self.scratch / "granary-backup").mkdir()
        self.granary("--project", "other", "run")
        self.assertEqual([path.name for path in self.scratch.iterdir()], ["granary-backup"])

    def test_changes_fetch_only_what_is_new_or_grew(self) -> None:
        self.project("*.csv", "extract: changes")
        self.put("1.csv", "id\n1\n")
        self.put("2.csv", "id\n2\n")
        self.granary("run")
        self.put("1.csv", "id\n1\n")
        self.put("2.csv", "id\n2\n3\n")
        self.put("3.csv", "id\n4\n,x\n")
        self.assertEqual(self.downloads_of_run(), ["2.csv", "3.csv"])
        self.assertEqual(self.rows("select id from psa.s__t order by id"), ["1", "2", "3", "4"])
        self.assertEqual(self.rows("select location from meta.quarantine"), [f"s3://{self.bucket}/3.csv:3"])

    def test_snapshots_take_their_dates_from_keys(self) -> None:
        self.project("*/t.csv", "extract: snapshots")
        self.put("2024-03-02/t.csv", "id\n2\n")
        self.granary("run")
        self.put("2024-03-01/t.csv", "id\n1\n")
        self.assertEqual(self.downloads_of_run(), ["2024-03-01/t.csv"])
        self.assertEqual(self.ids(), "2")
        self.assertEqual(self.rows("select _effective_at::date from psa.s__t where _deleted"), ["2024-03-02"])

    def test_a_file_that_is_replaced_after_it_was_listed_breaks_the_step(self) -> None:
        self.project("t.csv")
        self.put("t.csv", "id\n1\n")
        self.relay.on_send = lambda data: self.put("t.csv", "id\n2\n") if data.startswith(b"GET") else None
        self.assert_breaks("t.csv changed while it was being read")
        self.granary("run")
        self.assertEqual(self.ids(), "2")

    def test_the_project_s_settings_beat_the_variables(self) -> None:
        self.put("t.csv", "id\n1\n")
        os.environ.update(SECRET=PASSWORD, AWS_SECRET_ACCESS_KEY="wrong", AWS_SESSION_TOKEN="stale")
        s3 = f"endpoint: 'http://127.0.0.1:{self.minio.port}/', access_key_id: {ACCESS_KEY}"
        self.project("t.csv", source=f"s3: {{{s3}, secret_access_key: '${{SECRET}}'}}")
        self.assertEqual(self.downloads_of_run(), [], "nothing went to the variable's endpoint")
        self.assertEqual(self.ids(), "1")

    def test_refusals_name_the_mend(self) -> None:
        self.put("in/t.csv", "id\n1\n")
        for path, message in {
            "no.csv": "no file with anything in it",
            "in": "is not a file",
            "": "name a bucket",
        }.items():
            self.project(path)
            self.assert_breaks(message)
        self.project("in/t.csv")
        os.environ["AWS_SECRET_ACCESS_KEY"] = "not-" + PASSWORD
        self.assert_breaks("403 SignatureDoesNotMatch\n")
        del os.environ["AWS_SECRET_ACCESS_KEY"]
        self.assert_breaks("has only one")
        del os.environ["AWS_ACCESS_KEY_ID"]
        self.assert_breaks("give a key")
        os.environ.update(AWS_ACCESS_KEY_ID=ACCESS_KEY, AWS_SECRET_ACCESS_KEY=PASSWORD)
        self.bucket = "missing"
        self.project("t.csv", "extract: changes")
        self.assert_breaks("404 NoSuchBucket")

    def test_what_minio_would_not_show(self) -> None:
        """A listing in pages, a session token, and a bucket in another region."""

        def answer(request: Request) -> Reply:
            if "/eu-north-1/" not in request.headers["Authorization"]:
                return Reply(status=301, headers={"x-amz-bucket-region": "eu-north-1"})
            if request.path.endswith(".csv"):
                return Reply(f"id\n{request.path[-5]}\n".encode())
            is_first = request.params.get("continuation-token") != "a+b="
            more = "<IsTruncated>true</IsTruncated><NextContinuationToken>a+b=</NextContinuationToken>" * is_first
            file = f"<Contents><Key>{2 - is_first}.csv</Key><ETag>e</ETag><Size>5</Size></Contents>"
            return Reply(f"<ListBucketResult>{more}{file}</ListBucketResult>".encode())

        server = self.enterContext(WebServer())
        server.answer = answer
        os.environ.update(AWS_ENDPOINT_URL_S3=server.url, AWS_SESSION_TOKEN="token")
        self.project("*.csv")
        self.assert_breaks("set `s3: {region: eu-north-1}`")
        os.environ["AWS_REGION"] = "eu-north-1"
        self.granary("run")
        self.assertEqual(self.ids(), "1 2")
        self.assertIn("x-amz-security-token", server.requests[-1].headers["Authorization"])
        server.answer = lambda _: Reply(b"<html/>")
        self.assert_breaks("no whole listing")
