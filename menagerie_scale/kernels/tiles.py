"""Loops over one tile of a cross-match, with probes as rows and references as columns.

An impostor score is a *level*: its place on the grid of scores, from 1 for the least alike. Any
other cell holds 0. Each inner loop does one thing to a row that is in the cache, so it vectorizes.
"""

from typing import Any

import numpy as np

from menagerie_scale.kernels.hashing import mix
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.kernels.pair_sums import widened

# What is summed for each row and column. A rank is the scores below less the scores above.
COUNT, LEVELS, SQUARES, RANKS, LOWEST, HIGHEST, PARTNERS = range(7)
_ABOVE_ANY_LEVEL = 1 << 30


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
    probes: Array,
    references: Array,
    marked_ranks: Array,
    thresholds: Array,
    by_row: Array,
    by_column: Array,
    is_chosen: Array,
) -> None:
    """Fill in the sums from `COUNT` to `PARTNERS`, and then the cells that reach each threshold.

    `marked_ranks` has twice each level's rank, plus 1 if its cells are to be chosen.
    """
    width = levels.shape[1]
    bits = np.int64(1) << (references.astype(np.int64) & 63)
    ranks = np.empty(width, np.int64)
    lowest, highest = np.full(width, _ABOVE_ANY_LEVEL, np.int32), np.zeros(width, np.int32)
    reaching = np.zeros((len(thresholds) + 1, width), np.int32)
    level_sums, squares = by_column[LEVELS], by_column[SQUARES]
    rank_sums, partners = by_column[RANKS], by_column[PARTNERS]
    for i in range(len(levels)):
        row, chosen = levels[i], is_chosen[i]
        for j in range(width):
            ranks[j] = marked_ranks[np.uint32(row[j])]
        total = np.int64(0)
        for j in range(width):
            total += ranks[j] >> 1
            rank_sums[j] += ranks[j] >> 1
        by_row[RANKS, i] = total
        for j in range(width):
            chosen[j] = ranks[j] & 1

        total = total_squares = np.int64(0)
        for j in range(width):
            level = np.int64(np.uint32(row[j]))
            total += level
            total_squares += level * level
            level_sums[j] += level
            squares[j] += level * level
        by_row[LEVELS, i], by_row[SQUARES, i] = total, total_squares

        low, high = np.int32(_ABOVE_ANY_LEVEL), np.int32(0)
        for j in range(width):
            own = row[j] if row[j] else np.int32(_ABOVE_ANY_LEVEL)
            low, high = min(low, own), max(high, row[j])
            lowest[j], highest[j] = min(lowest[j], own), max(highest[j], row[j])
        by_row[LOWEST, i], by_row[HIGHEST, i] = low, high

        met, bit = np.int64(0), np.int64(1) << (np.int64(probes[i]) & 63)
        for j in range(width):
            is_met = -np.int64(row[j] != 0)
            met |= bits[j] & is_met
            partners[j] |= bit & is_met
        by_row[PARTNERS, i] = met

        by_row[COUNT, i] = _count_reaching(row, np.int32(1), reaching[0])
        for at in range(len(thresholds)):
            if thresholds[at] <= high:
                by_row[PARTNERS + 1 + at, i] = _count_reaching(
                    row, thresholds[at], reaching[at + 1]
                )
    for j in range(width):
        by_column[COUNT, j] = reaching[0, j]
        by_column[LOWEST, j], by_column[HIGHEST, j] = lowest[j], highest[j]
        for at in range(len(thresholds)):
            by_column[PARTNERS + 1 + at, j] = reaching[at + 1, j]


@kernel
def _count_reaching(row: Array, least: Any, by_column: Array) -> Any:
    total = np.int32(0)
    for j in range(len(row)):
        total = np.int32(total + (row[j] >= least))
        by_column[j] += row[j] >= least
    return total


@kernel
def choose_pairs(
    probes: Array,
    references: Array,
    pooled: bool,
    limit: np.uint64,
    is_watched: Array,
    is_chosen: Array,
) -> None:
    """Also choose the cells that `add_to_pairs` would take, and those of two watched subjects."""
    half = np.uint64(32)
    watched_columns = np.flatnonzero(is_watched[references])
    for i in range(len(probes)):
        probe, chosen = np.uint64(probes[i]), is_chosen[i]
        for j in range(len(references)):
            pair = widened(probe << half | np.uint64(references[j]), half, pooled)
            chosen[j] |= mix(pair) <= limit
        if is_watched[probe]:
            for column in watched_columns:
                chosen[column] = True
