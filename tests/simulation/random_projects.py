"""Random projects, and random edits of them."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from random import Random

from domains import INTEGER, TEXT, TIME, chance, weighted
from models import Dimension, Fact, Model, Project, Role
from random_files import OVER_THE_LIMIT, random_table
from random_queries import DATE_DIMENSION, Query, random_query, with_another_filter


class Author:
    def __init__(self, random: Random) -> None:
        self.random = random
        # A careless author declares keys that the rows may violate, which breaks steps and stops their readers.
        self.is_careless = chance(random, 0.2)
        tables = [random_table(random, f"t{number}") for number in range(random.randint(2, 3))]
        self.project = Project({table.table: table for table in tables}, {})
        has_star = chance(random, 0.6)
        counts = {
            "ods.o": random.randint(0, 1) if has_star else random.randint(2, 3),
            "dw.dim_d": weighted(random, {1: 3, 2: 1}) if has_star else random.randint(0, 1),
            "dw.fact_f": weighted(random, {1: 6, 2: 1}) if has_star else 0,
            "mart.m": random.randint(1, 2),
        }
        for prefix, count in counts.items():
            for number in range(count):
                self._write(f"{prefix}{number}")

    def edit(self) -> set[str]:
        """Returns the tables whose declarations changed."""
        before = self.project.sources | self.project.models
        edits = {self._edit_filter: 3, self._edit_history: 2, self._edit_check: 1}
        weighted(self.random, edits | {self._rewrite: 0 if self.is_careless else 2})()
        after = self.project.sources | self.project.models
        return {table for table in after if after[table].declaration() != before[table].declaration()}

    def _edit_filter(self) -> None:
        model = self.random.choice(list(self.project.models.values()))
        self.project.models[model.table] = replace(model, query=with_another_filter(self.random, model.query))

    def _edit_history(self) -> None:
        """Marts may read the column that type 3 adds, so that type stays. Facts can't have lost their `time`."""
        for model in self.project.models.values():
            if isinstance(model, Dimension):
                history = {name: 3 if kind == 3 else self.random.randint(0, 2) for name, kind in model.history.items()}
                self.project.models[model.table] = replace(model, history=history)

    def _edit_check(self) -> None:
        source = self.random.choice(list(self.project.sources.values()))
        self.project.sources[source.table] = replace(source, limit=self.random.choice([3, OVER_THE_LIMIT]))

    def _rewrite(self) -> None:
        """Replaces a model and all that are declared after it."""
        tables = list(self.project.models)
        replaced = tables[self.random.randrange(len(tables)) :]
        for table in replaced:
            del self.project.models[table]
        for table in replaced:
            self._write(table)

    def _write(self, table: str) -> None:
        writers: dict[str, Callable[[str, Query], Model | None]] = {"dw.dim_": self._dimension, "dw.fact_": self._fact}
        write = next((writer for prefix, writer in writers.items() if table.startswith(prefix)), self._table)
        catalog = self.project.catalog()
        if not table.startswith("mart."):
            catalog = {name: schema for name, schema in catalog.items() if name.startswith(("src.", "ods."))}
        model = None
        while not model:
            model = write(table, random_query(self.random, catalog))
        self.project.models[table] = model

    def _key(self, query: Query) -> tuple[str, ...]:
        if self.is_careless and chance(self.random, 0.4):
            return tuple(self.random.sample(list(query.schema.types), 2))
        return query.schema.key or ()

    def _table(self, table: str, query: Query) -> Model | None:
        key = self._key(query)
        return Model(table, query, key) if key or chance(self.random, 0.1) else None

    def _dimension(self, table: str, query: Query) -> Model | None:
        key, types = self._key(query), query.schema.types
        history = {name: weighted(self.random, {0: 1, 1: 2, 2: 4, 3: 1}) for name in types if name not in key}
        is_fit = history and 1 <= len(key) <= 3 and all(types[name] in (INTEGER, TEXT) for name in key)
        return Dimension(table, query, key, history) if is_fit else None

    def _fact(self, table: str, query: Query) -> Model | None:
        def columns(type_: str) -> list[str]:
            return [name for name, its_type in query.schema.types.items() if its_type == type_]

        time = self.random.choice(columns(TIME)) if columns(TIME) else None
        roles = [Role(self.random.choice(["date", "due"]), DATE_DIMENSION, (time,))] if time else []
        roles = roles if chance(self.random, 0.6) else []
        for dimension in self.project.models.values():
            if not isinstance(dimension, Dimension):
                continue
            candidates = [columns(type_) for type_ in dimension.key_types().values()]
            choices = [by for by in itertools.product(*candidates) if len(set(by)) == len(by)]
            if not choices:
                return None
            name = dimension.table.removeprefix("dw.dim_")
            for role in [name, f"other_{name}"][: weighted(self.random, {1: 2, 2: 1})]:
                by = self.random.choice(choices)
                roles.append(Role(role, dimension.table, by, current=not time or chance(self.random, 0.25)))
        key = self._key(query)
        return Fact(table, query, key, time, tuple(roles)) if key and (time or chance(self.random, 0.1)) else None
