"""`granary backup` while a server loads."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from served_project import NAMES, Served
from serving import Server, eventually
from test_backup import restore

BALLAST = "ods: {ballast: {sql: 'select md5(n::varchar) as text from range(300000) t(n)'}}"


def drafts_held_by(server: Server) -> list[Path]:
    files = []
    for descriptor in Path(f"/proc/{server.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            files.append(descriptor.readlink())
    return [file for file in files if file.parent.name == "backup.duckdb.partial"]


class Backup(Served):
    def setUp(self) -> None:
        super().setUp()
        self.declare(every="1h", rest=BALLAST)  # so that a backup lasts for several commits
        self.server = self.serve()

    def test_each_backup_is_of_one_moment_and_a_restored_one_is_served(self) -> None:
        backups = [f"{number}.duckdb" for number in range(3)]
        enough = threading.Event()

        def rename_everyone() -> str:
            for name in (f"v{version}" for version in itertools.count()):
                self.save("people.csv", f"id,name\n1,{name}\n2,{name}\n")
                self.granary("run")
                if enough.is_set():
                    break
            return name

        with ThreadPoolExecutor() as pool:
            renaming = pool.submit(rename_everyone)
            try:
                for backup in backups:
                    self.granary("backup", backup)
            finally:
                enough.set()
        self.server.stop()
        for backup in reversed(backups):
            restore(self, backup)
            self.granary("verify")
            self.granary("load")
            self.assertEqual(self.rows(NAMES), self.rows("select name from crm.people order by id"))
        self.serve().await_rows(NAMES, [[renaming.result()]] * 2)

    def test_a_backup_that_is_killed_costs_neither_the_server_nor_the_last_backup(self) -> None:
        self.granary("backup", "backup.duckdb")
        backup = self.start("backup", "backup.duckdb", "--overwrite")
        eventually(lambda: bool(drafts_held_by(self.server)) or backup.poll() is not None)
        backup.kill()
        eventually(lambda: drafts_held_by(self.server), [])
        count = self.call(["duckdb", "-readonly", "-list", "backup.duckdb", "select count(*) as n from ods.ballast"])
        self.assertEqual(count.stdout.split(), ["n", "300000"])
        self.granary("backup", "backup.duckdb", "--overwrite")
        self.assertFalse((self.folder / "backup.duckdb.partial").exists())
        self.assertEqual(self.server.rows(NAMES), [["Ann"], ["Bo"]])
