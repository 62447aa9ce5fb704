"""Input far past each limit of docs/limits.md is refused with its cause, and in little memory."""

import gzip
import json
import os

from harness import ProjectTest

MOST_MEGABYTES = 1000
MEGABYTE = 1 << 20


class LimitsTest(ProjectTest):
    def assert_refused(self, cause: str, status: int) -> None:
        process = self.start("run")
        assert process.stderr is not None
        self.assertIn(cause, process.stderr.read())
        _, ending, usage = os.wait4(process.pid, 0)
        self.assertEqual(os.waitstatus_to_exitcode(ending), status)
        self.assertLess(usage.ru_maxrss / 1024, MOST_MEGABYTES)

    def write_project(self, **sections: object) -> None:
        self.write("granary.yml", json.dumps({"version": 1, **sections}))

    def write_bomb(self, name: str, start: bytes, repeated: bytes) -> None:
        """A small file that unpacks to 4 GB."""
        member = gzip.compress(repeated * (MEGABYTE // len(repeated)))
        (self.folder / name).write_bytes(gzip.compress(start) + member * 4096)
        self.write_project(sources={"s": {"type": "files", "tables": {"t": {"path": name}}}})

    def test_files(self) -> None:
        for name, start, repeated, cause in (
            ("line.csv.gz", b"a\n", b"x", "line.csv.gz:2: this row is longer than 64 MB"),
            ("quote.csv.gz", b'a\n"', b"some text\n", "a quote that is opened and not closed"),
            ("commas.csv.gz", b"", b"a,", "longer than 64 MB"),
            ("text.json.gz", b'[{"a": "', b"x", "longer than 64 MB"),
            ("deep.json.gz", b'[{"a": ', b"[", "nested 64 levels deep at most"),
            ("values.json.gz", b'[{"a": [', b"1,", "more than 2000000 values"),
        ):
            with self.subTest(name):
                self.write_bomb(name, start, repeated)
                self.assert_refused(cause, 1)

    def test_columns(self) -> None:
        self.write("wide.csv", ",".join(f"c{number}" for number in range(1_000_000)))
        self.write_project(sources={"s": {"type": "files", "tables": {"t": {"path": "wide.csv"}}}})
        self.assert_refused("2000 columns", 1)

    def test_yaml(self) -> None:
        aliases = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(100))
        for text, cause in (
            (aliases, "counting aliases"),
            ("a: " + "[" * 100_000, "nested more than 32 deep"),
            ("#" * 17 * MEGABYTE, "larger than 16 MB"),
        ):
            with self.subTest(cause):
                self.write("granary.yml", text)
                self.assert_refused(cause, 2)

    def test_sql(self) -> None:
        too_deep = "nested more than 1000 levels deep; split it"
        for sql, cause in (
            ("select 1" + " + 1" * 10_000, too_deep),
            ("select " + "(" * 100_000 + "1" + ")" * 100_000, too_deep),
            ("from (" * 2000 + "select 1" + ")" * 2000, too_deep),
            ("select 1 as a0" + "".join(f", a{n} + a{n} as a{n + 1}" for n in range(100)), "expand to over 50000"),
        ):
            with self.subTest(sql[:20]):
                self.write_project(marts={"m": {"sql": sql}})
                self.assert_refused(cause, 2)
