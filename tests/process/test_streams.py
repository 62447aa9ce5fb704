"""Results go to standard output and progress to standard error, in the form that suits each."""

import contextlib
import json
import os
import pty
import subprocess

from harness import GRANARY, HANG_SECONDS, ProjectTest

ERASE_LINE = "\r\x1b[K"


class Streams(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        self.granary("init", "--example", "shop")

    def on_terminal(self, *arguments: str) -> str:
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        process = self.start(*arguments, output=theirs)
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux tells that the other side is closed
            while chunk := os.read(ours, 4096):
                shown += chunk
        self.assertEqual(process.wait(HANG_SECONDS), 0, shown)
        return shown.decode()

    def test_a_terminal_gets_one_line_that_is_erased_before_the_summary(self) -> None:
        progress, _, summary = self.on_terminal("run").rpartition(ERASE_LINE)
        self.assertIn("dw.fact_sales", progress)
        self.assertNotIn("\n", progress)
        self.assertRegex(summary, r"^step +status +read")
        self.assertRegex(summary, r"dw\.fact_sales +done")

    def test_a_pipe_gets_plain_lines_apart_from_the_result(self) -> None:
        done = self.granary("run", "--json")
        self.assertRegex(done.stderr, r"\[\d+\] dw\.fact_sales\n")
        self.assertNotIn("\x1b", done.stderr)
        keys = {"name", "status", "rows_read", "inserted", "updated", "deleted", "quarantined", "seconds", "error"}
        steps = json.loads(done.stdout)["steps"]
        self.assertEqual(len(steps), 8)
        for step in steps:
            self.assertLessEqual(keys, step.keys())

    def test_output_that_cannot_be_written_is_a_failure(self) -> None:
        self.granary("run")
        with open("/dev/full", "w") as full:
            command = [str(GRANARY), "query", "from dw.dim_customer"]
            done = subprocess.run(command, cwd=self.folder, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("can't write the output", done.stderr)

    def test_it_needs_no_environment(self) -> None:
        self.assertIn("8 done", self.call(["env", "-i", GRANARY, "run"]).stdout)
