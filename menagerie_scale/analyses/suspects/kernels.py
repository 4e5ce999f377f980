"""The best-scoring pairs of subjects. A pair here is unordered: its lower code comes first."""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel

_RECENT_BITS = 14
_SPREAD = 0x9E3779B97F4A7C15
_STRIDES = (4099, 67, 1)
"""A sample goes first and sets a high bar, or sorted rows would each enter the list in turn."""


@kernel
def _unordered(pair: Any, half: Any) -> Any:
    probe, reference = pair >> half, pair & ((np.uint64(1) << half) - np.uint64(1))
    return min(probe, reference) << np.uint64(32) | max(probe, reference)


@kernel
def _slot(pair: Any) -> Any:
    return pair * np.uint64(_SPREAD) >> np.uint64(64 - _RECENT_BITS)


def keep_best_pairs(keys: Array, pairs: Array, best_keys: Array, best_pairs: Array) -> None:
    """Keep the pairs with the highest keys, best first, and the lowest pair first among equals.

    Free places hold key 0, which no score has.
    """
    # Pairs already offered, with their keys: when a few fill all rows, none needs a search.
    recent = np.zeros((1 << _RECENT_BITS, 2), np.uint64)
    _keep_best(keys, pairs, best_keys, best_pairs, recent)


@kernel
def _keep_best(
    keys: Array, pairs: Array, best_keys: Array, best_pairs: Array, recent: Array
) -> None:
    half, last = np.uint64(4 * pairs.itemsize), len(best_keys) - 1
    for stride in _STRIDES:
        for i in range(0, len(keys), stride):
            key = np.uint64(keys[i])
            if key < best_keys[last]:
                continue
            pair = _unordered(np.uint64(pairs[i]), half)
            if key == best_keys[last] and pair >= best_pairs[last]:
                continue
            slot = _slot(pair)
            if recent[slot, 0] != pair or recent[slot, 1] < key:
                recent[slot, 0], recent[slot, 1] = pair, key
                _offer(key, pair, best_keys, best_pairs)


@kernel
def _offer(key: Any, pair: Any, best_keys: Array, best_pairs: Array) -> None:
    place = 0
    while place < len(best_keys) - 1 and best_pairs[place] != pair:
        place += 1
    if best_pairs[place] == pair and best_keys[place] >= key:
        return
    while place and (
        best_keys[place - 1] < key or (best_keys[place - 1] == key and best_pairs[place - 1] > pair)
    ):
        best_keys[place], best_pairs[place] = best_keys[place - 1], best_pairs[place - 1]
        place -= 1
    best_keys[place], best_pairs[place] = key, pair


def count_listed_pairs(pairs: Array, listed: Array, counts: Array) -> None:
    """Count each listed pair's rows. `listed` ascends."""
    first = np.full(1 << _RECENT_BITS, len(listed), np.int16)
    _count_listed(pairs, listed, counts, first)


@kernel
def _count_listed(pairs: Array, listed: Array, counts: Array, first: Array) -> None:
    half = np.uint64(4 * pairs.itemsize)
    for place in range(len(listed) - 1, -1, -1):
        first[_slot(listed[place])] = place
    for i in range(len(pairs)):
        pair = _unordered(np.uint64(pairs[i]), half)
        place = int(first[_slot(pair)])
        while place < len(listed) and listed[place] < pair:
            place += 1
        if place < len(listed) and listed[place] == pair:
            counts[place] += 1
