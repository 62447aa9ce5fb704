"""The rows that come, or change, behind a PostgreSQL watermark."""

from postgres_project import PostgresTest
from servers import Postgres

TABLE = """create table t (id serial primary key, at timestamptz default now(),
    day date default date '2024-01-01' + currval('t_id_seq')::int); create view w as table t"""
MARKS = """
    by_id: {from: t, extract: watermark, watermark: id}
    by_time: {from: t, extract: watermark, changed_at: at}
    by_day: {from: t, extract: watermark, changed_at: day}
    by_view: {from: w, extract: watermark, changed_at: at, key: id}"""
INSERT = "insert into t default values"


class LateCommitsTest(PostgresTest):
    def setUp(self) -> None:
        super().setUp()
        self.sql(f"{TABLE}; {INSERT}; {INSERT}")
        self.url = self.reader_url()
        self.declare(MARKS, url=self.url)

    def collect(self) -> list[int]:
        """Gives the rows that each table read."""
        return [step["rows_read"] for step in self.steps().values()]

    def overtake(self) -> None:
        self.sql(INSERT)
        self.collect()

    def assert_all_arrive(self) -> None:
        self.collect()
        counts = ", ".join(f"(select count(*) from pg.by_{name})" for name in ("id", "time", "day", "view"))
        self.assertEqual(self.rows(f"select {counts}")[0].split(","), self.sql("select count(*) from t") * 4)


class Primary(LateCommitsTest):
    def test_one_that_is_open_from_the_first_collect_on(self) -> None:
        slow = self.open_transaction(INSERT)
        self.overtake()
        self.assertEqual(self.collect(), [1, 1, 1, 1])
        self.overtake()
        self.overtake()
        self.commit(slow)
        self.assert_all_arrive()
        self.assertEqual(self.collect(), [1, 1, 1, 1])

    def test_one_that_has_not_written_yet_and_is_then_prepared(self) -> None:
        self.collect()
        slow = self.open_transaction("set local work_mem = '1MB'")
        self.overtake()
        self.commit(slow, f"{INSERT}; prepare transaction '{self.database}';")
        self.overtake()
        self.overtake()
        self.sql(f"commit prepared '{self.database}'")
        self.assert_all_arrive()

    def test_a_source_that_is_never_at_rest_is_not_read_from_its_start(self) -> None:
        self.sql(f"{INSERT};" * 50)
        other, self.database = self.database, "postgres"
        self.open_transaction("set local work_mem = '1MB'")  # in another database
        self.database = other
        slow = self.open_transaction(INSERT)
        for _ in range(4):
            earlier, slow = slow, self.open_transaction(INSERT)
            self.sql(INSERT)
            self.commit(earlier)
            read = self.collect()
        self.assertLess(max(read), 10)
        self.commit(slow)
        self.assert_all_arrive()


class Standby(LateCommitsTest):
    def make_server(self) -> Postgres:
        server = Postgres()
        self.addCleanup(server.remove)
        return server

    def collect(self) -> list[int]:
        written = self.sql("select pg_current_wal_flush_lsn()")[0]
        while self.standby.sql(self.database, f"select pg_last_wal_replay_lsn() >= '{written}'") != ["t"]:
            pass
        return super().collect()

    def test_the_primary_s_transactions(self) -> None:
        self.standby = Postgres(self.server)
        self.addCleanup(self.standby.remove)
        self.declare(MARKS, url=self.url.replace(f":{self.server.port}/", f":{self.standby.port}/"))
        writer = self.open_transaction(INSERT)
        idler = self.open_transaction("set local work_mem = '1MB'")
        self.overtake()
        self.overtake()
        self.commit(writer)
        self.overtake()
        self.commit(idler, f"{INSERT}; commit;")
        self.assert_all_arrive()
        self.collect()
        self.assertEqual(self.collect(), [1, 1, 1, 1])


class Alterations(PostgresTest):
    def test_what_changes_rows_and_stamps_none_causes_one_whole_read(self) -> None:
        self.sql("""create type mood as enum ('sad'); create function shown(n int) returns int return n;
            create table t (id int primary key, n int, m mood, v text);
            insert into t values (1, 1, 'sad', 'a'), (9, 9, 'sad', 'a');
            create view w as select id, m from t; create view f as select id, shown(id) as n from t""")
        mark = "extract: watermark, watermark: id, key: id"
        self.declare(f"t: {{{mark}}}\nw: {{{mark}}}\nf: {{{mark}}}\nq: {{query: table t, {mark}}}")
        self.steps()
        for script in [
            "alter table t alter n type int using n * 2",
            "alter table t drop v; alter table t add v text default 'b'",
            "alter type mood rename value 'sad' to 'blue'",
            "create or replace view w as select id, m from t where id > 1",
            "create or replace function shown(n int) returns int return -n",
            "truncate t; insert into t values (2, 2, 'blue', 'c'), (9, 9, 'blue', 'c')",
            "create table u as table t; update u set n = 0; alter table t rename to old; alter table u rename to t",
        ]:
            with self.subTest(script):
                self.sql(script)
                self.steps()
                for name in "twf":
                    self.assert_mirrored(name)
                self.assertCountEqual(self.rows("from pg.q"), self.sql("table t"))
        self.sql(
            "alter type mood add value 'glad'; create index on t (n); vacuum analyze t; grant select on t to public"
        )
        self.assertEqual([step["rows_read"] for step in self.steps().values()], [1] * 4)

    def test_a_wider_text_or_a_dropped_excluded_column_changes_no_row(self) -> None:
        self.sql(
            "create table t (id int primary key, v varchar(10), junk int); insert into t values (1, 'a'), (9, 'b')"
        )
        self.declare("t: {extract: watermark, watermark: id, exclude: [junk]}")
        self.steps()
        for change in ("alter v type varchar(20)", "alter v type text", "drop junk"):
            with self.subTest(change):
                self.sql(f"alter table t {change}")
                self.assertEqual(self.steps()["pg.t"]["rows_read"], 1)

    def test_a_function_that_a_query_calls_is_redefined(self) -> None:
        self.sql("""create table t (id int); insert into t values (1), (9);
            create function shown(n int) returns int return n""")
        self.declare("q: {query: 'select id, Shown (id) as n from t', extract: watermark, watermark: id, key: id}")
        self.steps()
        self.sql("grant execute on function shown to public")
        self.assertEqual(self.steps()["pg.q"]["rows_read"], 1)
        self.sql("create or replace function shown(n int) returns int return -n")
        self.steps()
        self.assertEqual(self.rows("select n from pg.q order by id"), ["-1", "-9"])

    def test_a_materialized_view_is_refreshed_concurrently(self) -> None:
        self.sql("""create table t (id int); insert into t values (1), (9);
            create materialized view m as table t; create unique index on m (id)""")
        self.declare("m: {extract: watermark, watermark: id, key: id}")
        self.steps()
        self.sql("insert into t values (5); refresh materialized view concurrently m")
        self.steps()
        self.assert_mirrored("m")
        self.assertEqual(self.steps()["pg.m"]["rows_read"], 1)

    def test_partitions(self) -> None:
        self.sql("""create table p (id int primary key) partition by range (id); create view w as table p;
            create table p2 partition of p for values from (10) to (20); insert into p values (11), (12), (13)""")
        self.declare("p: {extract: watermark, watermark: id}\nw: {extract: watermark, watermark: id, key: id}")
        self.steps()
        attach = "alter table p attach partition p1 for values from (0) to (10)"
        self.sql(f"create table p1 (like p); insert into p1 values (1); {attach}")
        self.assertEqual(self.steps()["pg.p"]["rows_read"], 2)
        self.assert_mirrored("w")
        detach = "alter table p detach partition p1"
        for script in f"{detach}; update p1 set id = 2; {attach}", detach:
            self.sql(script)
            self.steps()
            self.assert_mirrored("p")
            self.assert_mirrored("w")
