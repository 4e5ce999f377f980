"""A matrix whose rows and columns have the same labels: its triangles, and its diagonal."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.matrix.grid import Axis, Tile, Tiles
from menagerie_scale.io.numbers import Floats
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import task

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
    name: str,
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
        raise InputError(
            f"{name}: the matrix is symmetric, so its diagonal compares each sample with itself, "
            "and no two rows have the same subject: there are no genuine comparisons. If the "
            "labels name samples, pick out the subject with --subject-pattern. If the diagonal "
            "does hold genuine scores, give --sample-ids separate."
        )
    return side, "separate"
