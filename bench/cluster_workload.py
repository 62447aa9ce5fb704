"""The retail workload on a Trino cluster of two workers."""

import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import override
from unittest.mock import patch

from figures import Figure
from measure import Cost, execute
from retail_workload import WAREHOUSE, Retail

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "process"))
from trino_server import Trino

TOTALS = "select count(*), sum(revenue), sum(sales), (select count(*) from dw.fact_sales) from mart.daily_revenue"
STORED = """select sum(file_size_in_bytes) from dw.bench_granary_store."{}$files" """


class ClusterRetail(Retail):
    """Keeps how many statements each run sent, and how many bytes they scanned."""

    def __init__(self, binary: Path, folder: Path, scale: float, cluster: Trino) -> None:
        super().__init__(binary, folder, scale)
        self.environment = {"GRANARY_WAREHOUSE": cluster.setting(prefix="bench")}
        self.runs: list[tuple[float, int, float]] = []  # seconds, statements, megabytes

    @override
    def run_granary(self) -> Cost:
        started = time.perf_counter()
        environment = os.environ | self.environment | {"GRANARY_TRACE": "1"}
        done = subprocess.run([self.binary, "run"], cwd=self.folder, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        (self.folder / f"trace-{len(self.runs)}.sql").write_text(done.stderr)
        if done.returncode != 0:
            sys.exit(f"granary exited with {done.returncode} in {self.folder}\n{done.stdout}{done.stderr[-2000:]}")
        scanned = [int(count) for count in re.findall(r"^-- \S+ ms on Trino, (\d+) bytes", done.stderr, flags=re.M)]
        self.runs.append((seconds, len(scanned), sum(scanned) / 1e6))
        return Cost(seconds, 0)

    @override
    def require_equal_results(self) -> None:
        """The digest is DuckDB's hash, so it is taken of a copy."""
        totals: list[str | Path] = [self.binary, "query", "--format", "csv", TOTALS]
        with patch.dict(os.environ, self.environment):
            there = execute(totals, self.folder)[1]
            execute([self.binary, "backup", "copy.duckdb"], self.folder)
        (self.folder / "copy.duckdb").replace(self.folder / WAREHOUSE)
        super().require_equal_results()
        if there != execute(totals, self.folder)[1]:
            sys.exit(f"Trino's totals differ from those of its copy in {self.folder}")
        print("Mart rows, revenue, its sales and the fact's:", there.split()[-1], file=sys.stderr)


def figures(binary: Path, folder: Path, scale: float, batches: int) -> list[Figure]:
    cluster = Trino(workers=2)
    cluster.coordinator["query.max-history"] = "2000"
    workload = ClusterRetail(binary, folder, scale, cluster.start())
    workload.first_load()
    shares = dict(cluster.sql("select node_id, sum(raw_input_rows) from system.runtime.tasks group by 1"))
    for _ in range(batches):
        workload.next_batch()
    workload.run_granary()
    workload.require_equal_results()
    tables = [name for (name,) in cluster.sql("show tables from dw.bench_granary_store")]
    stored = sum(cluster.sql(STORED.format(name))[0][0] or 0 for name in tables)
    cluster.remove()

    first, *later, idle = workload.runs
    batch = [statistics.median(values) for values in zip(*later, strict=True)]
    result = [Figure("on Trino, stored", "MB", stored / 1e6)]
    for name, run in (("first load", first), ("a batch", batch), ("nothing new", idle)):
        units = zip(("s", "statements", "MB scanned"), run, strict=True)
        result += [Figure(f"on Trino, {name}", unit, value) for unit, value in units]
    for worker in cluster.workers:
        result.append(
            Figure(f"rows that {worker} read in the first load", "%", 100 * shares[worker] / sum(shares.values()))
        )
    return result
