"""The columns of a list of pairs, such as a key: by the options, by name, or by what they hold."""

import math
import re
from collections import Counter
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import is_number
from menagerie_scale.io.cells.ids import cell_texts
from menagerie_scale.io.columns import (
    common_stem,
    describe_table,
    has_usual_name,
    names_subjects,
    only_column,
    simplified,
    usual_columns,
)
from menagerie_scale.io.model import SAMPLES, SIDES
from menagerie_scale.io.partitions import sampled_slices
from menagerie_scale.io.rows.comparisons import names_samples_apart
from menagerie_scale.io.rows.labels import ATTACK, GENUINE, IMPOSTOR, UNKNOWN, label_meaning
from menagerie_scale.io.rows.score_table import given_columns
from menagerie_scale.io.table import Column, Table
from menagerie_scale.options import ReadOptions

SAMPLED_ROWS = 1 << 14
_MOST_COLUMNS = 32
_MOST_LABELS = 32
_MOST_DEVICES = 8
_MOST_UNNAMED = 4
"""The columns of scores without ids: an index, a kind of trial, a label and the score."""
_WHOLE_NUMBER = re.compile(r"\d+(\.0)?")
_NO_TRUTH = re.compile(r"(?i)status|code|err|fail|valid|success|verified|predict|accept")
_SURE_LABEL = re.compile(r"(?i)target|genuine|impost|spoof|attack")
_LIKELY_LABEL = re.compile(r"(is)?(actuals?|decision|genuine|mated?|same|target|ytrue)")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?")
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
    for part in sampled_slices(table, list(cells), [], SAMPLED_ROWS):
        for chunk in part.read(batch_rows=0):
            with chunk.located():
                for column, array in zip(cells.values(), chunk.fields, strict=True):
                    column += cell_texts(array, "a column").to_pylist()
    return cells


def sampled_score(cell: str) -> float:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan


def plain_scores(table: Table) -> int | None:
    """Return the column of a table that holds scores and nothing else, but perhaps an index."""
    filled = [at for at, kind in enumerate(table.types) if kind != pa.null()]
    if filled[:1] == [0] and len(filled) == 2 and table.has_header and not table.names[0]:
        del filled[0]
    if len(filled) != 1:
        return None
    kind = table.types[filled[0]]
    kind = kind.value_type if getattr(kind, "list_size", 0) == 1 else kind
    return filled[0] if is_number(kind) else None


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
        opposite = dict(zip((*SIDES, *SAMPLES), (*SIDES[::-1], *SAMPLES[::-1]), strict=True))
        columns = {opposite[part]: column for part, column in self.columns.items()}
        return self._replace(columns={part: columns[part] for part in opposite if part in columns})

    @property
    def is_probe_first(self) -> bool:
        probe, reference = self.pair
        return isinstance(probe, int) and isinstance(reference, int) and probe < reference

    def following(self, other: "Sides") -> "Sides":
        """Unless the roles are stated, take them to stand in the same order as the other's."""
        is_alike = self.is_probe_first == other.is_probe_first
        return self if self.are_stated or is_alike else self.exchanged()


class PairColumns:
    """The labels, scores and sides of a list of pairs. Each is looked for when first needed."""

    def __init__(self, table: Table, options: ReadOptions, prefers_subjects: bool = False) -> None:
        self.table, self._prefers_subjects = table, prefers_subjects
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
        if len(table.names) < 3 and not any(map(pa.types.is_floating, table.types)):
            return []
        for at, cells in self.cells.items():
            counts, title = Counter(cells), table.title(at)
            is_taken = at in self.given.values() or has_usual_name(title, "score")
            if is_taken or len(counts) > _MOST_LABELS:
                continue
            meanings = {label_meaning(cell) for cell in counts}
            unknown = sum(n for cell, n in counts.items() if label_meaning(cell) == UNKNOWN)
            # A stray word among labels is for the reader to report.
            if 10 * unknown < len(cells):
                is_named, are_words = has_usual_name(title, "label"), len(cells[0]) > 1
                classes = len(meanings & {GENUINE, IMPOSTOR})
                if is_named or are_words or classes == 2 or len(table.names) <= 4:
                    likelihoods[at] = is_named, classes, are_words
        return [at for at, each in likelihoods.items() if each == max(likelihoods.values())]

    @cached_property
    def scores(self) -> list[Column]:
        """The likeliest column of scores, or several that are equally likely."""
        table = self.table
        if "score" in self.given:
            return [self.given["score"]]
        free = [(at, t) for at, t in enumerate(table.types) if at not in self.given.values()]
        floats: list[Column] = [at for at, kind in free if pa.types.is_floating(kind)]
        if found := usual_columns(table, "score", self.given.values()) or floats:
            return [at for at in found if len(found) == 1 or at not in self.labels] or found
        integers: list[Column] = [at for at, kind in free if pa.types.is_integer(kind)]
        return [at for at in integers if at not in self.labels][-1:]

    @cached_property
    def labels_beside_scores(self) -> Column | None:
        """The labels, unless their zeros and ones may be a matcher's return codes."""
        if not self.labels:
            return None
        at = self.labels[0]
        meanings = set(map(label_meaning, set(self.cells.get(at, []))))
        is_other = at in self.scores or _NO_TRUTH.search(self.table.title(at))
        return at if len(meanings - {UNKNOWN}) > 1 and not is_other else None

    @cached_property
    def true_labels(self) -> Column | None:
        """The labels, unless they may be a flag of some other kind, or the matcher's decisions."""
        table = self.table
        if table.is_computed:
            return next(iter(usual_columns(table, "label")), None)
        label = self.labels_beside_scores
        if label is None or not self.scores:
            return None
        cells, title = self.cells[label], table.title(label)
        if has_usual_name(title, "label") or any(map(_SURE_LABEL.search, cells)):
            return label
        if table.has_header and not _LIKELY_LABEL.fullmatch(simplified(title)):
            return None
        scores = np.array([sampled_score(cell) for cell in self.cells[self.scores[0]]])
        is_genuine = np.array([label_meaning(cell) == GENUINE for cell in cells])
        genuine, impostor = (scores[rows & ~np.isnan(scores)] for rows in (is_genuine, ~is_genuine))
        if not len(genuine) or not len(impostor):
            return None
        # Labels go with the scores, but only decisions follow from a threshold.
        lower, upper = sorted((genuine, impostor), key=np.median)
        is_related = np.median(upper) > np.quantile(lower, 0.75)
        return label if is_related and lower.max() >= upper.min() else None

    @cached_property
    def lacks_ids(self) -> bool:
        """Whether it has only scores, perhaps with labels and a kind of trial, as ASVspoof's."""
        if plain_scores(self.table) is not None:
            return True
        is_too_wide = len(self.table.names) > _MOST_UNNAMED
        if is_too_wide or self.table.is_computed or self.true_labels is None:
            return False
        others = self._ids([*self.labels, *self.scores])
        return len(others) < 2 and all(len(set(self.cells[at])) <= _MOST_LABELS for at in others)

    def sides(self, *, has_scores: bool, reference_first: bool = True) -> Sides:
        """Keys and the scores that go with them usually name the enrolment first."""
        found = self._stated_sides()
        if all(side in found for side in SIDES) and names_samples_apart(found):
            return Sides(found, are_stated=True)
        ids = self._ids([*self.labels, *(self.scores if has_scores else [])])
        # Beside the samples, two further columns may hold their subjects.
        subjects = next(filter(self._fit_labels, combinations(ids, 2)), ()) if len(ids) > 3 else ()
        if subjects:
            named = {part: at for part, at in found.items() if at not in subjects}
            sides = self._completed(
                named, [at for at in ids if at not in subjects], reference_first
            )
            for owners in (subjects, subjects[::-1]):
                if all(map(self._belong_to, sides.pair, owners)):
                    columns = dict(zip((*SIDES, *SAMPLES), (*owners, *sides.pair), strict=True))
                    sides = sides._replace(columns=columns)
                    is_backwards = found.get("probe") == columns["reference"]
                    return sides.exchanged() if is_backwards else sides
        if self._prefers_subjects and not found:
            texts: list[Column] = [at for at in ids if not all(map(str.isdecimal, self.cells[at]))]
            ids = texts if len(texts) >= 2 else ids
            ids = list(next(filter(self._meet, combinations(ids, 2)), ids))
        return self._completed(found, ids, reference_first)

    def _stated_sides(self) -> dict[str, Column]:
        found = {part: at for part, at in self.given.items() if part not in ("score", "label")}
        for side, sample in zip(SIDES, SAMPLES, strict=True):
            for part in (side, sample):
                if part not in found:
                    found |= self._named(part, part, found)
            if side not in found and sample in found:
                found[side] = found.pop(sample)
            elif side in found and sample not in found:
                has_subjects = names_subjects(self.table.title(found[side]))
                if has_subjects:  # Beside enrol_speaker, enrol is the sample.
                    found |= self._named(sample, side, found)
        return found

    def _completed(
        self, found: dict[str, Column], ids: list[Column], reference_first: bool
    ) -> Sides:
        """Take the sides that are not `found` from the first of the columns of ids."""
        table, ids = self.table, [at for at in ids if at not in found.values()]
        absent = [side for side in SIDES if side not in found]
        if len(ids) < len(absent):
            raise InputError(
                f"{table.name}: needs two columns of ids, one for each side of a comparison. "
                + describe_table(table)
            )
        sides = Sides(found | dict(zip(absent, ids, strict=False)), are_stated=True)
        if len(absent) < 2:
            return sides
        first, second = ids[:2]
        if evidence := self._probe_words(first) - self._probe_words(second):
            return sides if evidence > 0 else sides.exchanged()
        sides = sides._replace(are_stated=False)
        # Of file_1 and file_2 the first is the probe, as --instance takes finger_1 and finger_2.
        is_numbered = table.has_header and common_stem(table.title(first), table.title(second))
        return sides.exchanged() if reference_first and not is_numbered else sides

    def _fit_labels(self, columns: tuple[Column, Column]) -> bool:
        """Whether two columns are equal in just the genuine rows, of which there are some."""
        if len(self.labels) != 1:
            return False
        rows = zip(*(self.cells.get(at, []) for at in (*columns, *self.labels)), strict=False)
        seen = {(one == other, label) for one, other, label in rows}
        outcomes = {(are_equal, label_meaning(label)) for are_equal, label in seen}
        return outcomes - {(True, ATTACK), (False, ATTACK)} == {(True, GENUINE), (False, IMPOSTOR)}

    def _meet(self, columns: tuple[Column, Column]) -> bool:
        """Whether two columns of many values are equal in some row, as genuine subjects are."""
        one, other = (self.cells[at] for at in columns)
        return len(set(one)) > _MOST_DEVICES and any(map(str.__eq__, one, other))

    def _belong_to(self, samples: Column, subjects: Column) -> bool:
        rows = set(zip(self.cells[samples], self.cells[subjects], strict=True))
        return len(rows) == len(set(self.cells[samples]))

    def _named(self, part: str, usual: str, found: dict[str, Column]) -> dict[str, Column]:
        columns = usual_columns(self.table, usual, [*found.values(), *self.given.values()])
        column = only_column(self.table, columns, part)
        return {} if column is None or self._names_the_matcher(column) else {part: column}

    def _names_the_matcher(self, column: Column) -> bool:
        """DeepFace's `model` holds VGG-Face, and other toolkits' the enrolment."""
        if simplified(self.table.title(column)) != "model":
            return False
        varied = [at for at in self._ids([]) if len(set(self.cells[at])) > _MOST_DEVICES]
        texts = [at for at in varied if not all(map(str.isdecimal, self.cells[at]))]
        return column not in varied and len(texts) >= 2

    def _ids(self, taken: list[Column]) -> list[Column]:
        """Leave out pandas' index, and the one or two words of a sex or a channel."""
        table = self.table
        ids: list[Column] = [
            at
            for at, kind in enumerate(table.types)
            if at not in taken and at in self.cells and (table.names[at] or not table.has_header)
            if kind != pa.null() and (not pa.types.is_floating(kind) or self._are_whole(at))
        ]
        values = {at: set(self.cells[at]) for at in ids}
        varied = [at for at in ids if len(values[at]) > 2 or not all(map(str.isalpha, values[at]))]
        return varied if len(varied) >= 2 else ids

    def _are_whole(self, column: Column) -> bool:
        return bool(self.cells[column]) and all(map(_WHOLE_NUMBER.fullmatch, self.cells[column]))

    def _probe_words(self, column: Column) -> int:
        """1 if the column's name or ids speak of probes, -1 if of references, and otherwise 0."""
        cells, title = self.cells[column][:100], self.table.title(column)
        probe, reference = (
            bool(words.search(title) or (cells and all(map(words.search, cells))))
            for words in _ROLE_WORDS.values()
        )
        return probe - reference
