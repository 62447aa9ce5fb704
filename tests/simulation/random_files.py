"""A source system that changes at random between runs."""

from random import Random

from domains import DAYS_BETWEEN_RUNS, INTEGER, chance, day, random_value, weighted
from expressions import Row
from sources import UNREADABLE, Files, History, Key, SourceTable

LAST_ID = 7
OVER_THE_LIMIT = 9


def random_table(random: Random, name: str) -> SourceTable:
    extract = weighted(random, {"changes": 3, "full": 2, "snapshots": 1})
    key: tuple[str, ...] = weighted(random, {("id",): 8, ("id", "part"): 1, (): 1 if extract == "full" else 0})
    dated = bool(key) and chance(random, {"changes": 0.85, "full": 0.4, "snapshots": 0}[extract])
    usual_opening = not (extract == "changes" and dated)
    return SourceTable(name, extract, key, dated, usual_opening != chance(random, 0.2), OVER_THE_LIMIT - 1)


class SourceSystem:
    def __init__(self, random: Random, table: SourceTable, history: History) -> None:
        self.random = random
        self.table = table
        self.history = history
        self.files: Files = {}
        self.rows: dict[Key, Row] = {}
        self.deleted: dict[Key, Row] = {}

    def change(self, today: int) -> str:
        """Writes one file, and returns its name."""
        count = self.random.randint(1, 3) if self.files else self.random.randint(8, 14)
        events = [event for _ in range(count) for event in self._events(today)]
        if self.table.extract == "changes":
            return self._write_changes(events)
        rows = [self._spoiled(row) for row in self.rows.values()]
        # A snapshot may be late, or replace one.
        earliest = today - DAYS_BETWEEN_RUNS + 1 if chance(self.random, 0.6) else 0
        name = "all" if self.table.extract == "full" else day(self.random.randint(earliest, today))[:10]
        self.files[name] = rows
        return name

    def _write_changes(self, events: list[Row]) -> str:
        name = str(100 * (len(self.files) + 1))
        if self.files and chance(self.random, 0.3):
            name = self.random.choice([*self.files, f"{self.random.randrange(int(name)):03}"])
        rows = self.files.setdefault(name, [])
        for event in events:
            row = self._spoiled(event) | ({"id": None} if chance(self.random, 0.02) and not event["gone"] else {})
            # The contract doesn't say whether a delete puts its key in the opening balance.
            if row not in rows and not (row["gone"] and self.table.opening and name == min(self.files)):
                rows.append(row)
        return name

    def _spoiled(self, row: Row) -> Row:
        if row.get("gone") or not self.table.key or chance(self.random, 0.95):
            return row
        return row | {"a": OVER_THE_LIMIT if chance(self.random, 0.6) else UNREADABLE}

    def _events(self, today: int) -> list[Row]:
        key = (self.random.randint(1, LAST_ID), self.random.randint(1, 2))[: len(self.table.key) or 2]
        if key not in self.rows:
            returning = self.deleted.get(key) if chance(self.random, 0.6) else None
            return [self._put(key, returning or self._values(["a", "b", "s", "t"]), today)]
        row = self.rows[key]
        event = weighted(self.random, {"update": 12, "delete": 4 if self.files else 1, "move": 2, "repeat": 1})
        if event == "delete":
            return [self._delete(key, today)]
        if event == "move":
            return [self._delete(key, today), self._put((self.random.randint(1, LAST_ID), *key[1:]), row, today)]
        columns = self.random.sample(["a", "b", "s", "t"], self.random.randint(1, 2) if event == "update" else 0)
        return [self._put(key, row | self._values(columns), today)]

    def _values(self, columns: list[str]) -> Row:
        types = self.table.schema.types
        row: Row = {
            name: None if chance(self.random, 0.12) else random_value(self.random, types[name]) for name in columns
        }
        # A row of empty fields would be skipped, and a table with no key should hold equal rows.
        return row if self.table.key else row | {"b": random_value(self.random, INTEGER), "t": None}

    def _put(self, key: Key, values: Row, today: int) -> Row:
        row = values | dict(zip(self.table.key, key, strict=False))
        row |= {"changed": self._changed_at(key, today)} if self.table.dated else {}
        row |= {"gone": False} if self.table.extract == "changes" else {}
        self.rows[key] = {column: row[column] for column in self.table.file_types}
        return self.rows[key]

    def _delete(self, key: Key, today: int) -> Row:
        self.deleted[key] = self.rows.pop(key)
        row: Row = dict.fromkeys(self.table.file_types) | dict(zip(self.table.key, key, strict=False))
        return row | {"gone": True} | ({"changed": self._changed_at(key, today)} if self.table.dated else {})

    def _changed_at(self, key: Key, today: int) -> str:
        if self.table.extract == "changes":
            is_late = chance(self.random, 0.4)
            return day(self.random.randint(0 if is_late else today - DAYS_BETWEEN_RUNS + 1, today))
        # A time that is plainly after the latest version, plainly before it, or in the future.
        known = any(version.key == key for version in self.history.versions)
        recent = self.random.randint(today - DAYS_BETWEEN_RUNS + 1 if known else 0, today)
        return day(weighted(self.random, {recent: 8, -1: 1, 1000: 1}))
