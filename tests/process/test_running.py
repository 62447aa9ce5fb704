"""A run that is under way: others are kept out, and stopping it loses nothing."""

import signal
import subprocess

from harness import HANG_SECONDS, ProjectTest

PROJECT = """
version: 1
sources:
  s: {type: files, tables: {t: {path: t.csv, key: id}}}
ods:
  copy: {sql: "select id from s.t", key: id}
marts:
  slow: {sql: "select sum(hash(r.n + c.id) % 2) as n from ods.copy c, range(LENGTH) r(n) where c.id > 1"}
"""
ENDLESS = 10**15


class RunUnderWay(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("granary.yml", PROJECT.replace("LENGTH", "10"))
        self.write("t.csv", "id\n1\n")
        self.granary("run")
        self.write("t.csv", "id\n1\n2\n")

    def start_endless_run(self) -> subprocess.Popen[str]:
        self.write("granary.yml", PROJECT.replace("LENGTH", str(ENDLESS)))
        run = self.start("run")
        assert run.stderr
        self.assertTrue(any("mart.slow" in line for line in run.stderr), "the slow step never started")
        return run

    def assert_nothing_is_lost(self) -> None:
        self.assertEqual(self.rows("select count(*) from s.t"), ["2"], "the collect was committed")
        self.assertEqual(self.rows("select count(*) from ods.copy"), ["1"], "no part of the load was published")
        self.write("granary.yml", PROJECT.replace("LENGTH", "10"))
        self.granary("run")
        self.assertEqual(self.rows("select count(*) from ods.copy"), ["2"])
        self.assertEqual(self.rows("select count(*) from psa.s__t"), ["2"])
        self.granary("verify")

    def stop_with(self, number: signal.Signals) -> None:
        run = self.start_endless_run()
        run.send_signal(number)
        _, errors = run.communicate(timeout=HANG_SECONDS)
        self.assertEqual(run.returncode, 130)
        self.assertIn("interrupted", errors, "it stopped in good order")
        self.assert_nothing_is_lost()

    def test_ctrl_c_loses_nothing(self) -> None:
        self.stop_with(signal.SIGINT)

    def test_sigterm_loses_nothing(self) -> None:
        self.stop_with(signal.SIGTERM)

    def test_a_kill_loses_nothing(self) -> None:
        run = self.start_endless_run()
        run.kill()
        run.wait()
        self.assert_nothing_is_lost()

    def test_other_commands_name_the_holder(self) -> None:
        run = self.start_endless_run()
        for command in (["run"], ["query", "select 1"], ["status"], ["reset", "s.t", "--yes"]):
            with self.subTest(command):
                self.assertIn(f"in use by process {run.pid}\n", self.granary(*command, status=3).stderr)
