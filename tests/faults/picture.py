"""What readers see of the warehouse and of its targets, in a form that two runs can be compared in."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Tables = dict[str, list[Row]]

DIMENSION_OF = {
    "customer_key": "dw.dim_customer",
    "buyer_key": "dw.dim_customer",
    "product_key": "dw.dim_product",
    "brand_key": "dw.dim_brand",
    "channel_key": "dw.dim_channel",
    "date_key": "dw.dim_date",
    "time_key": "dw.dim_time",
}
PUBLISHED = ("dw.dim_customer", "dw.fact_sales")

# A second attempt has another batch and read, and sees its rows a microsecond later.
ATTEMPT_COLUMNS = {"batch", "_batch", "_ended_batch", "_withdrawn_batch", "_place"}
MICROSECONDS = re.compile(r"(?<=:\d\d)\.00000\d")


class ViolationError(Exception):
    """A promise of docs/durability.md was not kept."""


def require(holds: bool, promise: str) -> None:
    if not holds:
        raise ViolationError(promise)


class Client:
    """A SQL shell that stays open, since starting one takes longer than all that it is asked."""

    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True)

    def ask(self, script: str) -> list[str]:
        assert self.process.stdin is not None and self.process.stdout is not None
        print(f"{script};\nselect 'end';", file=self.process.stdin, flush=True)
        lines: list[str] = []
        while (line := self.process.stdout.readline()) != "end\n":
            require(line != "", "a reader fails: " + " ".join(lines))
            lines.append(line.rstrip("\n"))
        return lines

    def values(self, script: str) -> list[Any]:
        """Each line of the results is JSON."""
        lines = self.ask(script)
        try:
            return [json.loads(MICROSECONDS.sub("", line)) for line in lines]
        except json.JSONDecodeError as error:
            raise ViolationError("a reader fails: " + error.doc) from None

    def close(self) -> None:
        self.process.communicate()


def read_relations(duckdb: Client, relations: dict[str, str]) -> Tables:
    selects = (f"select coalesce(json_group_array(t), '[]') from {relation} t" for relation in relations.values())
    return dict(zip(relations, duckdb.values(";".join(selects)), strict=True)) if relations else {}


def read_duckdb(duckdb: Client, file: Path) -> Tables:
    """All but Granary's own bookkeeping."""
    if not file.exists():
        return {}
    try:
        duckdb.values(f"attach '{file}' as seen (read_only)")
        names = duckdb.values(
            "select json_array(table_schema, table_name) from information_schema.tables where table_catalog = 'seen' "
            "and (table_schema not in ('meta', 'main') or table_name = 'quarantine')"
        )
        return read_relations(duckdb, {f"{schema}.{name}": f'seen.{schema}."{name}"' for schema, name in names})
    finally:
        duckdb.ask("detach database if exists seen")


def read_parquet(duckdb: Client, folder: Path) -> Tables:
    manifest = folder / "_granary" / "current" / "manifest.json"
    listed = json.loads(manifest.read_text())["tables"] if manifest.exists() else {}
    for entry in listed.values():
        stable = folder / entry["path"]
        require(not stable.exists() or stable.samefile(folder / entry["file"]), f"{stable} is of another load")
    return read_relations(duckdb, {name: f"'{folder / entry['file']}'" for name, entry in listed.items()})


def read_postgres(psql: Client) -> Tables:
    present = psql.ask("select 'dw.' || tablename from pg_tables where schemaname = 'public'")
    rows = "select coalesce(jsonb_agg(t), '[]') from {} t"
    tables = {name: psql.values(rows.format(name.removeprefix("dw.")))[0] for name in PUBLISHED if name in present}
    return dict(json.loads(re.sub(r"(?<=\d)T(?=\d\d:)", " ", json.dumps(tables))))


def texts(rows: list[Row]) -> list[str]:
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def own_key(dimension: str) -> str:
    return dimension.removeprefix("dw.dim_") + "_key"


def version_of(row: Row) -> str:
    return str([row.get(column) for column in ("id", "valid_from", "channel", "date_key", "time_key")])


@dataclass
class Picture:
    warehouse: Tables
    targets: dict[str, Tables]

    def __post_init__(self) -> None:
        self.versions: dict[str, dict[int, str]] = {}
        for name in DIMENSION_OF.values():
            rows = self.warehouse.get(name, [])
            self.versions[name] = {row[own_key(name)]: version_of(row) for row in rows}
            require(len(self.versions[name]) == len(rows), f"two rows of {name} have one key")

    def resolved(self, name: str) -> list[str]:
        """A table with each surrogate key replaced by the version that it stands for, as their numbering is free."""

        def value_of(column: str, value: Any) -> Any:
            if column not in DIMENSION_OF:
                return value
            require(value in self.versions[DIMENSION_OF[column]], f"{name} dangles at {column} = {value}")
            return self.versions[DIMENSION_OF[column]][value]

        rows = self.warehouse.get(name, [])
        return texts([{c: value_of(c, v) for c, v in row.items() if c not in ATTEMPT_COLUMNS} for row in rows])

    def own_work(self, name: str) -> list[str]:
        """A table without what other steps do to it: new keys and inferred members."""
        rows = [row for row in self.warehouse.get(name, []) if not row.get("is_inferred")]
        ignored = ATTEMPT_COLUMNS | DIMENSION_OF.keys()
        return texts([{column: value for column, value in row.items() if column not in ignored} for row in rows])

    def published(self, target: str = "") -> list[list[str]]:
        """What a target holds, or without one, what it should."""
        tables = self.targets[target] if target else self.warehouse
        return [texts(tables.get(name, [])) for name in PUBLISHED]
