"""The set-up of docs/scale.md, on a cluster of its own: a PostgreSQL catalog, S3, TLS, passwords and tokens."""

import base64
import hashlib
import hmac
import json
import os
import subprocess
import threading
from typing import Any

from cluster import SHOP, TrinoTest
from harness import HANG_SECONDS
from s3_server import ACCESS_KEY, shared_minio
from servers import PASSWORD, PROGRAMS, free_port, shared_postgres
from serving import eventually
from trino_server import Trino, s3_properties, write_properties

CATALOG_TABLES = """
create table iceberg_namespace_properties (catalog_name varchar(255), namespace varchar(255),
  property_key varchar(5500), property_value varchar(5500), primary key (catalog_name, namespace, property_key));
create table iceberg_tables (catalog_name varchar(255), table_namespace varchar(255), table_name varchar(255),
  metadata_location varchar(5500), previous_metadata_location varchar(5500),
  primary key (catalog_name, table_namespace, table_name));
"""
SIGNING_KEY = b"a key that signs the tokens of these tests"


def token_of(user: str) -> str:
    def encoded(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    signed = ".".join(encoded(json.dumps(part).encode()) for part in ({"alg": "HS256", "typ": "JWT"}, {"sub": user}))
    return f"{signed}.{encoded(hmac.digest(SIGNING_KEY, signed.encode(), 'sha256'))}"


def secure(cluster: Trino) -> str:
    """Returns the address with TLS."""
    folder, port = cluster.folder, free_port()
    names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = [
        str(PROGRAMS / "openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        "key",
        "-out",
        "cert",
        *names,
    ]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / "both.pem").write_text((folder / "key").read_text() + (folder / "cert").read_text())
    salt = os.urandom(16)
    hashed = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), salt, 1000)
    (folder / "passwords").write_text(f"loader:1000:{salt.hex()}:{hashed.hex()}\n")
    (folder / "signing").write_bytes(base64.b64encode(SIGNING_KEY))
    passwords = {"password-authenticator.name": "file", "file.password-file": str(folder / "passwords")}
    write_properties(folder / "coordinator" / "etc" / "password-authenticator.properties", passwords)
    cluster.every_node["internal-communication.shared-secret"] = PASSWORD
    cluster.coordinator |= {
        "http-server.https.enabled": "true",
        "http-server.https.port": str(port),
        "http-server.https.keystore.path": str(folder / "both.pem"),
        "http-server.authentication.type": "PASSWORD,JWT",
        "http-server.authentication.jwt.key-file": str(folder / "signing"),
        "http-server.authentication.allow-insecure-over-http": "true",  # for the tests' own reading
    }
    return f"https://127.0.0.1:{port}"


class ProductionTest(TrinoTest):
    cluster: Trino
    bucket: str
    s3: dict[str, str]
    address: str

    @classmethod
    def setUpClass(cls) -> None:
        minio, postgres = shared_minio(), shared_postgres()
        cls.bucket, database = minio.new_bucket(), postgres.new_database()
        postgres.sql(database, CATALOG_TABLES)
        cls.s3 = {
            "endpoint": f"http://127.0.0.1:{minio.port}",
            "access_key_id": ACCESS_KEY,
            "secret_access_key": PASSWORD,
        }
        cls.cluster = Trino(workers=2, heap="2G")
        cls.addClassCleanup(cls.cluster.remove)
        bucket = s3_properties(minio.port, ACCESS_KEY, PASSWORD)
        jdbc = {
            "catalog-name": "dw",
            "driver-class": "org.postgresql.Driver",
            "connection-url": f"jdbc:postgresql://127.0.0.1:{postgres.port}/{database}",
            "connection-user": "postgres",
            "connection-password": PASSWORD,
            "default-warehouse-dir": f"s3://{cls.bucket}/warehouse",
        }
        cls.cluster.catalogs["dw"] = bucket | {"connector.name": "iceberg", "iceberg.catalog.type": "jdbc"}
        cls.cluster.catalogs["dw"] |= {f"iceberg.jdbc-catalog.{name}": value for name, value in jdbc.items()}
        cls.cluster.catalogs["stage"] |= bucket | {"hive.metastore.catalog.dir": f"s3://{cls.bucket}/stage"}
        for kind in ("large", "large-partitioned"):
            cls.cluster.every_node[f"dynamic-filtering.{kind}.range-row-limit-per-driver"] = "100000000"
        cls.cluster.catalogs["stage"]["hive.parquet.time-zone"] = "UTC"
        cls.address = secure(cls.cluster)
        cls.cluster.start()

    def base_setting(self) -> str:
        return self.cluster.setting(url=self.address, landing=f"s3://{self.bucket}/landing", s3=self.s3)

    def setUp(self) -> None:
        super().setUp()
        os.environ["SSL_CERT_FILE"] = str(self.cluster.folder / "cert")
        self.use(user="loader", password=PASSWORD)

    def direct(self, sql: str) -> list[list[Any]]:
        return self.cluster.sql(sql.replace("~", f"stage.{self.prefix}_"))

    def write_orders(self, amount: int) -> None:
        self.write("orders.csv", "id,customer_id,amount\n" + "".join(f"{i},1,{amount}\n" for i in range(1000)))

    def test_a_password_or_a_token_loads_through_the_bucket(self) -> None:
        self.write_shop()
        self.write_orders(1)
        self.duckdb("copy (select i as id from range(5000) t(i)) to 'far.parquet'")
        shared_minio().send("PUT", f"{self.bucket}/exports/far.parquet", (self.folder / "far.parquet").read_bytes())
        lake = {
            "type": "files",
            "s3": self.s3,
            "tables": {"far": {"path": f"s3://{self.bucket}/exports/*.parquet", "key": "id"}},
        }
        self.write("granary.yml", SHOP.replace("sources:", f"sources:\n  lake: {json.dumps(lake)}"))
        os.environ["GRANARY_TRACE"] = "1"
        trace = self.granary("run").stderr
        del os.environ["GRANARY_TRACE"]
        self.assertIn(f"external_location = 's3://{self.bucket}/exports'", trace)
        self.assertNotIn("file_row_number", trace)
        self.assertNotIn(PASSWORD, trace)
        self.assertEqual(self.direct("select amount from ~mart.total"), [["1000"]])

        self.use(token=token_of("loader"))
        self.write_orders(2)
        self.granary("run")
        self.assertEqual(self.rows("select amount, (select count(*) from lake.far) from mart.total"), ["2000,5000"])
        for wrong in ({"token": token_of("loader")[:-3]}, {"user": "loader", "password": "hunter2"}, {}):
            self.use(**wrong)
            self.assertIn("doesn't accept the credentials", self.granary("status", status=1).stderr)

    def test_a_change_log_is_followed_across_a_move_and_a_trial_leaves_its_slot_alone(self) -> None:
        postgres = shared_postgres()
        database = postgres.new_database()
        postgres.sql(database, "create table t (id int primary key, city text); insert into t values (1, 'Oslo')")
        source = {"type": "postgres", "url": postgres.url(database), "tables": {"t": {"extract": "log"}}}
        self.write("granary.yml", f"version: 1\nsources: {json.dumps({'crm': source})}\n")
        self.use_duckdb()
        self.granary("run")
        postgres.sql(database, "update t set city = 'Bern'")
        postgres.sql(database, "update t set city = 'Rome'")
        self.use(user="loader", password=PASSWORD, prefix=self.prefix + "trial")
        self.granary("run")
        self.use(user="loader", password=PASSWORD)
        self.granary("move")
        self.granary("run")
        self.assertEqual(self.rows("select city from psa.crm__t order by _place"), ["Oslo", "Bern", "Rome"])

    def test_a_run_that_loses_a_worker_publishes_nothing_and_the_next_mends_it(self) -> None:
        self.write_shop()
        self.granary("run")
        self.write_orders(3)
        merges = (
            "select count(*) from system.runtime.queries where state = 'RUNNING' and query like 'MERGE%dw_fact_orders%'"
        )

        def strike() -> None:
            eventually(lambda: self.cluster.sql(merges), [[1]], HANG_SECONDS)
            self.cluster.kill("worker1")

        striker = threading.Thread(target=strike)
        striker.start()
        self.assertIn("the next run catches up", self.granary("run", status=1).stderr)
        striker.join()
        self.cluster.start_node("worker1")
        self.cluster.await_workers()
        self.assertEqual(
            self.direct("select amount, (select sum(amount) from ~dw.fact_orders) from ~mart.total"), [["15", 15]]
        )
        self.granary("run")
        self.assertEqual(self.direct("select amount from ~mart.total"), [["3000"]])
        self.granary("verify")
