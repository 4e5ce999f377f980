"""Do goats, lambs and wolves exist, and who are they? (Yager and Dunstone, 2.3.3)

The tests are Kruskal and Wallis's. docs/methods.md explains each departure from the paper.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats import pair_effects
from menagerie_scale.stats.arrays import Counts, Flags, Floats, Members, median_count
from menagerie_scale.stats.doubling import (
    MIRRORED,
    copies_of_each,
    counted_twice,
    discounted,
    mirrored_share,
    sign_of_doubling,
)
from menagerie_scale.stats.kruskal import (
    RankSums,
    chi2_log10_pvalue,
    kruskal_h,
    permutation_log10_pvalue,
    rank_icc,
    sum_of_squares_between,
    typical_size,
)
from menagerie_scale.stats.measurements import (
    Measurements,
    PairSums,
    PartnerSums,
    RankMoments,
    RoleSums,
    partners,
)
from menagerie_scale.stats.naming import name_subjects
from menagerie_scale.text import Prose

ExistenceVerdict = Literal["present", "not found", "untestable"]

_PAPER_MIN_SCORES = 5
_MIN_SCORES = 10
# In any finite gallery some vectors lie nearer the mean. So small a rank ICC is no lamb or wolf.
_NEGLIGIBLE_ICC = 0.001
# One strong factor, such as sex, is a fact about subjects. It must not hide all other evidence.
_FEWEST_DIMENSIONS = 12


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
        For lambs and wolves it leaves out what belongs to pairs of subjects.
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
    pairs: PairSums

    def independent_scores(self) -> Floats:
        """Each subject's partners, or fewer where a few of them give most of the scores."""
        effect = pair_effects.mean_design_effect(self.pairs, self.ranks.n)
        return np.minimum(self.partners, self.ranks.n / max(1, effect))

    def named(self, alpha: float) -> Flags:
        return name_subjects(self.ranks.rank_sum, self.ranks.n, self.independent_scores(), alpha)

    def rank_icc(self) -> float | None:
        effect = pair_effects.mean_design_effect(self.pairs._replace(share=1), self.ranks.n)
        return rank_icc(self.ranks, effect, pair_effects.mean_pair_size(self.pairs, self.ranks.n))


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


def independent_test(ranks: RankSums, alpha: float) -> Verdict:
    """For scores that share nothing but their subject, such as distinct genuine pairs."""
    return _judge(kruskal_h(ranks), ranks.sizes, ranks.moments, alpha, 1)


def pooled_test(role: ImpostorRole, alpha: float) -> Verdict:
    """For impostor scores that count for both their subjects, whose sums then covary."""
    ranks, pairs = role.ranks, role.pairs
    partners = role.partners[ranks.n > 0]
    if len(partners) < 3:
        return Verdict("untestable", "The only two subjects share all their impostor scores.")
    residuals = pair_effects.centred(pairs, _means(ranks, pairs.partners))
    shared = _shared_variance(residuals, ranks.rank_sum, ranks.n)
    return _unadjusted_test(role, alpha, 1 + 1 / median_count(partners) + shared)


def _unadjusted_test(role: ImpostorRole, alpha: float, inflation: float) -> Verdict:
    ranks = role.ranks
    h, effect = kruskal_h(ranks), _design_effect(role.pairs, ranks.n)
    if h is not None:
        h /= effect + typical_size(ranks.sizes) * _NEGLIGIBLE_ICC
    return _judge(h, ranks.sizes, ranks.moments, alpha, inflation, 1 / effect)


def role_test(role: ImpostorRole, other: ImpostorRole, alpha: float) -> Verdict:
    """For lambs, with `role` the references and `other` the probes; for wolves, the reverse."""
    ranks = role.ranks
    # A partner who is seen only once is just more noise in that score.
    if kruskal_h(ranks) is None or other.ranks.n.max() == 1:
        return _unadjusted_test(role, alpha, 1)
    mirrored = mirrored_share(ranks, other.ranks)
    if mirrored > MIRRORED:
        return pooled_test(role, alpha)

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
    residuals = pair_effects.centred(role.pairs, _means(other, role.pairs.partners))
    effect = _design_effect(residuals, scores)
    h /= effect + typical_size(sizes) * _NEGLIGIBLE_ICC
    shared = _shared_variance(residuals, rank_sum - role.met.mean_rank, scores)
    inflation = 1 + overlap + min(shared, len(sizes) / _FEWEST_DIMENSIONS)
    return _judge(h, sizes, moments, alpha, inflation, squares / moments.sum_of_squares / effect)


def _means(ranks: RankSums, subjects: Counts) -> Floats:
    return ranks.rank_sum[subjects] / np.maximum(ranks.n[subjects], 1)


def _design_effect(pairs: PairSums, scores: Counts) -> float:
    return max(1, pair_effects.design_effect(pairs), pair_effects.mean_design_effect(pairs, scores))


def _shared_variance(residuals: PairSums, rank_sum: Floats, scores: Counts) -> float:
    """`residuals` are free of the partners' effects. Here they lose the subjects' too."""
    means = rank_sum[residuals.subjects] / scores[residuals.subjects]
    subjects = int(np.count_nonzero(scores))
    return pair_effects.shared_variance(pair_effects.centred(residuals, means), subjects)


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


_WITH_THEMSELVES = Verdict(
    "untestable",
    "The genuine scores seem to include samples compared with themselves, which hide a goat.",
)
_ONE_PAIR = Verdict(
    "untestable",
    "Each subject seems to have only one pair of samples, compared both ways.",
)


def impostor_roles(measured: Measurements, impostor: RoleSums) -> tuple[ImpostorRole, ImpostorRole]:
    """Return the references and the probes. If pooled, both are the role `impostor`."""
    moments, pairs = measured.impostor_ranks, measured.impostor_pairs

    def role(sums: RoleSums, of: RankMoments, met: PartnerSums, pairs: PairSums) -> ImpostorRole:
        return ImpostorRole(RankSums(sums.n, sums.rank_sum, of), met, partners(sums), pairs)

    if measured.symmetric:
        twice = pair_effects.both_ways(pairs)
        pooled = role(impostor, counted_twice(moments), measured.probe_partners, twice)
        return pooled, pooled
    return (
        role(measured.as_reference, moments, measured.reference_partners, pairs),
        role(measured.as_probe, moments, measured.probe_partners, pair_effects.swapped(pairs)),
    )


def goats_lambs_wolves(
    measured: Measurements, impostor: RoleSums, alpha: float
) -> tuple[Existence, Members]:
    def judged(verdict: Verdict, role: ImpostorRole) -> tuple[ExistenceTest, Flags]:
        named = role.named(alpha)
        return _existence_test(verdict, role.rank_icc(), role.ranks, named, alpha), named

    goats, goat = _goats(measured, alpha)
    references, probes = impostor_roles(measured, impostor)
    if measured.symmetric:
        lambs, lamb = wolves, wolf = judged(pooled_test(references, alpha), references)
    else:
        lambs, lamb = judged(role_test(references, probes, alpha), references)
        wolves, wolf = judged(role_test(probes, references, alpha), probes)
    named = {"goat": goat, "lamb": lamb, "wolf": wolf}
    return Existence(goats, lambs, wolves, measured.symmetric), named


def _goats(measured: Measurements, alpha: float) -> tuple[ExistenceTest, Flags]:
    stored = pairs = RankSums(measured.genuine.n, measured.genuine.rank_sum, measured.genuine_ranks)
    if distinct := measured.distinct_pairs:
        pairs = RankSums(distinct.n, distinct.rank_sum, distinct.moments)
    sign = sign_of_doubling(measured)
    if sign == "self-comparisons" or (sign and stored.n.max() == 2):
        verdict = _WITH_THEMSELVES if sign == "self-comparisons" else _ONE_PAIR
        named = np.zeros(len(stored.n), np.bool_)
        return _existence_test(verdict, None, stored, named, alpha), named
    copies_left = measured.twins.copies * pairs.moments.n / stored.moments.n
    verdict, icc, named = goat_test(pairs, copies_of_each(copies_left, sign is not None), alpha)
    return _existence_test(verdict, icc, stored, named, alpha), named


def goat_test(ranks: RankSums, copies: float, alpha: float) -> tuple[Verdict, float | None, Flags]:
    """Return the verdict, the rank ICC and the goats, if each pair is there `copies` times."""
    distinct = discounted(ranks, copies)
    named = name_subjects(-ranks.rank_sum, ranks.n, ranks.n // copies, alpha)
    return independent_test(distinct, alpha), rank_icc(distinct), named


def _existence_test(
    verdict: Verdict, icc: float | None, stored: RankSums, named: Flags, alpha: float
) -> ExistenceTest:
    """The paper's test takes the scores as `stored`, whatever the verdict made of them."""
    return ExistenceTest(
        *verdict,
        rank_icc=icc,
        subjects=int(np.count_nonzero(stored.n)),
        named=int(np.count_nonzero(named)),
        paper=paper_test(stored, alpha),
    )
