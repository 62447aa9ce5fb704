"""Each type gives the same value by a copy and by the log."""

import csv
import io

from postgres_project import PostgresTest

# PostgreSQL's type and Granary's, then pairs of a value there and its text here.
TYPES: list[tuple[str, str, list[tuple[str, str]]]] = [
    ("boolean", "BOOLEAN", [("t", "true"), ("f", "false")]),
    ("smallint", "SMALLINT", [("-32768", "-32768")]),
    ("integer", "INTEGER", [("2147483647", "2147483647")]),
    ("bigint", "BIGINT", [("-9223372036854775808", "-9223372036854775808")]),
    ("real", "FLOAT", [("0.1", "0.1"), ("NaN", "nan"), ("-Infinity", "-inf"), ("1e-45", "1e-45")]),
    (
        "float8",
        "DOUBLE",
        [("0.30000000000000004", "0.30000000000000004"), ("NaN", "nan"), ("Infinity", "inf"), ("5e-324", "5e-324")],
    ),
    ("numeric(10,2)", "DECIMAL(10,2)", [("-12345678.9", "-12345678.90"), ("0", "0.00"), ("0.01", "0.01")]),
    ("numeric(38,0)", "DECIMAL(38,0)", [("9" * 38, "9" * 38), ("1e20", "1" + "0" * 20)]),
    ("numeric", "DECIMAL(38,9)", [("1e10", "10000000000.000000000"), ("-0.000000005", "-0.000000005")]),
    ("numeric(60,25)", "VARCHAR", [("1e30", "1" + "0" * 30 + "." + "0" * 25)]),
    ("text", "VARCHAR", [("007", "007"), ('é\t\\ "😀"\n', 'é\t\\ "😀"\n')]),
    ("char(5)", "VARCHAR", [("ab", "ab")]),
    ("bytea", "BLOB", [("\\x00ff41", "\\x00\\xFFA")]),
    ("uuid", "UUID", [("f0e1d2c3-b4a5-4697-8879-6a5b4c3d2e1f",) * 2, ("00000000-0000-0000-0000-000000000001",) * 2]),
    (
        "date",
        "DATE",
        [
            ("1999-12-31",) * 2,
            ("infinity",) * 2,
            ("-infinity",) * 2,
            ("0044-03-15 BC", "0044-03-15 (BC)"),
            ("99999-02-28",) * 2,
        ],
    ),
    (
        "timestamp",
        "TIMESTAMP",
        [("2024-03-01 10:00:00.5", "2024-03-01 09:00:00.5"), ("infinity",) * 2, ("-infinity",) * 2],
    ),
    (
        "timestamptz",
        "TIMESTAMP",
        [
            ("1969-12-31 23:59:59.000001-02", "1970-01-01 01:59:59.000001"),
            ("infinity",) * 2,
            ("0001-01-01 00:00Z BC", "0001-01-01 (BC) 00:00:00"),
        ],
    ),
    ("time", "TIME", [("24:00", "24:00:00"), ("01:02:03.000004",) * 2]),
    ("timetz", "TIME WITH TIME ZONE", [("10:00+05:30", "10:00:00+05:30")]),
    (
        "interval",
        "INTERVAL",
        [
            ("1 year 2 mons -3 days 4:05:06.7", "1 year 2 months -3 days 04:05:06.7"),
            ("-100000 hours", "-100000:00:00"),
            ("0", "00:00:00"),
        ],
    ),
    ("json", "JSON", [('{"b": 1,  "a": [1e3]}',) * 2]),
    ("jsonb", "JSON", [('{"b":1,"a":null}', '{"a": null, "b": 1}'), ('"text"',) * 2]),
    ("integer[]", "INTEGER[]", [("{1,NULL,3}", "[1, NULL, 3]"), ("{}", "[]"), ("[0:1]={4,5}", "[4, 5]")]),
    ("integer[][]", "INTEGER[][]", [("{{1,2},{3,4}}", "[[1, 2], [3, 4]]")]),
    ("text[]", "VARCHAR[]", [('{"a,b","NULL",NULL,"q\\"",""}', "['a,b', 'NULL', NULL, 'q\"', '']")]),
    ("boolean[]", "BOOLEAN[]", [("{t,f}", "[true, false]")]),
    ("float8[]", "DOUBLE[]", [("{NaN,-Infinity,0.1}", "[nan, -inf, 0.1]")]),
    ("numeric(30,2)[]", "DECIMAL(30,2)[]", [("{1234567890123456789012.34}", "[1234567890123456789012.34]")]),
    ("timestamptz[]", "TIMESTAMP[]", [('{"2024-01-01 10:00+01"}', "['2024-01-01 09:00:00']")]),
    ("timestamp[]", "TIMESTAMP[]", [('{"2024-07-01 12:00",NULL,infinity}', "['2024-07-01 10:00:00', NULL, infinity]")]),
    ("timestamp[][]", "TIMESTAMP[][]", [('{{"2024-01-01 12:00:00.5"}}', "[['2024-01-01 11:00:00.5']]")]),
    ("mood", "VARCHAR", [("sad",) * 2]),
    ("mood[]", "VARCHAR[]", [("{sad,glad}", "[sad, glad]")]),
    ("price", "DECIMAL(8,2)", [("1.5", "1.50")]),
    ("inet", "VARCHAR", [("10.0.0.1",) * 2]),
    ("int4range", "VARCHAR", [("[1,3]", "[1,4)")]),
    ("pair", "VARCHAR", [("(,)",) * 2]),
    ("bit(3)", "VARCHAR", [("101",) * 2]),
]


class Types(PostgresTest):
    def cells(self, sql: str) -> list[list[str]]:
        return list(csv.reader(io.StringIO(self.granary("query", sql, "--format", "csv").stdout)))[1:]

    def test_every_type_by_both_paths(self) -> None:
        count = max(len(values) for _, _, values in TYPES) + 1
        rows = [[values[row] if row < len(values) else None for _, _, values in TYPES] for row in range(count)]

        def insert(first_id: int) -> None:
            for row, pairs in enumerate(rows):
                literals = ", ".join(f"$${pair[0]}$$" if pair else "null" for pair in pairs)
                self.sql(f"set datestyle = iso; insert into t values ({first_id + row}, {literals})")

        columns = ", ".join(f"c{i} {source_type}" for i, (source_type, _, _) in enumerate(TYPES))
        self.sql(f"""
            create type mood as enum ('sad', 'glad'); create domain price as numeric(8,2);
            create type pair as (a int, b int);
            create table t (id int primary key, {columns});
            alter database {self.database} set datestyle = 'German';
            alter database {self.database} set timezone = 'Asia/Tokyo';
            alter database {self.database} set extra_float_digits = -3;
            alter database {self.database} set bytea_output = 'escape';
            alter database {self.database} set intervalstyle = 'iso_8601';""")
        self.declare("t: {extract: log}", settings="timezone: Europe/Oslo")
        insert(0)
        self.steps()
        insert(count)
        self.sql("update t set id = id")
        step = self.steps()["pg.t"]
        self.assertEqual(
            (step["inserted"], step["updated"], step["quarantined"]), (count, 0, 0), self.rows("from meta.quarantine")
        )
        described = self.cells("select column_type from (describe select * exclude (id) from pg.t)")
        self.assertEqual([row[0] for row in described], [kept_as for _, kept_as, _ in TYPES])
        expected = [[pair[1] if pair else "" for pair in pairs] for pairs in rows]
        for row, wanted in zip(self.cells("select * exclude (id) from pg.t order by id"), expected * 2, strict=True):
            self.assertEqual(row, wanted)
        self.assertEqual(self.steps("reconcile")["pg.t"]["status"], "unchanged")

    def test_what_its_type_cannot_hold_is_quarantined(self) -> None:
        misfits = "(1, 'NaN', null, null), (2, 1, '{{1},{2}}', null), (3, 1, null, 'infinity'), (4, 1, '{1}', '1 day')"
        self.sql(f"create table t (id int primary key, n numeric, a int[], i interval); insert into t values {misfits}")
        self.declare("t: {extract: log}")
        self.assertEqual(self.steps()["pg.t"]["quarantined"], 3)
        self.sql("insert into t select id + 4, n, a, i from t")
        self.assertEqual(self.steps()["pg.t"]["quarantined"], 3)
        self.assertEqual(self.rows("select id from pg.t order by id"), ["4", "8"])
        self.declare("t: {extract: log, columns: {n: double, a: json, i: text}}")
        self.steps()
        self.assertEqual(self.rows("select count(*), count(*) filter (isnan(n)) from pg.t"), ["8,2"])
        self.assertEqual(self.rows("from meta.quarantine"), [])

    def test_a_time_beyond_any_timestamp_is_quarantined(self) -> None:
        self.sql("create table t (id int primary key, at timestamptz); insert into t values (1, '294276-01-01Z')")
        self.declare("t: {extract: log}")
        self.assertEqual(self.steps()["pg.t"]["quarantined"], 1)
        self.sql("insert into t values (2, '294276-01-01Z')")
        self.assertEqual(self.steps()["pg.t"]["quarantined"], 1)

    def test_a_byte_that_is_no_character_stops_only_its_row(self) -> None:
        for encoding, sound, shown, bad in [
            ("WIN1252", r"\x80\xe9", "€é", r"\x81"),
            ("SQL_ASCII", r"\xc3\xa9", "é", r"\xe9"),
            ("EUC_JP", r"\xc5\xec", "東", r"\xa9\xa1"),
        ]:
            with self.subTest(encoding):
                self.database = self.server.new_database(f"encoding {encoding} template template0")
                self.sql(f"""set client_encoding = utf8;
                    create table t (id int primary key, "{shown}" text, list text[], secret text);
                    insert into t values (1, E'{sound}', array[E'{sound}'], E'{bad}'), (2, E'a{bad}', null, null)""")
                self.declare(
                    "t: {extract: log, exclude: secret}\nc: {from: t, exclude: secret}", f"warehouse: {encoding}.db"
                )
                self.assertEqual([step["quarantined"] for step in self.steps().values()], [1, 1])
                self.sql(
                    f"insert into t values (3, E'{sound}'), (4, 'b'); update t set list = array[E'{bad}'] where id = 4"
                )
                self.assertEqual((self.steps()["pg.t"]["quarantined"], self.warnings), (1, ""))
                self.assertEqual(self.rows("from pg.t order by id"), [f"1,{shown},[{shown}]", f"3,{shown},", "4,b,"])
                self.assertIn("no character", self.rows("select reason from meta.quarantine")[0])
                self.sql(
                    "delete from t where id in (2, 3); update t set list = null where id = 4; insert into t values (2)"
                )
                self.steps()
                self.assertEqual(self.rows("select id from pg.t order by id"), ["1", "2", "4"])
                self.assertEqual(self.rows("from pg.t order by id"), self.rows("from pg.c order by id"))

    def test_a_numeric_with_no_scale_widens(self) -> None:
        self.sql("create table t (id int primary key, n numeric)")
        self.declare("t: {extract: log}", "ods:\n  total: {sql: select sum(n) as n from pg.t}")
        self.steps()
        for id, value in enumerate(["12", "0.125", "123456789012345678901234.5"]):
            self.sql(f"insert into t values ({id}, {value})")
            self.steps()
        self.assertEqual(self.rows("from ods.total"), ["123456789012345678901246.625"])
