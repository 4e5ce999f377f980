"""95% intervals for error rates, with the subject as the unit of sampling.

Errors cluster in subjects, so N comparisons say less than N independent trials would. Each
interval is Clopper and Pearson's, on as many trials as would give the variance that was seen.
The design effect is N over that number of trials.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from menagerie_scale.stats.arrays import Counts, Floats, cached_slices, sum_of_products

Interval = tuple[float, float]
"""Low and high end, at 95% confidence."""

# The "rule of 30": with 30 errors, a rate is known to about 30% at 90% confidence.
ENOUGH_ERRORS = 30
_TAIL = 0.025


class Clustering(NamedTuple):
    """Design effects beside that of the errors, which may be too few to show their own."""

    with_near_misses: float = 1
    """At the looser threshold that has 30 errors more."""
    assumed: float = 1
    """For want of such a threshold."""


class Sizes(NamedTuple):
    """What the subjects' numbers of comparisons come to."""

    total: int
    subjects: int
    squares: float
    largest: int

    @classmethod
    def of(cls, n: Counts) -> "Sizes":
        subjects = int(np.count_nonzero(n))
        return cls(int(n.sum()), subjects, sum_of_products(n, n), int(n.max(initial=0)))


@dataclass(frozen=True)
class Tally:
    """By subject. An impostor comparison is tallied for both its subjects."""

    errors: Counts
    n: Counts
    clustering: Clustering = field(default_factory=Clustering)
    known_sizes: Sizes | None = None

    @cached_property
    def sizes(self) -> Sizes:
        return self.known_sizes or Sizes.of(self.n)

    @property
    def total(self) -> int:
        return self.sizes.total

    @property
    def subjects(self) -> int:
        return self.sizes.subjects

    @cached_property
    def total_errors(self) -> int:
        return int(self.errors.sum())

    @property
    def rate(self) -> float:
        return self.total_errors / self.total

    def with_errors(self, errors: Counts, clustering: Clustering | None = None) -> "Tally":
        """The same comparisons, at another threshold."""
        return Tally(errors, self.n, clustering or Clustering(), self.sizes)

    def plus(self, failures: Counts) -> "Tally":
        """With each failed comparison counted as an error."""
        if not failures.any():
            return self
        return Tally(self.errors + failures, self.n + failures, self.clustering)

    def residuals(self, rate: float) -> Floats:
        residuals: Floats = np.multiply(self.n, -rate)
        residuals += self.errors
        return residuals

    @cached_property
    def squared_residuals(self) -> float:
        """Their sum at the tally's own rate. Most subjects have no error, and need no visit."""
        squares = self.rate**2 * self.sizes.squares
        for part in cached_slices(len(self.n)):
            erring = np.flatnonzero(self.errors[part] != 0)
            errors = self.errors[part][erring].astype(np.float64)
            squares += sum_of_products(errors, errors - 2 * self.rate * self.n[part][erring])
        return max(0.0, squares)


class Rate(NamedTuple):
    """An error rate, and what its interval needs to know of the subjects."""

    errors: int
    total: int
    subjects: int
    own_effect: float
    """The design effect that these errors show."""
    worst_effect: float
    """The design effect if all of a subject's comparisons go the same way."""
    clustering: Clustering

    @property
    def value(self) -> float:
        return self.errors / self.total

    @property
    def design_effect(self) -> float:
        return max(self.own_effect, self.clustering.with_near_misses)

    @property
    def trials(self) -> float:
        """The number of independent comparisons that would say as much."""
        if self.errors < ENOUGH_ERRORS:
            return self._trials_if_few
        return self.total / self.design_effect

    @property
    def _trials_if_few(self) -> float:
        assumed = min(self.clustering.assumed, self.worst_effect)
        return self.total / max(self.design_effect, assumed)

    def interval(self) -> Interval:
        low, high = clopper_pearson(self.value, self.trials)
        return low, max(high, self.least_bound(self.value))

    def least_bound(self, rate: float) -> float:
        """Floors under the upper bound, where one more error could otherwise lower it."""
        # What is assumed of few errors still holds for the first 30 of many.
        of_few = clopper_pearson(min(rate, ENOUGH_ERRORS / self.total), self._trials_if_few)[1]
        # Where one subject has nearly all errors, another's first error makes them look less
        # clustered. So the bound is at least that of one subject who makes all the variance.
        one_subject = math.sqrt(rate * (1 - rate) * self.own_effect / self.total)
        one_subject += 2 * min(rate, one_subject) / self.subjects
        if not 0 < one_subject < 1:
            return of_few
        return max(of_few, clopper_pearson(one_subject, 1 / one_subject)[1])


RateOf = Callable[[Tally], Rate]


def genuine_rate(genuine: Tally) -> Rate:
    return _rate(genuine, 1, genuine.sizes.squares / genuine.total)


def impostor_rate(impostor: Tally) -> Rate:
    # At worst, only pairs that share no subject are independent.
    worst = max(1, (impostor.total // 2) / (impostor.subjects // 2))
    return _rate(impostor, 2, worst)


def _rate(tally: Tally, sides: int, worst: float) -> Rate:
    """`sides` is the number of subjects for whom a comparison is tallied."""
    errors, total, subjects = tally.total_errors // sides, tally.total // sides, tally.subjects
    if errors == total or subjects < 2:
        return Rate(errors, total, subjects, worst, worst, tally.clustering)
    if errors == 0:
        return Rate(errors, total, subjects, 1, worst, tally.clustering)
    if_independent = errors * (1 - errors / total)
    # An impostor comparison's own variance is in two subjects' squares: take one away.
    squares = tally.squared_residuals - (sides - 1) * if_independent
    # An error more for a subject far below the rate would shrink the margin by more than it adds
    # to the rate. So beyond this limit a residual counts linearly, as in Huber's loss.
    limit = math.sqrt(max(squares, if_independent)) / (3 * sides)
    if tally.rate * tally.sizes.largest > limit:
        beyond = np.minimum(tally.residuals(errors / total) + limit, 0)
        squares -= sum_of_products(beyond, beyond)
    effect = squares / if_independent * subjects / (subjects - 1)
    return Rate(errors, total, subjects, max(1, effect), worst, tally.clustering)


def fnmr_interval(genuine: Tally) -> Interval:
    return genuine_rate(genuine).interval()


def fmr_interval(impostor: Tally) -> Interval:
    return impostor_rate(impostor).interval()


def eer_interval(eer: float, genuine: Tally, impostor: Tally, w: float) -> Interval:
    """To first order the EER moves by w dFNMR + (1 - w) dFMR."""
    rates = genuine_rate(genuine), impostor_rate(impostor)
    genuines, impostors = genuine.total, impostor.total // 2
    fmr = impostor.rate
    residuals = genuine.residuals(genuine.rate) * (w / genuines)
    residuals += impostor.residuals(fmr) * ((1 - w) / impostors)
    variance = sum_of_products(residuals, residuals) - (1 - w) ** 2 * fmr * (1 - fmr) / impostors
    subjects = int(np.count_nonzero(np.logical_or(genuine.n, impostor.n)))
    trials = 1 / (w**2 / genuines + (1 - w) ** 2 / impostors)
    if eer in (0, 1):
        trials = min(rate.trials for rate in rates)
    elif variance > 0:
        trials = min(trials, eer * (1 - eer) / variance * (subjects - 1) / subjects)
    low, high = clopper_pearson(eer, trials)
    # Few errors do not show w either, so the EER may follow whichever rate is less certain.
    return low, max(high, *(rate.least_bound(eer) for rate in rates))


def allowing_for_threshold(fnmr: float, at_threshold: Interval, along_curve: Interval) -> Interval:
    """Widen the interval of the FNMR at a target FMR, whose threshold was set on the same scores.

    `along_curve` is the DET curve's FNMR at the two ends of the FMR's interval.
    """
    below = math.hypot(fnmr - at_threshold[0], fnmr - min(along_curve))
    above = math.hypot(at_threshold[1] - fnmr, max(along_curve) - fnmr)
    return max(0.0, fnmr - below), min(1.0, fnmr + above)


def clopper_pearson(rate: float, trials: float) -> Interval:
    errors, others = rate * trials, (1 - rate) * trials
    low = scipy.special.betaincinv(errors, others + 1, _TAIL) if errors else 0
    high = scipy.special.betaincinv(errors + 1, others, 1 - _TAIL) if others else 1
    return float(low), float(high)
