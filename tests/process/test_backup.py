"""A backup that fails, and one that is put back after its sources and its targets have moved on."""

import errno
import itertools
import os
import shutil
import subprocess
from collections.abc import Callable

from harness import GRANARY, ProjectTest
from postgres_project import PostgresTest
from published_star import PublishedStar
from servers import shared_postgres


def restore(test: ProjectTest, backup: str = "backup.duckdb") -> None:
    """As docs/durability.md says."""
    (test.folder / "warehouse.duckdb.wal").unlink(missing_ok=True)
    shutil.copy(test.folder / backup, test.folder / "warehouse.duckdb")


class FullDisk(ProjectTest):
    def test_the_last_backup_stays_whichever_write_fails(self) -> None:
        self.write("granary.yml", "version: 1\nods: {one: {sql: select 1 as n}}")
        self.granary("run")
        self.write("backup.duckdb", "the last one")
        fault = os.environ | {
            "LD_PRELOAD": str(GRANARY.with_name("fault_shim.so")),
            "FAULT_CALLS": "^(create|write|sync|rename) .*/backup.duckdb",
            "FAULT_KIND": "stay",
            "FAULT_ERRNO": str(errno.ENOSPC),
        }
        command = [str(GRANARY), "backup", "backup.duckdb", "--overwrite"]
        for at in itertools.count(1):
            settings = fault | {"FAULT_AT": str(at)}
            done = subprocess.run(command, cwd=self.folder, env=settings, capture_output=True, text=True, check=False)
            self.assertEqual(sorted(os.listdir(self.folder)), ["backup.duckdb", "granary.yml", "warehouse.duckdb"])
            if done.returncode == 0:
                break
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, "(?s)can't write .*backup.duckdb.*has room")
            self.assertEqual((self.folder / "backup.duckdb").read_bytes(), b"the last one")
        self.assertGreater(at, 5)
        restore(self)
        self.assertEqual(self.rows("from ods.one"), ["1"])


class ChangeLog(PostgresTest):
    def setUp(self) -> None:
        super().setUp()
        self.sql("create table t (id int primary key, v text); insert into t values (1, 'a'), (2, 'a'), (3, 'a')")
        self.declare("t: {extract: log}", "dimensions: {dim_t: {sql: 'select * from pg.t', key: id, history: 2}}")
        self.steps()
        self.granary("backup", "backup.duckdb")
        self.sql("update t set v = 'b' where id = 1; update t set v = 'c' where id = 1; delete from t where id = 2")

    def test_a_slot_that_has_not_moved_gives_every_version(self) -> None:
        restore(self)
        self.steps()
        self.assertEqual(self.warnings, "")
        self.assertEqual(self.rows("select v from dw.dim_t where id = 1 order by valid_from"), ["a", "b", "c"])

    def test_a_slot_that_has_moved_on_is_reconciled_and_followed_again(self) -> None:
        self.steps()
        self.sql("insert into t values (4, 'a')")
        restore(self)
        self.steps()
        self.assertIn("reconciled by a full copy", self.warnings)
        self.assert_mirrored("t")
        self.sql("update t set v = 'd' where id = 1; update t set v = 'e' where id = 1")
        self.steps()
        self.assertEqual(self.warnings, "")
        self.assertEqual(self.rows("select v from dw.dim_t where id = 1 order by valid_from"), ["a", "c", "d", "e"])
        self.assertEqual(len(self.slots()), 1)
        self.granary("verify")


class Star(PublishedStar):
    read: Callable[[str, str], list[str]]

    def test_the_copy_has_the_same_catalog_storage_and_permissions(self) -> None:
        self.write_sources()
        self.granary("run")
        (self.folder / "warehouse.duckdb").chmod(0o600)
        self.granary("backup", "backup.duckdb")
        self.assertEqual((self.folder / "backup.duckdb").stat().st_mode & 0o777, 0o600)
        listing = """select sql from duckdb_tables() union all select sql from duckdb_views() where not internal
                     union all select tags::varchar from duckdb_databases() where path notnull order by 1"""
        original = self.duckdb("-readonly", "warehouse.duckdb", listing)
        self.assertIn("dim_buyer", "".join(original))
        self.assertEqual(self.duckdb("-readonly", "backup.duckdb", listing), original)

    def assert_a_target_that_is_ahead_follows(self) -> None:
        self.publish()
        self.granary("backup", "backup.duckdb")
        self.sales[5], self.customers[4] = "4,70", "Di,Lima"
        self.publish()
        restore(self)
        # As many loads as the target has had, with other rows.
        del self.sales[5], self.customers[4]
        self.sales[6], self.customers[5] = "5,80", "Ed,Pune"
        self.publish()
        self.assert_published()
        restore(self)
        self.publish(command="publish")
        self.assertEqual(self.rows("select count(*) from dw.fact_sales"), ["4"])
        self.assert_published()

    def test_postgres_is_set_back_too(self) -> None:
        server = shared_postgres()
        database = server.new_database()
        self.read = lambda table, columns: server.sql(database, f"select {columns} from {table.split('.')[1]}")
        self.target(f"type: postgres, url: '{server.url(database)}'")
        self.assert_a_target_that_is_ahead_follows()

    def test_parquet_is_set_back_too(self) -> None:
        self.read = lambda table, columns: self.duckdb(
            "-c", f"select {columns} from 'out/{table.replace('.', '/')}.parquet'"
        )
        self.target("type: parquet, path: out")
        self.assert_a_target_that_is_ahead_follows()

    def test_a_duckdb_file_is_set_back_too(self) -> None:
        self.read = lambda table, columns: self.duckdb("-readonly", "out.duckdb", f"select {columns} from {table}")
        self.target("type: duckdb, path: out.duckdb")
        self.assert_a_target_that_is_ahead_follows()

    def published(self, table: str, columns: str) -> list[str]:
        return self.read(table, columns)
