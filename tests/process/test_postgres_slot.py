"""Setting up the log, keeping the place in it, and letting it go."""

import json
import shutil
import subprocess

from postgres_project import PostgresTest
from servers import PASSWORD, Postgres
from serving import Server, eventually

TABLES = """create table t (id int primary key, v text); insert into t values (1, 'a');
            create table u (id int primary key); insert into u values (1)"""


class SetUp(PostgresTest):
    def test_no_replica_identity_is_refused_before_it_blocks_the_source(self) -> None:
        self.sql("create table t (id int, v text); insert into t values (1, 'a')")
        self.declare("t: {extract: log, key: id}")
        mend = "ALTER TABLE t REPLICA IDENTITY FULL;"
        self.assertIn(mend, self.error_of("t"))
        self.sql("update t set v = 'the source still works'")
        self.assertEqual(self.slots(), [])
        self.sql(mend)
        self.steps()
        self.sql("update t set id = 2")
        self.steps()
        self.assert_mirrored("t")

    def test_a_key_that_deletes_would_lack(self) -> None:
        self.sql(TABLES + "; create view w as select * from t")
        self.declare("t: {extract: log, key: v}\nw: {extract: log}\nu: {extract: log}")
        steps = self.steps("run", status=1)
        self.assertIn("no replica identity that holds v", steps["pg.t"]["error"])
        self.assertIn("it is a view", steps["pg.w"]["error"])
        self.assert_mirrored("u")

    def test_each_missing_privilege_comes_with_its_statement(self) -> None:
        user = f"reader_{self.database}"
        self.sql(f"{TABLES}; create role {user} login password '{PASSWORD}'")
        self.declare("t: {extract: log}", url=self.server.url(self.database, user))
        for start in ["ALTER ROLE", "CREATE PUBLICATION", "GRANT SELECT"]:
            error = self.error_of("t")
            self.assertEqual(self.slots(), [])
            self.sql(error[error.index(start) :].split(";")[0])
        self.steps()
        self.sql("delete from t")
        self.assertEqual(self.steps()["pg.t"]["deleted"], 1)
        self.assertEqual(self.granary("reset", "pg.t", "--yes").stderr, "")
        self.assertEqual(self.slots(), [])

    def test_a_publication_that_blocks_the_source_and_is_another_s_to_alter(self) -> None:
        self.sql(TABLES)
        self.declare("t: {extract: log}", url=self.reader_url())
        self.sql(f"alter role reader_{self.database} replication")
        error = self.error_of("t")
        self.sql(error[error.index("CREATE PUBLICATION") :])
        self.steps()
        self.sql("alter table t replica identity nothing")
        error = self.error_of("t")
        self.assertIn("the source's own updates and deletes of it fail", error)
        self.sql(error[error.index("ALTER PUBLICATION") :] + "update t set v = 'b'")

    def test_a_new_table_waits_for_those_who_wrote_before_it_was_published(self) -> None:
        self.sql(TABLES)
        self.declare("t: {extract: log}")
        self.steps()
        writer = self.open_transaction("insert into u values (2)")
        self.declare("t: {extract: log}\nu: {extract: log}", settings="timeout: 1s")
        steps = self.steps("run", status=1)
        self.assertIn("an older transaction is open", steps["pg.u"]["error"])
        self.assertEqual(steps["pg.t"]["status"], "unchanged")
        self.commit(writer)
        self.steps()
        self.assert_mirrored("u")

    def test_another_readers_slot_is_left_alone(self) -> None:
        name = f"theirs_{self.database}"
        self.sql(f"""{TABLES}; create publication {name} for table u;
            select pg_create_logical_replication_slot('{name}', 'pgoutput'); insert into u values (2)""")
        before = self.slots("confirmed_flush_lsn")
        self.declare("t: {extract: log}", settings=f"slot: {name}")
        self.assertIn("was not made for these tables", self.error_of("t"))
        self.granary("reset", "pg.t", "--yes")
        self.assertEqual(self.slots("confirmed_flush_lsn"), before)

    def test_check_makes_no_slot(self) -> None:
        self.sql(TABLES)
        self.declare("t: {extract: log}", "ods:\n  o: {sql: select nothing from pg.t}")
        self.assertIn("nothing", self.granary("check", status=2).stderr)
        self.assertEqual(self.slots() + self.sql("select pubname from pg_publication"), [])


class Place(PostgresTest):
    def setUp(self) -> None:
        super().setUp()
        self.sql(TABLES)
        self.declare("t: {extract: log}\nu: {extract: log}")
        self.steps()
        self.slot = self.slots()[0]

    def test_gaps_are_noticed_and_reconciled(self) -> None:
        advance = f"select pg_replication_slot_advance('{self.slot}', pg_current_wal_lsn())"
        drop = f"select pg_drop_replication_slot('{self.slot}')"
        publication = f"alter publication {self.slot}"
        for id, (before, after, cause) in enumerate(
            [
                ("", drop, "is gone"),
                ("", advance, "advanced by another"),
                (drop, f"select pg_create_logical_replication_slot('{self.slot}', 'pgoutput')", "made anew"),
                (f"{publication} drop table t", "", "dropped from the publication"),
                (f"{publication} drop table t", f"{publication} add table t", "dropped from the publication"),
                (f"{publication} set (publish = 'delete')", "", "has been altered"),
                (f"drop publication {self.slot}", "", "has been altered"),
            ],
            2,
        ):
            with self.subTest(before=before, after=after):
                self.sql(f"{before}; update t set id = {id}; {after}")
                self.steps()
                self.assertIn(cause, self.warnings)
                self.assert_mirrored("t")
                self.sql(f"update t set v = 'v{id}'")
                self.assertEqual((self.steps()["pg.t"]["updated"], self.warnings), (1, ""))

    def test_a_table_that_is_not_selected_keeps_its_changes(self) -> None:
        self.sql("update t set v = 'b'; update t set v = 'c'; insert into u values (2)")
        self.assertEqual(self.steps("run", "--select", "pg.u")["pg.u"]["inserted"], 1)
        steps = self.steps()
        self.assertEqual((steps["pg.t"]["updated"], steps["pg.u"]["rows_read"], self.warnings), (2, 0, ""))

    def test_a_publication_that_leaves_rows_out(self) -> None:
        self.sql(f"alter publication {self.slot} set table t where (id < 5), u")
        self.assertIn("leaves out rows or columns", self.error_of("t"))

    def test_a_slot_that_the_project_forgot(self) -> None:
        self.declare("u: {extract: log}")
        self.steps()
        self.assertEqual(self.warnings, "")
        self.declare("copied: {from: t}")
        self.steps()
        self.assertIn("granary reset pg.u --yes", self.warnings)

    def test_a_warehouse_from_a_backup(self) -> None:
        shutil.copy(self.folder / "warehouse.duckdb", self.folder / "backup")
        self.sql("update t set v = 'b'")
        self.steps()
        shutil.move(self.folder / "backup", self.folder / "warehouse.duckdb")
        self.steps()
        self.assertIn("advanced by another", self.warnings)
        self.assert_mirrored("t")

    def test_a_moved_warehouse_keeps_its_slot(self) -> None:
        shutil.move(self.folder / "warehouse.duckdb", self.folder / "moved.duckdb")
        self.declare("t: {extract: log}\nu: {extract: log}", "warehouse: moved.duckdb")
        self.steps()
        self.assertEqual((self.slots(), self.warnings), ([self.slot], ""))

    def test_a_named_slot(self) -> None:
        self.declare("t: {extract: log}\nu: {extract: log}", settings=f"slot: named_{self.database}")
        self.sql("update t set v = 'b'")
        self.steps()
        self.assert_mirrored("t")
        self.assertEqual(self.slots(), [f"named_{self.database}"])

    def retained(self) -> int:
        return int(json.loads(self.granary("status", "--json").stdout)["tables"][0]["retained_bytes"])

    def test_quiet_tables_hold_no_log(self) -> None:
        self.sql("create table busy as select generate_series(1, 100000); checkpoint")
        self.assertGreater(self.retained(), 1_000_000)
        self.assertIn(f"in slot {self.slot}, which retains", self.granary("status").stdout)
        for _ in range(3):
            self.assertEqual(self.steps()["pg.t"]["status"], "unchanged")
            self.sql("checkpoint")
        self.assertLess(self.retained(), 1_000_000)

    def test_the_slot_goes_with_the_last_table_that_needs_it(self) -> None:
        published = "select tablename from pg_publication_tables"
        self.granary("reset", "pg.t", "--yes")
        self.assertEqual((self.slots(), self.sql(published)), ([self.slot], ["u"]))
        self.granary("reset", "pg.u", "--yes")
        self.assertEqual((self.slots(), self.sql(published)), ([], []))
        self.steps()
        self.declare("t: {extract: full}\nu: {extract: none}")
        self.steps()
        self.assertEqual((self.slots(), self.sql(published)), ([], []))
        self.declare("t: {extract: log}\nu: {extract: none}")
        self.sql("update t set v = 'b'")
        self.steps()
        self.declare("t: {extract: none}\nu: {extract: none}")
        self.steps()
        self.assertEqual(self.slots(), [])
        self.assert_mirrored("t")


class OwnServer(PostgresTest):
    def make_server(self) -> Postgres:
        server = Postgres()
        self.addCleanup(server.remove)
        return server

    def setUp(self) -> None:
        super().setUp()
        self.sql(TABLES)
        self.declare("t: {extract: log}\nu: {}")

    def restart(self, **settings: str) -> None:
        self.server.stop()
        self.server.settings |= settings
        self.server.start()

    def test_settings_crashes_and_restores(self) -> None:
        self.restart(wal_level="replica")
        self.assertIn("ALTER SYSTEM SET wal_level = logical", self.error_of("t"))
        self.assert_mirrored("u")
        self.restart(wal_level="logical", max_replication_slots="0")
        self.assertIn("max_replication_slots", self.error_of("t"))
        self.restart(max_replication_slots="4")
        self.steps()

        # After a crash the server has forgotten the acknowledgements, and sends the changes again.
        self.sql("update t set v = 'b'; update t set v = 'c'")
        self.steps()
        self.server.stop(crash=True)
        self.assertIn("can't connect", self.error_of("t"))
        self.assertIn("can't tell how much log", self.granary("status").stderr)
        self.server.start()
        self.sql("update t set v = 'd'")
        self.assertEqual((self.steps()["pg.t"]["rows_read"], self.warnings), (1, ""))

        self.server.stop()
        subprocess.run(["cp", "-a", "data", "backup"], cwd=self.server.folder, check=True)
        self.server.start()
        self.sql("update t set v = 'lost in the restore'")
        self.steps()
        self.server.stop()
        shutil.rmtree(self.server.data)
        (self.server.folder / "backup").rename(self.server.data)
        self.server.start()
        self.sql("create table busy as select generate_series(1, 10000)")
        self.steps()
        self.assertIn("restored", self.warnings)
        self.assert_mirrored("t")

        self.restart(max_slot_wal_keep_size="0")
        self.sql("update t set v = 'e'; select pg_switch_wal(); delete from busy; select pg_switch_wal(); checkpoint")
        self.steps()
        self.assertIn("has lost its log", self.warnings)
        self.assert_mirrored("t")

    def test_the_stream_is_never_taken_for_a_synchronous_standby(self) -> None:
        self.steps()
        self.sql("update t set v = 'b'")
        written = self.sql("select pg_current_wal_lsn()")[0]
        self.restart(synchronous_standby_names="*")
        with Server(self.folder) as served:
            served.await_rows("select v from pg.t", [["b"]])
            eventually(lambda: self.slots(f"confirmed_flush_lsn >= '{written}'"), ["t"])
            eventually(lambda: self.sql("select sync_state, flush_lsn from pg_stat_replication"), ["async,"])

    def test_a_commit_that_is_in_the_log_but_not_visible_yet(self) -> None:
        self.steps()
        self.restart(synchronous_standby_names="absent")
        waiting = self.open_transaction(
            "set client_min_messages = error; update t set v = 'late'; insert into u values (2)"
        )
        assert waiting.stdin is not None
        print("commit;", file=waiting.stdin, flush=True)
        waiter = "from pg_stat_activity where wait_event = 'SyncRep'"
        while not self.sql(f"select pid {waiter}"):
            pass
        self.sql("set synchronous_commit = local; insert into t values (2, 'overtook')")
        self.steps()
        self.assert_mirrored("t")
        self.sql(f"select pg_cancel_backend(pid) {waiter}")
        waiting.communicate()
        self.assertEqual((self.steps()["pg.t"]["rows_read"], self.warnings), (1, ""))
        self.assert_mirrored("t")
        self.assert_mirrored("u")
