"""Do two systems fail the same people, or is their fusion promising?"""

import numpy as np

from menagerie_scale.stats.arrays import Counts, sum_of_products
from menagerie_scale.stats.intervals import Tally
from menagerie_scale.stats.overlap import Strata, bands, matched_binomial
from menagerie_scale.tools.compare.animals import beyond_chance, judge_overlap
from menagerie_scale.tools.compare.result import ErrorOverlap, Outlook

_MANY_ERRORS = 100
_FEWEST_FOR_AN_OUTLOOK = 10
_SLIGHT_EXCESS = 0.25
_LARGE_EXCESS = 0.75


def error_overlap(first: Tally, second: Tally, alpha: float) -> ErrorOverlap:
    scored = (first.n > 0) & (second.n > 0)
    a = Tally(first.errors[scored], first.n[scored])
    b = Tally(second.errors[scored], second.n[scored])
    fair_a, fair_b = _fair_shares(a), _fair_shares(b)
    # One score more can raise the fair share by an error, and so halve the chance of passing it.
    strata = Strata(
        bands(a.n), bands(b.n), np.minimum(fair_a, _MANY_ERRORS), np.minimum(fair_b, _MANY_ERRORS)
    )
    table = strata.table([a.errors > fair_a], [b.errors > fair_b])
    overlap = judge_overlap(table, matched_binomial(table), alpha)
    return ErrorOverlap(
        **vars(overlap),
        excess=beyond_chance(overlap.both, overlap.expected, min(overlap.first, overlap.second)),
        first_errors=int(a.errors.sum()),
        second_errors=int(b.errors.sum()),
        joint_ratio=_joint_ratio(a, b),
        shared_errors=_shared_errors(a, b) if np.array_equal(first.n, second.n) else None,
    )


def _fair_shares(tally: Tally) -> Counts:
    """The most errors that leave each subject at or below the rate of all."""
    errors = np.multiply(tally.n, int(tally.errors.sum()), dtype=np.float64)
    return (errors // max(tally.total, 1)).astype(np.int64)


def _joint_ratio(a: Tally, b: Tally) -> float | None:
    """The mean product of a subject's two rates, over the product of the mean rates."""
    if not (a.errors.any() and b.errors.any()):
        return None
    weights = np.minimum(a.n, b.n)
    x, y = a.errors / a.n, b.errors / b.n
    apart = sum_of_products(weights, x) * sum_of_products(weights, y)
    return sum_of_products(weights, x * y) * int(weights.sum()) / apart


def _shared_errors(a: Tally, b: Tally) -> tuple[int, int]:
    """Frechet's bounds, subject by subject."""
    fewest = np.maximum(a.errors + b.errors - a.n, 0)
    return int(fewest.sum()), int(np.minimum(a.errors, b.errors).sum())


def fusion_outlook(rejects: ErrorOverlap) -> Outlook:
    too_few = min(rejects.first, rejects.second) < _FEWEST_FOR_AN_OUTLOOK
    if too_few or rejects.excess is None or rejects.verdict == "untestable":
        return "unknown"
    if rejects.excess < _SLIGHT_EXCESS:
        return "promising"
    return "limited" if rejects.excess < _LARGE_EXCESS else "unpromising"
