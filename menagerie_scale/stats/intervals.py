"""95% intervals for error rates, with the subject as the unit of sampling.

Errors cluster in subjects, so N comparisons say less than N independent trials would. Each
interval is Clopper and Pearson's, on as many trials as would give the variance that was seen.
"""

from typing import NamedTuple

import numpy as np
import scipy

from menagerie_scale.stats.arrays import Counts, Floats, sum_of_products

Interval = tuple[float, float]
"""Low and high end, at 95% confidence."""

_TAIL = 0.025


class Tally(NamedTuple):
    """By subject. An impostor comparison is tallied for both its subjects."""

    errors: Counts
    n: Counts

    @property
    def total(self) -> int:
        return int(self.n.sum())

    @property
    def rate(self) -> float:
        return int(self.errors.sum()) / self.total

    @property
    def subjects(self) -> int:
        return int(np.count_nonzero(self.n))

    def plus(self, failures: Counts) -> "Tally":
        """With each failed comparison counted as an error."""
        return Tally(self.errors + failures, self.n + failures)

    def residuals(self, rate: float) -> Floats:
        residuals: Floats = np.multiply(self.n, -rate)
        residuals += self.errors
        return residuals


def fnmr_interval(genuine: Tally) -> Interval:
    total, rate = genuine.total, genuine.rate
    residuals = genuine.residuals(rate)
    variance = sum_of_products(residuals, residuals) / total**2
    trials = _effective_trials(rate, variance, genuine.subjects, total)
    return clopper_pearson(rate, trials or _genuine_units(genuine))


def fmr_interval(impostor: Tally) -> Interval:
    total, rate = impostor.total // 2, impostor.rate
    residuals = impostor.residuals(rate)
    # Each comparison's own variance is in two subjects' squares: take one away.
    variance = (sum_of_products(residuals, residuals) - total * rate * (1 - rate)) / total**2
    trials = _effective_trials(rate, variance, impostor.subjects, total)
    return clopper_pearson(rate, trials or _impostor_units(impostor))


def eer_interval(eer: float, genuine: Tally, impostor: Tally, w: float) -> Interval:
    """To first order the EER moves by w dFNMR + (1 - w) dFMR."""
    genuines, impostors = genuine.total, impostor.total // 2
    fmr = impostor.rate
    residuals = genuine.residuals(genuine.rate) * (w / genuines)
    residuals += impostor.residuals(fmr) * ((1 - w) / impostors)
    variance = sum_of_products(residuals, residuals) - (1 - w) ** 2 * fmr * (1 - fmr) / impostors
    subjects = int(np.count_nonzero(np.logical_or(genuine.n, impostor.n)))
    if_independent = 1 / (w**2 / genuines + (1 - w) ** 2 / impostors)
    trials = _effective_trials(eer, variance, subjects, if_independent)
    return clopper_pearson(eer, trials or min(_genuine_units(genuine), _impostor_units(impostor)))


def clopper_pearson(rate: float, trials: float) -> Interval:
    errors, others = rate * trials, (1 - rate) * trials
    low = scipy.special.betaincinv(errors, others + 1, _TAIL) if errors else 0
    high = scipy.special.betaincinv(errors + 1, others, 1 - _TAIL) if others else 1
    return float(low), float(high)


def _effective_trials(rate: float, variance: float, subjects: int, most: float) -> float | None:
    """None where the errors cannot show how they cluster."""
    if rate in (0, 1) or subjects < 2:
        return None
    if variance <= 0:
        return most
    return min(most, rate * (1 - rate) / variance * (subjects - 1) / subjects)


def _genuine_units(genuine: Tally) -> float:
    """The trials that there are if a subject's comparisons all go the same way."""
    return genuine.total**2 / sum_of_products(genuine.n, genuine.n)


def _impostor_units(impostor: Tally) -> int:
    """The pairs that share no subject."""
    return impostor.subjects // 2
