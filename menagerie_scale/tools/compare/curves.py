"""Over which range of FMR a system is better (Degrees of Freedom: no single number says)."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
import scipy

from menagerie_scale.stats.arrays import Floats
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.intervals import Interval, allowing_for_threshold, clopper_pearson
from menagerie_scale.stats.rates import OperatingPoint, fnmr_at
from menagerie_scale.tools.compare.result import Band, FmrRange, System

Pairing = dict[frozenset[str], Floats]
"""By the names of two systems, their `pairing_factors` at each target FMR."""

_HIGHEST_FMR = 0.51
_LEAST_EXPECTED_ERRORS = 3
# Among so many targets, equal systems part at one or two in a row, most of all where scores tie.
_SHORTEST_RUN = 3


def band(figures: Figures) -> Band:
    """An audit has intervals by subject at its operating points, and exact counts between them."""
    det, counts, points = figures.det, figures.counts, figures.operating_points
    if not points:
        return Band((), (), (), (), ())
    attempts = counts.genuine + counts.missing_genuine
    targets = np.array(det.target_fmr)
    fmr = np.array(det.false_matches) / counts.impostor
    fnmr = (np.array(det.false_non_matches) + counts.missing_genuine) / attempts
    kept = (targets <= _HIGHEST_FMR) & (targets * counts.impostor >= _LEAST_EXPECTED_ERRORS)

    def between_points(log_trials: list[float]) -> Floats:
        known = [-math.log(point.target_fmr) for point in points]
        return np.asarray(np.exp(np.interp(-np.log(targets), known, log_trials)))

    genuine_trials = between_points([_log_attempts(point, attempts) for point in points])
    impostor_trials = between_points(
        [_log_effective_trials(p.fmr, p.fmr_interval, counts.impostor) for p in points]
    )
    stated = {p.target_fmr: p.fnmr_with_failures_interval for p in points if p.effective_attempts}

    def interval(place: int) -> Interval:
        if targets[place] in stated:
            return stated[targets[place]]
        at_threshold = clopper_pearson(fnmr[place], genuine_trials[place])
        fmr_ends = clopper_pearson(targets[place], impostor_trials[place])
        along_curve = fnmr_at(fmr_ends, det.target_fmr, fnmr)
        return allowing_for_threshold(fnmr[place], at_threshold, along_curve)

    low, high = np.transpose([interval(place) for place in np.flatnonzero(kept).tolist()])
    columns = np.array([targets[kept], fmr[kept], fnmr[kept], low, high])
    return Band(*map(tuple, columns.tolist()))


def _log_attempts(point: OperatingPoint, attempts: int) -> float:
    if point.effective_attempts:
        return math.log(point.effective_attempts)
    ends = point.fnmr_with_failures_interval
    return _log_effective_trials(point.fnmr_with_failures, ends, attempts)


def _log_effective_trials(rate: float, ends: Interval, total: int) -> float:
    """The logarithm of the number of independent trials that would give this interval."""

    def too_wide(log_trials: float) -> float:
        low, high = clopper_pearson(rate, math.exp(log_trials))
        return (high - low) - (ends[1] - ends[0])

    fewest = math.log(0.1)
    if too_wide(fewest) <= 0:
        return fewest
    return float(scipy.optimize.brentq(too_wide, fewest, math.log(2 * total)))


def fmr_ranges(systems: Sequence[System], pairing: Pairing) -> tuple[FmrRange, ...]:
    targets = min((system.det.target_fmr for system in systems), key=len)

    def beats(best: System, other: System, at: int) -> bool:
        # The margins are added whole, and not in quadrature, since so many targets are tried.
        gap = other.det.fnmr[at] - best.det.fnmr[at]
        margins = gap + best.det.fnmr_high[at] - other.det.fnmr_low[at]
        return bool(gap > margins * pairing[frozenset((best.name, other.name))][at])

    def better(place: int) -> str | None:
        best, *others = sorted(systems, key=lambda system: system.det.fnmr[place])
        return best.name if all(beats(best, other, place) for other in others) else None

    outcomes: list[str | None] = []
    for name, places in groupby(range(len(targets)), better):
        length = len(list(places))
        outcomes += [name if length >= _SHORTEST_RUN else None] * length
    runs = ((name, list(run)) for name, run in groupby(range(len(targets)), outcomes.__getitem__))
    return tuple(FmrRange(targets[run[-1]], targets[run[0]], name) for name, run in runs)


def crossings(ranges: Sequence[FmrRange]) -> tuple[Interval, ...]:
    decided = [each for each in ranges if each.better is not None]
    return tuple(
        (lower.highest_fmr, higher.lowest_fmr)
        for higher, lower in pairwise(decided)
        if higher.better != lower.better
    )


def measured_curves_cross(first: Band, second: Band) -> bool:
    gaps = [a - b for a, b in zip(first.fnmr, second.fnmr, strict=False)]
    return min(gaps, default=0) < 0 < max(gaps, default=0)
