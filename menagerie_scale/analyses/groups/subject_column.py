"""Which column of the table of groups holds the subjects' ids."""

from collections.abc import Callable, Collection

from menagerie_scale.errors import InputError
from menagerie_scale.io.columns import (
    USUAL_NAMES,
    describe_table,
    named_column,
    only_column,
    simplified,
)
from menagerie_scale.io.table import Table


def declared(table: Table, given: str | None, by: Collection[int]) -> int | None:
    """The column, where --subject or the header alone settles it."""
    if given is not None:
        return int(named_column(table, "subject", given))
    surest = _called(table, USUAL_NAMES["subject"][0])
    found = [at for at in surest if at not in by] or surest or _others(table, by)
    return found[0] if len(found) == 1 else None


def by_contents(table: Table, by: Collection[int], matches: Callable[[int], int]) -> int:
    """`matches` counts the audit's subjects that a column holds.

    A usual name comes first, since row numbers or ages can pass for integer ids.
    """
    others = _others(table, by)
    named = [
        [at for at in _called(table, names) if at not in by] for names in USUAL_NAMES["subject"]
    ]
    for columns in (*named, others):
        if most := max(map(matches, columns), default=0):
            rivals = [at for at in columns if 2 * matches(at) > most]
            return int(only_column(table, rivals, "subject") or 0)
    return next(at for columns in (*named, others) for at in columns)


def _called(table: Table, names: frozenset[str]) -> list[int]:
    return [at for at, name in enumerate(table.names) if simplified(name) in names]


def _others(table: Table, by: Collection[int]) -> list[int]:
    if others := [at for at in range(len(table.names)) if at not in by]:
        return others
    raise InputError(
        f"{table.name}: has no column of subject ids beside those of --by. Add one. "
        + describe_table(table)
    )
