"""The shapes of the two classes, and the single numbers that the second paper discusses."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from menagerie_scale.stats.arrays import Counts, Floats, in_units
from menagerie_scale.stats.measurements import QUANTILE_LEVELS, Histogram, Shape


@dataclass(frozen=True)
class Separation:
    """How far apart the classes lie. No such number ranks systems whose scores differ in shape.

    Attributes
    ----------
    fisher_ratio, d_prime
        The squared gap between the means over the sum of the variances, and the root of twice that.
    divergence
        The symmetric Kullback-Leibler divergence of two normal laws. Each is None if undefined.
    """

    fisher_ratio: float | None
    d_prime: float | None
    divergence: float | None


@dataclass(frozen=True)
class TailRatio:
    """One point in the tail of the impostor scores, against the binomial model.

    Attributes
    ----------
    level, score
        The model expects a share of at most `level` to be at least as alike as `score`.
    observed, expected, ratio
        How many scores are, how many the model expects, and the first over the second.
    """

    level: float
    score: float
    observed: int
    expected: float
    ratio: float


@dataclass(frozen=True)
class BinomialFit:
    """The impostor scores against the binomial model.

    Attributes
    ----------
    trials
        The model's trials. Each score is moved to the nearest multiple of 1 / trials.
    largest_gap, tail
        The largest gap between the two mid-distribution functions, and the tail by decades.
    scores, density
        A thinned curve of the model, ascending, in probability for each unit of score.
    """

    trials: int
    largest_gap: float
    tail: tuple[TailRatio, ...]
    scores: tuple[float, ...]
    density: tuple[float, ...]


@dataclass(frozen=True)
class DegreesOfFreedom:
    """The binomial model that has the impostor scores' mean and variance.

    Attributes
    ----------
    n, p
        The degrees of freedom, p (1 - p) / variance, and the mean score.
    fit
        How well the model holds. None unless n rounds to between 1 and a million.
    """

    n: float
    p: float
    fit: BinomialFit | None


@dataclass(frozen=True)
class ClassShape:
    """The distribution of the genuine or the impostor scores, in the input's units.

    Attributes
    ----------
    mean, sd, skewness, excess_kurtosis, min, max
        Moments are divided by N, not N - 1. Skewness and kurtosis are None if all scores are equal.
    quantile_levels, quantiles
        Shares from 0.001 to 0.999, and the observed score at each, ascending.
    """

    mean: float
    sd: float
    skewness: float | None
    excess_kurtosis: float | None
    min: float
    max: float
    quantile_levels: tuple[float, ...]
    quantiles: tuple[float, ...]


@dataclass(frozen=True)
class ScoreHistogram:
    """Exact counts in equal bins. A score on an edge belongs to the bin on its more alike side.

    Attributes
    ----------
    edges, genuine, impostor
        The edges ascend. Each class has one count more: its first and last lie beyond the ends.
    """

    edges: tuple[float, ...]
    genuine: tuple[int, ...]
    impostor: tuple[int, ...]


@dataclass(frozen=True)
class Distributions:
    """The scores of the two classes.

    Attributes
    ----------
    genuine, impostor, histogram
        The moments and quantiles of each class, and the counts of both in the same bins.
    """

    genuine: ClassShape
    impostor: ClassShape
    histogram: ScoreHistogram


_DRAWN_POINTS = 400


def class_shape(shape: Shape, sign: int) -> ClassShape:
    _, third, fourth = shape.central_moments
    variance = _variance(shape)
    sd = math.sqrt(variance)
    kurtosis = _ratio(fourth, variance * variance)
    low, high = _ascending(np.array([shape.minimum, shape.maximum]), sign)
    return ClassShape(
        mean=in_units(shape.mean, sign),
        sd=sd,
        skewness=_ratio(sign * third, variance * sd),
        excess_kurtosis=None if kurtosis is None else kurtosis - 3,
        min=low,
        max=high,
        quantile_levels=QUANTILE_LEVELS,
        quantiles=_ascending(shape.quantiles, sign),
    )


def score_histogram(histogram: Histogram, sign: int) -> ScoreHistogram:
    return ScoreHistogram(
        edges=_ascending(histogram.edges, sign),
        genuine=tuple(histogram.genuine[::sign].tolist()),
        impostor=tuple(histogram.impostor[::sign].tolist()),
    )


def separation(genuine: Shape, impostor: Shape) -> Separation:
    """The paper prints a sum of the means in Fisher's ratio. It is their difference."""
    difference = float(genuine.mean - impostor.mean)
    squared = difference * difference
    vg, vi = _variance(genuine), _variance(impostor)
    fisher_ratio = _ratio(squared, vg + vi)
    one_way, other_way = _ratio(vg + squared, vi), _ratio(vi + squared, vg)
    return Separation(
        fisher_ratio=fisher_ratio,
        d_prime=None if fisher_ratio is None else math.sqrt(2 * fisher_ratio),
        divergence=None if one_way is None or other_way is None else (one_way + other_way) / 2 - 1,
    )


def degrees_of_freedom(
    impostor: Shape, lattice: Counts | None, sign: int
) -> DegreesOfFreedom | None:
    """Of the binomial that has the impostor scores' mean and variance."""
    if not all(0 <= sign * end <= 1 for end in (impostor.minimum, impostor.maximum)):
        return None
    p = in_units(impostor.mean, sign)
    if (n := _ratio(p * (1 - p), _variance(impostor))) is None:
        return None
    return DegreesOfFreedom(n, p, None if lattice is None else _binomial_fit(lattice, p, sign))


def _binomial_fit(observed: Counts, p: float, sign: int) -> BinomialFit:
    trials = len(observed) - 1
    total = int(observed.sum())
    grid = np.arange(trials + 1)
    ways = -scipy.special.betaln(grid + 1, trials - grid + 1) - math.log(trials + 1)
    model = np.exp(ways + scipy.special.xlogy(grid, p) + scipy.special.xlog1py(trials - grid, -p))
    excess = observed / total - model
    drawn = grid[model >= 0.001 / total * model.max()]
    drawn = drawn[:: len(drawn) // _DRAWN_POINTS + 1]
    inward = slice(None, None, -sign)
    return BinomialFit(
        trials=trials,
        largest_gap=float(np.abs(excess.cumsum() - excess / 2).max()),
        tail=tuple(_tail_ratios(grid[inward] / trials, observed[inward], model[inward])),
        scores=tuple((drawn / trials).tolist()),
        density=tuple((model[drawn] * trials).tolist()),
    )


def _tail_ratios(scores: Floats, observed: Counts, model: Floats) -> Iterator[TailRatio]:
    """The arrays start at the most alike score."""
    total = int(observed.sum())
    model_tail = model.cumsum()
    for level in (10.0**-power for power in itertools.count(1)):
        last = int(model_tail.searchsorted(level, "right")) - 1
        if level * total < 3 or last < 0 or model_tail[last] == 0:
            return
        count = int(observed[: last + 1].sum())
        expected = float(model_tail[last]) * total
        yield TailRatio(level, float(scores[last]), count, expected, count / expected)


def _variance(shape: Shape) -> float:
    """Exactly zero for equal scores, whatever rounding left."""
    return float(shape.central_moments[0]) if shape.minimum < shape.maximum else 0.0


def _ratio(numerator: float, denominator: float) -> float | None:
    if denominator == 0 or not math.isfinite(denominator):
        return None
    ratio = float(numerator) / denominator
    return ratio + 0.0 if math.isfinite(ratio) else None


def _ascending(similarities: Floats, sign: int) -> tuple[float, ...]:
    return tuple(in_units(value, sign) for value in similarities[::sign])
