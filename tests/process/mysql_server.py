"""MySQL on loopback. Granary's user may only read."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from servers import PASSWORD, PROGRAMS, START_SECONDS, free_port


class Mysql:
    def __init__(self) -> None:
        self.port = free_port()
        self.databases = 0
        self.folder = Path(tempfile.mkdtemp(prefix="granary-mysql-"))
        self.socket = self.folder / "socket"
        self.data = self.folder / "data"
        command = [str(PROGRAMS / "mysqld"), "--no-defaults", f"--datadir={self.data}", "--performance-schema=off"]
        command += ["--innodb-flush-method=nosync", "--innodb-doublewrite=off", "--innodb-redo-log-capacity=8M"]
        command += ["--skip-log-bin", f"--log-error={self.folder / 'log'}", *["--user=root"] * (os.geteuid() == 0)]
        subprocess.run([*command, "--initialize-insecure"], check=True)
        command += ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.socket}", "--mysqlx=off"]
        command += ["--skip-name-resolve"]  # so that root, who has no password, can come in only by the socket
        # Defaults that a connector must not depend on.
        command += ["--default-time-zone=+05:00", "--transaction-isolation=READ-COMMITTED", "--sql-mode=ANSI_QUOTES"]
        self.process = subprocess.Popen(command)
        atexit.register(self.remove)
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(RuntimeError):
                self.sql("mysql", f"create user reader identified by '{PASSWORD}'")
                return
            time.sleep(0.05)
        raise RuntimeError("MySQL didn't start:\n" + (self.folder / "log").read_text())

    def remove(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def url(self, database: str, port: int | None = None) -> str:
        return f"mysql://reader:{PASSWORD}@127.0.0.1:{port or self.port}/{database}"

    def client(self, database: str) -> list[str]:
        options = ["--no-defaults", "-uroot", f"--socket={self.socket}", "-NB", "--default-character-set=utf8mb4"]
        return [str(PROGRAMS / "mysql"), *options, "--init-command=set time_zone = '+00:00'", database]

    def sql(self, database: str, script: str) -> list[str]:
        """Runs statements in UTC, each committing by itself, and gives the lines of their results."""
        done = subprocess.run(self.client(database), input=script, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout.splitlines()

    def new_database(self) -> str:
        self.databases += 1
        name = f"test{self.databases}"
        self.sql("mysql", f"create database {name}; grant select on {name}.* to reader")
        return name


@functools.cache
def shared_mysql() -> Mysql:
    """One server for all the tests of a process, each of which takes a new database."""
    return Mysql()
