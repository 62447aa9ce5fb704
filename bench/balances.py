"""Three years of daily balances for 10,000 accounts from 5M payments, as a periodic snapshot and by hand."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from figures import Figure
from measure import Cost, execute
from retail_workload import BASELINE, WAREHOUSE, Race, median_race

SCRIPTS = Path(__file__).absolute().parent / "balances"
LAST_DAY, NEXT_DAY = "2023-12-31", "2024-01-01"
LATE_PAYMENTS = 3  # measured for the median


class Setup(Protocol):
    @property
    def binary(self) -> Path: ...
    @property
    def folder(self) -> Path: ...
    @property
    def scale(self) -> float: ...
    @property
    def first_loads(self) -> int: ...


class Bank:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.batch = 0
        shutil.rmtree(setup.folder, ignore_errors=True)
        (setup.folder / "payments").mkdir(parents=True)
        shutil.copy(SCRIPTS / "granary.yml", setup.folder)
        self._script(":memory:", "generate.sql", "first")

    def first_build(self) -> Race:
        for name in (WAREHOUSE, BASELINE):
            for file in self.setup.folder.glob(f"{name}*"):
                file.unlink()
        return self._race(LAST_DAY, "baseline-initial.sql")

    def next_batch(self, kind: str) -> Race:
        self.batch += 1
        self._script(":memory:", "generate.sql", kind)
        return self._race(NEXT_DAY if kind == "day" else LAST_DAY, "baseline-increment.sql")

    def require_equal_results(self) -> None:
        digest = "select count(*) as n, sum(hash(account, period, balance, date_key::BIGINT)) as digest from {}"
        ours = self._output([self.setup.binary, "query", "--format", "csv", digest.format("dw.fact_balance")])
        theirs = self._output(["duckdb", "-readonly", "-csv", BASELINE, "-c", digest.format("balance")])
        if ours != theirs:
            sys.exit(f"The balances differ after batch {self.batch} in {self.setup.folder}: {ours} and {theirs}")

    def _race(self, today: str, baseline: str) -> Race:
        ours, _ = execute([self.setup.binary, "run", "--now", f"{today} 23:59:59"], self.setup.folder)
        return Race(ours, self._script(BASELINE, baseline, today=today))

    def _output(self, command: Sequence[str | Path]) -> list[str]:
        return execute(command, self.setup.folder)[1].split()

    def _script(self, database: str, script: str, kind: str = "", today: str = LAST_DAY) -> Cost:
        values = {"scale": self.setup.scale, "batch": self.batch, "kind": f"'{kind}'", "today": f"DATE '{today}'"}
        variables = "; ".join(f"set variable {name} = {value}" for name, value in values.items())
        return execute(["duckdb", "-bail", database, "-cmd", variables, "-f", SCRIPTS / script], self.setup.folder)[0]


def balances(setup: Setup) -> list[Figure]:
    bank = Bank(setup)
    first = median_race([bank.first_build() for _ in range(setup.first_loads)])
    bank.require_equal_results()
    late = median_race([bank.next_batch("late") for _ in range(LATE_PAYMENTS)])
    new_day = bank.next_batch("day")
    bank.require_equal_results()
    races = {"first build": first, "a late payment": late, "a new day's payments": new_day}
    return [
        *(Figure(f"daily balances, {name}", "s", r.granary.seconds, r.baseline.seconds) for name, r in races.items()),
        Figure("daily balances, first build, peak memory", "GB", first.granary.gigabytes, first.baseline.gigabytes),
    ]
