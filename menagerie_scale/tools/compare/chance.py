"""How often two audits would agree on a subject by chance.

Few scores make a subject extreme in both audits, and many give them errors in both. Neither is
likeness between systems, so chance shuffles subjects only within strata of similar counts.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from menagerie_scale.io.arrow import from_numpy, values_of
from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import Counts, Flags
from menagerie_scale.tools.compare.result import ChanceVerdict

_NO_VARIANCE = 1e-9
_LEAST_CHANCE = 1e-6


class Matches(NamedTuple):
    observed: int
    expected: float
    log10_p: float | None


def crossed(*strata: Counts) -> Counts:
    """Number the combinations that occur."""
    codes = np.zeros(len(strata[0]), np.int64)
    for each in strata:
        combined = from_numpy(codes * (int(each.max(initial=0)) + 1) + each)
        codes = values_of(combined.dictionary_encode().indices).astype(np.int64)
    return codes


def matches(first: Sequence[Flags], second: Sequence[Flags], strata: Counts) -> Matches:
    """The subjects who are in the same one of several disjoint sets in both audits."""
    sizes = np.bincount(strata)
    m = np.maximum(sizes, 1).astype(np.float64)

    def tally(sets: Sequence[Flags]) -> np.ndarray:
        return np.array([np.bincount(strata[flags], minlength=len(m)) for flags in sets], float)

    a, b = tally(first), tally(second)
    observed = tally([x & y for x, y in zip(first, second, strict=True)]).sum(axis=0)
    means = (a * b).sum(axis=0) / m
    # Hoeffding's (1951) variance of a sum over a random permutation.
    variances = (m * means - (a * b * (a + b)).sum(axis=0) / m + means**2) / np.maximum(m - 1, 1)
    free = variances > _NO_VARIANCE
    log10_p = None
    if free.any():
        log10_p = _tail(int(observed[free].sum()), means[free].sum(), variances[free].sum())
    return Matches(int(observed.sum()), float(means.sum()), log10_p)


def _tail(observed: int, mean: float, variance: float) -> float:
    """Of the binomial with these moments: a normal tail is far too thin for rare animals."""
    trials = max(math.ceil(mean / max(1 - variance / mean, _LEAST_CHANCE) - 1e-6), observed)
    sides = (tails.binomial_at_least, tails.binomial_at_most)
    return tails.doubled(min(side(observed, trials, float(mean / trials)) for side in sides))


def verdict(log10_p: float | None, is_above: bool, alpha: float) -> ChanceVerdict:
    if log10_p is None:
        return "untestable"
    if log10_p >= math.log10(alpha):
        return "not found"
    return "above chance" if is_above else "below chance"


def beyond_chance(observed: int, expected: float, most: int) -> float | None:
    """0 at chance, and 1 at the most that is possible."""
    return (observed - expected) / (most - expected) if most - expected > _NO_VARIANCE else None
