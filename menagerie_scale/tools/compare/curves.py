"""Over which range of FMR a system is better (Degrees of Freedom: no single number says)."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
import scipy

from menagerie_scale.stats.arrays import Floats
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.intervals import Interval, clopper_pearson
from menagerie_scale.tools.compare.result import Band, FmrRange, System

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

    def intervals(rates: Floats, known: list[tuple[float, Interval]], total: int) -> Floats:
        log_trials = np.interp(
            -np.log(targets[kept]),
            [-math.log(point.target_fmr) for point in points],
            [_log_effective_trials(rate, ends, total) for rate, ends in known],
        )
        return np.array(list(map(clopper_pearson, rates[kept], np.exp(log_trials)))).T

    rejections = [(p.fnmr_with_failures, p.fnmr_with_failures_interval) for p in points]
    at_threshold = intervals(fnmr, rejections, attempts)
    fmr_ends = intervals(targets, [(p.fmr, p.fmr_interval) for p in points], counts.impostor)
    # The threshold was set on these scores. Where its FMR might lie, so might the curve's FNMR.
    along_curve = np.interp(fmr_ends[::-1], targets[::-1], fnmr[::-1])
    below, above = np.hypot(at_threshold - fnmr[kept], along_curve - fnmr[kept])
    low, high = np.clip([fnmr[kept] - below, fnmr[kept] + above], 0, 1)
    columns = np.array([targets[kept], fmr[kept], fnmr[kept], low, high])
    return Band(*map(tuple, columns.tolist()))


def _log_effective_trials(rate: float, ends: Interval, total: int) -> float:
    """The logarithm of the number of independent trials that would give this interval."""

    def too_wide(log_trials: float) -> float:
        low, high = clopper_pearson(rate, math.exp(log_trials))
        return (high - low) - (ends[1] - ends[0])

    fewest = math.log(0.1)
    if too_wide(fewest) <= 0:
        return fewest
    return float(scipy.optimize.brentq(too_wide, fewest, math.log(2 * total)))


def fmr_ranges(systems: Sequence[System]) -> tuple[FmrRange, ...]:
    """Intervals that lie apart show a difference however the systems' errors are correlated."""
    targets = min((system.det.target_fmr for system in systems), key=len)

    def better(place: int) -> str | None:
        best, *others = sorted(systems, key=lambda system: system.det.fnmr[place])
        is_shown = all(best.det.fnmr_high[place] < other.det.fnmr_low[place] for other in others)
        return best.name if is_shown else None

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
