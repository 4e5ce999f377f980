"""The impostor scores of a cross-match, which are counted and never stored.

They lie on a grid, so one count for each level gives every rank. A pass that needs the rows
themselves computes the tiles again, unless the few rows that are kept in memory will do.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.batches import RankedBatch, Rows
from menagerie_scale.engine.coder import SubjectCoder
from menagerie_scale.engine.groupby import Aggregation, Selection, Together
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.runs import ALL_KINDS, KeyRange
from menagerie_scale.errors import RunError
from menagerie_scale.io.model import CrossMatch, Partition, ScoreTile, Source
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, keys_of
from menagerie_scale.kernels.pairs import pair_type
from menagerie_scale.kernels.ranks import ValueCounts
from menagerie_scale.kernels.tiles import Tile, count_levels, find_levels
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows

BEST_CELLS = 1 << 15
"""About so many of the best impostor scores are kept from the scan."""
_MOST_PARTS = 256
_SLICE_CELLS = 1 << 17


class Cells(NamedTuple):
    """Some impostor scores, by the places of their two vectors."""

    rows: Array
    columns: Array
    levels: Array

    @classmethod
    def of(cls, tile: ScoreTile, levels: Array, places: Array) -> "Cells":
        rows = places // levels.shape[1]
        columns = places - rows * levels.shape[1]
        return cls(rows + tile.top, columns + tile.left, levels.take(places))

    @classmethod
    def listed(cls, tile: ScoreTile, listed: Array) -> "Cells":
        """Take a kernel's list, which has a row, a column and a level for each cell."""
        rows, columns, levels = listed.T
        return cls(rows + np.int64(tile.top), columns + np.int64(tile.left), levels.copy())

    @classmethod
    def joined(cls, *parts: "Cells") -> "Cells":
        return cls(*map(np.concatenate, zip(NO_CELLS, *parts, strict=True)))

    def where(self, is_wanted: Array) -> "Cells":
        places = np.flatnonzero(is_wanted)
        return Cells(*(column.take(places) for column in self))


NO_CELLS = Cells(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int32))


class Kept(NamedTuple):
    """All the cells within some bounds on the score: of every pair of subjects, or of some."""

    cells: Cells
    windows: Sequence[tuple[float, float]]
    pairs: frozenset[int] | None = None


@dataclass(frozen=True)
class Grid:
    """What a cross-match's cells stand for."""

    steps: int
    sign: int
    score_type: type
    subjects: int
    probes: Array
    references: Array
    """These two are subject codes, by row and by column."""
    is_triangle: bool
    samples: dict[str, Array]
    """The hashes of the sample ids that passes need, by the name of their column."""

    @classmethod
    def of(cls, source: Source, ids: pa.Array, sample_columns: Sequence[str]) -> "Grid":
        match = source.cross_match
        assert match
        probes, references = map(SubjectCoder(ids).codes, match.subjects)
        samples = {name: hashes_of(match.samples[name]) for name in sample_columns}
        sign = -1 if source.polarity == "distance" else 1
        return cls(
            match.steps,
            sign,
            source.score_type,
            len(ids),
            probes,
            references,
            match.is_triangle,
            samples,
        )

    @property
    def genuine_rows(self) -> int:
        probes, references = self.vectors_by_subject()
        return int(probes @ (probes - 1) // 2 if self.is_triangle else probes @ references)

    @property
    def size(self) -> int:
        """That of a table by level."""
        return 2 * self.steps + 2

    def scores(self, levels: Array) -> Array:
        """High is more alike."""
        scores: Array = ((levels - (self.steps + 1)) / self.steps).astype(self.score_type)
        return scores

    def keys(self, levels: Array) -> Array:
        """As for stored rows: a distance has the complement of its own key."""
        keys = keys_of(self.sign * self.scores(levels))
        return keys if self.sign > 0 else ~keys

    def coded(self, tile: ScoreTile) -> Tile:
        scale = tile.scores.dtype.type(self.sign * self.steps)
        codes = along(tile, self.probes, self.references)
        return Tile(tile.scores, scale, *codes, tile.is_diagonal)

    def levels(self, tile: ScoreTile) -> tuple[Array, int]:
        """Return the tile's levels, and their checksum."""
        levels = np.empty(tile.scores.shape, np.int32)
        return levels, find_levels(self.coded(tile), levels)

    def vectors_by_subject(self) -> tuple[Array, Array]:
        """Count each subject's vectors among the probes, and among the references."""
        count = partial(np.bincount, minlength=self.subjects)
        return count(self.probes), count(self.references)

    def unordered_pairs(self, cells: Cells) -> Array:
        """The lower subject code, times 2**32, plus the higher."""
        one, other = self.probes[cells.rows], self.references[cells.columns]
        pairs: Array = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
        return pairs


def along(tile: ScoreTile, by_probe: Array, by_reference: Array) -> tuple[Array, Array]:
    """Cut out a tile's values: as copies, since Numba would compile again for read-only arrays."""
    height, width = tile.scores.shape
    return by_probe[tile.top :][:height].copy(), by_reference[tile.left :][:width].copy()


class TileRows(NamedTuple):
    """Its batches are `ScoreTile`s."""

    partitions: Sequence[Partition]

    def select(self, selection: Selection) -> Sequence[Partition]:
        return self.partitions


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
