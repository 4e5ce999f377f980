"""The columns of a list of pairs, such as a key: by the options, by name, or by what they hold."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import is_list, is_number
from menagerie_scale.io.columns import (
    common_stem,
    describe_table,
    has_usual_name,
    names_subjects,
    only_column,
    usual_columns,
)
from menagerie_scale.io.rows.comparisons import GENUINE, IMPOSTOR, SIDES, UNKNOWN, label_meaning
from menagerie_scale.io.rows.score_table import given_columns
from menagerie_scale.io.rows.where import cell_texts
from menagerie_scale.io.table import WINDOW_ROWS, Column, Table, converted
from menagerie_scale.io.windows import windows
from menagerie_scale.options import ReadOptions

SAMPLED_ROWS = 1 << 14
_MOST_COLUMNS = 32
_ROLE_WORDS = {
    "probe": re.compile(r"(?i)test|probe|query|verif|segment"),
    "reference": re.compile(r"(?i)enrol|gallery|ref|model|train"),
}


def sampled_cells(table: Table) -> dict[Column, list[str]]:
    """Return some rows from all over the table as text, by column."""
    columns = [at for at, kind in enumerate(table.types) if not pa.types.is_nested(kind)]
    cells: dict[Column, list[str]] = {at: [] for at in columns[:_MOST_COLUMNS]}
    if table.is_computed or not cells:
        return cells
    slices = replace(table, least_slices=SAMPLED_ROWS // WINDOW_ROWS).slices(list(cells))
    for part in windows(slices, SAMPLED_ROWS):
        for chunk in converted(lambda chunk: chunk, part.read(batch_rows=0)):
            with chunk.located():
                for column, array in zip(cells.values(), chunk.fields, strict=True):
                    column += cell_texts(array, "a column").to_pylist()
    return cells


def plain_scores(table: Table) -> int | None:
    """Return the column of a table that holds scores and nothing else, but perhaps an index."""
    has_index = table.has_header and len(table.names) == 2 and not table.names[0]
    kind = table.types[-1]
    if is_list(kind) and getattr(kind, "list_size", 0) == 1:
        kind = kind.value_type
    return len(table.names) - 1 if is_number(kind) and len(table.names) == 1 + has_index else None


class Sides(NamedTuple):
    columns: dict[str, Column]
    """The two sides and, where the table has both their subjects and samples, those samples."""
    are_stated: bool
    """Whether options or names say which side is the probe."""

    @property
    def pair(self) -> list[Column]:
        """The columns that tell one comparison from another."""
        return [self.columns.get(f"{side}_sample", self.columns[side]) for side in SIDES]

    def exchanged(self) -> "Sides":
        probe, reference = (self.columns[side] for side in SIDES)
        return Sides({"probe": reference, "reference": probe}, are_stated=True)


class PairColumns:
    """Each column is looked for when it is first needed."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table = table
        self.given = given_columns(table, options)

    @cached_property
    def cells(self) -> dict[Column, list[str]]:
        return sampled_cells(self.table)

    @cached_property
    def labels(self) -> list[Column]:
        """The likeliest column of labels, or several that are equally likely."""
        if "label" in self.given:
            return [self.given["label"]]
        table, likelihoods = self.table, {}
        for at, cells in self.cells.items():
            meanings: Counter[int] = Counter()
            for cell, count in Counter(cells).items():
                meanings[label_meaning(cell)] += count
            is_free = at not in self.given.values() and not has_usual_name(table.title(at), "score")
            # A stray word among labels is for the reader to report.
            if is_free and len(table.names) > 2 and 10 * meanings[UNKNOWN] < len(cells):
                is_named = has_usual_name(table.title(at), "label")
                classes = len(meanings.keys() & {GENUINE, IMPOSTOR})
                if is_named or classes == 2 or len(table.names) <= 4 or len(cells[0]) > 1:
                    likelihoods[at] = is_named, classes, len(cells[0]) > 1
        return [at for at, each in likelihoods.items() if each == max(likelihoods.values())]

    @cached_property
    def scores(self) -> list[Column]:
        """The same for the scores."""
        table = self.table
        if "score" in self.given:
            return [self.given["score"]]
        free = [(at, t) for at, t in enumerate(table.types) if at not in self.given.values()]
        floats: list[Column] = [at for at, kind in free if pa.types.is_floating(kind)]
        if found := usual_columns(table, "score", self.given.values()) or floats:
            return found
        integers: list[Column] = [at for at, kind in free if pa.types.is_integer(kind)]
        return [at for at in integers if at not in self.labels][-1:]

    def sides(self, *, has_scores: bool, reference_first: bool = True) -> Sides:
        """Keys and the scores that go with them usually name the enrolment first."""
        table = self.table
        found = {part: at for part, at in self.given.items() if part not in ("score", "label")}
        for side in SIDES:
            sample = f"{side}_sample"
            for part in (side, sample):
                if part not in found:
                    found |= self._named(part, part, found)
            # Beside enrol_speaker, enrol is the sample.
            if sample not in found and side in found and names_subjects(table.title(found[side])):
                found |= self._named(sample, side, found)
            if side not in found and sample in found:
                found[side] = found.pop(sample)
        if not (absent := [side for side in SIDES if side not in found]):
            return Sides(found, are_stated=True)
        ids = self._ids([*found.values(), *self.labels, *(self.scores if has_scores else [])])
        if len(ids) < len(absent):
            raise InputError(
                f"{table.name}: needs two columns of ids, one for each side of a comparison. "
                + describe_table(table)
            )
        if len(absent) == 1:
            return Sides(found | {absent[0]: ids[0]}, are_stated=True)
        first, second = ids[:2]
        evidence = self._probe_words(first) - self._probe_words(second)
        if evidence:
            reference_first = evidence < 0
        elif table.has_header and common_stem(table.title(first), table.title(second)):
            reference_first = False  # As --instance takes finger_1 and finger_2.
        sides = Sides({"probe": first, "reference": second}, are_stated=bool(evidence))
        return sides.exchanged()._replace(are_stated=sides.are_stated) if reference_first else sides

    def _named(self, part: str, usual: str, found: dict[str, Column]) -> dict[str, Column]:
        columns = usual_columns(self.table, usual, [*found.values(), *self.given.values()])
        column = only_column(self.table, columns, part)
        return {} if column is None else {part: column}

    def _ids(self, taken: list[Column]) -> list[Column]:
        """Leave out pandas' index, and the single letters of a sex or a channel."""
        table = self.table
        ids: list[Column] = [
            at
            for at, kind in enumerate(table.types)
            if at not in taken and at in self.cells and (table.names[at] or not table.has_header)
            if kind != pa.null() and not pa.types.is_floating(kind)
        ]
        longer = [at for at in ids if not all(len(c) == 1 and c.isalpha() for c in self.cells[at])]
        return longer if len(longer) >= 2 else ids

    def _probe_words(self, column: Column) -> int:
        """1 if the column's name or ids speak of probes, -1 if of references, and otherwise 0."""
        cells, title = self.cells[column][:100], self.table.title(column)
        probe, reference = (
            bool(words.search(title) or (cells and all(map(words.search, cells))))
            for words in _ROLE_WORDS.values()
        )
        return probe - reference
