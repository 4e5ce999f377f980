"""Do two systems fail the same people, or is their fusion promising?"""

import numpy as np

from menagerie_scale.stats.arrays import Counts, sum_of_products
from menagerie_scale.stats.intervals import Tally
from menagerie_scale.stats.quartiles import count_strata
from menagerie_scale.tools.compare.chance import beyond_chance, crossed, matches, verdict
from menagerie_scale.tools.compare.population import Population
from menagerie_scale.tools.compare.result import ErrorOverlap, Outlook

_MANY_ERRORS = 100
FEWEST_FOR_AN_OUTLOOK = 10
_SLIGHT, _MOST = 0.25, 0.75


def false_reject_overlap(first: Population, second: Population, alpha: float) -> ErrorOverlap:
    a, b = (
        Tally(each["genuine_errors"] + failures, each["genuine_count"] + failures)
        for each in (first, second)
        for failures in [each["genuine_failures"]]
    )
    return _overlap(a, b, alpha)


def false_accept_overlap(first: Population, second: Population, alpha: float) -> ErrorOverlap:
    a, b = (Tally(each["impostor_errors"], each["impostor_count"]) for each in (first, second))
    return _overlap(a, b, alpha)


def _overlap(first: Tally, second: Tally, alpha: float) -> ErrorOverlap:
    scored = (first.n > 0) & (second.n > 0)
    a, b = (Tally(errors[scored], scores[scored]) for errors, scores in (first, second))
    fair_a, fair_b = _fair_shares(a), _fair_shares(b)
    # One score more can raise the fair share by an error, and so halve the chance of passing it.
    strata = crossed(
        count_strata(a.n, b.n, "mean"),
        *(np.minimum(fair, _MANY_ERRORS) for fair in (fair_a, fair_b)),
    )
    above_a, above_b = a.errors > fair_a, b.errors > fair_b
    both, expected, log10_p = matches([above_a], [above_b], strata)
    in_first, in_second = int(above_a.sum()), int(above_b.sum())
    return ErrorOverlap(
        subjects=len(strata),
        first=in_first,
        second=in_second,
        both=both,
        expected=expected,
        log10_p=log10_p,
        verdict=verdict(log10_p, both > expected, alpha),
        excess=beyond_chance(both, expected, min(in_first, in_second)),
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
    weights, x, y = np.minimum(a.n, b.n), a.errors / a.n, b.errors / b.n
    apart = sum_of_products(weights, x) * sum_of_products(weights, y)
    return sum_of_products(weights, x * y) * int(weights.sum()) / apart


def _shared_errors(a: Tally, b: Tally) -> tuple[int, int]:
    """Frechet's bounds, subject by subject."""
    fewest = np.maximum(a.errors + b.errors - a.n, 0)
    return int(fewest.sum()), int(np.minimum(a.errors, b.errors).sum())


def fusion_outlook(rejects: ErrorOverlap) -> Outlook:
    too_few = min(rejects.first, rejects.second) < FEWEST_FOR_AN_OUTLOOK
    if too_few or rejects.excess is None or rejects.verdict == "untestable":
        return "unknown"
    if rejects.excess < _SLIGHT:
        return "promising"
    return "limited" if rejects.excess < _MOST else "unpromising"
