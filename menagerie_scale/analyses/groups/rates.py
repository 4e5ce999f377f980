"""Error rates by group, and the single numbers that sum up how they differ."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from menagerie_scale.analyses.groups.result import Disparity, Fairness, GroupMatrix, GroupRates
from menagerie_scale.stats.arrays import Counts
from menagerie_scale.stats.intervals import Tally, fmr_interval, fnmr_interval
from menagerie_scale.stats.rates import ENOUGH_ERRORS, FEW_SUBJECTS

_TOO_FEW = "Fewer than two groups have this rate."


def group_rates(genuine: Tally, inside: Tally, failures: Counts, missing: bool) -> GroupRates:
    """Each is by subject of the group. `inside` tallies their impostor scores with each other."""
    attempts = Tally(genuine.errors + failures, genuine.n + failures)
    false_matches, false_non_matches = int(inside.errors.sum()) // 2, int(genuine.errors.sum())
    scored = [tally.subjects for tally in (genuine, inside) if tally.total]
    return GroupRates(
        subjects=len(failures),
        missing=missing,
        thin=min(scored, default=0) <= FEW_SUBJECTS,
        genuine=genuine.total,
        impostor=inside.total // 2,
        fmr=inside.rate if inside.total else None,
        fnmr=genuine.rate if genuine.total else None,
        fmr_interval=fmr_interval(inside) if inside.total else None,
        fnmr_interval=fnmr_interval(genuine) if genuine.total else None,
        false_matches=false_matches,
        false_non_matches=false_non_matches,
        fnmr_with_failures=attempts.rate if attempts.total else None,
        fnmr_with_failures_interval=fnmr_interval(attempts) if attempts.total else None,
        fmr_thin=false_matches < ENOUGH_ERRORS,
        fnmr_thin=false_non_matches < ENOUGH_ERRORS,
    )


def group_matrix(
    names: Sequence[str], comparisons: Counts, false_matches: Counts, pooled: bool
) -> GroupMatrix:
    def cells(counts: Counts) -> tuple[tuple[int, ...], ...]:
        if pooled:
            counts = counts + counts.T - np.diag(counts.diagonal())
        return tuple(map(tuple, counts.tolist()))

    totals, errors = cells(comparisons), cells(false_matches)
    fmr = tuple(
        tuple(wrong / total if total else None for wrong, total in zip(*row, strict=True))
        for row in zip(errors, totals, strict=True)
    )
    return GroupMatrix(tuple(names), totals, errors, fmr)


def fairness(groups: Mapping[str, GroupRates]) -> Fairness:
    fmr = _disparity({name: g.fmr for name, g in groups.items() if g.fmr is not None})
    fnmr = _disparity({name: g.fnmr for name, g in groups.items() if g.fnmr is not None})
    return Fairness(
        fmr,
        fnmr,
        garbe=None if fmr.gini is None or fnmr.gini is None else (fmr.gini + fnmr.gini) / 2,
        fdr=None if fmr.gap is None or fnmr.gap is None else 1 - (fmr.gap + fnmr.gap) / 2,
    )


def _disparity(rates: Mapping[str, float]) -> Disparity:
    n = len(rates)
    if n < 2:
        return Disparity(n, None, None, None, None, None, None, _TOO_FEW)
    x = np.array(list(rates.values()))
    high, low, reason = float(x.max()), float(x.min()), None
    if low == 0:
        who = "No group has any error" if high == 0 else "A group has no errors"
        reason = f"{who} of this kind, so a ratio would divide by zero."
    return Disparity(
        groups=n,
        highest=max(rates, key=rates.__getitem__),
        lowest=min(rates, key=rates.__getitem__),
        gap=high - low,
        max_over_min=high / low if low else None,
        max_over_geometric_mean=high / math.exp(np.log(x).mean()) if low else None,
        gini=float(np.abs(x[:, None] - x).sum() / (2 * (n - 1) * x.sum())) if high else None,
        reason=reason,
    )
