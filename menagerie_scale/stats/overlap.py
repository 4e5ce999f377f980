"""Do two sets of subjects overlap more, or less, than chance explains?

Few scores make a subject extreme on any measure, and many make their errors easier to see. So
chance shuffles subjects only within strata of those who have about as many scores.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import Counts, Flags, Floats

Key = TypeVar("Key")
Word = TypeVar("Word", bound=str)


def bands(counts: Counts | Floats, per_doubling: int = 4) -> Counts:
    """Give counts that are about equal one number, and 0 its own."""
    levels = np.maximum(counts, 0.5)
    np.log2(levels, out=levels)
    levels *= per_doubling
    return np.asarray(np.floor(levels, out=levels), np.int32)


class Strata:
    """Subjects in one stratum for each combination of the keys that occurs."""

    def __init__(self, *keys: NDArray[np.integer[Any]]) -> None:
        combined = np.zeros(len(keys[0]), np.int64)
        for key in filter(len, keys):
            lowest = key.min()
            combined *= int(key.max()) - int(lowest) + 1
            combined += key - lowest
            if combined.max() >> 32:  # One more key could overflow.
                combined = np.unique(combined).searchsorted(combined)
        # Counting is faster than sorting, but needs memory for every number up to the largest.
        if combined.max(initial=0) > 4 * len(combined):
            combined = np.unique(combined).searchsorted(combined)
        sizes = np.bincount(combined)
        self.sizes = sizes[sizes > 0]
        self.codes = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[combined]

    def count(self, *sets: Flags | NDArray[np.intp]) -> Floats:
        """Count each set (rows) by stratum (columns). A set is a mask, or a list of places."""
        counts = [np.bincount(self.codes[each], minlength=len(self.sizes)) for each in sets]
        return np.array(counts, np.float64)

    def table(self, first: Sequence[Flags], second: Sequence[Flags]) -> "OverlapTable":
        """Tabulate two ways to put subjects in the same disjoint sets, usually just one set."""
        both = [a & b for a, b in zip(first, second, strict=True)]
        return OverlapTable(self.sizes, self.count(*first), self.count(*second), self.count(*both))


class OverlapTable(NamedTuple):
    """Counts of subjects: `sizes` by stratum, the others by set (rows) and stratum (columns)."""

    sizes: Counts
    first: Floats
    second: Floats
    both: Floats

    @property
    def observed(self) -> int:
        return int(self.both.sum())

    @property
    def means(self) -> Floats:
        """What chance puts in `both`."""
        return self.first * self.second / self.sizes

    @property
    def expected(self) -> float:
        return float(self.means.sum())

    @property
    def variances(self) -> Floats:
        """The overlap's variance in each stratum (Hoeffding, 1951): for one set, hypergeometric."""
        sizes, means = self.sizes, self.means
        within_sets = (means * (sizes - self.first) * (sizes - self.second) / sizes).sum(axis=0)
        between_sets = means.sum(axis=0) ** 2 - (means**2).sum(axis=0)
        return np.asarray((within_sets + between_sets) / np.maximum(sizes - 1, 1))

    def test(self, tail: float | None) -> "OverlapTest":
        """Make a two-sided test from log10 of the smaller tail."""
        log10_p = None if tail is None else tails.doubled(tail)
        return OverlapTest(self.observed, self.expected, log10_p)


class OverlapTest(NamedTuple):
    """`log10_p` is None where there is no test, as when the strata alone decide the overlap."""

    observed: int
    expected: float
    log10_p: float | None

    def verdict(
        self, alpha: float, above: Word, below: Word
    ) -> Word | Literal["not found", "untestable"]:
        if self.log10_p is None:
            return "untestable"
        if self.log10_p >= math.log10(alpha):
            return "not found"
        return above if self.observed > self.expected else below


def fisher_or_mantel_haenszel(table: OverlapTable) -> OverlapTest:
    """For one large set: Fisher's exact test in one stratum, else Cochran-Mantel-Haenszel."""
    variance = table.variances.sum()
    if variance == 0:
        return table.test(None)
    if len(table.sizes) == 1:
        law = table.observed, int(table.sizes[0]), int(table.first[0, 0]), int(table.second[0, 0])
        tail = min(tails.hypergeometric_at_least(*law), tails.hypergeometric_at_most(*law))
        return table.test(tail)
    gap = max(0, abs(table.observed - table.expected) - 0.5)
    return table.test(tails.normal_above(gap / math.sqrt(variance)))


def binomial_bound(table: OverlapTable) -> OverlapTest:
    """For one set of any size: a p-value that is never below the exact one.

    A hypergeometric count is a sum of independent trials, and so is the sum over strata. Its
    tails lie within those of the binomial law with as many trials and the same mean (Hoeffding).
    """
    fewest = int(np.maximum(table.first + table.second - table.sizes, 0).sum())
    trials = int(np.minimum(table.first, table.second).sum()) - fewest
    if trials == 0:
        return table.test(None)
    return table.test(_binomial_tail(table.observed - fewest, trials, table.expected - fewest))


def matched_binomial(table: OverlapTable) -> OverlapTest:
    """For any sets: the binomial law with the overlap's mean and variance.

    A normal tail would be far too thin for rare animals.
    """
    variances = table.variances
    free = variances > 0
    if not free.any():
        return table.test(None)
    observed, mean = int(table.both[:, free].sum()), float(table.means[:, free].sum())
    # A variance as large as the mean is Poisson's, which very many unlikely trials approach.
    chance = max(1 - variances.sum() / mean, 1e-6)
    # The margin keeps a rounding error from adding a trial.
    trials = max(math.ceil(mean / chance - 1e-6), observed)
    return table.test(_binomial_tail(observed, trials, mean))


def _binomial_tail(observed: int, trials: int, mean: float) -> float:
    law = observed, trials, mean / trials
    return min(tails.binomial_at_least(*law), tails.binomial_at_most(*law))


def holm(family: Mapping[Key, OverlapTest]) -> dict[Key, OverlapTest]:
    """Apply Holm's correction. Tests that could not be made count toward the family's size."""
    log10_ps = {key: test.log10_p for key, test in family.items() if test.log10_p is not None}
    corrected = dict(family)
    floor = -math.inf
    for place, key in enumerate(sorted(log10_ps, key=log10_ps.__getitem__)):
        floor = max(floor, log10_ps[key] + math.log10(len(family) - place))
        corrected[key] = family[key]._replace(log10_p=min(0.0, floor))
    return corrected
