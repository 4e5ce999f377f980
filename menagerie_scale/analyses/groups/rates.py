"""Error rates by group, and the single numbers that sum up how they differ."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from menagerie_scale.analyses.groups.result import Disparity, Fairness, GroupMatrix, GroupRates
from menagerie_scale.stats.arrays import Counts
from menagerie_scale.stats.intervals import Tally
from menagerie_scale.stats.rates import error_rates, has_few_subjects

_TOO_FEW = "Fewer than two groups have this rate."


def group_rates(genuine: Tally, inside: Tally, failures: Counts, missing: bool) -> GroupRates:
    """Each is by subject of the group. `inside` tallies their impostor scores with each other."""
    return GroupRates(
        subjects=len(failures),
        missing=missing,
        thin=has_few_subjects(genuine, inside),
        genuine=genuine.total,
        impostor=inside.total // 2,
        **error_rates(genuine, inside, failures),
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
    high, low = float(x.max()), float(x.min())
    reason = None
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
