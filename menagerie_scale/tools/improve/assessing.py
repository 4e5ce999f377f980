"""The audit's own passes, run on the scores before a remedy and after it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.base import Outcome
from menagerie_scale.analyses.groups.analysis import Groups
from menagerie_scale.analyses.groups.result import Fairness, Grouping
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.checks.stages import Checks
from menagerie_scale.checks.trial import check_trial
from menagerie_scale.engine.distribution import Histograms
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.measure import Ranked, measure, rank
from menagerie_scale.engine.scan import scan
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.model import Origin, Source
from menagerie_scale.options import AnalysisOptions, target_fmr
from menagerie_scale.stats.arrays import Flags
from menagerie_scale.stats.concentration import error_share
from menagerie_scale.stats.differences import Estimate, Residuals
from menagerie_scale.stats.figures import compute_figures
from menagerie_scale.stats.intervals import ENOUGH_ERRORS
from menagerie_scale.stats.rates import OperatingPoint
from menagerie_scale.tools.improve.result import Lambs, Performance, Rates

_USUAL_FMR = 0.001
_LEAST_FALSE_MATCHES = 3
"""The engine finds no operating point with fewer."""


def checked_trial(
    job: Job,
    source: Source,
    accepted: Collection[str],
    sample_sides: Collection[str] = (),
    any_polarity: bool = False,
) -> Trial:
    """Scan a source, and raise the audit's doubts now, since new scores would hide their causes.

    With `any_polarity`, scores that are no better than chance are taken for similarities.
    """
    checks, held = Checks(source, accepted), job.held_bytes
    scanned = scan(job, source, sample_sides, inspection=checks.before_scan())
    checks.after_scan(scanned)
    try:
        trial = check_trial(job, source, scanned)
    except InputError:
        if not (any_polarity and source.polarity == "auto"):
            raise
        trial = check_trial(job, replace(source, polarity="similarity"), scanned)
    checks.after_ranking(job, trial, rank(job, trial))
    job.held_bytes = held
    return trial


def settled_source(trial: Trial) -> Source:
    """Return the trial's source, with what its scores showed about it."""
    source, design = trial.source, trial.design
    sample_ids = source.sample_ids if design.sample_ids == "absent" else design.sample_ids
    return replace(
        source, polarity=design.polarity, sample_ids=sample_ids, symmetry_is_claimed=False
    )


def derived(source: Source, name: str) -> Source:
    """Return the source without what holds only for the scores in its files."""
    return replace(
        source,
        description=f"{name}, from {source.description}",
        origins=[Origin(name, None)],
        tables=(),
        cross_match=None,
    )


def operating_fmr(job: Job, trial: Trial, threshold: float | str | None) -> float:
    """Return the FMR at which to compare. A remedy changes the units, so no score can be kept."""
    impostors = trial.scores.totals.impostor
    if isinstance(threshold, str):
        return target_fmr(threshold)
    if threshold is None:
        decades = _decades(impostors)
        if not decades:
            raise InputError(
                f"{trial.source.name}: {impostors:,} impostor scores are too few to measure a "
                f"remedy. It takes {10 * ENOUGH_ERRORS}."
            )
        return max(_USUAL_FMR, decades[-1])
    counting = Histograms([np.array([trial.design.sign * threshold])], trial.scores.totals)
    false_matches = int(groupby(job, trial.scores, counting)[0].impostor[1])
    if not _LEAST_FALSE_MATCHES <= false_matches < impostors:
        raise InputError(
            f"--threshold {threshold!r}: it accepts {false_matches:,} of the {impostors:,} "
            "impostor scores, which gives no FMR at which to compare remedies. Check it, or give "
            f"a target such as --threshold fmr={min(_decades(impostors), default=0.1)!r}."
        )
    return _fmr_allowing(false_matches, impostors)


def _decades(impostors: int) -> list[float]:
    """Return the powers of ten that are FMRs with enough false matches, from 0.1 down."""
    return [1 / 10**power for power in range(1, len(str(impostors // ENOUGH_ERRORS)))]


def _fmr_allowing(false_matches: int, impostors: int) -> float:
    """Rounding down must not lose the last false match."""
    return math.nextafter(math.nextafter(false_matches / impostors, 1), 1)


class Assessment(NamedTuple):
    performance: Performance
    estimate: Estimate
    """Of the FNMR."""
    lambs: Flags
    findings: Sequence[Finding]
    """About the table of groups."""


@dataclass(frozen=True)
class Assessor:
    """Audits trials alike: each at the threshold that meets the target FMR."""

    job: Job
    target_fmr: float
    alpha: float
    decades: list[float]

    @classmethod
    def of(cls, job: Job, trial: Trial, threshold: float | str | None, alpha: float) -> "Assessor":
        target, decades = operating_fmr(job, trial, threshold), _decades(trial.scores.totals[1])
        return cls(job, target, alpha, decades)

    @property
    def _options(self) -> AnalysisOptions:
        return AnalysisOptions(threshold=f"fmr={self.target_fmr!r}", alpha=self.alpha)

    def rank(self, trial: Trial) -> Ranked:
        return rank(self.job, trial, threshold=self._options.threshold)

    def audit(self, trial: Trial, ranked: Ranked | None = None) -> Evidence:
        job, options = self.job, self._options
        measured = measure(job, trial, ranked or self.rank(trial), options)
        return Evidence(measured, *compute_figures(measured, options, job.figure_threads))

    def allowing_for_ties(self, before: Evidence) -> "Assessor":
        """Ties can hold the FMR below its target. A remedy must gain nothing by using the slack."""
        impostors, reached = before.figures.counts.impostor, self._point(before).false_matches
        if reached + 1 > self.target_fmr * impostors:
            return self
        target = _fmr_allowing(max(reached, _LEAST_FALSE_MATCHES), impostors)
        return replace(self, target_fmr=target)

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
            threshold=system.threshold,
            fmr=system.fmr,
            lambs=Lambs(test.verdict, test.rank_icc, test.named, share),
            groups={column: _fairness(each) for column, each in by_group.figures.items()},
        )
        return Assessment(performance, self._estimate(evidence), lambs, by_group.findings)

    def _estimate(self, evidence: Evidence) -> Estimate:
        figures, tallies = evidence.figures, evidence.subjects.tallies
        point, failures = self._point(evidence), evidence.measurements.genuine.failures
        tallies = tallies._replace(rejects=tallies.rejects.plus(failures))
        residuals = Residuals.of_fnmr_at(tallies, figures.det, self.target_fmr)
        return Estimate(point.fnmr_with_failures, point.fnmr_with_failures_interval, residuals)


def _fairness(grouping: Grouping) -> Fairness:
    solid = grouping.fairness_without_thin
    return solid if solid and solid.fnmr.gap is not None else grouping.fairness
