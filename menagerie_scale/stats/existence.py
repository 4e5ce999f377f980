"""Do goats, lambs and wolves exist? Kruskal-Wallis tests (Yager and Dunstone, 2.3.3).

`scipy.stats.kruskal` gives the same H. docs/methods.md explains each departure from the paper.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import Counts, Floats, median_count, sum_of_products
from menagerie_scale.stats.measurements import PartnerSums, RankMoments

ExistenceVerdict = Literal["present", "not found", "untestable"]


@dataclass(frozen=True)
class PaperExistenceTest:
    """Kruskal-Wallis against the chi-square law, as published."""

    h: float | None
    df: int
    log10_p: float | None
    verdict: ExistenceVerdict


@dataclass(frozen=True)
class ExistenceTest:
    verdict: ExistenceVerdict
    reason: str
    """One or two plain sentences, whatever the verdict."""
    log10_p: float | None
    rank_icc: float | None
    """The share of the variance of ranks that lies between subjects. Near 0 it may be negative."""
    subjects: int
    """Those with scores in this role."""
    named: int
    """Subjects marked as this animal in the subject table."""
    paper: PaperExistenceTest


@dataclass(frozen=True)
class Existence:
    goats: ExistenceTest
    lambs: ExistenceTest
    wolves: ExistenceTest
    pooled: bool
    """Each pair counts for both its subjects, so lambs and wolves are one test."""


_PAPER_MIN_SCORES = 5
_MIN_SCORES = 10
MIRRORED = 0.95


@dataclass(frozen=True)
class RankSums:
    """One role's scores and sums of r by subject, with the moments of r over all of them."""

    n: Counts
    rank_sum: Floats
    moments: RankMoments

    @cached_property
    def between_subjects(self) -> float:
        return _between_subjects(self.rank_sum, self.n)


class ImpostorRole(NamedTuple):
    ranks: RankSums
    met: PartnerSums
    partners: NDArray[np.uint8]
    """A lower bound on each subject's distinct partners."""


class Verdict(NamedTuple):
    verdict: ExistenceVerdict
    reason: str
    log10_p: float | None = None


_CONFOUNDED = Verdict(
    "untestable",
    "Most comparisons are with partners who meet no other subject, so a subject's effect cannot be "
    "told from their partners'.",
)


def h_statistic(ranks: RankSums) -> float | None:
    if np.count_nonzero(ranks.n) < 2 or ranks.moments.sum_of_squares == 0:
        return None
    return (ranks.moments.n - 1) * ranks.between_subjects / ranks.moments.sum_of_squares


def paper_test(ranks: RankSums, alpha: float) -> PaperExistenceTest:
    sizes, h = _sizes(ranks), h_statistic(ranks)
    df = len(sizes) - 1
    if h is None:
        return PaperExistenceTest(None, df, None, "untestable")
    log10_p = tails.chi_square_above(h, df)
    if median_count(sizes) < _PAPER_MIN_SCORES:
        return PaperExistenceTest(h, df, log10_p, "untestable")
    return PaperExistenceTest(h, df, log10_p, "present" if 10**log10_p < alpha else "not found")


def rank_icc(ranks: RankSums) -> float | None:
    """The one-way intraclass correlation of the ranks."""
    sizes, h = _sizes(ranks), h_statistic(ranks)
    total, k = ranks.moments.n, len(sizes)
    if h is None or total == k:
        return None
    between, within = h / (k - 1), max(0, total - 1 - h) / (total - k)
    typical_size = (total - sum_of_products(sizes, sizes) / total) / (k - 1)
    return (between - within) / (between + (typical_size - 1) * within)


def independent_test(ranks: RankSums, alpha: float, inflation: float = 1) -> Verdict:
    """For scores that share nothing but their subject, such as distinct genuine pairs."""
    return _refer(h_statistic(ranks), _sizes(ranks), ranks.moments, alpha, inflation)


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
    if h_statistic(ranks) is None or other.ranks.n.max() == 1:
        return independent_test(ranks, alpha)
    mirrored = mirrored_share(ranks, other.ranks)
    if mirrored > MIRRORED:
        return pooled_test(ranks, role.partners, alpha)

    verdict = _adjusted_test(role, other.ranks, mirrored, alpha)
    if verdict.verdict != "not found":
        return verdict
    total, scores = ranks.moments.n, other.ranks.n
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
    return max(0.0, 1 - _between_subjects(a.rank_sum - b.rank_sum, scores) / float(if_independent))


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
    squares = moments.sum_of_squares - other.between_subjects
    if squares <= 1e-9 * moments.sum_of_squares:
        return Verdict("untestable", "The subject in the other role accounts for every score.")

    partners = int(np.count_nonzero(other.n))
    total_freedom = moments.n - partners
    between = _between_subjects((rank_sum - role.met.mean_rank)[informative], freedom)
    # The k sums add up to zero, a loss that `freedom` and mirrored scores each make up for.
    restored = min(1, mirrored + len(sizes) - float((freedom / sizes).sum()))
    h = between * total_freedom / squares * (1 - restored / len(sizes))
    # Subjects who share partners have correlated sums, the more so in small closed groups.
    overlap = partners / total_freedom
    h /= 1 + mirrored * overlap
    return _refer(h, sizes, moments, alpha, 1 + overlap, squares / moments.sum_of_squares)


def _refer(
    h: float | None,
    sizes: Counts,
    moments: RankMoments,
    alpha: float,
    inflation: float,
    residual_share: float = 1,
) -> Verdict:
    """Refer H to the scaled chi-square law that has its mean and variance under permutation."""
    total, k = int(sizes.sum()), len(sizes)
    if k < 2:
        return Verdict("untestable", "Only one subject has such scores.")
    if h is None:
        return Verdict("untestable", "All the scores that the test uses are equal.")
    if total == k:
        return Verdict("untestable", "Each subject has only one score.")
    if total < _MIN_SCORES:
        return Verdict("untestable", f"There are fewer than {_MIN_SCORES} scores.")
    variance = _permutation_variance(sizes, moments, residual_share)
    if variance < 1e-9 * k:
        return Verdict("untestable", "Too few scores differ from the rest.")

    # With rare values H moves in steps; this is the correction for continuity.
    step = (moments.n - 1) * moments.largest_gap**2 / moments.sum_of_squares
    h -= step / median_count(sizes)
    df = 2 * (k - 1) ** 2 / (variance * inflation)
    # Far below one degree of freedom the law is a spike at zero, and any H looks extreme.
    log10_p = max(tails.chi_square_above(h * f / (k - 1), f) for f in {df, max(df, 1)})
    if log10_p < math.log10(alpha):
        return Verdict("present", "Scores depend on the subject or their samples.", log10_p)
    return Verdict("not found", "Subjects differ no more than chance explains.", log10_p)


def _permutation_variance(sizes: Counts, moments: RankMoments, residual_share: float) -> float:
    n = moments.n
    plain_kurtosis = n * moments.sum_of_fourth_powers / moments.sum_of_squares**2 - 3
    kurtosis = (n - 1) * ((n + 1) * plain_kurtosis + 6) / ((n - 2) * (n - 3))
    # Residuals may have longer tails: as if a share of the ranks stayed and the rest became zero.
    residual_kurtosis = (kurtosis + 3) / residual_share - 3
    total, k = int(sizes.sum()), len(sizes)
    if_normal = 2 * (k - 1) * (total - k) / (total + 1)
    imbalance = float((1 / sizes).sum()) - k**2 / total - if_normal / total
    return if_normal + max(kurtosis * imbalance, residual_kurtosis * imbalance)


def _between_subjects(sums: Floats, sizes: Counts | Floats) -> float:
    return sum_of_products(sums, sums / np.where(sizes > 0, sizes, 1))


def _sizes(ranks: RankSums) -> Counts:
    return ranks.n[ranks.n > 0]
