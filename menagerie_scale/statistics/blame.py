"""Whose the errors are (Yager and Dunstone, 3.2, and beyond)."""

import math

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.figures import ConcentrationCurve, Correlation
from menagerie_scale.measurements import Counts, Floats, RoleSums
from menagerie_scale.statistics import tails
from menagerie_scale.statistics.arrays import TIE_TOLERANCE, Flags, largest, sum_of_products

WATCHED = 20


def correlation(means: Floats, errors: Counts) -> Correlation:
    if len(means) < 2 or np.ptp(errors) == 0:
        return Correlation(None, None)
    if (spread := np.ptp(means)) <= TIE_TOLERANCE * np.abs(means).max():
        return Correlation(None, None)
    # Scaled, so that the squares of tiny or huge scores stay within range.
    x, y = (means - means[0]) / spread, errors - errors.mean()
    x -= x.mean()
    r = sum_of_products(x, y) / math.sqrt(sum_of_products(x, x) * sum_of_products(y, y))
    r = max(-1.0, min(1.0, r))
    return Correlation(r, tails.correlation_beyond(r, len(means)))


def error_share(errors: Counts, members: Flags) -> float | None:
    total = int(errors.sum())
    return int(errors[members].sum()) / total if total else None


def concentration_curve(role: RoleSums) -> ConcentrationCurve | None:
    cumulative = np.append(0, np.sort(role.errors[role.errors > 0])[::-1].cumsum())
    subjects, with_errors = int(np.count_nonzero(role.scores)), len(cumulative) - 1
    if with_errors == 0:
        return None

    def share(worst: int) -> float:
        return float(cumulative[min(worst, with_errors)] / cumulative[-1])

    percents = [-(-subjects * percent // 100) for percent in range(101)]
    drawn = sorted({*percents, *(2**power for power in range(percents[1].bit_length()))})
    return ConcentrationCurve(
        subjects=subjects,
        subjects_with_errors=with_errors,
        worst_1_percent=share(percents[1]),
        worst_5_percent=share(percents[5]),
        worst_25_percent=share(percents[25]),
        subject_shares=tuple(worst / subjects for worst in drawn),
        error_shares=tuple(map(share, drawn)),
    )


def worst_subjects(role: RoleSums, bad_side: int) -> NDArray[np.intp]:
    """Most errors first, then the mean rank furthest to the bad side (1 for high, -1 for low)."""
    badness = role.rank_sum * bad_side
    badness /= np.maximum(role.scores, 1)
    # Rounded, so that the order of a sum of floats does not decide between equals.
    badness.round(9, out=badness)
    badness += 2 * role.errors
    badness[role.scores == 0] = -np.inf
    worst = largest(badness, WATCHED)
    return worst[role.scores[worst] > 0]


def always_failed(role: RoleSums) -> NDArray[np.intp]:
    """The subjects whose every comparison failed, most failures first, up to `WATCHED`."""
    failed = np.flatnonzero((role.scores == 0) & (role.failures > 0))
    return failed[largest(role.failures[failed], WATCHED)]
