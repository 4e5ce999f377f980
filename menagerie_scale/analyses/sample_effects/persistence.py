"""Subject or sample? (Yager and Dunstone, 3.3.4)

Two scores of a subject that share no sample and no partner can covary only through the subject.
The test estimates that covariance. It has no published source: docs/methods.md derives it.
"""

import math
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.sample_effects.result import (
    SampleEffects,
    SampleTest,
    SampleVerdict,
    WorstSample,
)
from menagerie_scale.analyses.sample_effects.sums import (
    DisjointPairs,
    PairAverages,
    RoleSamples,
    SampleRecord,
)
from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import TIE_TOLERANCE, Flags, in_units
from menagerie_scale.stats.kruskal import RankSums
from menagerie_scale.stats.measurements import Measurements
from menagerie_scale.stats.naming import name_subjects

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


def sample_effects(m: Measurements, alpha: float) -> tuple[SampleEffects, dict[str, Flags]]:
    """The figures, and further boolean columns for the subject table."""
    assert m.samples is not None
    goats, goat = _goats(m, m.samples.genuine, alpha)
    if m.symmetric:
        a, b = m.as_reference, m.as_probe
        ranks = RankSums(a.n + b.n, a.rank_sum + b.rank_sum, m.impostor_ranks)
        met = a.partner_mask | b.partner_mask
        lambs, lamb = wolves, wolf = _impostors(m, "pooled", m.samples.as_probe, ranks, met, alpha)
    else:
        (lambs, lamb), (wolves, wolf) = (
            _impostors(
                m,
                animal,
                samples,
                RankSums(role.n, role.rank_sum, m.impostor_ranks),
                role.partner_mask,
                alpha,
            )
            for animal, samples, role in (
                ("lambs", m.samples.as_reference, m.as_reference),
                ("wolves", m.samples.as_probe, m.as_probe),
            )
        )
    named = {"persistent_goat": goat, "persistent_lamb": lamb, "persistent_wolf": wolf}
    return SampleEffects(goats, lambs, wolves), named


def persistence_test(disjoint: DisjointPairs | None, animal: str, alpha: float) -> Persistence:
    """Is the mean product within subjects larger than that between them?"""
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


def _goats(m: Measurements, samples: RoleSamples, alpha: float) -> tuple[SampleTest, Flags]:
    stored = RankSums(m.genuine.n, m.genuine.rank_sum, m.genuine_ranks)
    pairs, disjoint = m.distinct_pairs or stored, samples.disjoint
    test = persistence_test(disjoint, "goats", alpha)
    if disjoint and m.distinct_pairs and m.distinct_pairs.told_by == "scores":
        reason = (
            "Each genuine pair is stored twice, but the sample ids do not show it, so they cannot "
            "tell which scores share a sample."
        )
        test, disjoint = Persistence("untestable", reason), None
    independent = disjoint.independent_scores if disjoint else 0
    named = name_subjects(-pairs.rank_sum, pairs.n, np.minimum(pairs.n, independent), alpha)
    return _figures(m, test, samples._replace(disjoint=disjoint), stored, named), named


def _impostors(
    m: Measurements,
    animal: str,
    samples: RoleSamples,
    ranks: RankSums,
    partner_mask: np.ndarray,
    alpha: float,
) -> tuple[SampleTest, Flags]:
    independent = samples.disjoint.independent_scores if samples.disjoint else 0
    # No more than the plain name counts, so that the stricter name implies it.
    independent = np.minimum(np.bitwise_count(partner_mask), independent)
    named = name_subjects(ranks.rank_sum, ranks.n, independent, alpha)
    test = persistence_test(samples.disjoint, animal, alpha)
    return _figures(m, test, samples, ranks, named), named


def _figures(
    m: Measurements, test: Persistence, samples: RoleSamples, ranks: RankSums, named: Flags
) -> SampleTest:
    variance = ranks.moments.sum_of_squares / ranks.moments.n
    return SampleTest(
        verdict=test.verdict,
        reason=test.reason,
        log10_p=test.log10_p,
        subject_share=None if test.covariance is None else test.covariance / variance,
        subjects=samples.disjoint.subjects if samples.disjoint else 0,
        named=int(np.count_nonzero(named)),
        worst_samples=tuple(_describe(m, sample, ranks) for sample in samples.worst),
    )


def _describe(m: Measurements, sample: SampleRecord, ranks: RankSums) -> WorstSample:
    def percentile(rank_sum: float, scores: int) -> float | None:
        return 100 * (rank_sum / scores + 0.5) if scores else None

    return WorstSample(
        subject_id=m.subject_ids[sample.subject].as_py(),
        sample_id=sample.sample_id,
        side=sample.side,
        scores=sample.scores,
        failures=sample.failures,
        errors=sample.errors,
        mean=in_units(sample.score_sum / sample.scores, m.sign) if sample.scores else None,
        mean_percentile=percentile(sample.rank_sum, sample.scores),
        others_mean_percentile=percentile(
            float(ranks.rank_sum[sample.subject]) - sample.rank_sum,
            int(ranks.n[sample.subject]) - sample.scores,
        ),
    )
