"""Rectangles of scores, whose rows are probes and whose columns are references, as batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import coded, compact, from_numpy, values_of
from menagerie_scale.io.combining import joined_ids
from menagerie_scale.io.ids import subjects_in
from menagerie_scale.io.model import Batch
from menagerie_scale.io.numbers import Floats, FloatType, Marker, float_rows
from menagerie_scale.io.table import ChunkReader, located_in


class Axis(NamedTuple):
    """The ids of the rows, or of the columns."""

    subjects: pa.Array
    samples: pa.Array

    @classmethod
    def of(
        cls, labels: pa.Array, samples: pa.Array | None, pattern: str | None, place: str
    ) -> "Axis":
        """Make an axis from clean ids. A sample that has no name goes by its position, from 1."""
        if pattern is None:
            positions = from_numpy(np.arange(1, len(labels) + 1, dtype=np.int32))
            return cls(labels, positions if samples is None else samples)
        with located_in(place):
            subjects = subjects_in(labels, pattern, "its label")
        return cls(subjects, labels if samples is None else samples)

    @property
    def size(self) -> int:
        return len(self.subjects)

    def view(self, start: int, size: int) -> "Axis":
        return Axis(self.subjects.slice(start, size), self.samples.slice(start, size))

    def part(self, start: int, size: int) -> "Axis":
        """A copy of some ids. Unlike a view, it is pickled without the rest."""
        return Axis(*map(compact, self.view(start, size)))

    def coded_parts(self, size: int) -> Iterator["Axis"]:
        """Parts that share one dictionary of subjects, which a task then looks up only once."""
        subjects = self.subjects.dictionary_encode()
        for start in range(0, self.size, size):
            codes = values_of(subjects.indices)[start : start + size].copy()
            yield Axis(coded(codes, subjects.dictionary), compact(self.samples.slice(start, size)))


@dataclass(frozen=True)
class Tile:
    """Some rows of a matrix, in some or all of its columns."""

    read: ChunkReader
    name: str
    origin: int
    rows: range
    columns: range
    score_type: FloatType
    missing: Marker

    def strips(self, *inputs: Any, cells: int) -> Iterator[tuple[int, Floats]]:
        """Blocks of scores, each with the number of the tile's rows above it."""
        top, width = 0, len(self.columns)
        for chunk in self.read(*inputs, batch_rows=max(1, cells // width)):
            with chunk.located():
                scores = float_rows(chunk.numbers, self.score_type, self.missing, width)
            top += len(scores)
            if top <= len(self.rows):
                yield top - len(scores), scores
        if top != len(self.rows):
            raise InputError(f"{self.name}: changed while it was being read. Run again.")


Tiles: TypeAlias = Sequence[tuple[Tile, tuple[Any, ...]]]
"""Each tile with the Dask values that its task is given."""


def id_traits(probes: Axis, references: Axis) -> dict[str, Any]:
    """Return the fields of a `Source` that its axes settle."""
    return {
        "has_probe_samples": True,
        "has_reference_samples": True,
        "subjects": joined_ids([probes.subjects, references.subjects]).unique(),
        "id_types": {
            "probe": probes.subjects.type,
            "reference": references.subjects.type,
            "probe_sample": probes.samples.type,
            "reference_sample": references.samples.type,
        },
    }


@lru_cache(maxsize=2)  # Nearly all the batches of a job have one shape.
def _codes(height: int, width: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    rows, columns = np.arange(height, dtype=np.int32), np.arange(width, dtype=np.int32)
    return np.repeat(rows, width), np.tile(columns, height)


def grid_batches(
    scores: Floats,
    probes: Axis,
    references: Axis,
    batch_rows: int,
    kept: NDArray[np.bool_] | None = None,
    labelled_genuine: NDArray[np.bool_] | None = None,
) -> Iterator[Batch]:
    """Cut a rectangle of scores into batches, leaving out the cells that are not `kept`."""
    for left in range(0, scores.shape[1], batch_rows):
        columns = references.view(left, batch_rows)
        height = batch_rows // columns.size
        for top in range(0, len(scores), height):
            rows = probes.view(top, height)
            cells = np.s_[top : top + height, left : left + batch_rows]
            chosen = slice(None) if kept is None else kept[cells].ravel()
            row_codes, column_codes = _codes(rows.size, columns.size)
            down, across = row_codes[chosen], column_codes[chosen]
            if not len(down):
                continue
            if pa.types.is_dictionary(rows.subjects.type):
                probe = np.repeat(values_of(rows.subjects.indices), columns.size)[chosen]
                reference = np.tile(values_of(columns.subjects.indices), rows.size)[chosen]
                dictionaries = rows.subjects.dictionary, columns.subjects.dictionary
            else:
                probe, reference, dictionaries = down, across, (rows.subjects, columns.subjects)
            yield Batch(
                scores[cells].ravel()[chosen],
                coded(probe, dictionaries[0]),
                coded(reference, dictionaries[1]),
                coded(down, rows.samples),
                coded(across, columns.samples),
                None if labelled_genuine is None else labelled_genuine[cells].ravel()[chosen],
            )
