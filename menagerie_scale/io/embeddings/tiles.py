"""The score matrix of some vectors, as partitions that compute their own tiles.

Rounding in BLAS can follow the shape of a product, so shapes here depend on the vectors alone.
"""

import math
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.io.embeddings.staging import Staged
from menagerie_scale.io.matrix.grid import Axis, grid_batches
from menagerie_scale.io.model import Batch, Partition
from menagerie_scale.io.numbers import Floats

POLARITIES = {
    "cosine": "similarity",
    "dot": "similarity",
    "euclidean": "distance",
    "manhattan": "distance",
    "hamming": "distance",
}


class _SerialBlas:
    """Dask supplies the threads. BLAS has one setting a process: the last task out resets it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks = 0
        self._controller: Any = None
        self._limit: Any = None

    def __enter__(self) -> None:
        from threadpoolctl import ThreadpoolController

        with self._lock:
            self._controller = self._controller or ThreadpoolController()
            if not self._tasks:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._tasks += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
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

    def load(self, metric: str, start: int = 0, size: int = BLOCK_VECTORS) -> NDArray[Any]:
        parts = list(map(np.asarray, self.staged.rows(start, size).parts))
        is_distance = metric in ("euclidean", "manhattan")
        return np.concatenate(parts, dtype=np.float64 if is_distance else None)

    def blocks(self) -> list["Vectors"]:
        step = min(BLOCK_VECTORS, max(16, _BLOCK_VALUES // self.staged.parts[0].shape[1]))
        axes = enumerate(self.axis.coded_parts(step))
        return [Vectors(self.staged.rows(at * step, step), axis) for at, axis in axes]


def _read(
    metric: str, is_diagonal: bool, probes: Vectors, references: Vectors, *, batch_rows: int
) -> Iterator[Batch]:
    right = references.load(metric)
    for top in range(0, probes.axis.size, _STRIP_VECTORS):
        left = probes.load(metric, top, _STRIP_VECTORS)
        first = top if is_diagonal else 0
        scores = compare(metric, left, right[first:])
        kept = ~np.tri(*scores.shape, dtype=np.bool_) if is_diagonal else None
        rows, columns = probes.axis.view(top, len(left)), references.axis.view(first, len(right))
        yield from grid_batches(scores, rows, columns, batch_rows, kept)


def partitions(metric: str, probes: Vectors, gallery: Vectors | None) -> list[Partition]:
    """Every probe against every reference or, with no gallery, each pair of probes once."""
    rows = probes.blocks()
    columns = rows if gallery is None else gallery.blocks()
    tiles = []
    for at, row in enumerate(rows):
        for column in columns[at:] if gallery is None else columns:
            height, is_diagonal = row.axis.size, row is column
            pairs = math.comb(height, 2) if is_diagonal else height * column.axis.size
            read = partial(_read, metric, is_diagonal, row, column)
            tiles.append(Partition(read, pairs, origin=row.staged.origins[0]))
    return tiles
