"""Watermarks that PostgreSQL keeps as something other than a timestamp."""

from postgres_project import PostgresTest


class Forms(PostgresTest):
    def test_later_rows_arrive_though_their_text_sorts_first(self) -> None:
        self.sql("""create table t (id int primary key, zoned text, code text, doc jsonb, ms bigint);
            insert into t
            values (1, '2024-02-01T03:00:00+05:00', '9', '{"a": 9, "on": "2024-01-31"}', 1706738400000)""")
        tables = {
            "changed": "changed_at: zoned, lookback: 1m",
            "named": "watermark: zoned",
            "digits": "watermark: code",
            "arrow": "changed_at: \"(doc ->> 'on')::timestamp\"",
            "dotted": "watermark: doc.on",
            "epoch": "changed_at: to_timestamp(ms / 1000), lookback: 1h",
            "serial": "watermark: id, lookback: 5",
        }
        self.declare("\n".join(f"{name}: {{from: t, extract: watermark, {rest}}}" for name, rest in tables.items()))
        self.steps()
        self.sql(
            """insert into t values (-1, '2024-01-31T23:00:00Z', '10', '{"a": 1, "on": "2024-02-01"}', 1706734800000)"""
        )
        self.assertEqual({step["inserted"] for step in self.steps().values()}, {1})
