"""Exact ranks within one key range: by counting where the keys are dense, else by sorting.

A key's signed rank is the number of keys below it less the number above.
"""

from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel, summing_kernel
from menagerie_scale.kernels.sort import extent, sort_rows

_MOST_CELLS_A_ROW = 2
LEAST_COUNTED_ROWS = 1 << 16
"""Fewer sort in no time, and sums taken in sorted order repeat to the last bit."""


class ValueCounts(NamedTuple):
    keys: Array
    """Distinct and ascending."""
    cumulative: Array
    """The rows below each key, and then all the rows."""


def rank_rows(keys: Array, payload: Array) -> tuple[ValueCounts, Array]:
    """Return the counts, and each row's signed rank. Keys and payload may be reordered together."""
    rows, ranks = len(keys), np.empty(len(keys), np.int32)
    lowest, highest, shared_low_bits = extent(keys)
    cells = ((highest - lowest) >> shared_low_bits) + 1
    if rows >= LEAST_COUNTED_ROWS and cells <= _MOST_CELLS_A_ROW * rows:
        counts = _room_for(min(cells, rows), keys)
        origin, shift = np.uint64(lowest), np.uint64(shared_low_bits)
        found = _rank_by_counting(keys, origin, shift, np.zeros(cells, np.int32), ranks, *counts)
    else:
        sort_rows(keys, payload)
        counts = _room_for(rows, keys)
        found = _rank_sorted(keys, ranks, *counts)
    counts.cumulative[found] = rows
    return ValueCounts(counts.keys[:found], counts.cumulative[: found + 1]), ranks


def _room_for(values: int, keys: Array) -> ValueCounts:
    """There is one to spare, since the kernels write a value before they know that it is new."""
    return ValueCounts(np.empty(values + 1, keys.dtype), np.empty(values + 1, np.int32))


@kernel
def _rank_by_counting(
    keys: Array, lowest: Any, shift: Any, cells: Array, ranks: Array, distinct: Array, below: Array
) -> int:
    for i in range(len(keys)):
        cells[(keys[i] - lowest) >> shift] += np.int32(1)
    found, passed = np.uint64(0), 0
    for cell in range(len(cells)):
        count = cells[cell]
        distinct[found], below[found] = lowest + (np.uint64(cell) << shift), passed
        cells[cell] = 2 * passed + count - len(keys)
        found += np.uint64(count > 0)
        passed += count
    for i in range(len(keys)):
        ranks[i] = cells[(keys[i] - lowest) >> shift]
    return int(found)


@kernel
def _rank_sorted(keys: Array, ranks: Array, distinct: Array, below: Array) -> int:
    found, one = np.uint64(0), np.uint64(1)
    previous = ~keys[0] if len(keys) else keys.dtype.type(0)
    for i in range(len(keys)):
        distinct[found], below[found] = keys[i], i
        found += np.uint64(keys[i] != previous)
        ranks[i], previous = found - one, keys[i]
    below[found] = len(keys)
    for i in range(len(keys)):
        value = np.uint64(ranks[i])
        ranks[i] = below[value] + below[value + one] - len(keys)
    return int(found)


@summing_kernel
def power_sums(values: Array, below: Array, origin: float) -> tuple[float, float, float, float]:
    """Sum the first four powers of each distinct value less the origin, once for each row."""
    first = second = third = fourth = 0.0
    for i in range(len(values)):
        distance = values[i] - origin
        weighted, square = distance * (below[i + 1] - below[i]), distance * distance
        first += weighted
        second += weighted * distance
        third += weighted * square
        fourth += weighted * distance * square
    return first, second, third, fourth


@summing_kernel
def rank_power_sums(below: Array, offset: int) -> tuple[float, float, int]:
    """Sum the rows' signed ranks to the second and fourth power, and find their largest step."""
    squares = fourth_powers = 0.0
    origin = np.float64(offset - below[-1])
    for i in range(len(below) - 1):
        square = (origin + np.float64(below[i]) + np.float64(below[i + 1])) ** 2
        weighted = square * (np.float64(below[i + 1]) - np.float64(below[i]))
        squares += weighted
        fourth_powers += weighted * square
    largest_step = 0
    for i in range(len(below) - 2):
        largest_step = max(largest_step, below[i + 2] - below[i])
    return squares, fourth_powers, largest_step
