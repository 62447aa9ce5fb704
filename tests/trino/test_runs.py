"""Loads on Trino as other clients see them, and as they are cut off."""

import os
import re
import signal
import subprocess
from collections.abc import Callable
from urllib.parse import urlsplit

from cluster import SHOP, TrinoTest
from harness import HANG_SECONDS
from relay import Relay

STAR = """select (select sum(amount) from ~dw.fact_orders), (select amount from ~mart.total),
  (select city from ~dw.fact_orders f join ~dw.dim_customer c on c.customer_key = f.customer_key where f.id = 1)"""
WRITE = re.compile(rb"(?:^|\r\n\r\n)((?:INSERT INTO|MERGE INTO|CREATE OR REPLACE VIEW|DROP VIEW) \S+)")


class RunTest(TrinoTest):
    def star(self) -> tuple[int, int, str]:
        fact, mart, city = self.direct(STAR)[0]
        return int(fact), int(mart), city

    def run_watched(
        self, before_write: Callable[[str, subprocess.Popen[str]], object], to: str = ""
    ) -> tuple[int, str]:
        """Calls `before_write` with the start of each write whose target matches `to`, before it is sent."""

        def on_send(data: bytes) -> None:
            if (write := WRITE.search(data)) and re.search(to, write[1].decode().partition(".")[2]):
                before_write(write[1].decode(), run)

        relay = self.enterContext(Relay(urlsplit(self.setting["url"]).port))
        relay.on_send = on_send
        self.use(url=f"http://127.0.0.1:{relay.port}")
        run = self.start("run")
        self.use()
        errors = run.communicate(timeout=HANG_SECONDS)[1]
        return run.returncode, errors

    def assert_tidy(self) -> None:
        tables = [name for (name,) in self.direct("show tables from ~granary_store")]
        self.assertEqual([name for name in tables if name.startswith("scratch")], [])
        self.assertEqual(self.landed(), [])


class PublishingTest(RunTest):
    def test_a_load_appears_at_one_instant_and_a_killed_one_not_at_all(self) -> None:
        self.write_shop()
        self.granary("run")
        self.assertEqual(self.star(), (15, 15, "Oslo"))

        # Killed with the dimension and the fact written, and before the mart is.
        self.write_shop("Bern", 20)
        status, _ = self.run_watched(lambda _, run: run.kill(), "mart_total")
        self.assertEqual(status, -signal.SIGKILL)
        self.assertEqual(self.star(), (15, 15, "Oslo"))
        self.assertEqual(self.rows("select amount from mart.total"), ["15"])

        # The fact gets another column, and so is replaced, while the other two are changed in place.
        self.write("granary.yml", SHOP.replace("customer_id, amount from", "customer_id, amount, 1 as items from"))
        self.write("orders.csv", "id,customer_id,amount\n1,1,30\n2,2,5\n")
        seen: list[tuple[int, int, str]] = []
        status, errors = self.run_watched(lambda *_: seen.append(self.star()), "dw|mart|log")
        self.assertEqual(status, 0, errors)
        self.assertEqual(list(dict.fromkeys(seen)), [(15, 15, "Oslo"), (35, 35, "Bern")])
        self.assertEqual(self.direct("select sum(items) from ~dw.fact_orders"), [[2]])
        self.assertEqual(self.direct("select count(*) from ~dw.dim_customer where id = 1"), [[2]])
        self.assert_tidy()


class NameTest(RunTest):
    def test_a_name_that_another_has_is_left_to_it(self) -> None:
        self.write_shop()
        self.direct("create schema ~mart")
        self.direct("create view ~mart.total as select 'theirs' as owner")
        self.assertIn("mart.total exists already", self.granary("run", status=1).stderr)
        self.write("granary.yml", SHOP.replace("total:", "sums:"))
        self.granary("run")
        self.assertEqual(self.direct("select owner, amount from ~mart.total, ~mart.sums"), [["theirs", "15"]])


class LockTest(RunTest):
    def test_a_second_writer_is_refused_while_readers_go_on(self) -> None:
        self.write_shop()
        outcomes: list[str] = []

        def intrude(write: str, run: subprocess.Popen[str]) -> None:
            if not outcomes:
                outcomes.append(self.granary("run", status=3).stderr)
                outcomes.append(f"in use by process {run.pid} on {os.uname().nodename}")
                self.granary("status")

        self.assertEqual(self.run_watched(intrude)[0], 0)
        self.assertIn(outcomes[1], outcomes[0])

    def test_another_machines_lock_holds_until_it_expires_and_its_loser_publishes_nothing(self) -> None:
        self.write_shop()
        self.granary("run")
        self.write_shop("Bern", 20)
        take = "update ~granary_store.writer set owner = 'other', holder = 'process 1 on far', machine = 'far'"
        status, errors = self.run_watched(lambda *_: self.direct(take), "mart_total")
        self.assertEqual(status, 1, errors)
        self.assertIn("lost the warehouse's lock", errors)
        self.assertEqual(self.star(), (15, 15, "Oslo"))
        self.assertIn("in use by process 1 on far", self.granary("run", status=3).stderr)
        self.direct("update ~granary_store.writer set expires = expires - interval '3' minute")
        self.granary("run")
        self.assertEqual(self.star(), (25, 25, "Bern"))
        self.granary("verify")


class InterruptionTest(RunTest):
    def test_every_write_of_a_run_can_be_its_last(self) -> None:
        self.write_shop()
        self.granary("run")
        published = self.star()
        for survived in range(0, 100, 2):
            self.write_shop(f"City {survived}", 20 + survived)
            writes: list[str] = []

            def cut(write: str, run: subprocess.Popen[str], writes: list[str] = writes, left: int = survived) -> None:
                writes.append(write)
                if len(writes) == left + 1:
                    run.send_signal(signal.SIGINT if left % 4 else signal.SIGKILL)

            status, errors = self.run_watched(cut)
            wanted = (25 + survived, 25 + survived, f"City {survived}")
            self.assertIn(self.star(), [published, wanted], f"{writes}\n{errors}")
            published = self.star()
            if status == 0:
                break
        self.assertEqual(published, wanted)
        self.granary("verify")
        self.assert_tidy()


class UpkeepTest(RunTest):
    def test_files_snapshots_and_ended_rows_do_not_pile_up(self) -> None:
        self.use(keep_snapshots="1s")
        self.write("granary.yml", "version: 1\nsources: {crm: {type: files, tables: {t: {path: t.csv, key: id}}}}\n")
        for version in range(12):
            self.write("t.csv", f"id,name\n1,Name {version}\n")
            self.granary("collect")
        tables = [name for (name,) in self.direct("show tables from ~granary_store")]
        for table in ("log", "writer", next(name for name in tables if name.startswith("psa_crm"))):
            for kind in ("snapshots", "files"):
                self.assertLess(self.direct(f'select count(*) from ~granary_store."{table}${kind}"')[0][0], 12, table)
        self.assertLess(self.direct(f"select count(*) from ~granary_store.{table}")[0][0], 23)
        self.assertEqual(self.direct("select count(*) from ~psa.crm__t"), [[12]])
        self.assertEqual(self.rows("select name from crm.t"), ["Name 11"])
