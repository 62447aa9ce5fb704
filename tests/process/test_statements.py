"""The statements that small runs take. Each costs about a millisecond, so their number is such a run's time."""

import re
from unittest.mock import patch

from harness import ProjectTest
from serving import eventually
from streamed_project import Streaming


def statements_in(trace: str) -> list[str]:
    return re.findall(r"^-- [\d.]+ ms.*\n(.*)", trace, re.M)


def assert_at_most(test: ProjectTest, trace: str, most: int) -> None:
    statements = statements_in(trace)
    test.assertLessEqual(len(statements), most, "\n".join(each[:200] for each in statements))
    test.assertGreater(len(statements), 0)


class Command(ProjectTest):
    def quiet_run(self, marts: int) -> str:
        models = "".join(f"  m{n}: {{key: id, sql: 'select id, {n} as n from crm.people'}}\n" for n in range(marts))
        people = "{crm: {type: files, tables: {people: {path: people.csv, key: id}}}}"
        self.write("granary.yml", f"version: 1\nsources: {people}\nmarts:\n{models}")
        self.granary("run")
        with patch.dict("os.environ", GRANARY_TRACE="1"):
            return self.granary("run").stderr

    def test_a_quiet_run_takes_no_more_for_more_models(self) -> None:
        self.write("people.csv", "id,name\n1,Ann\n")
        few = self.quiet_run(1)
        assert_at_most(self, few, 20)
        assert_at_most(self, self.quiet_run(30), len(statements_in(few)))


class Served(Streaming):
    def test_one_changed_row_through_a_join(self) -> None:
        self.granary("run")
        with patch.dict("os.environ", GRANARY_TRACE="1"):
            served = self.serve()
        for balance in (1, 2):
            self.assert_arrives(served, balance)
        for change in (
            "update accounts set balance = 3 where id = 1",
            "update owners set name = 'Anna'",
            "insert into accounts values (11, 1, 0)",
            "delete from accounts where id = 11",
        ):
            eventually(served.is_busy, False)
            before = len(served.log())
            self.sql(change)
            eventually(lambda: "ods.balances" in served.log()[before:].replace('"', ""))  # noqa: B023
            eventually(served.is_busy, False)
            assert_at_most(self, served.log()[before:], 15)
        self.assertEqual(served.rows("select sum(balance), min(name) from ods.balances"), [[903, "Anna"]])
