"""A project's declarations."""

import json
from dataclasses import dataclass

from domains import FLAG, TIME
from queries import Schema
from random_queries import DATE_DIMENSION, Catalog, Query
from sources import SourceTable

VERSION_TYPES = {
    "valid_from": TIME,
    "valid_to": TIME,
    "is_current": FLAG,
    "is_deleted": FLAG,
    "is_inferred": FLAG,
    "first_seen_at": TIME,
}
DATE_SCHEMA = Schema({"date_key": DATE_DIMENSION, "year": "bigint", "day": "bigint"}, ("date_key",))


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

    def inputs(self) -> set[str]:
        return self.query.reads()

    def declaration(self) -> dict[str, object]:
        return {"sql": self.query.tree.sql()} | ({"key": list(self.key)} if self.key else {})


@dataclass(frozen=True)
class Dimension(Model):
    history: dict[str, int]  # for each column but the key's

    @property
    def section(self) -> str:
        return "dimensions"

    @property
    def schema(self) -> Schema:
        types = self.query.schema.types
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
class Role:
    name: str
    to: str
    by: tuple[str, ...]
    current: bool = False

    @property
    def view(self) -> str:
        return f"dw.dim_{self.name}"


@dataclass(frozen=True)
class Fact(Model):
    time: str | None
    roles: tuple[Role, ...]

    @property
    def section(self) -> str:
        return "facts"

    @property
    def schema(self) -> Schema:
        return Schema(self.query.schema.types | {f"{role.name}_key": role.to for role in self.roles}, self.key)

    def inputs(self) -> set[str]:
        return super().inputs() | {role.to for role in self.roles}

    def declaration(self) -> dict[str, object]:
        roles = {
            role.name: {"to": role.to.removeprefix("dw."), "by": role.by} | ({"current": True} if role.current else {})
            for role in self.roles
        }
        return super().declaration() | ({"time": self.time} if self.time else {}) | {"roles": roles}


@dataclass
class Project:
    sources: dict[str, SourceTable]  # by table
    models: dict[str, Model]  # by table, each after its inputs

    def roles(self) -> list[Role]:
        return [role for model in self.models.values() if isinstance(model, Fact) for role in model.roles]

    def views(self) -> dict[str, str]:
        """The dimension behind each role's view."""
        return {role.view: role.to for role in self.roles() if role.to not in (role.view, DATE_DIMENSION)}

    def has_dates(self) -> bool:
        return any(role.to == DATE_DIMENSION for role in self.roles())

    def catalog(self) -> Catalog:
        catalog = {table: source.schema for table, source in self.sources.items()}
        catalog |= {table: model.schema for table, model in self.models.items()}
        for view, dimension in self.views().items():
            _, *columns = catalog[dimension].types.items()
            catalog[view] = Schema({surrogate_of(view): dimension} | dict(columns), (surrogate_of(view),))
        return catalog | ({DATE_DIMENSION: DATE_SCHEMA} if self.has_dates() else {})

    def inputs(self, table: str) -> set[str]:
        views = self.views()
        return {views.get(name, name) for name in self.models[table].inputs()} if table in self.models else set()

    def upstream(self, table: str) -> set[str]:
        """The table and all that it is made from."""
        return {table}.union(*(self.upstream(name) for name in self.inputs(table)))

    def yaml(self) -> list[str]:
        lines = ["version: 1", "threads: 1", "sources:", "  src:", "    type: files", "    tables:"]
        lines += [f"      {table.name}: {json.dumps(table.declaration())}" for table in self.sources.values()]
        sections = {"dimensions": ["  dim_date: {kind: date}"]} if self.has_dates() else {}
        for table, model in self.models.items():
            entry = [f"    {name}: {json.dumps(value)}" for name, value in model.declaration().items()]
            sections.setdefault(model.section, []).extend([f"  {table.partition('.')[2]}:", *entry])
        return lines + [line for section, entries in sections.items() for line in [f"{section}:", *entries]]
