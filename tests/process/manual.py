"""Reads the manual's pages, and follows their walk-throughs."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from harness import GRANARY, HANG_SECONDS, ROOT, ProjectTest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
END_OF_STEP = "\x1e"


def code_blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), flags=re.M | re.S)


def steps_of(text: str) -> list[tuple[str, str]]:
    """Each `$ command` of the console blocks, with the output under it. A YAML block that starts with a comment such
    as `# models/sales.yml` is a step too, which writes that file."""
    steps: list[tuple[str, str]] = []
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, flags=re.M | re.S):
        if language == "console":
            steps += re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, flags=re.M)
        elif language == "yaml" and (path := re.match(r"# (\S+\.yml)\n", block)):
            steps.append((f"printf %s {shlex.quote(block)} >{path[1]}", ""))
    return steps


class WalkThrough(ProjectTest):
    def follow(self, page: str, *programs: Path, **variables: str) -> None:
        """Runs the page's steps in one shell. Each must succeed, and print what is shown; `...` is any lines."""
        steps = steps_of((ROOT / page).read_text())
        self.assertTrue(steps)
        path = os.pathsep.join([*(str(program.parent) for program in (GRANARY, *programs)), os.environ["PATH"]])
        script = "".join(f"{command} || exit\nprintf '{END_OF_STEP}'\n" for command, _ in steps)
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1\n{script}"],
            cwd=self.folder,
            env={**os.environ, "PATH": path, **variables},
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
            check=False,
        )
        outputs = done.stdout.split(END_OF_STEP)
        if done.returncode != 0:
            self.fail(f"{steps[len(outputs) - 1][0]}\n{outputs[-1]}")
        for (command, shown), output in zip(steps, outputs[:-1], strict=True):
            for passage in shown.split("...\n"):
                self.assertIn(passage, output, command)
