"""The score matrix of some vectors, as partitions that compute their own tiles.

Rounding in BLAS can follow the shape of a product, so shapes here depend on the vectors alone.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.io.cells.numbers import Floats, FloatType
from menagerie_scale.io.embeddings.staging import Staged
from menagerie_scale.io.matrix.grid import Axis, grid_batches
from menagerie_scale.io.model import Batch, CrossMatch, Partition, ScoreTile, Strip
from menagerie_scale.runtime.progress import report_rows

POLARITIES = {
    "cosine": "similarity",
    "dot": "similarity",
    "euclidean": "distance",
    "manhattan": "distance",
    "hamming": "distance",
}
_COSINE_STEPS = 1 << 20
"""A cosine of float32 vectors is defined as a multiple of 1 / this, which float32 holds exactly."""
_HAMMING_STEPS = 10**6
"""A share of bits is defined to six decimals, so that 32 of 100 meets a threshold of 0.32."""


class _SerialBlas:
    """Dask supplies the threads, and BLAS rounds differently if it uses several of its own.

    Some libraries have one setting a thread, so every task sets it. Others have one a process, so
    the last task out resets it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks = 0
        self._controller: Any = None
        self._limit: Any = None

    @contextmanager
    def _in_control(self) -> Iterator[None]:
        """threadpoolctl ignores every thread but the first that set OpenBLAS, until told."""
        from threadpoolctl import OpenBLASController

        with self._lock:
            OpenBLASController.clear_controlling_thread(force=True)
            yield
            OpenBLASController.clear_controlling_thread()

    def __enter__(self) -> None:
        from threadpoolctl import ThreadpoolController

        with self._in_control():
            self._controller = self._controller or ThreadpoolController()
            limit = self._controller.limit(limits=1, user_api="blas")
            if not self._tasks:
                self._limit = limit
            self._tasks += 1

    def __exit__(self, *error: object) -> None:
        with self._in_control():
            self._tasks -= 1
            if not self._tasks:
                self._limit.restore_original_limits()


_serial_blas = _SerialBlas()


def compare(metric: str, left: NDArray[Any], right: NDArray[Any]) -> Floats:
    from menagerie_scale.kernels import distances

    if metric == "hamming":
        return distances.hamming(left, right)
    if metric == "manhattan":
        return distances.manhattan(left, right)
    with _serial_blas, np.errstate(invalid="ignore", over="ignore"):
        scores: NDArray[Any] = left @ right.T
    if metric == "euclidean":
        squares = np.einsum("ij,ij->i", left, left), np.einsum("ij,ij->i", right, right)
        distances.finish_euclidean(scores, left, right, *squares)
    return scores


BLOCK_VECTORS = 2048
_BLOCK_VALUES = 1 << 20
_STRIP_VECTORS = 512


class Vectors(NamedTuple):
    staged: Staged
    axis: Axis
    start: int = 0
    """The place of the first among all."""

    @property
    def places(self) -> range:
        return range(self.start, self.start + self.axis.size)

    def blocks(self) -> list["Vectors"]:
        step = min(BLOCK_VECTORS, max(16, _BLOCK_VALUES // self.staged.parts[0].shape[1]))
        axes = enumerate(self.axis.coded_parts(step))
        return [Vectors(self.staged.rows(at * step, step), axis, at * step) for at, axis in axes]


class _Block(NamedTuple):
    """One partition's rectangle of the matrix: the `TileBlock` of the model."""

    metric: str
    steps: int | None
    probes: Staged
    references: Staged
    rows: range
    columns: range
    is_diagonal: bool

    @property
    def origin(self) -> int:
        return self.probes.origins[0]

    @property
    def pairs(self) -> int:
        height = len(self.rows)
        return math.comb(height, 2) if self.is_diagonal else height * len(self.columns)

    @property
    def is_exact(self) -> bool:
        return self.metric == "hamming"

    def partition(self, read: Callable[..., Iterator[Any]]) -> Partition:
        return Partition(read, self.pairs, origin=self.origin)

    def _load(self, staged: Staged) -> NDArray[Any]:
        parts = list(map(np.asarray, staged.parts))
        is_distance = self.metric in ("euclidean", "manhattan")
        return np.concatenate(parts, dtype=np.float64 if is_distance else None)

    def compare(self, rows: NDArray[Any], columns: NDArray[Any]) -> Floats:
        left = self._load(self.probes)[rows - self.rows.start]
        return compare(self.metric, left, self._load(self.references)[columns - self.columns.start])

    def _strips(self) -> Iterator[tuple[Floats, int, int]]:
        probes, right = self._load(self.probes), self._load(self.references)
        for top in range(0, len(probes), _STRIP_VECTORS):
            left = probes[top : top + _STRIP_VECTORS]
            first = top if self.is_diagonal else 0
            yield compare(self.metric, left, right[first:]), top, first

    def read_rows(self, probes: Axis, references: Axis, *, batch_rows: int) -> Iterator[Batch]:
        for scores, top, first in self._strips():
            rows, columns = probes.view(top, len(scores)), references.view(first, scores.shape[1])
            kept = ~np.tri(*scores.shape, dtype=np.bool_) if self.is_diagonal else None
            yield from grid_batches(self._on_grid(scores), rows, columns, batch_rows, kept)

    def read_tiles(self, *, batch_rows: int) -> Iterator[ScoreTile]:
        for scores, top, first in self._strips():
            place = self.rows.start + top, self.columns.start + first
            tile = ScoreTile(scores, *place, self.is_diagonal, self.origin, self._on_grid)
            yield tile
            report_rows(tile.size)

    def read_strips(
        self, chosen: NDArray[Any], places: NDArray[np.intp], side: int, *, batch_rows: int
    ) -> Iterator[Strip]:
        """Compare some other vectors with the block's references."""
        right = self._load(self.references)
        for top in range(0, len(places), _STRIP_VECTORS):
            rows = slice(top, top + _STRIP_VECTORS)
            scores = self._on_grid(compare(self.metric, chosen[rows], right))
            yield Strip(scores, places[rows], self.columns.start, is_of_references=side == 1)
            report_rows(scores.size)

    def _on_grid(self, scores: Floats) -> Floats:
        """Round in place, as `kernels.tiles` does."""
        if self.steps:
            scores *= self.steps
            np.rint(scores, out=scores).clip(-self.steps, self.steps, out=scores)
            scores /= self.steps
        return scores


def plan_tiles(
    metric: str, float_type: FloatType, probes: Vectors, gallery: Vectors | None
) -> tuple[list[Partition], CrossMatch | None]:
    """Every probe against every reference or, with no gallery, each pair of probes once."""
    steps = None
    if metric == "hamming":
        steps = _HAMMING_STEPS
    elif metric == "cosine" and float_type is np.float32:
        steps = _COSINE_STEPS
    rows = probes.blocks()
    columns = rows if gallery is None else gallery.blocks()
    blocks, partitions = [], []
    for at, row in enumerate(rows):
        for column in columns[at:] if gallery is None else columns:
            block = _Block(
                metric, steps, row.staged, column.staged, row.places, column.places, row is column
            )
            blocks.append(block)
            partitions.append(block.partition(partial(block.read_rows, row.axis, column.axis)))
    if steps is None:
        return partitions, None
    references = (gallery or probes).axis
    return partitions, CrossMatch(
        [block.partition(block.read_tiles) for block in blocks],
        steps,
        (probes.axis.subjects, references.subjects),
        {"probe_sample": probes.axis.samples, "reference_sample": references.samples},
        is_triangle=gallery is None,
        strips=partial(_plan_strips, metric, steps, (probes, gallery or probes)),
        blocks=blocks,
    )


def _plan_strips(
    metric: str, steps: int, sides: tuple[Vectors, Vectors], *chosen: NDArray[np.intp]
) -> list[Partition]:
    partitions = []
    for side, places in enumerate(chosen):
        if not len(places):
            continue
        parts = (part for at in places.tolist() for part in sides[side].staged.rows(at, 1).parts)
        vectors = np.concatenate([np.array(part) for part in parts])
        for others in sides[1 - side].blocks():
            staged, span = others.staged, others.places
            block = _Block(metric, steps, staged, staged, span, span, is_diagonal=False)
            read = partial(block.read_strips, vectors, places, side)
            partitions.append(Partition(read, len(places) * others.axis.size))
    return partitions
