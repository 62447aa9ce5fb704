"""A Trino cluster on loopback. As a program it starts one, runs a command with GRANARY_WAREHOUSE set, and stops it."""

import atexit
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from servers import PROGRAMS, free_port

INSTALLED = PROGRAMS.parents[1] / "trino"  # of tests/trino/environment.yml
SERVER = INSTALLED / "opt" / "trino-server"
START_SECONDS = 300

Properties = dict[str, str]

# Statements are short and cores few, so the JVM's second compiler and its concurrent collector only cost time.
JVM = [
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=512M",
    "-XX:+UseParallelGC",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-Xms1G",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djdk.attach.allowAttachSelf=true",
    "-Dfile.encoding=UTF-8",
    "-Duser.timezone=UTC",
    "-Dcom.amazonaws.sdk.disableEc2Metadata=true",
    "-Daws.disableEc2Metadata=true",
]


def s3_properties(port: int, key: str = "none", secret: str = "none") -> Properties:
    """Given even where there is no bucket, so that nothing goes looking for a cloud's credentials."""
    settings = {"aws-access-key": key, "aws-secret-key": secret, "region": "us-east-1", "path-style-access": "true"}
    return {f"hive.s3.{name}": value for name, value in (settings | {"endpoint": f"http://127.0.0.1:{port}"}).items()}


def write_properties(file: Path, properties: Properties) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))


def ask(url: str, sql: str) -> list[list[Any]]:
    """The rows of a statement, as any client of Trino's would get them."""
    opener = build_opener(ProxyHandler({}))
    headers = {"X-Trino-User": "reader", "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"}
    request = Request(f"{url}/v1/statement", sql.encode(), headers)
    rows: list[list[Any]] = []
    while True:
        with opener.open(request) as response:
            page = json.load(response)
        if "error" in page:
            raise RuntimeError(page["error"]["message"])
        rows += page.get("data", [])
        if "nextUri" not in page:
            return rows
        request = Request(page["nextUri"], headers=headers)


class Trino:
    """A coordinator that does no work of its own, and workers. Their catalogs are `dw` and `stage`."""

    def __init__(self, workers: int = 1, heap: str = "3G") -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="granary-trino-"))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.workers = [f"worker{number + 1}" for number in range(workers)]
        self.heap = heap
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        no_bucket = s3_properties(free_port())
        # These three may be changed before start().
        self.catalogs: dict[str, Properties] = {
            "dw": no_bucket
            | {
                "connector.name": "iceberg",
                "iceberg.catalog.type": "TESTING_FILE_METASTORE",
                "hive.metastore.catalog.dir": f"file://{self.folder}/warehouse",
            },
            "stage": no_bucket
            | {
                "connector.name": "hive",
                "hive.metastore": "file",
                "hive.metastore.catalog.dir": f"file://{self.folder}/stage",
                "hive.security": "allow-all",
            },
        }
        self.coordinator: Properties = {"node-scheduler.include-coordinator": "false", "web-ui.enabled": "false"}
        self.every_node: Properties = {}
        atexit.register(self.remove)

    def start(self) -> "Trino":
        (self.folder / "plugin").mkdir()
        for plugin in ("iceberg", "hive", "password-authenticators"):
            (self.folder / "plugin" / plugin).symlink_to(SERVER / "plugin" / plugin)
        for node in ("coordinator", *self.workers):
            self.start_node(node)
        self.await_workers()
        return self

    def start_node(self, node: str) -> None:
        home = self.folder / node
        for name, properties in self.catalogs.items():
            write_properties(home / "etc" / "catalog" / f"{name}.properties", properties)
        is_coordinator = node == "coordinator"
        configuration = {
            "node.environment": "granary",
            "node.id": node,
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "coordinator": str(is_coordinator).lower(),
            "http-server.http.port": str(self.port if is_coordinator else free_port()),
            "http-server.log.enabled": "false",
            "discovery.uri": self.url,
            "plugin.dir": str(self.folder / "plugin"),
            "tracing.enabled": "false",
            "query.remote-task.max-error-duration": "1m",
        }
        own = self.coordinator if is_coordinator else {}
        write_properties(home / "etc" / "config.properties", configuration | self.every_node | own)
        options = [*JVM, f"-Xmx{self.heap}", "-Dconfig=etc/config.properties"]
        command = [str(INSTALLED / "bin" / "java"), "-cp", f"{SERVER}/lib/*", *options, "io.trino.server.TrinoServer"]
        with (home / "log").open("a") as log:
            self.processes[node] = subprocess.Popen(
                command, cwd=home, env={"HOME": str(home)}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def await_workers(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while True:
            with suppress(OSError, RuntimeError):
                active = self.sql("select node_id from system.runtime.nodes where state = 'active'")
                if len(active) == len(self.processes):
                    return
            for node, process in self.processes.items():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Trino's {node} didn't start:\n" + (self.folder / node / "log").read_text())
            time.sleep(0.5)

    def kill(self, node: str) -> None:
        process = self.processes.pop(node)
        process.kill()
        process.wait()

    def remove(self) -> None:
        for node in list(self.processes):
            self.kill(node)
        shutil.rmtree(self.folder, ignore_errors=True)

    def sql(self, statement: str) -> list[list[Any]]:
        return ask(self.url, statement)

    def setting(self, **changes: object) -> str:
        """A value for GRANARY_WAREHOUSE."""
        usual = {"engine": "trino", "url": self.url, "catalog": "dw", "staging_catalog": "stage"}
        return json.dumps(usual | {"landing": str(self.folder / "landing"), "prefix": "p{project}"} | changes)


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit("Name a command to run, such as: ./dev with-trino build/granary run --project examples/shop")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    cluster = Trino(int(os.environ.get("GRANARY_TRINO_WORKERS", "1"))).start()
    print(f"Trino is at {cluster.url}.", file=sys.stderr)
    try:
        status = subprocess.run(sys.argv[1:], env=os.environ | {"GRANARY_WAREHOUSE": cluster.setting()}).returncode
    except OSError as error:
        sys.exit(f"Can't run {sys.argv[1]}: {error.strerror}.")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
