"""What the log says of rows, and the versions that it makes."""

from postgres_project import PostgresTest

# Too long and too random to be stored in its row.
LONG = "(select string_agg(md5(n::text || '{}'), '') from generate_series(1, 400) n)"


class Log(PostgresTest):
    def setUp(self) -> None:
        super().setUp()
        self.sql("create table t (id int primary key, v text); insert into t values (1, 'a'), (2, 'b')")

    def follow(self, tables: str = "t: {extract: log}", rest: str = "") -> None:
        self.declare(tables, rest)
        self.steps()

    def assert_from_log_alone(self, table: str = "t") -> None:
        self.steps()
        self.assertEqual(self.warnings, "")
        self.assertEqual(self.steps("reconcile")[f"pg.{table}"]["drifted"], 0)

    def test_a_database_with_many_other_tables(self) -> None:
        self.follow()
        for start in (0, 10, 30):
            self.sql("".join(f"create table z{n} (id int primary key, v text);" for n in range(start, start * 2 + 10)))
            self.sql("update t set v = v || 'x'")
            self.steps()
            self.assert_mirrored("t")

    def test_each_commit_is_a_version_at_its_time(self) -> None:
        self.follow(rest="dimensions:\n  dim_t: {sql: from pg.t, key: id, history: 2}")
        before = self.sql("set timezone = utc; select now()::timestamp")[0]
        self.sql("""
            update t set v = 'a2' where id = 1; update t set v = 'a2' where id = 1; update t set v = 'a3' where id = 1;
            delete from t where id = 2; insert into t values (2, 'back');
            begin; insert into t values (3, 'never seen'); update t set v = 'c' where id = 3;
                   insert into t values (4, 'nor this'); delete from t where id = 4; commit;
            begin; delete from t; rollback;""")
        after = self.sql("set timezone = utc; select now()::timestamp")[0]
        step = self.steps("run", "--now", "2090-01-01")["pg.t"]
        self.assertEqual((step["inserted"], step["updated"], step["deleted"]), (2, 2, 1))
        expected = ["1,a,false", "1,a2,false", "1,a3,false", "2,b,false", "2,b,true", "2,back,false", "3,c,false"]
        self.assertEqual(self.history("t", "id, v"), expected)
        within = f"select bool_and(_effective_at between '{before}' and '{after}') from psa.pg__t where _batch = 2"
        self.assertEqual(self.rows(within), ["true"])
        self.assertEqual(self.rows("select v from dw.dim_t where id = 1 order by valid_from"), ["a", "a2", "a3"])
        self.granary("verify")
        self.assertEqual(self.steps()["pg.t"]["rows_read"], 0)

    def test_the_order_is_that_of_commits(self) -> None:
        self.follow()
        early = self.open_transaction("insert into t values (3, 'began first')")
        self.sql("copy t from stdin;\n4\tx\n5\ty\n6\tz\n\\.\nupdate t set v = 'second' where id = 1")
        self.steps()
        self.assertEqual(self.rows("select id from pg.t order by id"), ["1", "2", "4", "5", "6"])
        early.communicate("update t set v = 'last' where id = 1; commit;")
        self.assert_from_log_alone()
        self.assertEqual(self.history("t", "id, v")[:3], ["1,a,false", "1,second,false", "1,last,false"])
        self.assert_mirrored("t")

    def test_times_rise_when_commit_times_fall(self) -> None:
        self.follow()
        self.sql(f"select pg_replication_origin_create('{self.database}')")
        for value, time in [("x", "2080-01-02"), ("y", "2080-01-01"), ("z", "2080-01-01")]:
            self.sql(f"""select pg_replication_origin_session_setup('{self.database}'); begin;
                select pg_replication_origin_xact_setup('0/1', '{time}Z'); update t set v = '{value}' where id = 1;
                commit""")
        self.steps()
        self.assertEqual(
            self.rows("select v, _effective_at from psa.pg__t where _batch = 2 order by 2"),
            ["x,2080-01-02 00:00:00", "y,2080-01-02 00:00:00.000001", "z,2080-01-02 00:00:00.000002"],
        )

    def test_changed_at_gives_the_same_times_however_the_log_is_divided(self) -> None:
        self.sql("create table s (id int primary key, v int, at timestamp); insert into s values (1, 0, '2020-01-01')")
        self.follow("often: {from: s, extract: log, changed_at: at}\nonce: {from: s, extract: log, changed_at: at}")
        for v, at in enumerate(["2021-01-01", "2022-01-01", "2021-06-01", "2023-01-01", "2090-01-01"], 1):
            self.sql(f"update s set v = {v}, at = '{at}'")
            self.steps("run", "--select", "pg.often")
        self.sql("update s set v = 6, at = now() at time zone 'utc'; delete from s")
        self.steps()
        times = 'select v, _effective_at = "at", _effective_at from psa.pg__{} order by 3'
        self.assertEqual(self.rows(times.format("once")), self.rows(times.format("often")))
        as_stated = [row.split(",")[1] for row in self.rows(times.format("once"))]
        self.assertEqual(as_stated, ["true", "true", "true", "false", "false", "false", "true", "false"])

    def test_a_new_key_is_a_delete_and_an_insert(self) -> None:
        self.follow()
        self.sql("update t set id = 3 where id = 1")
        self.assert_from_log_alone()
        self.assertEqual(self.history("t", "id, v"), ["1,a,false", "1,a,true", "2,b,false", "3,a,false"])

    def test_keys_that_swap(self) -> None:
        self.sql("alter table t drop constraint t_pkey, add primary key (id) deferrable, replica identity full")
        self.follow()
        self.sql("update t set id = 3 - id")
        self.steps()
        self.assert_mirrored("t")

    def test_rows_that_share_a_key_for_a_while(self) -> None:
        shapes = {
            "loose": "id int, v text",
            "deferred": "id int primary key deferrable initially deferred, v text",
            "shifted": "id int unique deferrable, v text primary key",
            "later": "id int, v text",
        }
        for name, columns in shapes.items():
            self.sql(f"""create table {name} ({columns}); alter table {name} replica identity full;
                insert into {name} values (1, 'old'), (2, 'b'), (9, 'x')""")
        self.follow("\n".join(f"{name}: {{extract: log, key: id}}" for name in shapes))
        reload = "begin; insert into {0} values (1, 'new'); delete from {0} where v = 'old'; commit;"
        self.sql(reload.format("loose") + reload.format("deferred") + "update shifted set id = id + 1 where id < 9")
        self.sql(
            """insert into later values (1, 'twin'); update loose set v = 'y' where id = 9;
            delete from loose where id = 9"""
        )
        self.steps()
        self.assertEqual(
            self.history("loose", "id, v"),
            ["1,old,false", "1,new,false", "2,b,false", "9,x,false", "9,y,false", "9,y,true"],
        )
        self.assertEqual(self.rows("select id from psa.pg__shifted where _deleted"), ["1"])
        self.sql("delete from later where v = 'twin'; alter table later add unique (id)")
        self.steps()
        for name in shapes:
            self.assert_mirrored(name)
        self.assertEqual(
            self.rows("from psa.pg__later where _deleted union all from psa.pg__deferred where _deleted"), []
        )
        self.sql(
            "delete from loose where id = 1; insert into loose values (1, 'back'); update loose set id = 3 where id = 2"
        )
        self.assert_from_log_alone("loose")

    def test_truncate_deletes_every_live_key(self) -> None:
        self.sql("insert into t select n, 'many' from generate_series(10, 300) n")
        self.follow()
        self.sql("""insert into t values (3, 'c'); truncate t; insert into t values (1, 'again');
                    begin; truncate t; insert into t values (1, 'again'), (4, 'd'); commit;""")
        self.assert_from_log_alone()
        expected = [
            "1,a,false",
            "1,a,true",
            "1,again,false",
            "2,b,false",
            "2,b,true",
            "3,c,false",
            "3,c,true",
            "4,d,false",
        ]
        self.assertEqual(self.history("t", "id, v")[:8], expected)
        self.assert_mirrored("t")
        self.sql("truncate t")
        self.assertEqual(self.steps()["pg.t"]["deleted"], 2)

    def test_an_unchanged_long_value_comes_from_the_version_before(self) -> None:
        self.sql(f"alter table t add long text; update t set long = {LONG.format('old')}")
        self.follow()
        self.sql(f"""
            update t set v = 'from the last batch' where id = 1;
            update t set long = {LONG.format("new")} where id = 2; update t set v = 'from this batch' where id = 2;
            update t set id = 3 where id = 1; update t set id = 1 where id = 2; update t set id = 4 where id = 3;
            update t set v = 'after two moves' where id = 4;""")
        log = len(self.server.log())
        step = self.steps()["pg.t"]
        self.assertEqual(self.rows("select count(*) from psa.pg__t where long is null"), ["0"])
        self.assert_mirrored("t", "id, v, md5(long)")
        self.assertEqual(step["rows_read"], 10, self.server.log()[log:])  # the changes, and no copy

    def test_a_long_value_of_a_quarantined_row_is_not_lost(self) -> None:
        self.sql("alter table t add long text, add n numeric(5,2)")
        self.follow()
        self.sql(f"update t set long = {LONG.format('x')}, n = 'NaN'")
        self.assertEqual(self.steps()["pg.t"]["quarantined"], 2)
        self.sql("update t set n = 1")
        self.steps()
        self.assert_mirrored("t", "id, n, md5(long)")

    def test_rows_with_no_key(self) -> None:
        self.sql(
            """create table k (a int, b text); alter table k replica identity full;
            insert into k values (1, null), (1, null), (2, 'x')"""
        )
        self.follow("k: {extract: log}")
        for script in [
            "insert into k values (1, null), (3, 'y'), (3, 'y'); delete from k where ctid = '(0,1)'",
            "update k set b = 'z' where a = 1; update k set a = a; delete from k where a = 2",
            "insert into k values (1, 'z'); truncate k; insert into k values (1, 'z'), (1, 'z')",
        ]:
            self.sql(script)
            self.assert_from_log_alone("k")
            self.assert_mirrored("k", "a, b")

    def test_a_column_that_comes_with_a_default(self) -> None:
        self.follow()
        self.sql(
            "update t set v = 'before' where id = 1; alter table t add n int default 7; update t set n = 8 where id = 2"
        )
        self.steps()
        self.assertIn("columns", self.warnings)
        self.assertEqual(
            self.history("t", "id, v, n"),
            ["1,a,,false", "1,before,,false", "1,before,7,false", "2,b,,false", "2,b,8,false"],
        )

    def test_changes_hold_across_a_wider_type_and_a_declared_name(self) -> None:
        self.sql("alter table t add n int default 1")
        self.follow()
        self.sql("update t set n = 2; update t set n = 3; alter table t alter n type bigint, alter v type varchar(9)")
        self.sql("alter table t rename n to m; update t set m = 4000000000")
        self.declare("t: {extract: log, columns: {n: {from: m}}}")
        self.steps()
        self.assertEqual(
            self.rows("select n from psa.pg__t where id = 1 order by _effective_at"), ["1", "2", "3", "4000000000"]
        )

    def test_a_retry_brings_back_only_what_still_stands(self) -> None:
        self.sql(f"update t set v = '1'; alter table t add long text; update t set long = {LONG.format('x')}")
        self.follow("t: {extract: log, columns: {v: integer}}")
        self.sql("""insert into t values (3, '1.5'), (4, '1.5'), (5, '1.5'); update t set v = '2.5' where id = 3;
            delete from t where id = 4""")
        self.steps()
        self.sql("delete from t where id = 5; update t set v = '3.5' where id = 1")
        self.steps()
        self.declare("t: {extract: log, columns: {v: double}}")
        self.steps("quarantine", "retry")
        self.assertEqual(
            self.rows("select id, v, long is null from pg.t order by id"), ["1,3.5,false", "2,1.0,false", "3,2.5,true"]
        )
        self.assertEqual(self.rows("""select count(*) from meta.quarantine where (row ->> 'v') = '1.5'"""), ["3"])

    def test_alterations_that_send_nothing(self) -> None:
        self.sql("create type mood as enum ('sad'); alter table t add n int default 1, add m mood default 'sad'")
        self.follow()
        for alteration in [
            "alter table t alter n type int using n * 2",
            "update t set n = 5; alter table t alter n type numeric(5,1) using n + 0.5",
            "alter type mood rename value 'sad' to 'blue'",
            "alter table t drop v; alter table t add v text",
            "drop table t; create table t (id int primary key, v text, n int, m text); insert into t values (9, 'new')",
        ]:
            self.sql(alteration)
            self.steps()
            self.assertIn("reconciled", self.warnings)
            self.assert_mirrored("t", "id, v, m, (n * 10)::int")

    def test_a_renamed_column_holds_the_position_until_it_is_named(self) -> None:
        self.sql("create table other (id int primary key)")
        model = "ods:\n  o: {sql: 'select id, v from pg.t', key: id}"
        self.follow("t: {extract: log}\nother: {extract: log}", model)
        self.sql("update t set v = 'x'; alter table t rename v to w; insert into other values (1)")
        self.assertIn("from: [w, v]", self.error_of("t"))
        self.assert_mirrored("other")
        self.declare("t: {extract: log, columns: {v: {from: [w, v]}}}\nother: {extract: log}", model)
        self.steps()
        self.assertEqual(self.history("t", "id, v"), ["1,a,false", "1,x,false", "2,b,false", "2,x,false"])

    def test_generated_columns(self) -> None:
        self.sql("alter table t add kept text generated always as (upper(v)) stored, replica identity full")
        self.follow()
        self.sql("update t set v = v || '!'; update t set v = rtrim(v, '!')")
        self.assert_from_log_alone()
        self.assertEqual(self.history("t", "id, kept")[:3], ["1,A,false", "1,A!,false", "1,A,false"])

    def test_virtual_columns(self) -> None:
        self.sql("alter table t add loud text generated always as (upper(v)) virtual, replica identity full")
        self.declare("t: {extract: log}")
        self.assertIn("would block its updates", self.error_of("t"))
        self.sql("alter table t replica identity default")
        self.follow()
        self.sql("update t set v = 'x' where id = 1")
        self.steps()
        self.assertIn("generated column 'loud'", self.warnings)
        self.assertEqual(self.history("t", "id, loud"), ["1,A,false", "1,X,false", "2,B,false"])
        self.follow("t: {extract: log, exclude: loud}")
        self.sql("update t set v = 'y'")
        self.assert_from_log_alone()

    def test_partitions(self) -> None:
        self.sql("""create table p (id int, day int, primary key (id, day)) partition by range (day);
            create table p1 partition of p for values from (0) to (10);
            create table p2 partition of p for values from (10) to (20);
            insert into p values (1, 1), (2, 2)""")
        self.follow("p: {extract: log}")
        self.sql("insert into p values (3, 11); update p set day = 12 where id = 1")
        self.assert_from_log_alone("p")
        for silent in [
            "truncate p1",
            """create table p3 (like p including all); insert into p3 values (4, 25);
            alter table p attach partition p3 for values from (20) to (30)""",
            "drop table p2",
            """alter table p detach partition p3; update p3 set id = 5; insert into p3 values (6, 26);
            alter table p attach partition p3 for values from (20) to (30)""",
            "create table p4 partition of p for values from (30) to (40); insert into p values (7, 31); drop table p4",
        ]:
            self.sql(silent)
            self.steps()
            self.assert_mirrored("p")
        self.sql("insert into p values (8, 1), (9, 21)")
        self.assert_from_log_alone("p")

    def test_new_partitions_of_a_table_with_no_primary_key_never_block_the_source(self) -> None:
        self.sql("""create table p (id int, day int) partition by range (day);
            create table p1 (day int, id int); alter table p attach partition p1 for values from (0) to (10);
            alter table p1 replica identity full; insert into p values (1, 1), (2, 2)""")
        self.follow("p: {extract: log, key: id}")
        self.sql("""create table p2 partition of p for values from (10) to (20); insert into p values (3, 11);
            update p set day = 12 where id in (1, 3); update p set day = 3 where id = 2;
            update p set day = 4 where id = 2""")
        self.assertIn("ALTER TABLE p2 REPLICA IDENTITY FULL;", self.error_of("p"))
        self.sql("alter table p2 replica identity full")
        self.steps()
        expected = ["1,1,false", "1,12,false", "2,2,false", "2,3,false", "2,4,false", "3,12,false"]
        self.assertEqual(self.history("p", "id, day"), expected)
        self.sql("update p set day = 5 where id = 3; insert into p values (4, 14); delete from p where id = 2")
        self.assert_from_log_alone("p")
        self.sql("alter table p detach partition p1")
        self.steps()
        self.assert_mirrored("p")
        self.assertEqual(self.sql("select tablename from pg_publication_tables"), ["p2"])

    def test_such_a_table_that_was_published_whole_is_divided(self) -> None:
        self.sql("""create table p (id int primary key, v int) partition by list (id);
            create table p1 partition of p default;
            alter table p1 replica identity full; insert into p values (1, 0)""")
        self.follow("p: {extract: log, key: id}")
        self.sql("update p set v = 1; alter table p drop constraint p_pkey; update p set v = 2")
        self.steps()
        self.assertEqual(self.history("p", "id, v"), ["1,0,false", "1,1,false", "1,2,false"])
        self.assertEqual(self.sql("select tablename from pg_publication_tables"), ["p1"])

    def test_a_table_that_loses_its_identity_is_no_longer_published(self) -> None:
        self.follow("t: {extract: log, key: id}")
        self.sql("alter table t drop constraint t_pkey")
        self.assertIn("no replica identity", self.error_of("t"))
        self.sql("update t set v = 'the source works'; alter table t add primary key (id)")
        self.steps()
        self.assert_mirrored("t")

    def test_a_transaction_larger_than_memory_allows(self) -> None:
        self.follow(rest="memory_limit: 200MB")
        self.sql(f"""alter database {self.database} set logical_decoding_work_mem = '64kB';
            alter database {self.database} set wal_sender_timeout = '2s';
            insert into t select n, repeat(md5(n::text), 8) from generate_series(3, 200000) n""")
        self.assertEqual(self.steps()["pg.t"]["inserted"], 199998)

    def test_commits_that_are_not_on_disk_yet(self) -> None:
        self.follow()
        self.sql("set synchronous_commit = off; update t set v = 'x'")
        self.steps()
        self.assert_mirrored("t")
