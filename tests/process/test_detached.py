"""A copy of a warehouse beside its original, on one PostgreSQL server."""

import shutil
from pathlib import Path

from postgres_project import PostgresTest

MODEL = 'ods: {{t: {{sql: "select id, {v} from pg.t", key: id}}}}'
TARGET = "publish: {{bi: {{type: postgres, url: '{url}', schema: {schema}, tables: [ods.t]}}}}"


class Detached(PostgresTest):
    slot = ""

    def setUp(self) -> None:
        super().setUp()
        self.sql("create table t (id int primary key, v text); insert into t values (1, 'v0'); create table u (id int)")
        self.home, self.away = self.folder / "home", self.folder / "away"
        self.home.mkdir()
        self.go(self.home, self.slot)
        self.steps()
        shutil.copytree(self.home, self.away)
        self.sql("update t set v = 'v1'; update t set v = 'v2'")
        self.before = self.slots("slot_name, confirmed_flush_lsn")

    def go(self, folder: Path, slot: str, extract: str = "log", schema: str = "bi") -> None:
        """Makes that the folder that commands run in. The copy's model differs."""
        self.folder = folder
        model = MODEL.format(v="v" if folder == self.home else "'trial' as v")
        target = TARGET.format(url=self.server.url(self.database), schema=schema)
        self.declare(f"t: {{extract: {extract}}}\nu: {{}}", f"{model}\n{target}", settings=slot)

    def assert_the_original_lost_nothing(self) -> None:
        self.assertEqual(self.sql("select v from bi.t"), ["v0"])
        self.assertLessEqual(set(self.before), set(self.slots("slot_name, confirmed_flush_lsn")))
        self.go(self.home, self.slot)
        self.steps()
        self.assertEqual(self.warnings, "")
        self.assertEqual(self.history("t", "v")[:3], ["v0,false", "v1,false", "v2,false"])

    def test_its_log_tables_break_and_the_rest_goes_on(self) -> None:
        self.go(self.away, self.slot)
        self.steps("load")
        self.assertEqual(self.warnings.count("detached"), 1)
        steps = self.steps("run", status=1)
        self.assertRegex(steps["pg.t"]["error"], "(?s)detached.*`slot`.*adopt")
        self.assertEqual(steps["pg.u"]["status"], "unchanged")
        self.assert_the_original_lost_nothing()

    def test_it_can_have_a_slot_and_a_schema_of_its_own(self) -> None:
        self.go(self.away, "slot: trial", schema="trial")
        self.steps()
        self.sql("update t set v = 'v3'")
        self.assertEqual(self.steps()["pg.t"]["updated"], 1)
        self.assertEqual(self.sql("select v from trial.t"), ["trial"])
        self.granary("reset", "pg.t", "--yes")
        self.assertNotIn("trial", self.slots())
        self.assert_the_original_lost_nothing()

    def test_it_drops_no_slot_when_it_stops_following(self) -> None:
        self.go(self.away, self.slot, extract="full")
        self.steps()
        self.assert_the_original_lost_nothing()

    def test_it_drops_no_slot_when_it_is_reset(self) -> None:
        self.go(self.away, self.slot)
        self.granary("reset", "pg.t", "--yes")
        self.steps("collect", status=int(bool(self.slot)))
        self.assert_the_original_lost_nothing()

    def test_a_rebuilt_file_is_a_copy_too(self) -> None:
        self.granary("rebuild", "--into", str(self.away / "rebuilt.duckdb"))
        (self.away / "rebuilt.duckdb").replace(self.away / "warehouse.duckdb")
        self.go(self.away, self.slot)
        self.steps("load")
        self.steps("collect", status=int(bool(self.slot)))
        self.assert_the_original_lost_nothing()

    def test_once_adopted_it_goes_on_where_the_original_stood(self) -> None:
        self.go(self.away, self.slot)
        self.steps("load")
        self.granary("adopt", "--yes")
        self.steps()
        self.assertEqual(self.warnings, "")
        self.assertEqual(self.history("t", "v"), ["v0,false", "v1,false", "v2,false"])
        self.assertEqual(self.sql("select v from bi.t"), ["trial"])


class DetachedWithNamedSlot(Detached):
    def setUp(self) -> None:
        self.slot = f"slot: {self.id().rpartition('.test_')[2]}"
        super().setUp()
