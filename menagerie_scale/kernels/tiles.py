"""Loops over one tile of a cross-match, with probes as rows and references as columns.

An impostor score is a *level*: its place on the grid of scores, from 1 for the least alike. Any
other cell holds 0. Most inner loops do one thing to a row that is in the cache, so they vectorize.
"""

from typing import Any

import numpy as np

from menagerie_scale.kernels.hashing import mix
from menagerie_scale.kernels.jit import Array, kernel, prefetch

# What is summed for each row and column. A rank is the scores below less the scores above.
COUNT, LEVELS, SQUARES, RANKS, LOWEST, HIGHEST, PARTNERS = range(7)
_LOOK_AHEAD = 160


@kernel
def find_levels(
    scores: Array, scale: Any, probes: Array, references: Array, is_diagonal: bool, levels: Array
) -> int:
    """Fill in the levels, and return their checksum. `scale` is the steps from 0 to 1, signed."""
    steps, checksum = abs(scale), np.uint64(0)
    zero = np.int32(steps + 1)
    for i in range(len(scores)):
        row, found, probe = scores[i], levels[i], probes[i]
        for j in range(len(row)):
            step = np.rint(row[j] * scale)
            is_impostor = (step == step) & (references[j] != probe)
            step = step if step > -steps else -steps
            step = step if step < steps else steps
            found[j] = np.int32(np.int32(step) + zero) if is_impostor else np.int32(0)
        if is_diagonal:
            found[: i + 1] = 0
        weighted = np.int32(0)
        for j in range(len(row)):
            weighted = np.int32(weighted + np.int32(found[j] * np.int32(2 * j + 1)))
        checksum = mix(checksum + np.uint64(weighted))
    return int(checksum >> np.uint64(1))


@kernel
def count_levels(
    levels: Array, is_diagonal: bool, bar: int, low_bytes: Array, counts: Array, places: Array
) -> int:
    """Count each level. List the cells that have none, or one above the bar, and say how many.

    A level's count is the sum of `low_bytes`, which stay in the cache, and of `counts`.
    """
    found, width = np.uint64(0), levels.shape[1]
    for i in range(len(levels)):
        row = levels[i]
        for j in range(i + 1 if is_diagonal else 0, width):
            level = np.uint64(row[np.uint64(j)])
            low_byte = np.uint8(low_bytes[level] + 1)
            low_bytes[level] = low_byte
            if low_byte == 0:
                counts[level] += 256
            if level - np.uint64(1) >= np.uint64(bar):  # 0 wraps around.
                places[found] = i * width + j
                found += np.uint64(1)
    return int(found)


@kernel
def sum_levels(
    levels: Array,
    marked_ranks: Array,
    thresholds: Array,
    by_row: Array,
    by_column: Array,
    is_chosen: Array,
) -> None:
    """Fill in the sums from `COUNT` to `HIGHEST`, and then the cells that reach each threshold.

    `marked_ranks` has twice each level's rank, plus 1 if its cells are to be chosen too.
    """
    width = levels.shape[1]
    cells, counts = levels.ravel(), np.zeros((len(thresholds) + 1, width), np.int32)
    # One less than a level wraps around at 0, so that the least of them is a score's.
    below_lowest, highest = np.full(width, 0xFFFFFFFF, np.uint32), np.zeros(width, np.int32)
    for i in range(len(levels)):
        row, coming = levels[i], cells[min(i * width + _LOOK_AHEAD, len(cells) - width) :]
        sums = _add_moments(row, coming, marked_ranks, by_column, is_chosen[i])
        by_row[RANKS, i], by_row[LEVELS, i], by_row[SQUARES, i] = sums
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


@kernel
def _add_moments(
    row: Array, coming: Array, marked_ranks: Array, by_column: Array, is_chosen: Array
) -> tuple[Any, Any, Any]:
    """The table of ranks is larger than the cache. The sums cost nothing while it is awaited."""
    rank_sums, level_sums, squares = by_column[RANKS], by_column[LEVELS], by_column[SQUARES]
    row_ranks = row_levels = row_squares = np.int64(0)
    for j in range(len(row)):
        prefetch(marked_ranks, np.uint32(coming[j]))
        level, marked_rank = np.int64(row[j]), marked_ranks[np.uint32(row[j])]
        if marked_rank & 1:
            is_chosen[j] = True
        rank = marked_rank >> 1
        row_ranks += rank
        row_levels += level
        row_squares += level * level
        rank_sums[j] += rank
        level_sums[j] += level
        squares[j] += level * level
    return row_ranks, row_levels, row_squares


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
def find_partners(
    levels: Array, probes: Array, references: Array, by_row: Array, by_column: Array
) -> None:
    """Fill in the masks of `PARTNERS`."""
    bits, of_columns = np.int64(1) << (references.astype(np.int64) & 63), by_column[PARTNERS]
    for i in range(len(levels)):
        row, met, bit = levels[i], np.int64(0), np.int64(1) << (np.int64(probes[i]) & 63)
        for j in range(len(row)):
            is_met = -np.int64(row[j] != 0)
            met |= bits[j] & is_met
            of_columns[j] |= bit & is_met
        by_row[PARTNERS, i] = met
