"""Subject or sample? (Yager and Dunstone, 3.3.4)

Two scores of a subject that share no sample and no partner can covary only through the subject.
The test estimates that covariance. It has no published source: docs/methods.md derives it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.analyses.base import Analysis, Column, Outcome
from menagerie_scale.analyses.sample_effects.disjoint import DisjointPairs, PairAverages
from menagerie_scale.analyses.sample_effects.passes import RoleSamples, SampleRecord, sum_by_sample
from menagerie_scale.analyses.sample_effects.result import (
    SampleEffects,
    SampleTest,
    SampleVerdict,
    WorstSample,
)
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.scan import SIDES
from menagerie_scale.engine.trial import Trial
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import TIE_TOLERANCE, Flags, in_units
from menagerie_scale.stats.existence import ImpostorRole, impostor_roles
from menagerie_scale.stats.kruskal import RankSums
from menagerie_scale.stats.measurements import Measurements
from menagerie_scale.stats.naming import name_subjects


class SubjectOrSample(Analysis):
    sample_sides = SIDES

    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> None:
        self._sums = sum_by_sample(job, trial, measurements)

    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        measured, sums = evidence.measurements, self._sums
        goats, goat = _goats(measured, sums.genuine, evidence.figures.alpha)
        references, probes = impostor_roles(measured, evidence.impostor)
        if measured.symmetric:
            lambs, lamb = wolves, wolf = _impostors(evidence, "pooled", sums.as_probe, probes)
        else:
            lambs, lamb = _impostors(evidence, "lambs", sums.as_reference, references)
            wolves, wolf = _impostors(evidence, "wolves", sums.as_probe, probes)
        columns = {
            f"persistent_{name}": Column(
                from_numpy(flags), f"Named as a {name} whatever the sample."
            )
            for name, flags in {"goat": goat, "lamb": lamb, "wolf": wolf}.items()
        }
        return Outcome(SampleEffects(goats, lambs, wolves), columns)


_MIN_SUBJECTS = 10

_NEEDS = {
    "goats": "two genuine scores that use four samples between them",
    "lambs": "two reference samples that meet different subjects",
    "wolves": "two probe samples that meet different subjects",
    "pooled": "two samples that meet different subjects",
}
_IDS = {"lambs": "reference sample ids", "wolves": "probe sample ids"}


class Persistence(NamedTuple):
    verdict: SampleVerdict
    reason: str
    log10_p: float | None = None
    covariance: float | None = None


def persistence_test(
    disjoint: DisjointPairs | None, animal: str, alpha: float, plain_log10_p: float | None = None
) -> Persistence:
    """Is the mean product within subjects larger than that between them?

    An effect that persists is an effect, so the p-value is no lower than the plain verdict's.
    """
    if disjoint is None:
        ids = _IDS.get(animal, "sample ids on both sides")
        return Persistence("untestable", f"The test needs {ids}, which the scores lack.")
    if (k := disjoint.subjects) < _MIN_SUBJECTS:
        reason = f"The test needs {_MIN_SUBJECTS} subjects with {_NEEDS[animal]}. It found {k}."
        return Persistence("untestable", reason)
    covariances, errors = np.array([_covariance(version) for version in disjoint.versions]).T
    if errors.min() * math.sqrt(k) <= TIE_TOLERANCE:
        return Persistence("untestable", "The scores that share no sample hardly vary.")
    # Ranks mislead where a group of subjects shares its partners, and residuals where it shares a
    # much-used sample. The effect must show in both.
    log10_p, covariance = tails.normal_above((covariances / errors).min()), float(covariances[0])
    if plain_log10_p is not None:
        log10_p = max(log10_p, plain_log10_p)
    if log10_p < math.log10(alpha):
        reason = "Subjects keep their effect from one sample to the next."
        return Persistence("subject", reason, log10_p, covariance)
    reason = "Scores that share no sample are no more alike within subjects than chance explains."
    return Persistence("not shown", reason, log10_p, covariance)


def _covariance(averages: PairAverages) -> tuple[float, float]:
    """The estimate, and its standard error."""
    products, means = averages
    # Each subject's mean product about the common mean, whose own variance is then given back.
    centre, k = means.mean(), len(means)
    about_centre = products - 2 * centre * means + centre**2
    return about_centre.mean() + means.var(ddof=1) / k, about_centre.std(ddof=1) / math.sqrt(k)


def _goats(measured: Measurements, samples: RoleSamples, alpha: float) -> tuple[SampleTest, Flags]:
    stored = RankSums(measured.genuine.n, measured.genuine.rank_sum, measured.genuine_ranks)
    pairs, disjoint = measured.distinct_pairs or stored, samples.disjoint
    test = persistence_test(disjoint, "goats", alpha)
    if disjoint and measured.distinct_pairs and measured.distinct_pairs.told_by == "scores":
        reason = (
            "Each genuine pair is stored twice, but the sample ids do not show it, so they cannot "
            "tell which scores share a sample."
        )
        test, disjoint = Persistence("untestable", reason), None
    independent = disjoint.independent_scores if disjoint else 0
    named = name_subjects(-pairs.rank_sum, pairs.n, np.minimum(pairs.n, independent), alpha)
    return _figures(measured, test, samples._replace(disjoint=disjoint), stored, named), named


def _impostors(
    evidence: Evidence, animal: str, samples: RoleSamples, role: ImpostorRole
) -> tuple[SampleTest, Flags]:
    measured, figures = evidence.measurements, evidence.figures
    ranks = RankSums(role.ranks.n, role.ranks.rank_sum, measured.impostor_ranks)
    independent = samples.disjoint.independent_scores if samples.disjoint else 0
    # No more than the plain name counts, so that the stricter name implies it.
    independent_scores = np.minimum(role.independent_scores(), independent)
    named = name_subjects(ranks.rank_sum, ranks.n, independent_scores, figures.alpha)
    plain = figures.existence.wolves if animal == "wolves" else figures.existence.lambs
    test = persistence_test(samples.disjoint, animal, figures.alpha, plain.log10_p)
    return _figures(measured, test, samples, ranks, named), named


def _figures(
    measured: Measurements, test: Persistence, samples: RoleSamples, ranks: RankSums, named: Flags
) -> SampleTest:
    variance = ranks.moments.sum_of_squares / ranks.moments.n
    return SampleTest(
        verdict=test.verdict,
        reason=test.reason,
        log10_p=test.log10_p,
        subject_share=None if test.covariance is None else test.covariance / variance,
        subjects=samples.disjoint.subjects if samples.disjoint else 0,
        named=int(np.count_nonzero(named)),
        worst_samples=tuple(_describe(measured, sample, ranks) for sample in samples.worst),
    )


def _describe(measured: Measurements, sample: SampleRecord, ranks: RankSums) -> WorstSample:
    def percentile(rank_sum: float, scores: int) -> float | None:
        return 100 * (rank_sum / scores + 0.5) if scores else None

    sums = sample.sums
    subject, scores = int(sums["subject"]), int(sums["scores"])
    rank_sum = float(sums["rank_sum"]) / (2 * int(ranks.moments.n))
    return WorstSample(
        subject_id=measured.subject_ids[subject].as_py(),
        sample_id=sample.sample_id,
        side=sample.side,
        scores=scores,
        failures=int(sums["failures"]),
        errors=int(sums["errors"]),
        mean=in_units(sums["score_sum"] / scores, measured.sign) if scores else None,
        mean_percentile=percentile(rank_sum, scores),
        others_mean_percentile=percentile(
            float(ranks.rank_sum[subject]) - rank_sum, int(ranks.n[subject]) - scores
        ),
    )
