"""What every table must hold, worked out from the whole history each time."""

from collections import defaultdict
from datetime import date, timedelta
from functools import cache

import stars
from domains import BEGINNING_OF_TIME, END_OF_TIME
from expressions import Database, Row
from models import Dimension, Fact, Model, Project, surrogate_of
from random_queries import DATE_DIMENSION
from sources import History, Key, rows_at
from surrogates import Surrogates

type Tables = dict[str, list[Row]]


@cache
def calendar(first_year: int, last_year: int) -> list[Row]:
    start = date(first_year, 1, 1)
    days = [start + timedelta(days=number) for number in range((date(last_year + 1, 1, 1) - start).days)]
    return [{"date_key": int(f"{day:%Y%m%d}"), "year": day.year, "day": day.day} for day in days]


class Oracle:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.histories = {table: History() for table in project.sources}
        self.tables: Tables = {}
        self._loaded: dict[str, Model] = {}  # each model as of its last load
        self._results: Tables = {}  # the rows of its query then; for a dimension, its members' versions
        self._surrogates: dict[str, Surrogates] = defaultdict(Surrogates)
        self._ever_used: dict[str, set[Key]] = defaultdict(set)

    def load(self, selected: set[str], observed: Tables) -> dict[str, str]:
        """Returns the steps that must be broken or stopped.

        `observed` settles only what the contract leaves open: the numbering of surrogate keys, which unused
        inferred members linger, and how many years the date dimension has beyond those in use.
        """
        failures: dict[str, str] = {}
        states = {table: self.histories[table].states(source) for table, source in self.project.sources.items()}

        @cache
        def as_of(instant: str) -> Database:
            @cache
            def table(name: str) -> list[Row]:
                if name in states:
                    return rows_at(states[name], instant)
                return as_of(instant).once(self.project.models[name].query.tree.rows)

            return Database(table)

        def load_model(model: Model, database: Database) -> None:
            if self.project.inputs(model.table) & failures.keys():
                failures[model.table] = "stopped"
                return
            rows = database.once(model.query.tree.rows)
            keys = [tuple(row[column] for column in model.key) for row in rows if model.key]
            keys = [key for key in keys if not (isinstance(model, Dimension) and None in key)]
            if len(set(keys)) < len(keys):
                failures[model.table] = "broken"
                return
            if isinstance(model, Dimension):
                inputs = [states[name] for name in self.project.upstream(model.table) & states.keys()]
                instants = {instant for keyed in inputs for versions in keyed.values() for instant in versions}
                results = [(at, as_of(at).once(model.query.tree.rows)) for at in sorted({BEGINNING_OF_TIME, *instants})]
                rows = [
                    row for member in stars.timelines(model, results).values() for row in stars.versions(model, member)
                ]
            self._loaded[model.table], self._results[model.table] = model, rows
            self.tables[model.table] = rows

        self.tables |= {table: as_of(END_OF_TIME).table(table) for table in states}
        models = [model for table, model in self.project.models.items() if table in selected]
        for model in models:
            if model.section != "marts":
                load_model(model, as_of(END_OF_TIME))
        self._join_stars(observed)
        for model in models:
            if model.section == "marts":
                load_model(model, Database(self.tables.__getitem__))
        return failures

    def _join_stars(self, observed: Tables) -> None:
        """A fact that was not loaded keeps its rows, but their keys still follow the dimensions."""
        facts = [model for model in self._loaded.values() if isinstance(model, Fact)]
        uses = [(role, row) for fact in facts for role in fact.roles for row in self._results[fact.table]]
        dimensions = {table: model for table, model in self._loaded.items() if isinstance(model, Dimension)}
        for table, dimension in dimensions.items():
            used = {stars.natural_key(role, row) for role, row in uses if role.to == table}
            self.tables[table] = self._members(
                dimension, {key for key in used if None not in key}, observed.get(table, [])
            )
        for view, table in self.project.views().items():
            if table in self.tables:
                self.tables[view] = [row | {surrogate_of(view): row[surrogate_of(table)]} for row in self.tables[table]]

        dates = [stars.date_key(role, row) for role, row in uses if role.to == DATE_DIMENSION]
        dates += [int(str(row["date_key"])) for row in observed.get(DATE_DIMENSION, [])]
        years = [key // 10000 for key in dates if key > 0]
        unknown_date: Row = {"date_key": -1, "year": None, "day": None}
        self.tables[DATE_DIMENSION] = [unknown_date, *(calendar(min(years), max(years)) if years else [])]

        for fact in facts:
            self.tables[fact.table] = [
                row
                | {
                    f"{role.name}_key": stars.date_key(role, row)
                    if role.to == DATE_DIMENSION
                    else stars.role_key(fact, role, row, dimensions[role.to], self.tables[role.to])
                    for role in fact.roles
                }
                for row in self._results[fact.table]
            ]

    def _members(self, dimension: Dimension, used: set[Key], observed: list[Row]) -> list[Row]:
        def keys_of(rows: list[Row]) -> set[Key]:
            return {tuple(row[column] for column in dimension.key) for row in rows}

        surrogates, real = self._surrogates[dimension.table], self._results[dimension.table]
        surrogates.learn(dimension, observed)
        self._ever_used[dimension.table] |= used
        lingering = keys_of([row for row in observed if row["is_inferred"]]) & self._ever_used[dimension.table]
        inferred = [stars.placeholder(dimension, key) for key in sorted((used | lingering) - keys_of(real))]
        numbered = [row | {surrogate_of(dimension.table): surrogates.of(row)} for row in real + inferred]
        return [stars.placeholder(dimension, None), *numbered]
