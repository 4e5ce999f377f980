"""Do goats, lambs and wolves exist? Kruskal-Wallis tests (Yager and Dunstone, 2.3.3).

docs/methods.md explains each departure from the paper.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats.arrays import Counts, median_count
from menagerie_scale.stats.kruskal import (
    RankSums,
    chi2_log10_pvalue,
    kruskal_h,
    permutation_log10_pvalue,
    sum_of_squares_between,
)
from menagerie_scale.stats.measurements import PartnerSums, RankMoments
from menagerie_scale.text import Prose

ExistenceVerdict = Literal["present", "not found", "untestable"]

_PAPER_MIN_SCORES = 5
_MIN_SCORES = 10
# Above this `mirrored_share`, impostor pairs count as stored both ways.
MIRRORED = 0.95


@dataclass(frozen=True)
class PaperExistenceTest:
    """Kruskal-Wallis against the chi-square law, as published.

    Attributes
    ----------
    h, df, log10_p
        The statistic, its degrees of freedom, and log10 of its p-value.
    verdict
        "untestable" also where the median subject has fewer than five scores.
    """

    h: float | None
    df: int
    log10_p: float | None
    verdict: ExistenceVerdict


@dataclass(frozen=True)
class ExistenceTest:
    """Whether the scores of one role depend on the subject.

    Attributes
    ----------
    verdict, reason, log10_p
        The outcome, a sentence or two on why, and log10 of the p-value (None if untestable).
    rank_icc
        The share of the variance of ranks that lies between subjects. Near 0 it may be negative.
    subjects, named
        How many have scores in this role, and how many the subject table marks as this animal.
    paper
        The published test, which takes every score for independent.
    """

    verdict: ExistenceVerdict
    reason: Prose
    log10_p: float | None
    rank_icc: float | None
    subjects: int
    named: int
    paper: PaperExistenceTest


@dataclass(frozen=True)
class Existence:
    """Whether goats, lambs and wolves exist.

    Attributes
    ----------
    goats, lambs, wolves
        The tests of genuine scores, and of impostor scores by reference and by probe.
    pooled
        Whether each pair counts for both its subjects, so that lambs and wolves are one test.
    """

    goats: ExistenceTest
    lambs: ExistenceTest
    wolves: ExistenceTest
    pooled: bool


class ImpostorRole(NamedTuple):
    ranks: RankSums
    met: PartnerSums
    partners: NDArray[np.uint8]
    """A lower bound on each subject's distinct partners."""


class Verdict(NamedTuple):
    verdict: ExistenceVerdict
    reason: Prose
    log10_p: float | None = None


_CONFOUNDED = Verdict(
    "untestable",
    "Most comparisons are with partners who meet no other subject, so a subject's effect cannot be "
    "told from their partners'.",
)


def paper_test(ranks: RankSums, alpha: float) -> PaperExistenceTest:
    log10_p = chi2_log10_pvalue(ranks)
    verdict: ExistenceVerdict = "untestable"
    if log10_p is not None and median_count(ranks.sizes) >= _PAPER_MIN_SCORES:
        verdict = "present" if 10**log10_p < alpha else "not found"
    return PaperExistenceTest(kruskal_h(ranks), ranks.df, log10_p, verdict)


def independent_test(ranks: RankSums, alpha: float, inflation: float = 1) -> Verdict:
    """For scores that share nothing but their subject, such as distinct genuine pairs."""
    return _judge(kruskal_h(ranks), ranks.sizes, ranks.moments, alpha, inflation)


def pooled_test(ranks: RankSums, partners: NDArray[np.uint8], alpha: float) -> Verdict:
    """For impostor scores that count for both their subjects, whose sums then covary."""
    partners = partners[ranks.n > 0]
    if len(partners) < 3:
        return Verdict("untestable", "The only two subjects share all their impostor scores.")
    return independent_test(ranks, alpha, 1 + 1 / median_count(partners))


def role_test(role: ImpostorRole, other: ImpostorRole, alpha: float) -> Verdict:
    """For lambs, with `role` the references and `other` the probes; for wolves, the reverse."""
    ranks = role.ranks
    # A partner who is seen only once is just more noise in that score.
    if kruskal_h(ranks) is None or other.ranks.n.max() == 1:
        return independent_test(ranks, alpha)
    mirrored = mirrored_share(ranks, other.ranks)
    if mirrored > MIRRORED:
        return pooled_test(ranks, role.partners, alpha)

    verdict = _adjusted_test(role, other.ranks, mirrored, alpha)
    if verdict.verdict != "not found":
        return verdict
    total = ranks.moments.n
    scores = other.ranks.n
    if 2 * int(scores.sum(where=other.partners == 1)) > total:
        return _CONFOUNDED
    # A pair that is compared many times loses more to the adjustment than the test allows for.
    repeated = (scores / np.maximum(other.partners, 1)).sum() - np.count_nonzero(scores)
    if repeated > 0.1 * total:
        caveat = "Subjects meet few partners, repeatedly, so only a large effect could show."
        return verdict._replace(reason=f"{verdict.reason} {caveat}")
    return verdict


def mirrored_share(a: RankSums, b: RankSums) -> float:
    """How far each score has a twin with the roles swapped: 1 if stored both ways, else near 0."""
    scores = a.n + b.n
    if_independent = np.count_nonzero(scores) * a.moments.sum_of_squares / a.moments.n
    differences = sum_of_squares_between(a.rank_sum - b.rank_sum, scores)
    return max(0.0, 1 - differences / float(if_independent))


def _adjusted_test(role: ImpostorRole, other: RankSums, mirrored: float, alpha: float) -> Verdict:
    """Test what is left of each rank once its partner's mean is taken away.

    Otherwise a reference who happened to meet wolves would pass for a lamb, and the reverse.
    """
    scores, rank_sum, moments = role.ranks.n, role.ranks.rank_sum, role.ranks.moments
    # Taking away the mean of n scores costs each 1/n of its variance: 0 is left, or at least 1/2.
    freedom = scores - role.met.reciprocal_count
    informative = freedom > 0.25
    freedom, sizes = freedom[informative], scores[informative]
    if len(sizes) < 2:
        return _CONFOUNDED
    squares = moments.sum_of_squares - other.between_groups
    if squares <= 1e-9 * moments.sum_of_squares:
        return Verdict("untestable", "The subject in the other role accounts for every score.")

    partners = int(np.count_nonzero(other.n))
    total_freedom = moments.n - partners
    between = sum_of_squares_between((rank_sum - role.met.mean_rank)[informative], freedom)
    # The k sums add up to zero, a loss that `freedom` and mirrored scores each make up for.
    restored = min(1, mirrored + len(sizes) - float((freedom / sizes).sum()))
    h = between * total_freedom / squares * (1 - restored / len(sizes))
    # Subjects who share partners have correlated sums, the more so in small closed groups.
    overlap = partners / total_freedom
    h /= 1 + mirrored * overlap
    return _judge(h, sizes, moments, alpha, 1 + overlap, squares / moments.sum_of_squares)


def _judge(
    h: float | None,
    sizes: Counts,
    moments: RankMoments,
    alpha: float,
    inflation: float,
    residual_share: float = 1,
) -> Verdict:
    total, k = int(sizes.sum()), len(sizes)
    if k < 2:
        return Verdict("untestable", "Only one subject has such scores.")
    if h is None:
        return Verdict("untestable", "All the scores that the test uses are equal.")
    if total == k:
        return Verdict("untestable", "Each subject has only one score.")
    if total < _MIN_SCORES:
        return Verdict("untestable", f"There are fewer than {_MIN_SCORES} scores.")
    log10_p = permutation_log10_pvalue(h, sizes, moments, inflation, residual_share)
    if log10_p is None:
        return Verdict("untestable", "Too few scores differ from the rest.")
    if log10_p < math.log10(alpha):
        return Verdict("present", "Scores depend on the subject or their samples.", log10_p)
    return Verdict("not found", "Subjects differ no more than chance explains.", log10_p)
