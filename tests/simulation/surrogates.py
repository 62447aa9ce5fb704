"""The numbering of versions is Granary's to choose, so it is learnt from the tables and then held to."""

from dataclasses import dataclass, field

from expressions import Row, Value
from models import surrogate_of
from sources import Key


class SurrogateError(Exception):
    pass


@dataclass
class Surrogates:
    """Those of one dimension."""

    key_types: dict[str, str] = field(default_factory=dict)
    of_version: dict[Key, Value] = field(default_factory=dict)
    owners: dict[Value, Key] = field(default_factory=dict)

    def learn(self, table: str, key_types: dict[str, str], rows: list[Row]) -> None:
        if list(key_types.items()) != list(self.key_types.items()):
            self.key_types, self.of_version = key_types, {}
        for row in rows:
            surrogate, version = row[surrogate_of(table)], self._version(row)
            if surrogate == -1:
                continue
            if not isinstance(surrogate, int) or surrogate <= 0:
                raise SurrogateError(f"{version} has the key {surrogate}")
            if (kept := self.of_version.setdefault(version, surrogate)) != surrogate:
                raise SurrogateError(f"{version} had the key {kept} and now has {surrogate}")
            if (owner := self.owners.setdefault(surrogate, version)) != version:
                raise SurrogateError(f"the key {surrogate} went from {owner} to {version}")

    def of(self, row: Row) -> Value:
        return self.of_version.get(self._version(row))

    def _version(self, row: Row) -> Key:
        """A junk dimension's rows have no valid_from."""
        return (*(row[column] for column in self.key_types), row.get("valid_from"))
