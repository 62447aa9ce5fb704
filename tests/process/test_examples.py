"""The walk-throughs in docs/examples.md print what they show."""

import re
import shlex

from harness import GRANARY, ROOT, ProjectTest


def walk_through(example: str) -> list[tuple[str, str]]:
    """Each command of the example's section, with the output under it."""
    sections = (ROOT / "docs" / "examples.md").read_text().split("\n## ")
    (section,) = (text for text in sections if text.startswith(f"{example}\n"))
    session = "".join(re.findall(r"^```console\n(.*?)^```", section, flags=re.M | re.S))
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, flags=re.M)


class Examples(ProjectTest):
    def follow(self, example: str) -> None:
        (first, _), *steps = walk_through(example)
        self.assertEqual(first, f"granary init {example} --example {example} && cd {example}")
        self.granary("init", "--example", example)
        self.granary("check")
        for command, shown in steps:
            with self.subTest(command):
                script = re.sub(r"^granary", shlex.quote(str(GRANARY)), command)
                output = self.call(["bash", "-c", f"{script} 2>&1"]).stdout
                for passage in shown.split("...\n"):
                    self.assertIn(passage, output)

    def test_retail(self) -> None:
        self.follow("retail")

    def test_campus(self) -> None:
        self.follow("campus")

    def test_library(self) -> None:
        self.follow("library")
