"""/api/query reads the warehouse, within limits, and nothing else."""

import json

from served_project import NAMES, Served
from serving import TOKEN, eventually

SECRET = "t0p-secret"
ENDLESS = "select count(*) from range(10000000000000) where hash(range) = 1"

ALLOWED = [
    "select * from crm.people; -- a comment",
    "FROM CRM.People",
    'select * from "crm"."people" join psa.crm__people using (id)',
    "select * from meta.runs",
    "with p as (from crm.people), pg_orders as (from P) select * from pg_orders",
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3) from n",
    "from range(3), generate_series(1, 2), unnest([1]), json_each('[1]')",
    "values (1), (2)",
    "describe crm.people",
    "summarize select * from crm.people",
    "pivot crm.people on name in ('Ann') using count(*)",
    "select * from information_schema.columns where table_schema = 'dw'",
    "select 'read_csv(''data.csv'')' as current_setting, list_transform([1], x -> x + 1)",
]

# Each is tried in every place where a table can stand.
BARRED_TABLES = [
    "'data.csv'",
    "data.csv",
    '"data.csv"',
    "crm.csv",
    'crm."*"',
    "'{folder}/data.csv'",
    "'*.csv'",
    "'warehouse.duckdb'",
    "read_csv('data.csv')",
    "READ_TEXT('data.csv')",
    "system.main.read_blob('data.csv')",
    "glob('*')",
    "sniff_csv('data.csv')",
    "query('from ''data.csv''')",
    "query_table('data.csv')",
    "json_execute_serialized_sql(json_serialize_sql('from data.csv'))",
    "histogram('data.csv', v)",
    "range((select count(*) from data.csv))",
    "enable_logging()",
    "checkpoint()",
    "duckdb_settings()",
    "duckdb_secrets()",
    "pg_settings",
    "pg_catalog.pg_settings",
    "system.main.duckdb_databases",
    "temp.main.sqlite_master",
    "warehouse.crm.people",
    '(with "data.csv" as (select 1) select 1), "data.csv"',
    "(with PG_SETTINGS as (select 1) select 1), pg_settings",
    "(with csv as (select 1) from data.csv)",
    "(describe from data.csv)",
    "(summarize 'data.csv')",
    "(show all tables)",
    "(select current_setting('temp_directory'))",
    "(select ('temp_directory').current_setting())",
    "(select list_transform(['threads'], x -> system.main.CURRENT_SETTING('threads')))",
    "(select json_serialize_plan('from data.csv'))",
]
PLACES = [
    "from {}",
    "with t as (from {}) select 1",
    "select 1 from crm.people where exists (from {}) union all select 2",
    "select (select count(*) from crm.people cross join {}) order by 1",
    "select 1 limit (select count(*) from {})",
    "select sum(id) filter (id in (select 1 from {})) over () from crm.people",
    "describe select * replace ((select 1 from {}) as id) from crm.people",
]

BARRED_STATEMENTS = [
    "",
    "-- nothing",
    "select 1; select 2",
    "select 1; drop table dw.dim_person",
    "select 1\0; drop table dw.dim_person",
    "select 1') , query('from data.csv",
    "select 1) , (from data.csv",
    "delete from dw.dim_person",
    "with t as (select 1) insert into dw.dim_person select * from dw.dim_person",
    "with t as (delete from dw.dim_person returning *) from t",
    "select 1 into dw.made",
    "create table dw.made as select 1",
    "create macro range(n) as table from data.csv",
    "copy crm.people to 'made.csv'",
    "export database 'made'",
    "attach 'made.duckdb'",
    "set threads = 1",
    "pragma database_list",
    "call checkpoint()",
    "load json",
    "begin",
    "explain analyze delete from dw.dim_person",
    "show tables",
    "show databases",
    "describe data.csv",
    "table data.csv",
    "pivot data.csv on v",
    "unpivot data.csv on v",
]

# Volatile, but they touch nothing outside the query.
HARMLESS = {"error", "gen_random_uuid", "random", "uuid", "uuidv4", "uuidv7", "pg_get_expr"}
HARMLESS |= {"current_connection_id", "current_query_id", "current_transaction_id"}


class Fence(Served):
    def setUp(self) -> None:
        super().setUp()
        self.declare("1h")
        for name in ("data.csv", "crm.csv"):
            self.write(name, f"v\n{SECRET}\n")

    def test_what_reads_the_warehouse_is_answered(self) -> None:
        server = self.serve()
        for sql in ALLOWED:
            status, answer = server.ask(sql)
            self.assertEqual(status, 200, (sql, answer))
            self.assertTrue(answer["rows"], sql)
        answer = server.ask("select 1.50 a, 'é\"<b>' a, null b, true c, 'nan'::double d, date '2024-01-02' e")[1]
        self.assertEqual(answer["columns"], ["a", "a", "b", "c", "d", "e"])
        self.assertEqual(answer["rows"], [[1.5, 'é"<b>', None, True, "nan", "2024-01-02"]])
        self.assertIn("did you mean 'crm.people'?", server.rows("from people"))
        self.assertIn("did you mean 'crm.people'?", server.rows("from crm.poeple"))
        self.assertIn("syntax error", server.rows("selec 1"))
        self.assertIn("nmae", server.rows("select nmae from crm.people"))

    def test_no_way_leads_round_it(self) -> None:
        server = self.serve()
        files = sorted(self.folder.iterdir())
        for table in BARRED_TABLES:
            for place in PLACES:
                sql = place.format(table.format(folder=self.folder))
                self.assertRegex(str(server.rows(sql)), "not allowed|has no table|can't give the name", sql)
        for sql in BARRED_STATEMENTS:
            status, answer = server.ask(sql)
            self.assertEqual(status, 400, sql)
            self.assertNotIn(SECRET, answer["error"])
        self.assertEqual(sorted(self.folder.iterdir()), files)
        self.assertEqual(server.rows(NAMES), [["Ann"], ["Bo"]])
        self.assertEqual(self.rows("from data.csv"), [SECRET], "the command is not fenced")

    def test_it_knows_all_that_the_engine_has(self) -> None:
        server = self.serve()
        reaching = self.rows("""select distinct function_name from duckdb_functions()
            where function_type <> 'table_macro' and (stability = 'VOLATILE' or
            regexp_matches(macro_definition, 'duckdb_|pragma_|pg_|current_setting|sleep|query|getenv|getvariable'))""")
        self.assertIn("pg_get_viewdef", reaching)
        unbarred = {name for name in reaching if "not allowed" not in str(server.rows(f'select "{name}"(1)'))}
        self.assertEqual(unbarred - HARMLESS, set())
        views = "select distinct view_name from duckdb_views() where internal and schema_name <> 'information_schema'"
        for name in self.rows(views):
            self.assertIn("can't give the name", server.rows(f"from (with {name} as (select 1) select 1), {name}"))

    def test_limits(self) -> None:
        server = self.serve("--query-seconds", "2", "--query-rows", "1000")
        self.assertEqual(len(server.rows("from range(1000)")), 1000)
        self.assertIn("more than 1000 rows", server.rows("from range(1001)"))
        self.assertIn("more than 1000 rows", server.rows("from range(10000000000000)"))
        self.assertIn("more than 2 s", server.rows(ENDLESS))
        self.assertIn("larger than 64 MB", server.rows("select repeat('x', 100000) from range(700)"))
        for deep in ("select " + "(" * 100000 + "1" + ")" * 100000, "select 1" + "+1" * 100000):
            self.assertEqual(server.ask(deep)[0], 400)
        self.assertEqual(server.request("POST", "/api/query", json.dumps({"sql": " " * 2**20}))[0], 413)
        self.assertEqual(server.rows("select 1"), [[1]])

    def test_a_query_ends_when_its_client_leaves(self) -> None:
        server = self.serve("--query-seconds", "1000")
        leaving = server.connect()
        leaving.request("POST", "/api/query", json.dumps({"sql": ENDLESS}), {"Authorization": f"Bearer {TOKEN}"})
        eventually(server.is_busy)
        leaving.close()
        eventually(server.is_busy, False)

    def test_a_wrong_body_is_refused(self) -> None:
        server = self.serve()
        for body in [b"", b"select 1", b"[]", b"{}", b'{"sql": 1}', b'{"sql": "\xff"}', b'{"a":' + b"[" * 500000]:
            status, answer = server.request("POST", "/api/query", body)
            self.assertEqual((status, list(json.loads(answer))), (400, ["error"]), body[:20])
        as_form = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/x-www-form-urlencoded"}
        long = json.dumps({"sql": "select 1" + " " * 20000})
        self.assertEqual(server.request("POST", "/api/query", long, as_form)[0], 200)
