"""What an aggregation is handed: some comparisons, with their exact ranks among all.

Every score here is a similarity: distances are negated. Nothing here says how it was ranked.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from menagerie_scale.engine.runs import Columns
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import least_keys_reaching, scores_of
from menagerie_scale.kernels.pairs import probes_of, references_of
from menagerie_scale.kernels.sort import sort_rows

Value = TypeVar("Value")

_EDGES_WORTH_A_SORT = 32
_SLICE_ROWS = 1 << 16


class ByClass(NamedTuple, Generic[Value]):
    genuine: Value
    impostor: Value


@dataclass
class Rows:
    """The comparisons of one class, in no order. Only the selected columns can be read."""

    n: int
    columns: Columns
    bounds: tuple[float, float]
    """No score is outside these."""
    rank_offset: int
    """What to add to the column "rank", which is narrow so that kernels read it quickly."""
    load_keys: Callable[[], Array]

    @property
    def pairs(self) -> Array:
        """Each row's two subject codes in one word: the probe's above the reference's."""
        return self.columns["pair"]

    @property
    def probes(self) -> Array:
        return probes_of(self.pairs)

    @property
    def references(self) -> Array:
        return references_of(self.pairs)

    @cached_property
    def keys(self) -> Array:
        """The scores, as unsigned integers in the same order."""
        return self.columns["key"] if "key" in self.columns else self.load_keys()

    @property
    def scores(self) -> Array:
        """High is more alike. A failure's is NaN."""
        return scores_of(self.keys)

    @property
    def ranks(self) -> Array:
        """Among all the scores of the class, the number below less the number above."""
        if "rank" not in self.columns:
            raise TypeError('To read ranks, an aggregation selects the column "rank".')
        ranks: Array = self.columns["rank"] + np.float64(self.rank_offset)
        return ranks

    def reaches(self, threshold: float) -> Array:
        """Flag the rows that score `threshold` or more, which is not rounded to their type."""
        flags: Array = self.keys >= least_keys_reaching(np.array([threshold]), self.keys.dtype)[0]
        return flags

    def accepted(self, threshold: float) -> Array:
        """Return the pairs of the rows that score `threshold` or more. It needs only "pair"."""
        low, high = self.bounds
        if self.n == 0 or high < threshold:
            return self.pairs[:0]
        if threshold <= low:
            return self.pairs
        pairs: Array = self.pairs.compress(self.reaches(threshold))
        return pairs

    def count_below(self, edges: Array) -> Array:
        """Count the rows that score below each of the ascending edges. It needs no column."""
        counts = np.zeros(len(edges), np.int64)
        first, stop = np.searchsorted(edges, self.bounds, "right")
        counts[stop:] = self.n
        if self.n == 0 or first == stop:
            return counts
        inner = least_keys_reaching(edges[first:stop], self.keys.dtype)
        if len(inner) < _EDGES_WORTH_A_SORT:
            counts[first:stop] = [np.count_nonzero(self.keys < edge) for edge in inner]
        else:
            keys = self.keys.copy()
            sort_rows(keys, np.empty(self.n, np.uint32))
            counts[first:stop] = np.searchsorted(keys, inner)
        return counts

    def slices(self) -> Iterator["Rows"]:
        """Yield a few rows at a time, so that what is computed from them takes little memory."""
        for start in range(0, self.n, _SLICE_ROWS):
            rows = slice(start, start + _SLICE_ROWS)
            columns = {name: column[rows] for name, column in self.columns.items()}
            columns["key"] = self.keys[rows]
            yield Rows(len(columns["key"]), columns, self.bounds, self.rank_offset, self.load_keys)


class OrderStatistic(NamedTuple):
    """One observed score, and how many of each class lie on either side of it."""

    score: float
    below: ByClass[int]
    at_or_below: ByClass[int]
    next_score: float | None
    """The next higher of either class, if it is in the same `ScoreCounts`."""


class ClassCounts(NamedTuple):
    """How often one class has each score of a range."""

    scores: Array
    """Distinct and ascending."""
    cumulative: Array
    """The rows of the range below each score, and then all its rows."""
    below: int
    """The rows below the range."""
    total: int

    @property
    def n(self) -> int:
        return int(self.cumulative[-1])

    def count_below(self, score: float) -> int:
        return self.below + int(self.cumulative[bisect_left(self.scores, score, key=float)])

    def count_at_or_below(self, score: float) -> int:
        return self.below + int(self.cumulative[bisect_right(self.scores, score, key=float)])

    def scores_at(self, positions: Collection[int]) -> dict[int, float]:
        """Return those of the class's n-th lowest scores, from 0, that lie in this range."""
        return {
            at: float(self.scores[bisect_right(self.cumulative, at - self.below, key=int) - 1])
            for at in positions
            if 0 <= at - self.below < self.n
        }


class ScoreCounts(NamedTuple):
    """The exact distribution of both classes over one range of scores."""

    genuine: ClassCounts
    impostor: ClassCounts

    @property
    def lowest(self) -> float:
        return min(float(counts.scores[0]) for counts in self if counts.n)

    def below(self, score: float) -> ByClass[int]:
        return ByClass(self.genuine.count_below(score), self.impostor.count_below(score))

    def order_statistic(self, score: float) -> OrderStatistic:
        higher = [counts.scores[bisect_right(counts.scores, score, key=float) :] for counts in self]
        return OrderStatistic(
            score,
            self.below(score),
            ByClass(self.genuine.count_at_or_below(score), self.impostor.count_at_or_below(score)),
            min((float(scores[0]) for scores in higher if len(scores)), default=None),
        )


@dataclass
class CountedRows(Rows):
    """Rows of which only the distribution is at hand, as no column was selected."""

    counts: ClassCounts

    def count_below(self, edges: Array) -> Array:
        below: Array = self.counts.cumulative[self.counts.scores.searchsorted(edges)]
        return below


class RankedBatch(NamedTuple):
    """Comparisons by class. A class that was not selected has no rows."""

    genuine: Rows
    impostor: Rows
    failed_genuine: Rows
    failed_impostor: Rows
    score_counts: Callable[[], ScoreCounts] | None
    """Gives the distribution over a range, in one of the batches. No two such ranges overlap."""
