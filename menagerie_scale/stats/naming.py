"""Name the subjects whose scores are both far from the rest and too far for chance."""

import math

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats.arrays import TIE_TOLERANCE, Counts, Flags, Floats, per_score

# The subject's average score must lie in the worst quarter of all scores.
_FAR = 0.25 + TIE_TOLERANCE


def name_subjects(
    rank_sum: Floats, scores: Counts, independent_scores: NDArray[np.number], alpha: float
) -> Flags:
    """Flag the subjects whose ranks are high. For goats, negate the sums."""
    mean_rank = per_score(rank_sum, scores)
    named: Flags = mean_rank > _FAR
    if not named.any():
        return named
    # Only p <= alpha can pass. This cheap bound on the rate spares the others the exact one.
    high = np.flatnonzero(mean_rank > 0)
    bound = -1.5 * np.log1p(-4 * mean_rank[high] ** 2)
    tested = high[independent_scores[high] * bound >= -math.log(alpha)]
    p = np.exp(-(independent_scores[tested] * uniform_rate(mean_rank[tested])))
    passed = np.zeros_like(named)
    passed[tested] = p <= benjamini_hochberg_cut(p, int(np.count_nonzero(scores)), alpha)
    return named & passed


def uniform_rate(t: Floats) -> Floats:
    """I(t), where exp(-n I(t)) bounds the chance that n uniform ranks average t or more.

    I(t) is the largest value of l t - log(sinh(l/2) / (l/2)). Any l gives a valid bound.
    """
    y = 2 * np.maximum(t, 1e-3)
    # x = l/2 solves coth(x) - 1/x = y: a Pade start within 5%, then Newton's method.
    x = y * (3 - y**2) / (1 - y**2)
    for _ in range(2):
        coth = 1 / np.tanh(x)
        x -= (coth - 1 / x - y) / (1 / x**2 - (coth**2 - 1))
    rate = x * (y - 1) - np.log(-np.expm1(-2 * x) / (2 * x))
    return np.where(t < 1e-3, 6 * t**2, rate)


def benjamini_hochberg_cut(p: Floats, tests: int, alpha: float) -> float:
    ordered = np.sort(p)
    return float(ordered.max(where=ordered <= alpha * np.arange(1, len(p) + 1) / tests, initial=-1))
