"""What the tests of whole processes share. GRANARY names the binary; by default it is the release build."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GRANARY = Path(os.environ.get("GRANARY", ROOT / "build" / "granary")).resolve()
HANG_SECONDS = 300


class ProjectTest(unittest.TestCase):
    """Gives each test an empty folder to run granary in."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="granary-test-")))

    def write(self, path: str, text: str) -> None:
        (self.folder / path).write_text(text)

    def save(self, path: str, text: str) -> None:
        """Whole at once, since a server may be reading."""
        self.write(path + ".new", text)
        (self.folder / (path + ".new")).replace(self.folder / path)

    def call(self, command: list[str | Path], status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=HANG_SECONDS, check=False
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def granary(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        return self.call([GRANARY, *arguments], status)

    def rows(self, sql: str) -> list[str]:
        return self.granary("query", sql, "--format", "csv").stdout.splitlines()[1:]

    def start(self, *arguments: str, output: int = subprocess.PIPE) -> subprocess.Popen[str]:
        """Starts granary. If the test leaves it running, it is killed."""
        environment = os.environ | {"TERM": "xterm"}
        process = self.enterContext(
            subprocess.Popen(
                [GRANARY, *arguments], cwd=self.folder, env=environment, stdout=output, stderr=output, text=True
            )
        )
        self.addCleanup(process.kill)
        return process
