"""The first pass over the tiles, which counts the impostor scores at each level."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.engine.cross_match.grid import Cells, Grid
from menagerie_scale.engine.groupby import Aggregation
from menagerie_scale.io.model import CrossMatch, ScoreTile
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.tiles import count_levels

BEST_CELLS = 1 << 15
"""About so many of the best impostor scores are kept from the scan."""
_MOST_PARTS = 256


@dataclass
class TileCounts:
    low_bytes: Array
    counts: Array
    """By level. They are whole once the table is closed."""
    best: list[Cells]
    bar: int
    """`best` has every cell above this level."""
    checksums: dict[tuple[int, int], int]
    rows_by_origin: Counter[int]

    @classmethod
    def empty(cls, grid: Grid) -> "TileCounts":
        return cls(
            np.zeros(grid.size, np.uint8), np.zeros(grid.size, np.int64), [], 0, {}, Counter()
        )

    def raise_bar(self, levels: Array) -> None:
        if len(levels) > BEST_CELLS:
            self.bar = max(self.bar, int(np.partition(levels, -BEST_CELLS)[-BEST_CELLS]))

    def trim_best(self) -> None:
        best = Cells.joined(*self.best)
        self.raise_bar(best.levels)
        self.best = [best.where(best.levels > self.bar)]


def _is_full(parts: Sequence[Sequence[Array]], rows: int) -> bool:
    return len(parts) > _MOST_PARTS or sum(len(columns[0]) for columns in parts) > rows


class _Counting(NamedTuple):
    counted: TileCounts
    scanning: Any
    waiting: list[tuple[Array, Array, Array]]
    """The rows, columns and scores of cells for the scan. One tile has too few for a batch."""


@dataclass
class CountTiles(Aggregation[tuple[TileCounts, Any]]):
    """Counts the impostor scores, and hands the genuine rows and the failures to the scan."""

    phase = "Comparing vectors"
    match: CrossMatch
    grid: Grid
    scan: Aggregation[Any]
    batch_rows: int

    def nbytes(self) -> int:
        return 9 * self.grid.size

    def empty(self) -> _Counting:
        return _Counting(TileCounts.empty(self.grid), self.scan.empty(), [])

    def chunk(self, table: _Counting, tile: ScoreTile) -> None:
        counted = table.counted
        counted.rows_by_origin[tile.origin] += tile.size
        if counted.bar == 0:
            counted.raise_bar(self.grid.levels(tile)[0].ravel())
        listed = np.empty((tile.scores.size, 3), np.int32)
        found, counted.checksums[tile.top, tile.left] = count_levels(
            self.grid.coded(tile), counted.bar, counted.low_bytes, counted.counts, listed
        )
        cells = Cells.listed(tile, listed[:found])
        counted.best.append(cells.where(cells.levels > 0))
        if _is_full(counted.best, 2 * BEST_CELLS):
            counted.trim_best()
        rows, columns, _ = cells.where(cells.levels == 0)
        scores = tile.on_grid(tile.scores[rows - tile.top, columns - tile.left])
        table.waiting.append((rows, columns, scores))
        if _is_full(table.waiting, self.batch_rows):
            self._scan_waiting(table)

    def _scan_waiting(self, table: _Counting) -> None:
        if not table.waiting:
            return
        rows, columns, scores = map(np.concatenate, zip(*table.waiting, strict=True))
        table.waiting.clear()
        for start in range(0, len(rows), self.batch_rows):
            some = slice(start, start + self.batch_rows)
            batch = self.match.batch(rows[some], columns[some], scores[some])
            self.scan.chunk(table.scanning, batch)

    def close(self, table: _Counting) -> tuple[TileCounts, Any]:
        self._scan_waiting(table)
        counted = table.counted
        counted.counts += counted.low_bytes
        counted.counts[0] = 0
        counted.trim_best()
        return counted, self.scan.close(table.scanning)

    def combine(self, *tables: tuple[TileCounts, Any]) -> tuple[TileCounts, Any]:
        parts, scans = zip(*tables, strict=True)
        total = TileCounts.empty(self.grid)
        for part in parts:
            total.counts += part.counts
            total.best += part.best
            total.bar = max(total.bar, part.bar)
            total.checksums.update(part.checksums)
            total.rows_by_origin.update(part.rows_by_origin)
        total.trim_best()
        return total, self.scan.combine(*scans)

    def finalize(self, table: tuple[TileCounts, Any]) -> tuple[TileCounts, Any]:
        return table[0], self.scan.finalize(table[1])
