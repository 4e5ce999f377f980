"""Rectangles of scores, with probes as rows: their triangles, and their cells as batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import coded, compact, decoded, from_numpy, values_of
from menagerie_scale.io.cells.ids import subjects_in
from menagerie_scale.io.cells.numbers import Floats, FloatType, Marker, float_rows
from menagerie_scale.io.cells.spelling import loosened, whole_numbers
from menagerie_scale.io.combining import joined_ids
from menagerie_scale.io.model import Batch
from menagerie_scale.io.table import ChunkReader, located_in
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import task


class Axis(NamedTuple):
    """The ids of the rows, or of the columns."""

    subjects: pa.Array
    samples: pa.Array

    @classmethod
    def of(
        cls, labels: pa.Array, samples: pa.Array | None, options: ReadOptions, place: str
    ) -> "Axis":
        """Make an axis from clean ids. A sample that has no name goes by its position, from 1."""
        pattern = options.subject_pattern
        spelled = loosened if options.loose_ids else whole_numbers
        with located_in(place):
            if samples is None and options.lists_subjects:
                return cls(decoded(options.samples.subjects_of(labels, "its label")), labels)
            if pattern is not None:
                samples = labels if samples is None else samples
                labels = subjects_in(labels, pattern, "its label")
            subjects = spelled(labels)
            if samples is None:
                return cls(subjects, from_numpy(np.arange(1, len(labels) + 1, dtype=np.int32)))
            if options.samples is not None:
                options.samples.require_agreement(samples, subjects)
        return cls(subjects, samples)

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


_CORNER = 48
_STRIP_CELLS = 1 << 18
_ROUNDING = 1e-4
"""Two computations of one comparison differ by less than this share of the scores' spread."""


def sides(places: NDArray[np.integer[Any]], columns: range) -> NDArray[np.int32]:
    """For each cell: 1 above the diagonal, 0 on it, and -1 below."""
    return np.sign(np.arange(columns.start, columns.stop, dtype=np.int32) - places[:, None])


def _filled_counts(scores: Floats, cell_sides: NDArray[np.int32]) -> NDArray[np.int64]:
    """Count the scores, and then those that are not 0, above the diagonal and below it."""
    scored = np.isfinite(scores)
    kinds = scored, scored & (scores != 0)
    halves = cell_sides > 0, cell_sides < 0
    return np.array([[np.count_nonzero(kind & half) for half in halves] for kind in kinds])


def _tile_counts(*inputs: Any, tile: Tile, places: NDArray[np.int32]) -> NDArray[np.int64]:
    total = np.zeros((2, 2), np.int64)
    for top, scores in tile.strips(*inputs, cells=_STRIP_CELLS):
        total += _filled_counts(scores, sides(places[top : top + len(scores)], tile.columns))
        report_rows(scores.size)
    return total


def _tile_corner(*inputs: Any, tile: Tile, places: NDArray[np.int32]) -> NDArray[np.float64]:
    """The tile's share of the scores that the first rows have with each other."""
    corner = np.full((len(places), len(places)), np.nan)
    inside = (tile.columns.start <= places) & (places < tile.columns.stop)
    for top, scores in tile.strips(*inputs, cells=min(_STRIP_CELLS, _CORNER * len(tile.columns))):
        rows = corner[tile.rows.start + top :][: len(scores)]
        rows[:, inside] = scores[: len(rows), places[inside] - tile.columns.start]
        if len(rows) < len(scores):
            break
    return corner


def _stored_side(counts: NDArray[np.int64], size: int) -> int:
    """1 or -1 if only that triangle is filled. `numpy.triu` leaves the other full of zeros."""
    (above, below), (nonzero_above, nonzero_below) = counts.tolist()
    if bool(above) != bool(below):
        return 1 if above else -1
    is_dense = size > 3 and nonzero_above + nonzero_below > size * (size - 1) / 8
    if is_dense and not (nonzero_above and nonzero_below):
        return 1 if nonzero_above else -1
    return 0


def _spread(scores: NDArray[np.float64]) -> float:
    finite = scores[np.isfinite(scores)]
    return float(np.ptp(finite)) if len(finite) else 0.0


def _is_mirrored(corner: NDArray[np.float64]) -> bool:
    above = np.triu_indices(len(corner), 1)
    upper, lower = corner[above], corner.T[above]
    both = np.isfinite(upper) & np.isfinite(lower)
    gap = np.abs(upper[both] - lower[both]).max(initial=0)
    return len(np.unique(upper[both])) > 2 and bool(gap <= _ROUNDING * _spread(upper))


def infer_symmetry(
    tiles: Tiles,
    places: NDArray[np.int32],
    axis: Axis,
    options: ReadOptions,
    runtime: Runtime,
) -> tuple[int, str]:
    """Return the triangle that holds the scores (0 for both), and what equal sample ids mean.

    `places` gives, for each row, the column that has its label.
    """
    first = places[:_CORNER]
    tasks = [
        task(_tile_corner, *inputs, tile=tile, places=first)
        for tile, inputs in tiles
        if tile.rows.start < _CORNER
    ]
    corner = np.fmax.reduce(runtime.compute("Looking at the matrix", tasks))
    side = 0
    if not _filled_counts(corner, np.sign(first - first[:, None]))[1].all():
        tasks = [
            task(_tile_counts, *inputs, tile=tile, places=places[tile.rows.start : tile.rows.stop])
            for tile, inputs in tiles
        ]
        counts = np.sum(runtime.compute("Looking at the triangles", tasks, rows=axis.size**2), 0)
        side = _stored_side(counts, axis.size)
    same_samples = side != 0 or _is_mirrored(corner)
    if len(axis.subjects.unique()) < axis.size:
        return side, "shared" if same_samples else "auto"
    # Each subject has one row, so the diagonal holds the only genuine scores there can be.
    is_level = _spread(corner.diagonal()) <= _ROUNDING * _spread(corner)
    if same_samples and is_level and options.sample_ids == "auto":
        return side, "shared"
    return side, "separate"
