"""Every translated function, operator and shape gives on Trino what it gives on DuckDB."""

import json
import math
import re
import subprocess
from itertools import batched
from pathlib import Path

from cluster import TrinoTest
from harness import GRANARY, ROOT

HERE = Path(__file__).parent
SOURCES = """version: 1
sources:
  src:
    type: files
    tables:
      v: {path: v.parquet, key: id}
      odd: {path: odd.parquet, key: id}
      kinds: {path: kinds.parquet, key: id}
      texts: {path: texts.parquet, key: id}
      docs: {path: docs.parquet, key: id}
"""


def lines_of(name: str) -> list[str]:
    return [line for line in (HERE / name).read_text().splitlines() if line and not line.startswith("#")]


def select(expressions: tuple[str, ...]) -> str:
    return f"select id, {', '.join(f'{each} as e{i}' for i, each in enumerate(expressions))} from src.v order by id"


def agree(ours: object, theirs: object) -> bool:
    """Only a float may differ, in its last digits."""
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    if isinstance(ours, Float) and isinstance(theirs, Float):
        return ours.text == theirs.text or (
            max(map(len, (ours.text, theirs.text))) in range(16, 25)
            and math.isclose(float(ours.text), float(theirs.text), rel_tol=1e-13)
        )
    return ours == theirs


class Float:
    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


class TranslationTest(TrinoTest):
    def answer(self, sql: str) -> list[list[object]] | str:
        """The values of each column, or the error."""
        command = [str(GRANARY), "query", sql, "--format", "json"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            return done.stderr
        rows = json.loads(done.stdout, parse_float=Float, object_pairs_hook=lambda pairs: [v for _, v in pairs])
        return [list(column) for column in zip(*rows, strict=True)]

    def both(self, sql: str) -> tuple[list[list[object]] | str, list[list[object]] | str]:
        self.use_duckdb()
        expected = self.answer(sql)
        self.use()
        return self.answer(sql), expected

    def differences(self, expressions: tuple[str, ...]) -> list[str]:
        got, expected = self.both(select(expressions))
        if not isinstance(got, str) and not isinstance(expected, str):
            columns = zip(expressions, got[1:], expected[1:], strict=True)
            return [f"{each}\n  Trino  {a}\n  DuckDB {b}" for each, a, b in columns if not agree(a, b)]
        if len(expressions) == 1:
            return [f"{expressions[0]}\n  Trino  {got}\n  DuckDB {expected}"]
        half = len(expressions) // 2
        return self.differences(expressions[:half]) + self.differences(expressions[half:])

    def test_results_agree(self) -> None:
        self.duckdb((HERE / "values.sql").read_text())
        expressions = lines_of("expressions.txt")
        plain = [each for each in expressions if "select" not in each and " over " not in each]
        groups = [
            *batched(plain, 30, strict=False),
            *batched([e for e in expressions if e not in plain], 4, strict=False),
        ]
        queries = lines_of("queries.txt")
        models = {f"q{i}": {"sql": sql} for i, sql in enumerate([*map(select, groups), *queries])}
        self.write("granary.yml", f"{SOURCES}ods: {json.dumps(models, ensure_ascii=False)}\n")
        self.granary("collect")
        self.use_duckdb()
        self.granary("collect")

        found = [difference for group in groups for difference in self.differences(group)]
        for sql in queries:
            got, expected = self.both(sql)
            if isinstance(expected, str) or not agree(got, expected):
                found.append(f"{sql}\n  Trino  {got}\n  DuckDB {expected}")
        self.assertFalse(found, "\n" + "\n".join(found))
        # So DuckDB has finished none of those queries for the cluster.
        self.granary("check")

    def test_every_function_is_tried_and_listed(self) -> None:
        folder = ROOT / "src" / "sql" / "trino"
        tables = re.findall(r'^ +\{"([^"]+)",\s+(?:"[a-z]+",|[a-z_]+\})', (folder / "functions.cpp").read_text(), re.M)
        scalars = {name for names in tables for name in names.split() if name[0].isalpha()}
        words = set(re.findall(r'"([a-z][a-z_]+)"', (folder / "aggregates.cpp").read_text()))
        listing = "select distinct function_name from duckdb_functions() where function_type = 'aggregate'"
        self.write("granary.yml", "version: 1\n")
        self.use_duckdb()
        aggregates = words & set(self.rows(listing))
        self.assertGreater(len(scalars), 100)
        self.assertGreater(len(aggregates), 40)
        # These are written with keywords.
        names = (scalars | aggregates) - {"like_escape", "not_like_escape"}
        tried = " ".join(lines_of("expressions.txt") + lines_of("queries.txt"))
        self.assertEqual({name for name in names if not re.search(rf"\b{name}\(", tried)}, set())
        manual = (ROOT / "docs" / "trino-sql.md").read_text()
        self.assertEqual({name for name in names if f"`{name}`" not in manual}, set())
