"""Values that must reach the warehouse as PostgreSQL has them."""

from postgres_project import PostgresTest


class Values(PostgresTest):
    def test_a_column_that_becomes_text(self) -> None:
        self.sql("""create table t (id int primary key, code int, amount numeric(6,2), day date, doc jsonb);
            insert into t values (1, 5, 1.5, '2024-01-01', '7'); create table u (like t including all);
            insert into u select * from t""")
        self.declare("t: {}\nu: {extract: log}")
        self.steps()
        for table in "tu":
            self.sql(f"""alter table {table} alter code type text, alter amount type text, alter day type text,
                alter doc type text; insert into {table} values (2, '007', 'free', 'soon', 'plain')""")
        steps = self.steps()
        self.assertIn("code was INTEGER and becomes text", self.warnings)
        for table in "tu":
            self.assertEqual((steps[f"pg.{table}"]["updated"], steps[f"pg.{table}"]["quarantined"]), (0, 0))
            self.assert_mirrored(table)

    def test_an_array_whose_items_become_text(self) -> None:
        self.sql("create table t (id int primary key, codes int[]); insert into t values (1, '{5}')")
        self.declare("t: {}")
        self.steps()
        self.sql("alter table t alter codes type text[]; insert into t values (2, '{007}')")
        self.assertEqual(self.steps()["pg.t"]["updated"], 0)
        self.assertEqual(self.rows("select codes[1] from pg.t order by id"), ["5", "007"])

    def test_half_a_surrogate_pair_is_not_made_a_string(self) -> None:
        self.sql(r"""create table t (id int primary key, doc json);
            insert into t values (1, '{"a": "\ud83d"}'), (2, '{"a": "\ud83d\ude00"}')""")
        self.declare("t: {}")
        self.assertEqual(self.steps()["pg.t"]["quarantined"], 1)
        self.assertEqual(self.rows("select id, json_type(doc) from pg.t"), ["2,OBJECT"])
        self.declare("t: {columns: {doc: text}}")
        self.steps()
        self.assertEqual(self.rows("select id from pg.t where contains(doc, 'ud83d') order by id"), ["1", "2"])

    def test_times_in_arrays_are_on_the_clock_of_the_source(self) -> None:
        self.sql("""create table t (id int primary key, local timestamp[], zoned timestamptz[]);
            insert into t values (1, '{2024-07-01 12:00, NULL}', '{2024-07-01 12:00Z}'), (2, null, '{}')""")
        self.declare("t: {}", settings="timezone: Europe/Oslo")
        self.steps()
        self.assertEqual(
            self.rows("select local[1], len(local), zoned[1], len(zoned) from pg.t order by id"),
            ["2024-07-01 10:00:00,2,2024-07-01 12:00:00,1", ",,,0"],
        )
