"""The pairs of subjects with the best impostor scores.

A pair here is unordered: the lower code, times 2**32, plus the higher.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.suspects.kernels import count_listed_pairs, keep_best_pairs
from menagerie_scale.analyses.suspects.result import LISTED
from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.engine.trial import Trial
from menagerie_scale.kernels.jit import Array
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
    best, wanted = listing.empty(), min(LISTED, trial.subjects * (trial.subjects - 1) // 2)
    for scores in _from_the_top(trial.scores):
        best = listing.combine(best, groupby(job, scores, listing))
        if np.count_nonzero(best.keys) >= wanted:
            break
    is_taken = best.keys > 0
    return scores_of(best.keys[is_taken].astype(trial.scores.key_type)), best.pairs[is_taken]


def _from_the_top(scores: RankedScores) -> Iterator[RankedScores]:
    """Yield ever more impostor scores, each lot below the last."""
    ranges, rows, wanted = [], 0, _GROWTH * LISTED
    for each in reversed(scores.ranges):
        ranges.append(each)
        rows += each.within.impostor
        if rows >= wanted or each is scores.ranges[0]:
            yield replace(scores, ranges=ranges)
            ranges, wanted = [], _GROWTH * rows


@dataclass
class CountListed(Aggregation[Array]):
    """Counts the false matches of each of a few pairs."""

    phase = "Listing suspects"
    pairs: Array
    threshold: float

    def selection(self) -> Selection:
        return Selection(("impostor",), ("pair",), self.threshold)

    def empty(self) -> Array:
        return np.zeros(len(self.pairs), np.int64)

    def chunk(self, counts: Array, batch: RankedBatch) -> None:
        count_listed_pairs(batch.impostor.accepted(self.threshold), np.sort(self.pairs), counts)

    def finalize(self, counts: Array) -> Array:
        return counts[np.sort(self.pairs).searchsorted(self.pairs)]
