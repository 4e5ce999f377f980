"""The audit's own passes, run on the scores before a remedy and after it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.base import Outcome
from menagerie_scale.analyses.groups.analysis import Groups
from menagerie_scale.analyses.groups.result import Fairness, Grouping
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.batches import ByClass
from menagerie_scale.engine.distribution import Histograms
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.measure import Ranked, measure, rank
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.option_values import target_fmr
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats.arrays import Flags
from menagerie_scale.stats.concentration import error_share
from menagerie_scale.stats.differences import Estimate, Residuals
from menagerie_scale.stats.figures import compute_figures
from menagerie_scale.stats.intervals import ENOUGH_ERRORS
from menagerie_scale.stats.precision import least_accepted, were_float32
from menagerie_scale.stats.rates import OperatingPoint
from menagerie_scale.tools.improve.result import Lambs, Performance, Rates

_USUAL_FMR = 0.001
_LEAST_FALSE_MATCHES = 3
"""The engine finds no operating point with fewer."""


def _operating_fmr(job: Job, trial: Trial, threshold: float | str | None) -> float:
    """Return the FMR at which to compare. A remedy changes the units, so no score can be kept."""
    impostors = trial.scores.totals.impostor
    decades = _decades(impostors)
    if isinstance(threshold, str):
        return target_fmr(threshold)
    if threshold is None:
        if not decades:
            raise InputError(
                f"{trial.source.name}: {impostors:,} impostor scores are too few to measure a "
                f"remedy. It takes {10 * ENOUGH_ERRORS}."
            )
        return max(_USUAL_FMR, decades[-1])
    false_matches = count_accepted(job, trial, threshold).impostor
    if not _LEAST_FALSE_MATCHES <= false_matches < impostors:
        raise InputError(
            f"--threshold {threshold!r}: it accepts {false_matches:,} of the {impostors:,} "
            "impostor scores, which gives no FMR at which to compare remedies. Check it, or give "
            f"a target such as --threshold fmr={min(decades, default=0.1)!r}."
        )
    return _fmr_allowing(false_matches, impostors)


def count_accepted(job: Job, trial: Trial, threshold: float) -> ByClass[int]:
    are_float32 = were_float32(trial.sampled_genuine.scores)
    least = least_accepted(trial.design.sign * threshold, are_float32=are_float32)
    counting = Histograms([np.array([least])], trial.scores.totals)
    (counts,) = groupby(job, trial.scores, counting)
    return ByClass(int(counts.genuine[1]), int(counts.impostor[1]))


def _decades(impostors: int) -> list[float]:
    """Return the powers of ten that are FMRs with enough false matches, from 0.1 down."""
    return [1 / 10**power for power in range(1, 20) if impostors >= ENOUGH_ERRORS * 10**power]


def _fmr_allowing(false_matches: int, impostors: int) -> float:
    """Rounding down must not lose the last false match."""
    return math.nextafter(math.nextafter(false_matches / impostors, 1), 1)


class Assessment(NamedTuple):
    """`estimate` is the FNMR's, and `findings` are the groups'. A remedy gets the allowance."""

    performance: Performance
    estimate: Estimate
    lambs: Flags
    findings: Sequence[Finding]
    allowed_false_matches: int


@dataclass(frozen=True)
class Assessor:
    """Audits trials alike: each at the threshold that meets the target FMR."""

    job: Job
    target_fmr: float
    alpha: float
    decades: list[float]

    @classmethod
    def of(cls, job: Job, trial: Trial, threshold: float | str | None, alpha: float) -> "Assessor":
        decades = _decades(trial.scores.totals.impostor)
        return cls(job, _operating_fmr(job, trial, threshold), alpha, decades)

    @property
    def _options(self) -> AnalysisOptions:
        return AnalysisOptions(threshold=f"fmr={self.target_fmr!r}", alpha=self.alpha)

    def rank(self, trial: Trial) -> Ranked:
        return rank(self.job, trial, threshold=self._options.threshold)

    def audit(self, trial: Trial, ranked: Ranked | None = None) -> Evidence:
        job, options = self.job, self._options
        measured = measure(job, trial, ranked or self.rank(trial), options)
        return Evidence(measured, *compute_figures(measured, options, job.figure_threads))

    def held_to(self, false_matches: int, trial: Trial) -> "Assessor":
        """Return an assessor that allows the trial no more false matches than these.

        Ties can hold the FMR below its target, and a fusion gives scores to impostors who had
        failed. Either would let a useless remedy gain, by accepting more impostors.
        """
        impostors = trial.scores.totals.impostor
        if false_matches + 1 > self.target_fmr * impostors:
            return self
        return replace(self, target_fmr=_fmr_allowing(false_matches, impostors))

    def _point(self, evidence: Evidence) -> OperatingPoint:
        points = evidence.figures.operating_points
        return next(point for point in points if point.target_fmr == self.target_fmr)

    def rates(self, evidence: Evidence) -> Rates:
        by_fmr = {
            repr(point.target_fmr): point.fnmr_with_failures
            for point in evidence.figures.operating_points
            if point.target_fmr in self.decades
        }
        return Rates(evidence.figures.eer.value, self._point(evidence).fnmr_with_failures, by_fmr)

    def assess(
        self, trial: Trial, evidence: Evidence, groups: Groups | None, lambs: Flags | None = None
    ) -> Assessment:
        """`lambs` are those who were named before the remedy."""
        figures, subjects = evidence.figures, evidence.subjects
        if lambs is None:
            lambs = subjects.named["lamb"]
        test, system = figures.existence.lambs, figures.system_threshold
        share = error_share(subjects.roles["as_reference"].errors, lambs)
        by_group = Outcome({})
        if groups:
            counting = groups.measure(self.job, trial, evidence.measurements)
            by_group = groups.conclude(evidence, groupby(self.job, trial.scores, counting))
        performance = Performance(
            **vars(self.rates(evidence)),
            polarity=trial.design.polarity,
            threshold=system.threshold,
            fmr=system.fmr,
            lambs=Lambs(test.verdict, test.rank_icc, test.named, share),
            groups={column: _fairness(each) for column, each in by_group.figures.items()},
        )
        allowed = max(system.false_matches, _LEAST_FALSE_MATCHES)
        point, failures = self._point(evidence), evidence.measurements.genuine.failures
        tallies = subjects.tallies._replace(rejects=subjects.tallies.rejects.plus(failures))
        residuals = Residuals.of_fnmr_at(tallies, figures.det, self.target_fmr)
        estimate = Estimate(point.fnmr_with_failures, point.fnmr_with_failures_interval, residuals)
        return Assessment(performance, estimate, lambs, by_group.findings, allowed)


def _fairness(grouping: Grouping) -> Fairness:
    solid = grouping.fairness_without_thin
    return solid if solid and solid.fnmr.gap is not None else grouping.fairness
