"""One seed against one `granary serve`, which lives through the changes, project edits and failed statements.

A server's clock and its runs can't be foretold, so there is no oracle. It must catch up by itself, and then equal a
rebuild. Its statements are slowed, so that its lanes overlap.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

sys.path.append(str(Path(__file__).resolve().parent.parent / "process"))

from domains import DAYS_BETWEEN_RUNS, chance, day
from oracle import Oracle
from random_files import SourceSystem
from random_projects import Author
from recording import Recording
from scenario import FIRST_DAY
from serving import Server, eventually

ROUNDS = 6
PAUSE_MICROSECONDS = 3000


class ResidentScenario:
    def __init__(self, seed: int, recording: Recording) -> None:
        self.random = Random(seed)
        self.recording = recording
        self.author = Author(self.random)
        self.project = self.author.project
        self.histories = Oracle(self.project).histories
        self.systems = {
            table: SourceSystem(self.random, source, self.histories[table])
            for table, source in self.project.sources.items()
        }
        self.today = FIRST_DAY
        self.tally: Counter[str] = Counter()

    def play(self) -> None:
        self._save_project()
        self._change(list(self.systems))
        clock = day(FIRST_DAY + ROUNDS * DAYS_BETWEEN_RUNS)
        folder, binary = self.recording.folder, self.recording.binary
        with Server(folder, "--now", clock, binary=binary, fault_pause=PAUSE_MICROSECONDS) as server:
            try:
                for _ in range(ROUNDS):
                    self._play_round(server)
                server.orders.unlink(missing_ok=True)
                self._await_collects(server, 2)
                eventually(lambda: _unsettled(server), [])
                server.stop()
            except AssertionError as error:
                self.recording.fail(f"{error}\n{server.log()}", [])
            self.tally["failed runs"] += server.log().count("planted fault")
        self.recording.succeed("verify")

    def _play_round(self, server: Server) -> None:
        if chance(self.random, 0.4):
            self.author.edit()
            self._save_project()
            self.tally["edits"] += 1
        if chance(self.random, 0.5):
            server.order_fault(
                *self.random.choice([(self.random.randint(1, 80), ""), (self.random.randint(1, 3), "COMMIT")])
            )
        self.today += DAYS_BETWEEN_RUNS
        self._change([table for table in self.systems if chance(self.random, 0.7)])
        self._await_collects(server, 1)
        self.tally["rounds"] += 1

    def _save_project(self) -> None:
        lines = self.project.yaml()
        lines.insert(lines.index("    type: files"), "    every: 1s")
        self.recording.write("granary.yml", lines)

    def _change(self, tables: list[str]) -> None:
        for table in tables:
            system = self.systems[table]
            name = system.change(self.today)
            self.recording.write(f"{system.table.name}/{name}.csv", system.table.csv(system.files[name]))
            self.histories[table].collect(self.project.sources[table], system.files, day(self.today))

    def _await_collects(self, server: Server, count: int) -> None:
        wanted = _status(server)["batch"] + count
        eventually(lambda: _status(server)["batch"] >= wanted)


def _status(server: Server) -> Any:
    """The fault may strike this too."""
    while "tables" not in (status := json.loads(server.request("GET", "/api/status")[1])):
        assert "planted fault" in status["error"], status
    return status


def _unsettled(server: Server) -> list[str]:
    status = _status(server)
    found = [json.dumps(table) for table in status["tables"] if table["status"] in ("behind", "new")]
    errors = [status["server"]["error"], status["server"]["project_error"]]
    errors += [table["error"] for table in status["tables"] if "planted fault" in (table["error"] or "")]
    return found + [error for error in errors if error]
