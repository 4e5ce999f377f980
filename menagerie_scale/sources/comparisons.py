"""Tables with one comparison a row: the checks that turn their chunks into batches."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.options import ReadOptions
from menagerie_scale.sources import labels
from menagerie_scale.sources.arrow import decoded, flags_of, from_numpy
from menagerie_scale.sources.ids import as_text, by_dictionary, clean_ids, subjects_in
from menagerie_scale.sources.model import Batch, Partition, Source
from menagerie_scale.sources.numbers import FloatType, Marker, float_type, floats_of
from menagerie_scale.sources.table import BadCell, Chunk, Column, Table

SIDES = ("probe", "reference")
SAMPLES = ("probe_sample", "reference_sample")

SubjectLookup: TypeAlias = Callable[[str, pa.Array], pa.Array]
"""From a side and its sample ids, to their subjects."""


@dataclass(frozen=True)
class _Reader:
    titles: Mapping[str, str]
    """Of the chunk's fields, in order, by the part that each plays."""
    score_type: FloatType
    missing: Marker
    pattern: str | None
    attack_probes: str | None
    subjects: SubjectLookup | None

    def __call__(
        self, read: Callable[..., Iterator[Chunk]], *inputs: Any, batch_rows: int
    ) -> Iterator[Batch]:
        for chunk in read(*inputs, batch_rows=batch_rows):
            with chunk.located():
                batch = self._batch(dict(zip(self.titles, chunk.fields, strict=True)), chunk)
            yield batch

    def _batch(self, fields: dict[str, pa.Array], chunk: Chunk) -> Batch:
        scores = floats_of(chunk.numbers[0], self.score_type, self.missing)
        marks = self._attack_marks(fields)
        claims = None
        if "label" in fields:
            kinds = labels.read_labels(fields.pop("label"), self.titles["label"])
            claims = kinds == labels.GENUINE
            marks.append(kinds == labels.ATTACK)
        if not any(mark.any() for mark in marks):
            return Batch(scores, **self._ids(fields), labelled_genuine=claims)
        # Attacks go first, since their ids need not be ids at all.
        kept = np.flatnonzero(~np.logical_or.reduce(marks))
        try:
            ids = self._ids({part: ids.take(from_numpy(kept)) for part, ids in fields.items()})
        except BadCell as bad:
            raise BadCell(int(kept[bad.row]), bad.problem) from None
        claims = None if claims is None else claims[kept]
        return Batch(scores[kept], **ids, labelled_genuine=claims, attacks=len(scores) - len(kept))

    def _attack_marks(self, fields: dict[str, pa.Array]) -> list[NDArray[np.bool_]]:
        marks = []
        if "attack" in fields:
            kinds = labels.classify(fields.pop("attack"), "the attack type", labels.names_an_attack)
            marks.append(kinds != 0)
        if self.attack_probes is not None:
            probes = as_text(decoded(fields["probe"]), self.titles["probe"])
            if pc.starts_with(probes, "attack").true_count:
                marks.append(flags_of(pc.match_substring_regex(probes, self.attack_probes)))
        return marks

    def _ids(self, fields: dict[str, pa.Array]) -> dict[str, pa.Array]:
        ids = {part: clean_ids(array, self.titles[part]) for part, array in fields.items()}
        for side in SIDES:
            if self.pattern is not None:
                ids.setdefault(f"{side}_sample", ids[side])
                ids[side] = subjects_in(ids[side], self.pattern, self.titles[side])
            elif self.subjects is not None:
                ids.setdefault(f"{side}_sample", ids[side])
                ids[side] = by_dictionary(
                    ids[side].dictionary_encode(), partial(self.subjects, side)
                )
        return ids


def comparisons(
    table: Table,
    columns: Mapping[str, Column],
    options: ReadOptions,
    *,
    layout: str = "",
    marks_attacks: bool = False,
    subjects: SubjectLookup | None = None,
) -> Source:
    """Plan to read a table whose columns are settled.

    With `marks_attacks`, the probe subject "attack" or "attack/..." is a presentation attack.
    """
    fields = dict(columns)
    score = fields.pop("score")
    if isinstance(score, str):
        raise InputError(f"{table.name}: the score is a folder's key. Store it as a column.")
    titles = {part: table.spoken(column) for part, column in fields.items()}
    score_type, pattern = float_type(table, [score]), options.subject_pattern
    attack_probes = "^attack(/|$)" if marks_attacks else None
    reader = _Reader(titles, score_type, options.missing_score, pattern, attack_probes, subjects)
    id_types = {part: table.id_type(fields[part]) for part in (*SIDES, *SAMPLES) if part in fields}
    if pattern is not None or subjects is not None:
        for side in SIDES:
            id_types.setdefault(f"{side}_sample", id_types[side])
            id_types[side] = pa.string()
    parts = ", ".join(f"{part.replace('_', ' ')} = {table.title(c)}" for part, c in columns.items())
    return Source(
        [
            Partition(partial(reader, part.read), part.rows, part.inputs, table.origin)
            for part in table.slices(list(fields.values()), [score])
        ],
        [],
        score_type,
        f"{table.kind}{layout}: {parts}" + (f", subjects by '{pattern}'" if pattern else ""),
        has_probe_samples="probe_sample" in id_types,
        has_reference_samples="reference_sample" in id_types,
        id_types=id_types,
    )
