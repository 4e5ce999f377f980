"""One pass over a cross-match's tiles, for all that a plain audit needs of its impostor rows.

The counts by level have given the thresholds already, so the errors can be counted with the sums.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.cross_match.grid import Cells, Grid, along
from menagerie_scale.engine.cross_match.ranking import CountedScores, Kept
from menagerie_scale.engine.groupby import Aggregation, Selection, Together
from menagerie_scale.engine.pair_sample import SamplePairs
from menagerie_scale.engine.subjects import Accepted, SubjectSums
from menagerie_scale.io.model import ScoreTile
from menagerie_scale.kernels import tiles
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.pair_sums import find_factors
from menagerie_scale.kernels.subject_sums import SUBJECT_SUMS, merge_sums_at, split_ranks
from menagerie_scale.stats.intervals import ENOUGH_ERRORS
from menagerie_scale.stats.measurements import MOST_NEAR_MISSES

WATCHED_PAIRS = 100
"""The false matches of so many pairs of subjects, those with the best scores, are kept."""
_MOST_WATCHED_CELLS = 1 << 21
FEW_FALSE_MATCHES = 1 << 17
"""Up to so many are all kept."""
_ACCEPTED = tiles.PARTNERS + 1


class _Keeping(Aggregation[Cells]):
    """Its table is a list of cells, which `SumTiles` fills."""

    def empty(self) -> list[Cells]:
        return []

    def chunk(self, table: list[Cells], batch: RankedBatch) -> None:
        pass

    def finalize(self, table: list[Cells]) -> Cells:
        return Cells.joined(*table)


class SumTiles(Together):
    """Does for whole tiles what its members do for rows, and hands them the genuine rows.

    It also keeps the rows that later passes will ask for: each threshold's near misses, and the
    best pairs' false matches at the first threshold.
    """

    def __init__(
        self,
        counted: CountedScores,
        best: Cells,
        sums: SubjectSums,
        by_pair: SamplePairs,
        accepted: Sequence[Accepted],
    ) -> None:
        super().__init__(sums, by_pair, Together(*accepted), _Keeping())
        self._counted, self._by_pair, self._accepted = counted, by_pair, accepted
        firsts = [counted.between(each.threshold, math.inf).start for each in accepted]
        self._thresholds = np.append(counted.levels, counted.grid.size)[firsts].astype(np.int32)
        self._windows = [
            counted.bounds_at(below - ENOUGH_ERRORS, below, MOST_NEAR_MISSES)
            for below in counted.cumulative[firsts].tolist()
        ]
        self._marked_ranks = counted.by_level(2 * counted.ranks() + counted.flags(self._windows))
        false_matches = counted.cumulative[-1] - counted.cumulative[firsts[0]]
        self._keeps_all_errors = false_matches <= FEW_FALSE_MATCHES
        self._watched = _best_pairs(counted.grid, best)
        grid = counted.grid
        is_watched = np.full(grid.subjects, self._keeps_all_errors)
        is_watched[np.concatenate(np.divmod(self._watched, 1 << 32))] = True
        self._is_watched = is_watched[grid.probes], is_watched[grid.references]
        as_probe, as_reference = np.empty((2, grid.subjects), np.uint32)
        find_factors(by_pair.pooled, as_probe, as_reference)
        self._factors = as_probe[grid.probes], as_reference[grid.references]

    def selection(self) -> Selection:
        return super().selection()._replace(as_tiles=True)

    def chunk(self, tables: list[Any], batch: RankedBatch | ScoreTile) -> None:
        if isinstance(batch, RankedBatch):
            super().chunk(tables, batch)
            return
        sums, pair_table, accepted, kept = tables
        counted, grid = self._counted, self._counted.grid
        tile = grid.coded(batch)
        probes, references = tile.probes, tile.references
        by_row, by_column = (
            np.zeros((_ACCEPTED + len(accepted), size), np.int64) for size in tile.scores.shape
        )
        choice = tiles.Choice(
            *along(batch, *self._factors),
            np.uint32(pair_table.limit >> 32),
            *along(batch, *self._is_watched),
            self._thresholds[0],
        )
        lookups = _writable(self._marked_ranks), _writable(self._thresholds)
        listed = np.empty((tile.scores.size, 3), np.int32)
        found, checksum = tiles.sum_levels(tile, *lookups, choice, by_row, by_column, listed)
        counted.require_same(batch, checksum)
        if _lack_bits(sums.as_probe, probes) or _lack_bits(sums.as_reference, references):
            tiles.find_partners(tile, by_row, by_column)
        merge_sums_at(sums.as_probe, _as_records(by_row, grid), probes)
        merge_sums_at(sums.as_reference, _as_records(by_column, grid), references)
        for at, (each, counts) in enumerate(zip(self._accepted, accepted, strict=True), _ACCEPTED):
            as_probe = counts.as_reference if each.pooled else counts.as_probe
            np.add.at(as_probe, probes, by_row[at].astype(each.dtype))
            np.add.at(counts.as_reference, references, by_column[at].astype(each.dtype))

        cells = Cells.listed(batch, listed[:found])
        cells = cells.where(cells.levels > 0)
        marked_ranks = self._marked_ranks.take(cells.levels)
        self._by_pair.chunk(pair_table, counted.batch(cells, marked_ranks >> 1))
        is_kept = (marked_ranks & 1 == 1) | self._is_watched_error(cells)
        if is_kept.any():
            kept.append(cells.where(is_kept))

    def _is_watched_error(self, cells: Cells) -> Array:
        is_error: Array = cells.levels >= self._thresholds[0]
        if self._keeps_all_errors:
            return is_error
        pairs = self._counted.grid.unordered_pairs(cells.where(is_error))
        is_error[is_error] = np.isin(pairs, self._watched, kind="sort")
        return is_error

    def kept(self, cells: Cells) -> list[Kept]:
        """Say what the cells of the result are complete for."""
        pairs = None if self._keeps_all_errors else frozenset(self._watched.tolist())
        errors = Kept(cells, [(self._accepted[0].threshold, math.inf)], pairs)
        return [errors, Kept(cells, self._windows)]


def _lack_bits(sums: Array, subjects: Array) -> bool:
    """Whether a further partner could change a mask. After a few tiles, none can."""
    return bool((~sums["partner_mask"][subjects]).any())


def _writable(array: Array) -> Array:
    """A cluster may hand over read-only arrays, for which Numba would compile again."""
    return np.require(array, requirements="W")


def _best_pairs(grid: Grid, best: Cells) -> Array:
    """Return the pairs with the best scores, the lowest first among equals, or none if large."""
    pairs = grid.unordered_pairs(best)
    pairs = pairs[np.lexsort((pairs, -best.levels))]
    pairs = pairs[np.sort(np.unique(pairs, return_index=True)[1])[:WATCHED_PAIRS]]
    one, other = np.divmod(pairs, 1 << 32)
    probes, references = grid.vectors_by_subject()
    cells = probes[one] @ references[other] + probes[other] @ references[one]
    return pairs if cells <= _MOST_WATCHED_CELLS else pairs[:0]


def _as_records(sums: Array, grid: Grid) -> Array:
    """Turn the sums of levels into `SUBJECT_SUMS`."""
    n, lowest = sums[tiles.COUNT], sums[tiles.LOWEST]
    # Whole numbers move to the lowest level exactly, and from there the squares cancel little.
    levels = sums[tiles.LEVELS] - n * lowest
    squares = sums[tiles.SQUARES] - lowest * (2 * levels + n * lowest)
    mean = levels / np.maximum(n, 1)
    records = np.zeros(len(n), SUBJECT_SUMS)
    records["n"] = n
    records["minimum"], records["maximum"] = grid.scores(lowest), grid.scores(sums[tiles.HIGHEST])
    records["mean_over_minimum"] = mean / grid.steps
    records["squared_deviations"] = (squares - levels * mean) / grid.steps**2
    records["ranks_high"], records["ranks_low"] = split_ranks(sums[tiles.RANKS])
    records["partner_mask"] = sums[tiles.PARTNERS].view(np.uint64)
    return records
