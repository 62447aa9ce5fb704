"""A project's declarations."""

import json
from dataclasses import dataclass

from calendars import Calendar
from domains import DATE, FLAG, INTEGER, TEXT, TIME
from expressions import Expr, Row
from queries import Schema
from random_queries import DATE_DIMENSION, JUNK_DIMENSION, TIME_DIMENSION, Catalog, Query
from sources import Key, SourceTable

VERSION_TYPES = {
    "valid_from": TIME,
    "valid_to": TIME,
    "is_current": FLAG,
    "is_deleted": FLAG,
    "is_inferred": FLAG,
    "first_seen_at": TIME,
}
JUNK_COLUMNS = {"code": INTEGER, "label": TEXT}
# The dimensions that have no query, with those of their columns that are checked.
GENERATED = {
    table: Schema({key: table} | columns, (key,))
    for table, key, columns in [
        (DATE_DIMENSION, "date_key", dict.fromkeys(["year", "day", "fiscal_year", "fiscal_quarter"], INTEGER)),
        (TIME_DIMENSION, "time_key", dict.fromkeys(["hour", "minute"], INTEGER)),
        (JUNK_DIMENSION, "flags_key", JUNK_COLUMNS),
    ]
}


def surrogate_of(dimension: str) -> str:
    return dimension.removeprefix("dw.dim_") + "_key"


@dataclass(frozen=True)
class Model:
    """An ODS table or a mart, unless it is of a subclass."""

    table: str
    query: Query
    key: tuple[str, ...]  # may be empty, and need not be unique

    @property
    def section(self) -> str:
        return "ods" if self.table.startswith("ods.") else "marts"

    @property
    def schema(self) -> Schema:
        return Schema(self.query.schema.types, self.key or self.query.schema.key)

    def key_of(self, row: Row) -> Key:
        return tuple(row[column] for column in self.key)

    def inputs(self) -> set[str]:
        return self.query.reads()

    def declaration(self) -> dict[str, object]:
        return {"sql": self.query.tree.sql()} | ({"key": list(self.key)} if self.key else {})


@dataclass(frozen=True)
class Role:
    name: str
    to: str
    by: tuple[str, ...]
    current: bool = False

    @property
    def view(self) -> str:
        return f"dw.dim_{self.name}"

    @property
    def column(self) -> str:
        return f"{self.name}_key"


@dataclass(frozen=True)
class StarModel(Model):
    """A dimension or a fact."""

    roles: tuple[Role, ...]

    def role_types(self) -> dict[str, str]:
        return {role.column: role.to for role in self.roles}

    def inputs(self) -> set[str]:
        return super().inputs() | {role.to for role in self.roles}

    def declaration(self) -> dict[str, object]:
        roles = {
            role.name: {"to": role.to.removeprefix("dw."), "by": role.by} | ({"current": True} if role.current else {})
            for role in self.roles
        }
        return super().declaration() | {"roles": roles}


@dataclass(frozen=True)
class Dimension(StarModel):
    history: dict[str, int]  # for each column of the query and the roles but the key's

    @property
    def section(self) -> str:
        return "dimensions"

    @property
    def schema(self) -> Schema:
        types = self.query.schema.types | self.role_types()
        previous = {f"previous_{column}": types[column] for column in self.of_type(3)}
        surrogate = surrogate_of(self.table)
        return Schema({surrogate: self.table} | types | previous | VERSION_TYPES, (surrogate,))

    def of_type(self, history: int) -> list[str]:
        return [column for column, kind in self.history.items() if kind == history]

    def key_types(self) -> dict[str, str]:
        return {column: self.query.schema.types[column] for column in self.key}

    def declaration(self) -> dict[str, object]:
        return super().declaration() | {"history": self.history}


@dataclass(frozen=True)
class Periodic:
    every: str
    since: str
    as_of_now: bool


@dataclass(frozen=True)
class Fact(StarModel):
    time: str | None
    keep_days: int | None
    periodic: Periodic | None
    milestones: dict[str, Expr]

    @property
    def section(self) -> str:
        return "facts"

    @property
    def schema(self) -> Schema:
        period = {"period": DATE} if self.periodic else {}
        stages = {f"{name}_at": TIME for name in self.milestones}
        return Schema(self.query.schema.types | period | stages | self.role_types(), (*self.key, *period))

    def declaration(self) -> dict[str, object]:
        settings = super().declaration() | ({"time": self.time} if self.time else {})
        if self.keep_days is not None:
            settings["keep"] = f"{self.keep_days}d"
        if self.periodic:
            settings |= {"kind": "periodic", "every": self.periodic.every, "since": self.periodic.since}
            settings |= {"as_of": "now"} if self.periodic.as_of_now else {}
        if self.milestones:
            stages = {name: test.sql() for name, test in self.milestones.items()}
            settings |= {"kind": "accumulating", "milestones": stages}
        return settings


@dataclass
class Project:
    calendar: Calendar
    sources: dict[str, SourceTable]  # by table
    models: dict[str, Model]  # by table, each after its inputs

    def roles(self) -> list[Role]:
        return [role for model in self.models.values() if isinstance(model, StarModel) for role in model.roles]

    def views(self) -> dict[str, str]:
        """The dimension behind each role's view."""
        return {role.view: role.to for role in self.roles() if role.to not in (role.view, *GENERATED)}

    def generated(self) -> list[str]:
        return [table for table in GENERATED if any(role.to == table for role in self.roles())]

    def catalog(self) -> Catalog:
        catalog = {table: source.schema for table, source in self.sources.items()}
        catalog |= {table: model.schema for table, model in self.models.items()}
        for view, dimension in self.views().items():
            _, *columns = catalog[dimension].types.items()
            catalog[view] = Schema({surrogate_of(view): dimension} | dict(columns), (surrogate_of(view),))
        return catalog | {table: GENERATED[table] for table in self.generated()}

    def inputs(self, table: str) -> set[str]:
        views = self.views()
        return {views.get(name, name) for name in self.models[table].inputs()} if table in self.models else set()

    def upstream(self, table: str) -> set[str]:
        """The table and all that it is made from."""
        return {table}.union(*(self.upstream(name) for name in self.inputs(table)))

    def yaml(self) -> list[str]:
        lines = ["version: 1", "threads: 2", f"timezone: {self.calendar.zone}"]
        lines += ["sources:", "  src:", "    type: files", "    timezone: UTC", "    tables:"]
        lines += [f"      {table.name}: {json.dumps(table.declaration())}" for table in self.sources.values()]
        kinds = {
            DATE_DIMENSION: f"date, fiscal_year_starts: {self.calendar.fiscal_month}",
            TIME_DIMENSION: "time",
            JUNK_DIMENSION: f"junk, columns: [{', '.join(JUNK_COLUMNS)}]",
        }
        sections = {
            "dimensions": [f"  {table.partition('.')[2]}: {{kind: {kinds[table]}}}" for table in self.generated()]
        }
        for table, model in self.models.items():
            entry = [f"    {name}: {json.dumps(value)}" for name, value in model.declaration().items()]
            sections.setdefault(model.section, []).extend([f"  {table.partition('.')[2]}:", *entry])
        return lines + [line for section, entries in sections.items() for line in [f"{section}:", *entries]]
