"""The two distributions of scores, and the single numbers made of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Separation:
    """Single numbers. None of them ranks systems whose distributions differ in shape."""

    fisher_ratio: float | None
    d_prime: float | None
    divergence: float | None


@dataclass(frozen=True)
class TailRatio:
    """Impostor scores at least as alike as `score`, where the model first expects <= `level`."""

    level: float
    score: float
    observed: int
    expected: float
    ratio: float


@dataclass(frozen=True)
class BinomialFit:
    """The impostor scores, each moved to the nearest multiple of 1 / trials, against the model."""

    trials: int
    largest_gap: float
    """Between the observed and the model's mid-distribution functions."""
    tail: tuple[TailRatio, ...]
    scores: tuple[float, ...]
    """A thinned curve of the model, ascending, with `density`."""
    density: tuple[float, ...]
    """Probability for each unit of score."""


@dataclass(frozen=True)
class DegreesOfFreedom:
    n: float
    p: float
    fit: BinomialFit | None
    """None unless n rounds to between 1 and a million."""


@dataclass(frozen=True)
class ClassShape:
    mean: float
    sd: float
    """Of the population: the variance is divided by N."""
    skewness: float | None
    excess_kurtosis: float | None
    min: float
    max: float
    quantile_levels: tuple[float, ...]
    quantiles: tuple[float, ...]
    """Observed scores, ascending."""


@dataclass(frozen=True)
class ScoreHistogram:
    """Exact counts in equal bins. A score on an edge belongs to the bin on its more alike side."""

    edges: tuple[float, ...]
    """Ascending. The counts have one more entry: the first and last are all beyond the ends."""
    genuine: tuple[int, ...]
    impostor: tuple[int, ...]


@dataclass(frozen=True)
class Distributions:
    genuine: ClassShape
    impostor: ClassShape
    histogram: ScoreHistogram
