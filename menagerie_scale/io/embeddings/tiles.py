"""The score matrix of some vectors, as partitions that compute their own tiles.

Rounding in BLAS can follow the shape of a product, so shapes here depend on the vectors alone.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.io.embeddings.metrics import compare
from menagerie_scale.io.embeddings.staging import Staged
from menagerie_scale.io.matrix.grid import Axis, grid_batches
from menagerie_scale.io.model import Batch, Partition
from menagerie_scale.io.npy import StoredArray

BLOCK_VECTORS = 2048
_BLOCK_VALUES = 1 << 20
_STRIP_VECTORS = 512


class Vectors(NamedTuple):
    staged: Staged
    axis: Axis


class _Block(NamedTuple):
    parts: list[StoredArray]
    axis: Axis

    def load(self, metric: str, start: int = 0, size: int = BLOCK_VECTORS) -> NDArray[Any]:
        rows = []
        for part in self.parts:
            if start < len(part) and start + size > 0:
                rows.append(np.asarray(part[max(start, 0) : start + size]))
            start -= len(part)
        return np.concatenate(
            rows, dtype=np.float64 if metric in ("euclidean", "manhattan") else None
        )


def _read(
    metric: str, is_diagonal: bool, probes: _Block, references: _Block, *, batch_rows: int
) -> Iterator[Batch]:
    right = references.load(metric)
    for top in range(0, probes.axis.size, _STRIP_VECTORS):
        left = probes.load(metric, top, _STRIP_VECTORS)
        first = top if is_diagonal else 0
        scores = compare(metric, left, right[first:])
        kept = ~np.tri(*scores.shape, dtype=np.bool_) if is_diagonal else None
        rows, columns = probes.axis.view(top, len(left)), references.axis.view(first, len(right))
        yield from grid_batches(scores, rows, columns, batch_rows, kept)


def _blocks(vectors: Vectors) -> list[tuple[_Block, int, int]]:
    """Each block, with its size and origin."""
    step = min(BLOCK_VECTORS, max(16, _BLOCK_VALUES // vectors.staged.parts[0].shape[1]))
    blocks = []
    for number, axis in enumerate(vectors.axis.coded_parts(step)):
        parts, origin = vectors.staged.block(number * step, step)
        blocks.append((_Block(parts, axis), axis.size, origin))
    return blocks


def partitions(metric: str, probes: Vectors, gallery: Vectors | None) -> list[Partition]:
    """Every probe against every reference or, with no gallery, each pair of probes once."""
    rows = _blocks(probes)
    columns = rows if gallery is None else _blocks(gallery)
    square, triangle = partial(_read, metric, False), partial(_read, metric, True)
    return [
        Partition(partial(triangle, row, row), height * (height - 1) // 2, origin=origin)
        if row is column
        else Partition(partial(square, row, column), height * width, origin=origin)
        for at, (row, height, origin) in enumerate(rows)
        for column, width, _ in columns[at if gallery is None else 0 :]
    ]
