"""The pairs of subjects with the best impostor scores.

A pair here is unordered: the lower code, times 2**32, plus the higher.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.analyses.suspects.result import LISTED
from menagerie_scale.engine.batches import ByClass, RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.engine.trial import Trial
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.kernels.keys import scores_of

_GROWTH = 8


class _Best(NamedTuple):
    keys: Array
    """Best first. A free place holds 0, which no score has."""
    pairs: Array


class BestPairs(Aggregation[_Best]):
    phase = "Listing suspects"

    def selection(self) -> Selection:
        return Selection(classes=("impostor",))

    def empty(self) -> _Best:
        return _Best(np.zeros(LISTED, np.uint64), np.zeros(LISTED, np.uint64))

    def chunk(self, best: _Best, batch: RankedBatch) -> None:
        keep_best_pairs(batch.impostor.keys, batch.impostor.pairs, *best)

    def combine(self, *tables: _Best) -> _Best:
        keys = np.concatenate([best.keys for best in tables])
        pairs = np.concatenate([best.pairs for best in tables])
        order = np.lexsort((pairs, ~keys))
        _, firsts = np.unique(pairs[order], return_index=True)
        kept = order[np.sort(firsts)[:LISTED]]
        return _Best(keys[kept], pairs[kept])


def find_best_pairs(job: Job, trial: Trial) -> tuple[Array, Array]:
    """Return the best scores and their pairs. Only as many of the top scores are read as needed."""
    listing = BestPairs()
    best = listing.empty()
    wanted = min(LISTED, trial.subjects * (trial.subjects - 1) // 2)
    for scores in _from_the_top(trial.scores):
        best = listing.combine(best, groupby(job, scores, listing))
        if np.count_nonzero(best.keys) >= wanted:
            break
    is_taken = best.keys > 0
    return scores_of(best.keys[is_taken].astype(trial.scores.key_type)), best.pairs[is_taken]


def _from_the_top(scores: RankedScores) -> Iterator[RankedScores]:
    """Yield ever more of the best impostor scores."""
    total, wanted, least = scores.totals.impostor, _GROWTH * LISTED, math.inf
    while wanted < _GROWTH * max(total, LISTED + 1):
        position = max(total - wanted, 0)
        low, _ = scores.bounds_at(1, position, position + 1)
        if low < least:
            yield scores.within(ByClass([], [(low, math.nextafter(least, -math.inf))]))
        wanted, least = _GROWTH * wanted, low


@dataclass
class CountListed(Aggregation[Array]):
    """Counts the false matches of each of a few pairs."""

    phase = "Listing suspects"
    pairs: Array
    threshold: float

    def selection(self) -> Selection:
        return Selection(("impostor",), ("pair",), self.threshold, frozenset(self.pairs.tolist()))

    def empty(self) -> Array:
        return np.zeros(len(self.pairs), np.int64)

    def chunk(self, counts: Array, batch: RankedBatch) -> None:
        first = np.full(1 << _RECENT_BITS, len(self.pairs), np.int16)
        _count_listed(batch.impostor.accepted(self.threshold), np.sort(self.pairs), counts, first)

    def finalize(self, counts: Array) -> Array:
        return counts[np.sort(self.pairs).searchsorted(self.pairs)]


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
    """Keep the pairs with the highest keys, best first, and the lowest pair first among equals."""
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


@kernel
def _count_listed(pairs: Array, listed: Array, counts: Array, first: Array) -> None:
    """Count each listed pair's rows. `listed` ascends, and `first` is a table of its places."""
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
