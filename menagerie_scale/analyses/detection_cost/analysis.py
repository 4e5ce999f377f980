"""minDCF and minCllr, exactly, from the convex hull of the ROC.

A corner of the whole hull is a corner of its own range's hull, so each range of scores sends on
only those few points.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy

from menagerie_scale.analyses.base import Analysis, Outcome
from menagerie_scale.analyses.detection_cost.view import DetectionCost
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.batches import ScoreCounts
from menagerie_scale.engine.distribution import ByRange
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.trial import Trial
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.arrays import in_units
from menagerie_scale.stats.measurements import Measurements

_POINTS_AT_ONCE = 1 << 16


class RocPoints(NamedTuple):
    """Ascending thresholds, and the scores of each class that they reject."""

    thresholds: Array
    genuine: Array
    impostor: Array


def convex_hull(*parts: RocPoints) -> RocPoints:
    """The hull's edges are the blocks that isotonic regression (PAV) pools."""
    points = RocPoints(*map(np.concatenate, zip(*parts, strict=True)))
    if len(points.thresholds) < 3:
        return points
    genuine, rows = np.diff(points.genuine), np.diff(points.genuine + points.impostor)
    corners = scipy.optimize.isotonic_regression(genuine / rows, weights=rows).blocks
    return RocPoints(*(column[corners] for column in points))


def _hull_of_range(counts: ScoreCounts) -> RocPoints:
    """Only a genuine score can be a corner: a threshold rises up to the next one at no cost."""
    hulls = []
    for start in range(0, len(counts.genuine.scores), _POINTS_AT_ONCE):
        thresholds = counts.genuine.scores[start : start + _POINTS_AT_ONCE]
        rejected = [
            own.cumulative[own.scores.searchsorted(thresholds)].astype(np.int64) + own.below
            for own in counts
        ]
        hulls.append(convex_hull(RocPoints(thresholds, *rejected)))
    return convex_hull(*hulls)


class DetectionCosts(Analysis):
    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> None:
        # In a pass of its own, since the shared one would compute a cross-match's tiles again.
        with_genuine = trial.scores.where(lambda scores: scores.within.genuine > 0)
        hulls = groupby(job, with_genuine, ByRange(_hull_of_range, "Finding the least costs"))
        best = max(measurements.genuine_shape.maximum, measurements.impostor_shape.maximum)
        rejecting_all = math.nextafter(best, math.inf), *trial.scores.totals
        self._hull = convex_hull(*hulls, RocPoints(*(np.array([at]) for at in rejecting_all)))

    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        thresholds, genuine, impostor = self._hull
        fnmr, fmr = genuine / genuine[-1], (impostor[-1] - impostor) / impostor[-1]
        min_cllr = _min_cllr(np.diff(fnmr), -np.diff(fmr))
        costs = []
        for prior in dict.fromkeys(self.options.dcf):
            dcf = (prior * fnmr + (1 - prior) * fmr) / min(prior, 1 - prior)
            at = dcf.argmin()
            threshold = in_units(float(thresholds[at]), evidence.measurements.sign)
            rates = float(fmr[at]), float(fnmr[at])
            costs.append(DetectionCost(prior, float(dcf[at]), threshold, *rates, min_cllr))
        return Outcome(tuple(costs))


def _min_cllr(genuine: Array, impostor: Array) -> float:
    """Take each class's share of scores on each edge. Their ratio is its likelihood ratio."""
    both = genuine + impostor
    nats = both * (scipy.special.entr(genuine / both) + scipy.special.entr(impostor / both))
    return float(nats.sum() / (2 * math.log(2)))
