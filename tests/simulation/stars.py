"""Dimensions and facts as the contract defines them."""

from collections.abc import Iterable

from domains import BEGINNING_OF_TIME, END_OF_TIME, TEXT
from expressions import Row, Value
from models import Dimension, Fact, Role, surrogate_of
from random_queries import DATE_DIMENSION
from sources import Key

type Timeline = list[tuple[str, Row | None]]  # a member's row from each instant on; none while it is absent


def timelines(dimension: Dimension, results: Iterable[tuple[str, list[Row]]]) -> dict[Key, Timeline]:
    """`results` has the query's rows at each instant, in order."""
    members: dict[Key, Timeline] = {}
    for instant, rows in results:
        found: dict[Key, list[Row]] = {key: [] for key in members}
        for row in rows:
            found.setdefault(tuple(row[column] for column in dimension.key), []).append(row)
        for key, its_rows in found.items():
            if None not in key and len(its_rows) <= 1:
                members.setdefault(key, []).append((instant, its_rows[0] if its_rows else None))
    return members


def versions(dimension: Dimension, timeline: Timeline) -> list[Row]:
    """A member's rows, without their surrogate keys."""
    rows = [row for _, row in timeline if row]
    appeared = timeline[0][0]
    shared = rows[-1] | {column: rows[0][column] for column in dimension.of_type(0)}
    for column in dimension.of_type(3):
        earlier = (row[column] for row in reversed(rows) if row[column] != shared[column])
        shared[f"previous_{column}"] = next(earlier, None)
    shared |= {"is_inferred": False, "first_seen_at": None if appeared == BEGINNING_OF_TIME else appeared}

    tracked = dimension.of_type(2)
    starts: list[tuple[str, Row]] = []
    last = rows[0]
    for instant, row in timeline if tracked else timeline[-1:]:
        last = row or last
        state = {column: last[column] for column in tracked} | {"is_deleted": row is None}
        if not starts or state != starts[-1][1]:
            starts.append((instant if starts else BEGINNING_OF_TIME, state))
    ends = [*(start for start, _ in starts[1:]), END_OF_TIME]
    return [
        shared | state | {"valid_from": start, "valid_to": end, "is_current": end == END_OF_TIME}
        for (start, state), end in zip(starts, ends, strict=True)
    ]


def placeholder(dimension: Dimension, key: Key | None) -> Row:
    """An inferred member, or with no key the unknown one."""
    row: Row = {name: "Unknown" if type_ == TEXT else None for name, type_ in dimension.schema.types.items()}
    row |= dict(zip(dimension.key, key, strict=True)) if key else dict.fromkeys(dimension.key)
    row[surrogate_of(dimension.table)] = None if key else -1
    row |= {"valid_from": BEGINNING_OF_TIME, "valid_to": END_OF_TIME, "is_current": True}
    return row | {"is_deleted": False, "is_inferred": key is not None}


def natural_key(role: Role, row: Row) -> Key:
    return tuple(row[column] for column in role.by)


def role_key(fact: Fact, role: Role, row: Row, dimension: Dimension, members: list[Row]) -> Value:
    key = natural_key(role, row)
    if None in key:
        return -1
    time = row[fact.time] if fact.time and not role.current else None
    [version] = [
        member
        for member in members
        if tuple(member[column] for column in dimension.key) == key
        and (member["is_current"] if time is None else str(member["valid_from"]) <= str(time) < str(member["valid_to"]))
    ]
    return version[surrogate_of(dimension.table)]


def date_key(role: Role, row: Row) -> int:
    assert role.to == DATE_DIMENSION
    [time] = natural_key(role, row)
    return -1 if time is None else int(str(time)[:10].replace("-", ""))
