"""Whether an error rate differs between two systems, on the same subjects, others, or some of each.

On different subjects, the margins of the two rates' own intervals add in quadrature. Shared
subjects move both rates alike, so the margin then shrinks to the share of the variance that is left
in the differences of the subjects' residuals.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from menagerie_scale.stats.arrays import Floats, sum_of_products
from menagerie_scale.stats.intervals import Interval, Tally
from menagerie_scale.stats.rates import DetCurve, Tallies, fnmr_at

Places = NDArray[np.integer[Any]] | slice
Shared = tuple[Places, Places]
"""The places of the subjects whom two systems share: among the first's, and among the second's."""

ALL_SHARED: Shared = slice(None), slice(None)

_CHORD = 1.5
"""The DET curve's slope is measured between an FMR this many times lower and higher."""
_STANDARD_ERRORS_OF_CHANCE = 3


class Residuals(NamedTuple):
    """How far each subject moves a figure, to first order."""

    by_subject: Floats
    subjects: int
    """Those who have comparisons."""
    one_error: float
    """How far one error moves it."""
    one_false_match: float
    false_match_variance: Floats
    """By subject, the binomial variance of their number of false matches."""

    @classmethod
    def of_fnmr(cls, rejects: Tally, weight: float = 1) -> "Residuals":
        step = weight / rejects.total
        nothing = np.zeros(len(rejects.n))
        return cls(rejects.residuals(rejects.rate) * step, rejects.subjects, step, 0, nothing)

    @classmethod
    def of_fmr(cls, accepts: Tally, weight: float = 1) -> "Residuals":
        step = weight / (accepts.total // 2)
        variance = np.multiply(accepts.errors, 1 - accepts.rate, dtype=np.float64)
        return cls(accepts.residuals(accepts.rate) * step, accepts.subjects, step, step, variance)

    @classmethod
    def of_eer(cls, tallies: Tallies, det: DetCurve, eer: float) -> "Residuals":
        """`tallies` are at the EER's threshold."""
        slope = _slope(det, eer, tallies.rejects.total)
        return cls._of_both(tallies, 1 / (1 + slope), slope / (1 + slope))

    @classmethod
    def of_fnmr_at(cls, tallies: Tallies, det: DetCurve, target_fmr: float) -> "Residuals":
        """A subject's false matches push the target's threshold up, and with it the FNMR."""
        return cls._of_both(tallies, 1, _slope(det, target_fmr, tallies.rejects.total))

    @classmethod
    def _of_both(cls, tallies: Tallies, fnmr_weight: float, fmr_weight: float) -> "Residuals":
        fnmr = cls.of_fnmr(tallies.rejects, fnmr_weight)
        fmr = cls.of_fmr(tallies.accepts, fmr_weight)
        return fmr._replace(
            by_subject=fnmr.by_subject + fmr.by_subject,
            subjects=min(fnmr.subjects, fmr.subjects),
            one_error=max(fnmr.one_error, fmr.one_error),
        )


def _slope(det: DetCurve, fmr: float, genuines: int) -> float:
    """How fast the FNMR falls as the FMR rises."""
    low, high = fmr / _CHORD, fmr * _CHORD
    lenient, strict = fnmr_at((low, high), det.target_fmr, np.array(det.false_non_matches, float))
    return (strict - lenient) / genuines / (high - low) if fmr else 0.0


class Estimate(NamedTuple):
    """One system's figure, with its own 95% interval. Without residuals it cannot be paired."""

    value: float
    interval: Interval
    residuals: Residuals | None = None


@dataclass(frozen=True)
class Difference:
    """An error rate under two systems.

    Attributes
    ----------
    before, after : float
        Under the first, and under the second.
    interval : tuple of float
        For `after - before`. Those of figures that are judged together all hold at 95%.
    verdict : str
        "worse" or "better" if the interval lies above or below 0, or else "not shown".
    """

    before: float
    after: float
    interval: Interval
    verdict: Literal["worse", "better", "not shown"]


def difference(
    before: Estimate, after: Estimate, shared: Shared = ALL_SHARED, alpha: float = 0.05
) -> Difference:
    """Judge one figure. For several, divide `alpha` by their number."""
    degrees_of_freedom, scale = math.inf, 1.0
    if before.residuals and after.residuals:
        degrees_of_freedom = max(1, min(before.residuals.subjects, after.residuals.subjects) - 1)
        scale = pairing_factor(before.residuals, after.residuals, shared)
    scale *= float(
        scipy.special.stdtrit(degrees_of_freedom, alpha / 2) / scipy.special.ndtri(0.025)
    )
    below = math.hypot(after.value - after.interval[0], before.interval[1] - before.value)
    above = math.hypot(after.interval[1] - after.value, before.value - before.interval[0])
    change = after.value - before.value
    low, high = max(change - scale * below, -1.0), min(change + scale * above, 1.0)
    if low <= 0 <= high:
        return Difference(before.value, after.value, (low, high), "not shown")
    return Difference(before.value, after.value, (low, high), "worse" if low > 0 else "better")


def pairing_factor(first: Residuals, second: Residuals, shared: Shared) -> float:
    """The standard error of the difference, over what it would be on different subjects."""
    a, b = first.by_subject[shared[0]], second.by_subject[shared[1]]
    products = sum_of_products(a, b)
    # Ids can be equal by accident, so only more agreement than a shuffle would give is paired.
    by_chance = math.sqrt(sum_of_products(a, a) * sum_of_products(b, b) / max(len(a), 1))
    if products <= _STANDARD_ERRORS_OF_CHANCE * by_chance:
        return 1.0
    squares = sum(sum_of_products(each.by_subject, each.by_subject) for each in (first, second))
    squared_differences = squares - 2 * products
    # A false match's own variance is in two subjects' squares, so one is taken away. Counts do not
    # say which false matches both systems make. The safe guess is as many as can be.
    own = sum(r.false_match_variance.sum() * r.one_false_match**2 for r in (first, second)) / 2
    fewer = np.minimum(
        first.false_match_variance[shared[0]], second.false_match_variance[shared[1]]
    )
    in_both = fewer.sum() * first.one_false_match * second.one_false_match
    apart = max(squares - own, squares / 2)
    paired = max(squared_differences - (own - in_both), squared_differences / 2)
    # A few subjects who change show little of the spread, so the most changed counts twice.
    one_more = max(np.abs(a - b).max(), first.one_error, second.one_error) ** 2
    return math.sqrt(min(1, (paired + one_more) / (apart + one_more)))
