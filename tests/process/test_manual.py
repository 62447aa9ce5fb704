"""The demo, and the commands that the README and --help show, do what they say."""

import re
import shlex

from harness import GRANARY, ROOT, ProjectTest


def code_blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), flags=re.M | re.S)


class Manual(ProjectTest):
    def test_the_demo_moves_sales_to_lisbon(self) -> None:
        before, after = self.call([ROOT / "examples" / "demo.sh", GRANARY, "shop"]).stdout.split("Late news")
        self.assertRegex(before, r"Oslo +4 +395\.0")
        self.assertRegex(after, r"Lisbon +2 +300\.0")
        self.assertRegex(after, r"Oslo +2 +95\.0")
        self.assertIn("0 different", after)

    def test_the_readme_s_session_gives_what_it_shows(self) -> None:
        (self.folder / "build").mkdir()
        (self.folder / "build" / "granary").symlink_to(GRANARY)
        (script,) = (block for block in code_blocks("README.md", "sh") if "granary init" in block)
        (result,) = code_blocks("README.md", "text")
        self.assertIn(result, self.call(["bash", "-e", "-c", script]).stdout)

    def test_the_projects_in_the_manual_are_valid(self) -> None:
        self.granary("init", "--example", "shop")
        pages = ("README.md", "docs/project.md", "docs/models.md")
        projects = [block for page in pages for block in code_blocks(page, "yaml") if block.startswith("version:")]
        self.assertTrue(projects)
        for project in projects:
            with self.subTest(project):
                self.write("granary.yml", project)
                self.granary("run")

    def test_the_blank_project_is_valid_with_its_comments_taken_off(self) -> None:
        self.granary("init")
        self.write("granary.yml", re.sub(r"^#  ", "  ", (self.folder / "granary.yml").read_text(), flags=re.M))
        (self.folder / "data" / "orders").mkdir(parents=True)
        self.write("data/customers.csv", "id,name,city\n1,Ann,Oslo\n")
        self.write("data/orders/1.csv", "id,customer_id,ordered_at,amount\n1,1,2024-01-01,5\n")
        self.granary("run")
        self.assertEqual(self.rows("from mart.revenue_by_city"), ["Oslo,5"])

    def test_every_command_s_examples_work_on_the_shop(self) -> None:
        commands = re.findall(r"^  (\w+)  ", self.granary("--help").stdout.split("COMMANDS:")[1], flags=re.M)
        self.assertIn("verify", commands)
        self.granary("init", "--example", "shop")
        self.granary("run")
        for command in commands:
            examples = self.granary(command, "--help").stdout.split("Examples:\n")[1].strip().splitlines()
            for example in examples:
                with self.subTest(example):
                    self.call(["bash", "-c", example.replace("granary", shlex.quote(str(GRANARY)), 1)])
