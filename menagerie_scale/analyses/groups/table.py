"""The table of --groups: checked before the scores are read, and joined to their subjects after."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.analyses.by_options import ByOptions
from menagerie_scale.analyses.groups.privacy import is_named_after_members
from menagerie_scale.analyses.groups.values import NO_VALUE, Membership, membership, read_values
from menagerie_scale.analyses.privacy import holds_id, people_of
from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded, flags_of, from_strings, values_of
from menagerie_scale.io.cells.spelling import as_subjects
from menagerie_scale.io.columns import (
    USUAL_NAMES,
    describe_table,
    has_column,
    listed,
    named_column,
    only_column,
    simplified,
)
from menagerie_scale.io.formats.frames import open_frame
from menagerie_scale.io.side_files.tables import read_table
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.budget import Budget
from menagerie_scale.stats.arrays import Counts

_EXAMPLES = 3
_JOIN_BYTES_PER_ROW = 130


class _Index(NamedTuple):
    """The distinct ids of a column, and the first row of each."""

    ids: pa.Array
    rows: Counts


class GroupTable:
    def __init__(self, options: ByOptions, reading: ReadOptions) -> None:
        cells = read_table(options.groups, reading, options.by)
        self._name = options.given()["groups"]
        self._by, self._subject = options.by, reading.subject
        self._quantiles, self._loose_ids = options.quantiles, reading.loose_ids
        self._has_instances = reading.instance is not None
        self._take(cells)

    def _take(self, cells: pa.Table) -> None:
        self._cells, self._table = cells, replace(open_frame(cells), name=self._name)
        if not self._by and cells.num_columns == 2:
            subject = self._subject if has_column(self._table, self._subject or "0") else None
            self._by = ("1" if _declared_ids(self._table, subject, ()) == 1 else "2",)
        if not self._by:
            raise InputError(
                f"{self._name}: --groups needs --by COLUMN, once for each column to group by. "
                f"{describe_table(self._table)}"
            )
        if not cells.num_rows:
            raise InputError(
                f"{self._name}: has no rows. Give a table with a row for each subject."
            )
        # Other names may be those of conditions. If this table has none, it explains the first.
        own = [name for name in self._by if has_column(self._table, name)] or self._by
        self.other_columns = [name for name in self._by if name not in own]
        by = dict.fromkeys(int(named_column(self._table, "by", name)) for name in own)
        titles = [self._table.title(at) for at in by]
        if len(set(titles)) < len(titles):
            raise InputError(f"{self._name}: two --by columns have one name. Rename one of them.")
        self._values = {
            at: read_values(self._column(at), title, self._name, self._quantiles)
            for at, title in zip(by, titles, strict=True)
        }
        self._indexes: dict[int, _Index] = {}

    def check(self, subject_ids: pa.Array | None, budget: Budget, subject_is_used: bool) -> None:
        """Refuse what can be refused before the scan, given the subjects if they are known.

        `subject_is_used` says that the source has a column for --subject.
        """
        if not budget.clustered:
            rows = self._cells.num_rows
            needed = 2 * self._cells.nbytes + _JOIN_BYTES_PER_ROW * rows
            budget.require(needed, f"a table of groups with {rows:,} rows")
        if subject_ids is None:
            at = _declared_ids(self._table, self._subject, self._values)
            if at is not None:
                self._index(at)
            return
        ids = decoded(subject_ids).cast(pa.large_string())
        # With embeddings, --subject may be meant for their table and not for this one.
        if self._subject is not None and subject_is_used:
            with suppress(InputError):
                self._memberships(ids)
                return
            self._subject = None
        self._memberships(ids)

    def join(self, subject_ids: pa.Array, find_ids: bool = False) -> list[Membership]:
        """Each subject's group in each column. The table then gives its memory to the audit."""
        memberships = self._memberships(subject_ids, find_ids)
        del self._cells, self._table, self._values, self._indexes
        pa.default_memory_pool().release_unused()
        return memberships

    def _memberships(self, subject_ids: pa.Array, find_ids: bool = False) -> list[Membership]:
        @cache
        def matches(at: int) -> int:
            return len(self._places(subject_ids, self._ids(at)).drop_null())

        at = _declared_ids(self._table, self._subject, self._values)
        if at is None:
            at = _likely_ids(self._table, self._values, matches)
        if self._is_headed_by_subject(at, subject_ids):
            self._take(_without_header(self._cells))
        index = self._index(at)
        places = self._places(subject_ids, index.ids)
        is_listed = flags_of(places.is_valid())
        if not is_listed.any():
            raise InputError(
                f"{self._name}: none of the audit's subjects is in it. Their ids look like "
                f"{listed(subject_ids[:_EXAMPLES].to_pylist())}, and "
                f"{self._table.describe_column(at)} holds "
                f"{listed(index.ids[:_EXAMPLES].to_pylist())}. Ids are text, so 007 is not 7. "
                "Write them alike, give --loose-ids, or name the column of ids with --subject."
            )
        people = values_of(people_of(subject_ids).indices) if self._has_instances else None
        rows, found = index.rows[values_of(places)[is_listed]], []
        for column, values in self._values.items():
            by_subject = np.full(len(subject_ids), NO_VALUE, np.int32)
            by_subject[is_listed] = values.by_row[rows]
            groups = membership(values, by_subject, self._quantiles)
            if find_ids:
                # A household's head may be in the table and not among the scores.
                known = (subject_ids, index.ids)
                groups = groups._replace(
                    title_holds_id=any(holds_id([groups.column], ids) for ids in known),
                    names_hold_ids=any(holds_id(groups.names, ids) for ids in known)
                    or is_named_after_members(self._column(column), self._column(at)),
                    people=people,
                )
            found.append(groups)
        return found

    def _is_headed_by_subject(self, at: int, subject_ids: pa.Array) -> bool:
        """A number is the name that pandas gives a column, since text has no header of numbers."""
        title = self._table.title(at)
        first = as_subjects(from_strings([title]).cast(pa.large_string()), loose=self._loose_ids)
        is_subject = len(self._places(subject_ids, first).drop_null()) > 0
        return (
            is_subject and not title.isdecimal() and not pc.is_in(self._ids(at), first).true_count
        )

    def _places(self, subject_ids: pa.Array, listed_ids: pa.Array) -> pa.Array:
        """A finger or eye that is not listed itself, such as 17:L, has the row of its person."""
        places = pc.index_in(subject_ids, value_set=listed_ids)
        if not self._has_instances:
            return places
        people = decoded(people_of(subject_ids))
        return pc.coalesce(places, pc.index_in(people, value_set=listed_ids))

    def _column(self, at: int) -> pa.Array:
        return self._cells.column(at).cast(pa.large_string()).combine_chunks()

    def _ids(self, at: int) -> pa.Array:
        return as_subjects(self._column(at), loose=self._loose_ids)

    def _index(self, at: int) -> _Index:
        if at in self._values:
            raise InputError(
                f"{self._name}: {self._table.describe_column(at)} holds the subjects' ids, so it "
                f"makes no groups. Give --by another column. {describe_table(self._table)}"
            )
        if at not in self._indexes:
            encoded = self._ids(at).dictionary_encode()
            codes = values_of(encoded.indices)
            # Codes are given in order of first appearance.
            first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
            if len(first) < len(codes):
                self._require_agreement(at, first[codes])
            self._indexes[at] = _Index(encoded.dictionary, first)
        return self._indexes[at]

    def _require_agreement(self, at: int, first_rows: Counts) -> None:
        has_id = values_of(pc.binary_length(self._column(at))) > 0
        for column, values in self._values.items():
            differs = (values.by_row != values.by_row[first_rows]) & has_id
            if differs.any():
                row = int(differs.argmax())
                first, cells = int(first_rows[row]), self._cells.column(column)
                raise InputError(
                    f"{self._name}: subject {self._cells.column(at)[row].as_py()!r} is listed "
                    f"twice with different values in {self._table.describe_column(column)}: "
                    f"{cells[first].as_py()!r} in row {first + 1} and {cells[row].as_py()!r} in "
                    f"row {row + 1}, not counting the header. Keep one of them."
                )


def _without_header(cells: pa.Table) -> pa.Table:
    """Make the row that was taken for the header the first of the data."""
    names = [f"column {number}" for number in range(1, cells.num_columns + 1)]
    first = [from_strings([name]).cast(pa.string()) for name in cells.column_names]
    return pa.concat_tables([pa.table(first, names), cells.rename_columns(names)])


def _declared_ids(table: Table, given: str | None, by: Collection[int]) -> int | None:
    """The column of subject ids, where --subject or the header alone settles it."""
    if given is not None:
        return int(named_column(table, "subject", given))
    surest = _called(table, USUAL_NAMES["subject"][0])
    found = [at for at in surest if at not in by] or surest or _others(table, by)
    return found[0] if len(found) == 1 else None


def _likely_ids(table: Table, by: Collection[int], matches: Callable[[int], int]) -> int:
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
