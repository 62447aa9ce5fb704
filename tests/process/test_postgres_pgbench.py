"""Runs that are killed at random while pgbench writes."""

import random
import subprocess
import time
from contextlib import suppress

from postgres_project import PostgresTest
from servers import PROGRAMS

BALANCES = """select (select sum(abalance) from pg.accounts) as accounts, (select sum(bbalance)
      from pg.branches) as branches,
    (select sum(tbalance) from pg.tellers) as tellers, (select coalesce(sum(delta), 0) from pg.history) as history"""
MODELS = """
ods:
  by_branch: {sql: 'select bid, sum(abalance) as balance from pg.accounts group by bid', key: bid}
  branches: {sql: 'select bid, bbalance as balance from pg.branches', key: bid}
"""
KILLS = 12


class Pgbench(PostgresTest):
    def test_killed_runs_lose_nothing_and_part_no_transaction(self) -> None:
        pgbench = [str(PROGRAMS / "pgbench"), self.server.url(self.database)]
        subprocess.run([*pgbench, "--initialize", "--quiet"], check=True, capture_output=True)
        self.sql("alter table pgbench_history replica identity full")
        # The tellers are copied, and so must be of the very moment that the log has reached.
        extracts = {"accounts": "log", "branches": "log", "tellers": "full", "history": "log"}
        self.declare(
            "\n".join(f"{name}: {{from: pgbench_{name}, extract: {how}}}" for name, how in extracts.items()), MODELS
        )
        load = [*pgbench, "--no-vacuum", "--client=4", "--rate=300", "--time=3600"]
        writer = self.enterContext(subprocess.Popen(load, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.addCleanup(writer.kill)
        chance = random.Random(1)
        seconds = 1.0
        for attempt in range(KILLS):
            run = self.start("run")
            with suppress(subprocess.TimeoutExpired):
                run.communicate(timeout=chance.uniform(0, seconds))
            run.kill()
            run.communicate()
            if attempt % 3 == 2:
                start = time.monotonic()
                self.steps()
                seconds = time.monotonic() - start
                self.assertEqual(self.warnings, "")
            if attempt >= 2:
                self.steps("load")
                self.assertEqual(len(set(self.rows(BALANCES)[0].split(","))), 1)
                self.assertEqual(self.rows("from ods.by_branch"), self.rows("from ods.branches"))
        writer.kill()
        while self.sql("select pid from pg_stat_activity where application_name = 'pgbench'"):
            pass
        self.steps()
        for name, columns in [("accounts", "aid, abalance"), ("branches", "bid, bbalance"), ("history", "aid, delta")]:
            self.assertEqual(
                sorted(self.rows(f"select {columns} from pg.{name}")),
                sorted(self.sql(f"select {columns} from pgbench_{name}")),
            )
        self.granary("verify")
        self.assertEqual(len(self.slots()), 1)
