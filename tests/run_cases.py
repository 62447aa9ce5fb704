#!/usr/bin/env python3
"""Plays text cases against a granary binary: run_cases.py BINARY [CASE_OR_FOLDER ...]

A case is a file of blocks, played in order in an empty folder. Lines before the first block say what it shows.
A block is a line that starts with `-- `, and the lines up to the next one.

Blocks that set things up:
  -- file PATH        write the block's lines to PATH
  -- bytes PATH       write exact bytes: the lines are joined with nothing, and \\n \\r \\t \\xNN are escapes
  -- append PATH      add exact bytes to its end, written in the same way
  -- edit PATH        replace the block's first line by its other lines, once, in PATH
  -- remove PATH      delete a file or a folder
  -- shell            run the block with sh, to move, copy or compress files as users do
  -- copy FROM TO     copy a file or a folder from beside the case
  -- sqlite PATH      run the block's SQL on a SQLite file
  -- duckdb [PATH]    run the block's SQL with the duckdb program, on PATH or in memory
  -- env              each line is NAME=value, or NAME alone to unset it, for the rest of the case

Blocks that run granary:
  -- granary ARGS     must exit 0; `-- granary[N] ARGS` must exit N. Each line of the block must appear in the
                      output or the errors, and the text of a line `! text` must not
  -- steps ARGS       run with --json. Each line is `step status field=value ...`, such as
                      `ods.x done strategy=incremental inserted=2`; `field~text` asks only that it holds the text.
                      `! step` must not have run. The exit status must be 1 if a line says broken, else 0
  -- query SQL        the block is the whole CSV result; numbers compare by value
  -- csv ARGS         the same for any command that takes --format csv
  -- json ARGS        run with --json; the block is JSON that the output must hold (lists in any order)
  -- keep NAME SQL    remember a query's result, for values that the contract doesn't fix, such as surrogate keys
  -- same NAME        that query must give that result again
  -- absent PATH      there must be no such file
"""

import argparse
import csv
import io
import json
import math
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

HANG_SECONDS = 300


class CaseFailedError(Exception):
    pass


@dataclass
class Block:
    line: int
    head: str
    verb: str
    status: int
    argument: str
    body: list[str]

    def text(self) -> str:
        return "\n".join(self.body) + "\n"

    def exact_bytes(self) -> bytes:
        return "".join(self.body).encode().decode("unicode_escape").encode("latin-1")


def parse(case: str) -> list[Block]:
    blocks: list[Block] = []
    for number, line in enumerate(case.split("\n"), 1):
        if head := re.fullmatch(r"-- ([^\s\[]*)(?:\[(\d+)\])? ?(.*)", line):
            blocks.append(Block(number, line, head[1], int(head[2] or 0), head[3], []))
        elif blocks:
            blocks[-1].body.append(line)
    for block in blocks:
        while block.body and not block.body[-1]:
            block.body.pop()
    return blocks


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise CaseFailedError(complaint)


def same_value(got: str, want: str) -> bool:
    """Numbers are equal by value. Only a long fraction, as a float prints, may differ in its last digits."""
    if not all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text) for text in (got, want)):
        return got == want
    is_float = len(got.partition(".")[2]) > 9 >= len(want.partition(".")[2])
    return Decimal(got) == Decimal(want) or (is_float and math.isclose(float(got), float(want), rel_tol=1e-9))


def same_rows(got: list[list[str]], want: list[list[str]]) -> bool:
    return list(map(len, got)) == list(map(len, want)) and all(
        all(map(same_value, got_row, want_row)) for got_row, want_row in zip(got, want, strict=True)
    )


def holds(got: object, want: object) -> bool:
    if isinstance(want, dict):
        return isinstance(got, dict) and all(key in got and holds(got[key], want[key]) for key in want)
    if isinstance(want, list):
        return isinstance(got, list) and len(got) == len(want) and all(any(holds(g, w) for g in got) for w in want)
    return got == want


def step_holds(step: dict[str, object], condition: str) -> bool:
    field, operator, value = re.split("([=~])", condition, maxsplit=1)
    return str(step[field]) == value if operator == "=" else value in str(step[field])


class Player:
    def __init__(self, binary: str, case: Path, work: Path) -> None:
        self.binary = binary
        self.case = case
        self.work = work
        self.environment = dict(os.environ)
        self.kept: dict[str, tuple[str, str]] = {}

    def play(self, block: Block) -> None:
        action: Callable[[Block], None] | None = getattr(self, f"play_{block.verb}", None)
        if action is None:
            raise CaseFailedError("unknown block")
        action(block)

    def call(self, command: list[str], status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command,
            cwd=self.work,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=HANG_SECONDS,
            check=False,
        )
        expect(done.returncode == status, f"exit {done.returncode}, expected {status}\n{done.stdout}{done.stderr}")
        return done

    def granary(self, arguments: str, *more: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        return self.call([self.binary, *shlex.split(arguments), *more], status)

    def query(self, sql: str) -> str:
        return self.granary("query", sql, "--format", "csv").stdout

    def new_file(self, path: str) -> Path:
        (self.work / path).parent.mkdir(parents=True, exist_ok=True)
        return self.work / path

    def play_file(self, block: Block) -> None:
        self.new_file(block.argument).write_bytes(block.text().encode())

    def play_bytes(self, block: Block) -> None:
        self.new_file(block.argument).write_bytes(block.exact_bytes())

    def play_append(self, block: Block) -> None:
        with self.new_file(block.argument).open("ab") as file:
            file.write(block.exact_bytes())

    def play_shell(self, block: Block) -> None:
        self.call(["sh", "-ec", block.text()])

    def play_edit(self, block: Block) -> None:
        path = self.work / block.argument
        old, *new = (line.encode() for line in block.body)
        expect(old in path.read_bytes(), "the file has no such text")
        path.write_bytes(path.read_bytes().replace(old, b"\n".join(new), 1))

    def play_remove(self, block: Block) -> None:
        path = self.work / block.argument
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()

    def play_copy(self, block: Block) -> None:
        name, target = shlex.split(block.argument)
        source = self.case.parent / name
        if source.is_dir():
            shutil.copytree(source, self.work / target, dirs_exist_ok=True, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(source, self.new_file(target))

    def play_sqlite(self, block: Block) -> None:
        with closing(sqlite3.connect(self.new_file(block.argument))) as database:
            database.executescript(block.text())

    def play_duckdb(self, block: Block) -> None:
        self.call(["duckdb", "-init", os.devnull, "-bail", block.argument or ":memory:", "-c", block.text()])

    def play_env(self, block: Block) -> None:
        for line in block.body:
            name, is_set, value = line.partition("=")
            if is_set:
                self.environment[name] = value
            else:
                self.environment.pop(name, None)

    def play_granary(self, block: Block) -> None:
        done = self.granary(block.argument, status=block.status)
        output = done.stdout + done.stderr
        for line in block.body:
            if line.startswith("! "):
                expect(line[2:] not in output, f"'{line[2:]}' is in\n{output}")
            else:
                expect(line in output, f"no '{line}' in\n{output}")

    def play_steps(self, block: Block) -> None:
        lines = [shlex.split(line) for line in block.body]
        status = block.status or int(any(words[1] == "broken" for words in lines))
        steps = json.loads(self.granary(block.argument, "--json", status=status).stdout)["steps"]
        by_name = {step["name"]: step for step in steps}
        for name, outcome, *conditions in lines:
            if name == "!":
                expect(outcome not in by_name, f"{outcome} ran")
                continue
            expect(name in by_name, f"no step {name} among {list(by_name)}")
            for condition in (f"status={outcome}", *conditions):
                expect(step_holds(by_name[name], condition), f"not {condition} in {by_name[name]}")

    def play_json(self, block: Block) -> None:
        output = self.granary(block.argument, "--json", status=block.status).stdout
        expect(holds(json.loads(output), json.loads(block.text())), f"got\n{output}")

    def play_query(self, block: Block) -> None:
        self.compare_csv(self.query(block.argument), block)

    def play_keep(self, block: Block) -> None:
        name, sql = block.argument.split(maxsplit=1)
        result = self.query(sql)
        expect(result.count("\n") > 1, "it has no rows")
        self.kept[name] = (sql, result)

    def play_same(self, block: Block) -> None:
        sql, before = self.kept[block.argument]
        result = self.query(sql)
        expect(result == before, f"got\n{result}but before it was\n{before}")

    def play_absent(self, block: Block) -> None:
        expect(not (self.work / block.argument).exists(), "it exists")

    def play_csv(self, block: Block) -> None:
        self.compare_csv(self.granary(block.argument, "--format", "csv", status=block.status).stdout, block)

    @staticmethod
    def compare_csv(output: str, block: Block) -> None:
        got, want = (list(csv.reader(io.StringIO(text))) for text in (output, block.text()))
        expect(same_rows(got, want), f"got\n{output}expected\n{block.text()}")


def run_case(binary: str, case: Path) -> str | None:
    """Returns what went wrong, if anything did."""
    blocks = parse(case.read_text(encoding="utf-8"))
    if not blocks:
        return f"{case}: it has no blocks"
    with tempfile.TemporaryDirectory(prefix="granary-case-") as work:
        player = Player(binary, case.absolute(), Path(work))
        for block in blocks:
            try:
                player.play(block)
            except (
                CaseFailedError,
                ValueError,
                LookupError,
                OSError,
                sqlite3.Error,
                subprocess.TimeoutExpired,
            ) as error:
                return f"{case}:{block.line}\n{block.head}\n{error}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("places", nargs="*", type=Path, default=[Path(__file__).parent / "cases"])
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="cases to play at once")
    options = parser.parse_args()
    cases = [
        case for place in options.places for case in (sorted(place.rglob("*.case")) if place.is_dir() else [place])
    ]
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for failure in pool.map(lambda case: run_case(str(options.binary.absolute()), case), cases):
            if failure:
                failed += 1
                print(f"FAIL {failure}\n", flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return int(failed > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
