"""Whether one value of a condition has more or fewer errors than the others."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from menagerie_scale.stats.arrays import Floats, sum_of_products
from menagerie_scale.stats.intervals import Tally
from menagerie_scale.stats.overlap import OverlapTest
from menagerie_scale.stats.tails import binomial_at_least, binomial_at_most, doubled


def contrasts(values: Sequence[Tally], whole: Tally, sides: int) -> list[OverlapTest]:
    """Test each value against the rest of `whole`. `sides` is 2 for impostor tallies, else 1.

    If values do not matter, a value's share of the errors is binomial. Errors cluster in subjects,
    so both counts are first divided by the design effect of the difference in rates.
    """
    errors = whole.total_errors // sides
    rate = whole.rate if whole.total else 0.0
    spreads = [_Spread.of(each, rate) for each in values if each.total]
    pairs = sum(each.pairs for each in spreads)
    within = max(0.0, sum(each.cross_products for each in spreads) / pairs) if pairs else 0.0
    tests = []
    for own in values:
        observed, share = own.total_errors // sides, own.total / max(whole.total, 1)
        log10_p = None
        if 0 < share < 1 and 0 < rate < 1:
            effect = _design_effect(own, rest_of(whole, own), rate, within, sides)
            counts = observed / effect, errors / effect, share
            log10_p = doubled(min(binomial_at_least(*counts), binomial_at_most(*counts)))
        tests.append(OverlapTest(observed, errors * share, log10_p))
    return tests


def rest_of(whole: Tally, own: Tally) -> Tally:
    return Tally(whole.errors - own.errors, whole.n - own.n)


class _Spread(NamedTuple):
    """A comparison's residual is its error, 0 or 1, less the rate."""

    residuals: Floats
    """Summed by subject."""
    squares: float
    """Summed over single comparisons."""
    cross_products: float
    pairs: float
    """These two are summed over the pairs of one subject's comparisons."""

    @classmethod
    def of(cls, tally: Tally, pooled_rate: float) -> "_Spread":
        # A few subjects lie too near their own rate to show their spread, so it is moved.
        effective_subjects = tally.total**2 / sum_of_products(tally.n, tally.n)
        rate = tally.rate + (pooled_rate - tally.rate) / math.sqrt(effective_subjects)
        residuals, errors = tally.residuals(rate), tally.total_errors
        squares = errors * (1 - rate) ** 2 + (tally.total - errors) * rate**2
        cross_products = sum_of_products(residuals, residuals) - squares
        return cls(residuals, squares, cross_products, sum_of_products(tally.n, tally.n - 1))


def _design_effect(own: Tally, rest: Tally, rate: float, within: float, sides: int) -> float:
    """Return the larger of what these subjects show, and what all values together suggest.

    A value with few errors cannot show how they cluster. `within` is the covariance of two
    comparisons of one subject under one value. The part of it that belongs to the subject under
    any value cancels in the difference, as in a paired test.
    """
    a, b = _Spread.of(own, rate), _Spread.of(rest, rate)
    u, v = sides / own.total, sides / rest.total
    independent = rate * (1 - rate) * (u + v)
    across = sum_of_products(a.residuals, b.residuals)
    seen = a.cross_products * u**2 + b.cross_products * v**2 - 2 * across * u * v
    seen_alone = (a.squares * u**2 + b.squares * v**2) / sides
    shared = min(max(across, 0.0), within * sum_of_products(own.n, rest.n))
    expected = within * (a.pairs * u**2 + b.pairs * v**2) - 2 * shared * u * v
    return 1 + max(0.0, seen / max(independent, seen_alone), expected / independent)
