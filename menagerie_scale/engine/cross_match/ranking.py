"""Ranks from the counts by level, and ranked rows from tiles or from cells that were kept."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.engine.batches import RankedBatch, Rows
from menagerie_scale.engine.cross_match.counting import TileCounts
from menagerie_scale.engine.cross_match.grid import Cells, Grid
from menagerie_scale.engine.groupby import Aggregation, Together
from menagerie_scale.engine.runs import ALL_KINDS, KeyRange
from menagerie_scale.errors import RunError
from menagerie_scale.io.model import Partition, ScoreTile
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY
from menagerie_scale.kernels.pairs import pair_type
from menagerie_scale.kernels.ranks import ValueCounts
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows

_SLICE_CELLS = 1 << 17


class Kept(NamedTuple):
    """All the cells within some bounds on the score: of every pair of subjects, or of some."""

    cells: Cells
    windows: Sequence[tuple[float, float]]
    pairs: frozenset[int] | None = None


@dataclass(frozen=True)
class CountedScores:
    """The distribution of the impostor scores. It turns any of their cells into ranked rows."""

    grid: Grid
    levels: Array
    """Those that occur, ascending."""
    cumulative: Array
    """The scores below each of those levels, and then all."""
    checksums: dict[tuple[int, int], int]

    @classmethod
    def of(cls, grid: Grid, counted: TileCounts) -> "CountedScores":
        levels = np.flatnonzero(counted.counts)
        return cls(grid, levels, np.append(0, counted.counts[levels].cumsum()), counted.checksums)

    def by_level(self, values: Array) -> Array:
        """Spread a value for each level that occurs over a table of all levels."""
        table = np.zeros(self.grid.size, values.dtype)
        table[self.levels] = values
        return table

    def ranks(self) -> Array:
        ranks: Array = self.cumulative[:-1] + self.cumulative[1:] - self.cumulative[-1]
        return ranks

    def between(self, low: float, high: float) -> slice:
        """Return the part of `levels` whose scores are from `low` to `high`."""

        def score(level: Any) -> float:
            return float(self.grid.scores(level))

        return slice(
            bisect_left(self.levels, low, key=score), bisect_right(self.levels, high, key=score)
        )

    def flags(self, windows: Iterable[tuple[float, float]]) -> Array:
        """Flag those of `levels` whose scores are within any of the bounds."""
        flags = np.zeros(len(self.levels), np.bool_)
        for window in windows:
            flags[self.between(*window)] = True
        return flags

    def spread_over(
        self, folder: Location, stored: Sequence[KeyRange]
    ) -> tuple[list[KeyRange], dict[int, ValueCounts]]:
        """Fill the gaps between the stored ranges. Return them, and their counts by lowest key."""
        grid, keys = self.grid, self.grid.keys(self.levels)
        layout = {"key": keys.dtype, "pair": pair_type(grid.subjects)}
        layout |= dict.fromkeys(grid.samples, np.dtype(np.uint64))
        no_runs = (
            np.empty(0, np.bytes_),
            np.empty(0, np.int64),
            np.empty((0, len(ALL_KINDS)), np.int64),
        )
        by_low, end = {each.low: each for each in stored}, np.iinfo(keys.dtype).max + 1
        cuts = sorted(
            {FAILED_KEY, FAILED_KEY + 1, end, *by_low, *(each.high + 1 for each in stored)}
        )
        ranges, counts = [], {}
        for low, stop in pairwise(cuts):
            ranges.append(by_low.get(low) or KeyRange(folder, layout, low, stop - 1, *no_runs))
            bounds = (low, stop) if grid.sign > 0 else (end - stop, end - low)
            first, last = (bisect_left(keys, bound, key=int) for bound in bounds)
            if first < last:
                cumulative = self.cumulative[first : last + 1] - self.cumulative[first]
                counts[low] = ValueCounts(keys[first:last], cumulative)
        return ranges, counts

    def bounds_at(self, first: int, stop: int, largest_tie: float) -> tuple[float, float]:
        """Return the lowest and highest score at some positions, leaving out larger ties."""
        positions = np.arange(max(first, 0), min(stop, self.cumulative[-1]))
        places = self.cumulative.searchsorted(positions, "right") - 1
        ties = self.cumulative[places + 1] - self.cumulative[places]
        scores = self.grid.scores(self.levels[places[ties <= largest_tie]])
        return float(scores.min(initial=math.inf)), float(scores.max(initial=-math.inf))

    def require_same(self, tile: ScoreTile, checksum: int) -> None:
        if checksum != self.checksums[tile.top, tile.left]:
            raise RunError(
                "The scores of the same vectors were rounded differently when they were computed "
                "again, as happens if workers differ in their processor or BLAS library. Use "
                "workers of one kind, or store the scores with `import` and audit those."
            )

    def batch(self, cells: Cells, ranks: Array | None) -> RankedBatch:
        """`ranks` gives the cells' column of that name."""
        grid, dtype = self.grid, pair_type(self.grid.subjects)
        probes = grid.probes.take(cells.rows).astype(dtype)
        references = grid.references.take(cells.columns).astype(dtype)
        columns = {
            "key": grid.keys(cells.levels),
            "pair": probes << (4 * dtype.itemsize) | references,
        }
        if ranks is not None:
            columns["rank"] = ranks
        for name, hashes in grid.samples.items():
            columns[name] = hashes.take(cells.rows if name == "probe_sample" else cells.columns)

        def rows(n: int) -> Rows:
            some = {name: column[:n] for name, column in columns.items()}
            return Rows(n, some, (-math.inf, math.inf), 0, some["key"].copy)

        return RankedBatch(rows(0), rows(len(probes)), rows(0), rows(0), None)


@dataclass(frozen=True)
class Tiles:
    """Where the rows of the counted scores come from."""

    counted: CountedScores
    partitions: list[Partition]
    kept: list[Kept]
    """The first is the best scores. A pass that computes the tiles may add more."""

    @classmethod
    def of(cls, grid: Grid, partitions: list[Partition], counts: TileCounts) -> "Tiles":
        best = Kept(counts.best[0], [(float(grid.scores(np.array(counts.bar + 1))), math.inf)])
        return cls(CountedScores.of(grid, counts), partitions, [best])

    def select(self, wanted: Array, pairs: frozenset[int] | None) -> list[Partition]:
        """Return partitions that hold the flagged levels: of kept `Cells`, or else of tiles."""
        if not wanted.any():
            return []
        for kept in self.kept:
            has_pairs = kept.pairs is None or (pairs is not None and pairs <= kept.pairs)
            if has_pairs and not (wanted & ~self.counted.flags(kept.windows)).any():
                return [Partition(partial(_read_kept, kept.cells), len(kept.cells.levels))]
        return self.partitions

    def has_kept(self, window: tuple[float, float]) -> bool:
        """Whether a pass can have all the scores within the bounds, and compute no tile."""
        return self.select(self.counted.flags([window]), None) is not self.partitions


def _read_kept(cells: Cells, *, batch_rows: int) -> Iterator[Cells]:
    yield cells
    report_rows(len(cells.levels))


def on_tiles(member: Aggregation[Any], counted: CountedScores, wanted: Array) -> Aggregation[Any]:
    return _OnTiles(member, counted, wanted) if wanted.any() else member


class _OnTiles(Together):
    """Hands an aggregation the wanted cells of each tile, or of some `Cells`, as ranked rows."""

    def __init__(self, member: Aggregation[Any], counted: CountedScores, wanted: Array) -> None:
        super().__init__(member)
        self._counted, self._is_wanted = counted, counted.by_level(wanted)
        has_ranks = "rank" in member.selection().columns
        self._ranks = counted.by_level(counted.ranks()) if has_ranks else None

    def chunk(self, tables: list[Any], batch: RankedBatch | ScoreTile | Cells) -> None:
        if isinstance(batch, RankedBatch):
            super().chunk(tables, batch)
            return
        for cells in self._wanted_cells(batch):
            if len(cells.levels):
                ranks = None if self._ranks is None else self._ranks.take(cells.levels)
                super().chunk(tables, self._counted.batch(cells, ranks))

    def _wanted_cells(self, batch: ScoreTile | Cells) -> Iterator[Cells]:
        if isinstance(batch, Cells):
            yield batch.where(self._is_wanted[batch.levels])
            return
        levels, checksum = self._counted.grid.levels(batch)
        self._counted.require_same(batch, checksum)
        for start in range(0, levels.size, _SLICE_CELLS):
            is_wanted = self._is_wanted.take(levels.ravel()[start : start + _SLICE_CELLS])
            yield Cells.of(batch, levels, start + np.flatnonzero(is_wanted))

    def is_complete(self, tables: list[Any]) -> bool:
        return self.members[0].is_complete(tables[0])

    def finalize(self, tables: list[Any]) -> Any:
        return super().finalize(tables)[0]
