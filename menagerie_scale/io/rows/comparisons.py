"""Tables with one comparison a row: the checks that turn their chunks into batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded, flags_of, from_numpy
from menagerie_scale.io.bundles import slices_of
from menagerie_scale.io.ids import ByDictionary, as_text, id_cleaner, subjects_in
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.io.numbers import FloatType, Marker, float_type, floats_of
from menagerie_scale.io.rows import labels
from menagerie_scale.io.table import (
    BadCell,
    Chunk,
    ChunkReader,
    Column,
    Table,
    converting,
    spanning,
)
from menagerie_scale.options import ReadOptions

SIDES = ("probe", "reference")
SAMPLES = ("probe_sample", "reference_sample")

SubjectLookup: TypeAlias = Callable[[pa.Array], pa.Array]
"""Maps clean sample ids to their subjects."""


@dataclass(frozen=True)
class _Rules:
    titles: Mapping[str, str]
    """What messages call a chunk's fields, in order, by the part that each plays."""
    score_type: FloatType
    missing: Marker
    marks_attacks: bool
    subjects: Mapping[str, SubjectLookup]
    """A lookup for each side whose column names samples."""


def _read(rules: _Rules, read: ChunkReader, *inputs: Any, batch_rows: int) -> Iterator[Batch]:
    return converting(read, _Checker(rules).batch)(*inputs, batch_rows=batch_rows)


class _Checker:
    """Turns the chunks of one task into batches, and remembers the dictionaries it has checked."""

    def __init__(self, rules: _Rules) -> None:
        self.rules = rules
        self._cleaners = {part: id_cleaner(title) for part, title in rules.titles.items()}
        self._subjects = {side: ByDictionary(find) for side, find in rules.subjects.items()}

    def batch(self, chunk: Chunk) -> Batch:
        fields = dict(zip(self.rules.titles, chunk.fields, strict=True))
        scores = floats_of(chunk.numbers[0], self.rules.score_type, self.rules.missing)
        marks = self._attack_marks(fields)
        claims = None
        if "label" in fields:
            kinds = labels.read_labels(fields.pop("label"), self.rules.titles["label"])
            claims = kinds == labels.GENUINE
            marks.append(kinds == labels.ATTACK)
        if not any(mark.any() for mark in marks):
            return Batch(scores, labelled_genuine=claims, **self._ids(fields))
        # Attacks go first, since their ids need not be ids at all.
        kept = np.flatnonzero(~np.logical_or.reduce(marks))
        try:
            ids = self._ids({part: ids.take(from_numpy(kept)) for part, ids in fields.items()})
        except BadCell as bad:
            raise BadCell(kept[bad.row], bad.problem) from None
        claims = None if claims is None else claims[kept]
        return Batch(scores[kept], labelled_genuine=claims, attacks=len(scores) - len(kept), **ids)

    def _attack_marks(self, fields: dict[str, pa.Array]) -> list[NDArray[np.bool_]]:
        marks = []
        if "attack" in fields:
            kinds = labels.classify(fields.pop("attack"), "the attack type", labels.names_an_attack)
            marks.append(kinds != 0)
        if self.rules.marks_attacks:
            probes = as_text(decoded(fields["probe"]), self.rules.titles["probe"])
            if pc.starts_with(probes, "attack").true_count:
                marks.append(flags_of(pc.match_substring_regex(probes, "^attack(/|$)")))
        return marks

    def _ids(self, fields: dict[str, pa.Array]) -> dict[str, Any]:
        ids = {part: self._cleaners[part](array) for part, array in fields.items()}
        for side, find in self._subjects.items():
            ids.setdefault(f"{side}_sample", ids[side])
            ids[side] = find(ids[side].dictionary_encode())
        return ids


def uniform_runs(tables: Sequence[Table]) -> list[list[Table]]:
    """Group the neighbouring tables that have the same origin, container and column types."""
    runs = groupby(tables, lambda table: (table.origin, table.kind, table.types))
    return [list(run) for _, run in runs]


def comparisons(
    tables: Sequence[Table],
    columns: Mapping[str, Column],
    options: ReadOptions,
    *,
    layout: str = "",
    marks_attacks: bool = False,
    subjects: Mapping[str, SubjectLookup] | None = None,
) -> Source:
    """Plan to read tables that have the same names and types, given the column for each part.

    With `marks_attacks`, the probe subject "attack" or "attack/..." is a presentation attack.
    """
    table, pattern = tables[0], options.subject_pattern
    fields = dict(columns)
    score = fields.pop("score")
    if isinstance(score, str):
        raise InputError(f"{table.name}: the score is a folder's key. Store it as a column.")
    titles = {part: table.describe_column(column) for part, column in fields.items()}
    if pattern is not None:
        subjects = {s: partial(subjects_in, pattern=pattern, title=titles[s]) for s in SIDES}
    id_types = {part: table.id_type(fields[part]) for part in (*SIDES, *SAMPLES) if part in fields}
    for side in subjects or ():
        id_types.setdefault(f"{side}_sample", id_types[side])
        id_types[side] = pa.string()
    score_type = float_type(tables, [score])
    rules = _Rules(titles, score_type, options.missing_score, marks_attacks, subjects or {})
    parts = ", ".join(f"{part.replace('_', ' ')} = {table.title(c)}" for part, c in columns.items())
    id_ranges = (
        one.integer_range(column) if isinstance(column, int) else None
        for one in tables
        for column in (fields["probe"], fields["reference"])
    )
    return Source(
        [
            Partition(partial(_read, rules, part.read), part.rows, part.inputs, table.origin)
            for part in slices_of(tables, list(fields.values()), [score])
        ],
        [],
        score_type,
        f"{table.kind}{layout}: {parts}" + (f", subjects by '{pattern}'" if pattern else ""),
        has_probe_samples="probe_sample" in id_types,
        has_reference_samples="reference_sample" in id_types,
        id_types=id_types,
        id_bounds=None if subjects else spanning(id_ranges),
    )
