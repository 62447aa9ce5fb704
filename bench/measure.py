"""Whole-process measurements."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # peak resident memory


def execute(command: Sequence[str | Path], folder: Path) -> tuple[Cost, str]:
    """Returns the output too. A command that fails ends the benchmark."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"{command[0]} exited with {process.returncode} in {folder}\n{output.read()}{errors.read()}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(seconds, peak_bytes / 1e9), output.read()


def median(costs: Iterable[Cost]) -> Cost:
    seconds, gigabytes = zip(*((cost.seconds, cost.gigabytes) for cost in costs), strict=True)
    return Cost(statistics.median(seconds), statistics.median(gigabytes))
