"""Each class's exact distribution: its moments, order statistics and histogram."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from menagerie_scale.engine.batches import (
    ByClass,
    ClassCounts,
    OrderStatistic,
    RankedBatch,
    ScoreCounts,
)
from menagerie_scale.engine.groupby import Aggregation, Selection
from menagerie_scale.engine.profile import Profile
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.ranks import power_sums, rank_power_sums
from menagerie_scale.stats.measurements import QUANTILE_LEVELS, Histogram, RankMoments, Shape

Result = TypeVar("Result")

Positions = ByClass[Collection[int]]
"""Places in each class's ascending order, from 0."""

_BINS = 200
_MOST_LATTICE_STEPS = 10**6


@dataclass
class ByRange(Aggregation[list[Result]]):
    """Applies a function to the counts of each range of scores, from least to most alike."""

    function: Callable[[ScoreCounts], Result]
    phase: str = "Looking up scores"

    def selection(self) -> Selection:
        return Selection(columns=())

    def empty(self) -> list[Result]:
        return []

    def chunk(self, results: list[Result], batch: RankedBatch) -> None:
        if batch.score_counts:
            results.append(self.function(batch.score_counts()))


class RangeMoments(NamedTuple):
    """One class within one range. A rank is the scores below less the scores above."""

    n: int
    origin: float
    score_powers: tuple[float, ...]
    """Sums of the first four powers of score - origin."""
    rank_squares: float
    rank_fourth_powers: float
    first_rank: int
    last_rank: int
    largest_rank_step: int

    @classmethod
    def of(cls, counts: ClassCounts) -> "RangeMoments":
        scores, cumulative, n = counts.scores, counts.cumulative, counts.n
        offset = 2 * counts.below + n - counts.total
        median = float(scores[cumulative.searchsorted(cumulative[-1] // 2, "right") - 1])
        squares, fourth_powers, largest_step = rank_power_sums(cumulative, offset)
        return cls(
            n=n,
            origin=median,
            score_powers=power_sums(scores, cumulative, median),
            rank_squares=squares,
            rank_fourth_powers=fourth_powers,
            first_rank=int(cumulative[1]) - n + offset,
            last_rank=int(cumulative[-2]) + offset,
            largest_rank_step=largest_step,
        )


class ClassDistribution(NamedTuple):
    moments: list[RangeMoments]
    order_statistics: dict[int, OrderStatistic]
    """By position."""

    @property
    def n(self) -> int:
        return sum(each.n for each in self.moments)

    def rank_moments(self) -> RankMoments:
        steps = [each.largest_rank_step for each in self.moments]
        steps += [higher.first_rank - lower.last_rank for lower, higher in pairwise(self.moments)]
        scale = 2.0 * self.n
        return RankMoments(
            self.n,
            sum(each.rank_squares for each in self.moments) / scale**2,
            sum(each.rank_fourth_powers for each in self.moments) / scale**4,
            max(steps) / scale,
        )


class Distribution(NamedTuple):
    """What `describe_ranges` found, joined."""

    genuine: ClassDistribution
    impostor: ClassDistribution
    lowest_scores: list[float]
    """Of each range."""
    profiles: list[Profile]

    @classmethod
    def joined(cls, ranges: Sequence["Distribution"]) -> "Distribution":
        whole = cls(ClassDistribution([], {}), ClassDistribution([], {}), [], [])
        for each in ranges:
            for total, part in ((whole.genuine, each.genuine), (whole.impostor, each.impostor)):
                total.moments.extend(part.moments)
                total.order_statistics.update(part.order_statistics)
            whole.lowest_scores.extend(each.lowest_scores)
            whole.profiles.extend(each.profiles)
        return whole

    def shapes(self) -> ByClass[Shape]:
        """Return each class's moments and quantiles. They need the `shape_positions`."""
        return ByClass(_shape(self.genuine, 0), _shape(self.impostor, 1))


def describe_ranges(positions: Positions) -> ByRange[Distribution]:
    """Return the aggregation of each range's moments, and of the scores at these positions."""
    return ByRange(partial(_describe, positions=positions))


def _describe(counts: ScoreCounts, positions: Positions) -> Distribution:
    def of_class(own: ClassCounts, wanted: Collection[int]) -> ClassDistribution:
        found = {at: counts.order_statistic(score) for at, score in own.scores_at(wanted).items()}
        return ClassDistribution([RangeMoments.of(own)] if own.n else [], found)

    return Distribution(
        of_class(counts.genuine, positions.genuine),
        of_class(counts.impostor, positions.impostor),
        [counts.lowest],
        [Profile.of(counts)],
    )


def shape_positions(n: int) -> list[int]:
    """Return the positions of the lowest of n scores, the quantiles and the highest."""
    # In whole numbers, since a float product could round across a position.
    quantiles = [(round(1000 * level) * n - 1) // 1000 for level in QUANTILE_LEVELS]
    return [0, *quantiles, n - 1]


def _shape(distribution: ClassDistribution, which: int) -> Shape:
    n = distribution.n
    lowest, *quantiles, highest = (distribution.order_statistics[at] for at in shape_positions(n))
    return Shape(
        *_score_moments(distribution.moments),
        minimum=lowest.score,
        maximum=highest.score,
        scores_at_maximum=n - highest.below[which],
        quantiles=np.array([quantile.score for quantile in quantiles]),
    )


def _score_moments(ranges: Sequence[RangeMoments]) -> tuple[float, tuple[float, float, float]]:
    """Return the mean, and the second, third and fourth moments about it."""
    powers = np.array([(each.n, *each.score_powers) for each in ranges]).T
    origins = np.array([each.origin for each in ranges])
    n = powers[0].sum()
    with np.errstate(over="ignore", invalid="ignore"):
        # From one of the scores, so that a large offset cancels before anything is rounded.
        base = origins[len(origins) // 2]
        mean_over_base = (powers[1] + powers[0] * (origins - base)).sum() / n
        shifts = (origins - base) - mean_over_base

        def moment(k: int) -> float:
            terms = (math.comb(k, i) * powers[i] @ shifts ** (k - i) for i in range(k + 1))
            return float(sum(terms) / n)

        return float(base + mean_over_base), (moment(2), moment(3), moment(4))


@dataclass
class Histograms(Aggregation[list[Histogram]]):
    """Counts each class between ascending edges, for several sets of edges at once."""

    edges: Sequence[Array]
    totals: ByClass[int]

    def __post_init__(self) -> None:
        self._all_edges = np.unique(np.concatenate(self.edges))

    def selection(self) -> Selection:
        return Selection(columns=())

    def empty(self) -> Array:
        return np.zeros((2, len(self._all_edges)), np.int64)

    def chunk(self, below: Array, batch: RankedBatch) -> None:
        below[0] += batch.genuine.count_below(self._all_edges)
        below[1] += batch.impostor.count_below(self._all_edges)

    def finalize(self, below: Array) -> list[Histogram]:
        histograms = []
        for edges in self.edges:
            genuine, impostor = below[:, self._all_edges.searchsorted(edges)]
            genuine = np.diff(genuine, prepend=0, append=self.totals.genuine)
            impostor = np.diff(impostor, prepend=0, append=self.totals.impostor)
            histograms.append(Histogram(edges, genuine, impostor))
        return histograms


def histogram_edges(shapes: ByClass[Shape]) -> Array:
    """Return equal bins over the scores, which are not stretched to reach a far outlier."""
    inner_low = min(float(shape.quantiles[1]) for shape in shapes)
    inner_high = max(float(shape.quantiles[-2]) for shape in shapes)
    reach = inner_high - inner_low if inner_high > inner_low else math.inf
    low = max(min(shape.minimum for shape in shapes), inner_low - reach)
    high = min(max(shape.maximum for shape in shapes), inner_high + reach)
    seen = np.array([[shape.minimum, *shape.quantiles, shape.maximum] for shape in shapes])
    if (seen % 1 == 0).all() and max(-low, high) < 2**52:
        # Whole numbers of steps in a bin, or an integer matcher's histogram would be a comb.
        width = math.ceil((high - low + 1) / _BINS)
        return np.arange(math.floor(low) - 0.5, high + width, width)
    shares = np.linspace(0, 1, _BINS + 1)
    return np.unique(low * (1 - shares) + math.nextafter(high, math.inf) * shares)


def lattice_edges(impostor: Shape, sign: int) -> Array:
    """Return edges midway between the values of the binomial with this mean and variance."""
    mean, variance = sign * impostor.mean, impostor.central_moments[0]
    ends = sign * impostor.minimum, sign * impostor.maximum
    if min(ends) < 0 or max(ends) > 1 or not variance > 0:
        return np.empty(0)
    steps = mean * (1 - mean) / variance
    if not 0.5 < steps < _MOST_LATTICE_STEPS + 0.5:
        return np.empty(0)
    return np.sort(sign * (np.arange(round(steps)) + 0.5) / round(steps))
