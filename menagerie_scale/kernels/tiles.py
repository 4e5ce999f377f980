"""Loops over one tile of a cross-match, with probes as rows and references as columns.

An impostor score is a *level*: its place on the grid of scores, from 1 for the least alike. Any
other cell holds 0. Levels are found a row at a time, since a whole tile of them would push the
tables by level out of the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.kernels.hashing import mix
from menagerie_scale.kernels.jit import Array, kernel, prefetch

# What is summed for each row and column. A rank is the scores below less the scores above.
COUNT, LEVELS, SQUARES, RANKS, LOWEST, HIGHEST, PARTNERS = range(7)
_LOOK_AHEAD = 160


class Tile(NamedTuple):
    scores: Array
    scale: Any
    """The steps from a score of 0 to a score of 1. It is negative for distances."""
    probes: Array
    references: Array
    is_diagonal: bool


class Choice(NamedTuple):
    """The cells to list: those of sampled pairs, and the high ones of two watched subjects."""

    probe_factors: Array
    reference_factors: Array
    limit: Any
    """A pair is sampled if the product of its factors is at most this."""
    is_probe_watched: Array
    is_reference_watched: Array
    least_level: Any


@kernel
def _find_row(tile: Tile, i: int, levels: Array, checksum: Any) -> Any:
    """Fill in one row's levels, and return the checksum of the rows so far."""
    scores, scale, probe, references = tile.scores[i], tile.scale, tile.probes[i], tile.references
    steps = abs(scale)
    zero = np.int32(steps + 1)
    for j in range(len(scores)):
        step = np.rint(scores[j] * scale)
        is_impostor = (step == step) & (references[j] != probe)
        step = step if step > -steps else -steps
        step = step if step < steps else steps
        levels[j] = np.int32(np.int32(step) + zero) if is_impostor else np.int32(0)
    if tile.is_diagonal:
        levels[: i + 1] = 0
    weighted = np.int32(0)
    for j in range(len(scores)):
        weighted = np.int32(weighted + np.int32(levels[j] * np.int32(2 * j + 1)))
    return np.int64(mix(np.uint64(checksum) + np.uint64(weighted)))


@kernel
def find_levels(tile: Tile, levels: Array) -> int:
    """Fill in all the levels, and return their checksum."""
    checksum = np.int64(0)
    for i in range(len(levels)):
        checksum = _find_row(tile, i, levels[i], checksum)
    return int(checksum)


@kernel
def count_levels(
    tile: Tile, bar: int, low_bytes: Array, counts: Array, listed: Array
) -> tuple[int, int]:
    """Count each level. List the row, column and level of each cell at 0 or above the bar.

    A level's count is the sum of `low_bytes`, which stay in the cache, and of `counts`. Return
    how many cells were listed, and the checksum.
    """
    height, width = tile.scores.shape
    row, found, checksum = np.empty(width, np.int32), np.uint64(0), np.int64(0)
    for i in range(height):
        checksum = _find_row(tile, i, row, checksum)
        first = i + 1 if tile.is_diagonal else 0
        compared = row[first:]
        for j in range(len(compared)):
            level = np.uint32(compared[j])
            low_byte = np.uint8(low_bytes[level] + 1)
            low_bytes[level] = low_byte
            if low_byte == 0:
                counts[level] += 256
            if np.uint32(level - np.uint32(1)) >= np.uint32(bar):  # 0 wraps around.
                listed[found, 0], listed[found, 1], listed[found, 2] = i, first + j, level
                found += np.uint64(1)
    return int(found), int(checksum)


@kernel
def sum_levels(
    tile: Tile,
    marked_ranks: Array,
    thresholds: Array,
    choice: Choice,
    by_row: Array,
    by_column: Array,
    listed: Array,
) -> tuple[int, int]:
    """Fill in the sums from `COUNT` to `HIGHEST`, and then the cells that reach each threshold.

    `marked_ranks` has twice each level's rank, plus 1 if its cells are to be listed beside those
    of the `choice`. Return how many cells were listed, and the checksum.
    """
    height, width = tile.scores.shape
    padded, is_chosen = np.zeros(width + _LOOK_AHEAD, np.int32), np.empty(width, np.bool_)
    counts = np.zeros((len(thresholds) + 1, width), np.int32)
    # One less than a level wraps around at 0, so that the least of them is a score's.
    below_lowest, highest = np.full(width, 0xFFFFFFFF, np.uint32), np.zeros(width, np.int32)
    row, found, checksum = padded[:width], 0, np.int64(0)
    for i in range(height):
        checksum = _find_row(tile, i, row, checksum)
        _choose(choice, i, row, is_chosen)
        found += _add_moments(i, padded, marked_ranks, is_chosen, by_row, by_column, listed[found:])
        low, high = _extend(row, below_lowest, highest)
        by_row[LOWEST, i], by_row[HIGHEST, i] = low + 1, high
        by_row[COUNT, i] = _count_reaching(row, np.int32(1), counts[0])
        for at in range(len(thresholds)):
            if thresholds[at] <= high:
                by_row[PARTNERS + 1 + at, i] = _count_reaching(row, thresholds[at], counts[at + 1])
    for j in range(width):
        by_column[COUNT, j] = counts[0, j]
        by_column[LOWEST, j], by_column[HIGHEST, j] = below_lowest[j] + 1, highest[j]
        for at in range(len(thresholds)):
            by_column[PARTNERS + 1 + at, j] = counts[at + 1, j]
    return found, int(checksum)


@kernel
def _choose(choice: Choice, i: int, row: Array, is_chosen: Array) -> None:
    probe_factors, factors, limit, is_probe_watched, is_watched, least_level = choice
    factor, is_row_watched = probe_factors[i], is_probe_watched[i]
    for j in range(len(row)):
        is_high = is_row_watched & is_watched[j] & (row[j] >= least_level)
        is_chosen[j] = is_high | (np.uint32(factor * factors[j]) <= limit)


@kernel
def _add_moments(
    i: int,
    padded: Array,
    marked_ranks: Array,
    is_chosen: Array,
    by_row: Array,
    by_column: Array,
    listed: Array,
) -> int:
    """The table of ranks is larger than the cache. The sums cost nothing while it is awaited."""
    rank_sums, level_sums, squares = by_column[RANKS], by_column[LEVELS], by_column[SQUARES]
    row_ranks = row_levels = row_squares = np.int64(0)
    coming, found = padded[_LOOK_AHEAD:], np.uint64(0)
    for j in range(len(is_chosen)):
        prefetch(marked_ranks, np.uint32(coming[j]))
        level, marked_rank = np.int64(padded[j]), marked_ranks[np.uint32(padded[j])]
        if (marked_rank | is_chosen[j]) & 1:
            listed[found, 0], listed[found, 1], listed[found, 2] = i, j, level
            found += np.uint64(1)
        rank = marked_rank >> 1
        row_ranks += rank
        row_levels += level
        row_squares += level * level
        rank_sums[j] += rank
        level_sums[j] += level
        squares[j] += level * level
    by_row[RANKS, i], by_row[LEVELS, i], by_row[SQUARES, i] = row_ranks, row_levels, row_squares
    return int(found)


@kernel
def _extend(row: Array, below_lowest: Array, highest: Array) -> tuple[Any, Any]:
    low, high = np.uint32(0xFFFFFFFF), np.int32(0)
    for j in range(len(row)):
        below = np.uint32(row[j] - 1)
        low, high = min(low, below), max(high, row[j])
        below_lowest[j], highest[j] = min(below_lowest[j], below), max(highest[j], row[j])
    return low, high


@kernel
def _count_reaching(row: Array, least: Any, by_column: Array) -> Any:
    total = np.int32(0)
    for j in range(len(row)):
        is_reached = np.int32(row[j] >= least)
        total = np.int32(total + is_reached)
        by_column[j] += is_reached
    return total


@kernel
def find_partners(tile: Tile, by_row: Array, by_column: Array) -> None:
    """Fill in the masks of `PARTNERS`."""
    probes, references = tile.probes, tile.references
    row = np.empty(len(references), np.int32)
    bits, of_columns = np.int64(1) << (references.astype(np.int64) & 63), by_column[PARTNERS]
    for i in range(len(probes)):
        _find_row(tile, i, row, np.int64(0))
        met, bit = np.int64(0), np.int64(1) << (np.int64(probes[i]) & 63)
        for j in range(len(row)):
            is_met = -np.int64(row[j] != 0)
            met |= bits[j] & is_met
            of_columns[j] |= bit & is_met
        by_row[PARTNERS, i] = met
