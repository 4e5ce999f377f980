"""Goats, lambs and wolves: whether they exist, and who they are."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats import existence
from menagerie_scale.stats.arrays import Flags, Members
from menagerie_scale.stats.doubling import halved, sign_of_doubling
from menagerie_scale.stats.existence import Existence, ExistenceTest, ImpostorRole
from menagerie_scale.stats.kruskal import RankSums, rank_icc
from menagerie_scale.stats.measurements import Measurements, RoleSums, counted_twice, partners
from menagerie_scale.stats.naming import name_subjects

_WITH_THEMSELVES = existence.Verdict(
    "untestable",
    "The genuine scores seem to include samples compared with themselves, which hide a goat.",
)
_ONE_PAIR = existence.Verdict(
    "untestable",
    "Each subject seems to have only one pair of samples, compared both ways.",
)


def goats_lambs_wolves(
    m: Measurements, impostor: RoleSums, alpha: float
) -> tuple[Existence, Members]:
    goats, goat = _goats(m, alpha)

    def test_and_name(
        verdict: existence.Verdict, ranks: RankSums, met: NDArray[np.uint8]
    ) -> tuple[ExistenceTest, Flags]:
        named = name_subjects(ranks.rank_sum, ranks.n, met, alpha)
        return _existence_test(verdict, ranks, ranks, named, alpha), named

    if m.symmetric:
        pooled = RankSums(impostor.n, impostor.rank_sum, counted_twice(m.impostor_ranks))
        verdict = existence.pooled_test(pooled, partners(impostor), alpha)
        lambs, lamb = wolves, wolf = test_and_name(verdict, pooled, partners(impostor))
    else:
        references, probes = (
            ImpostorRole(RankSums(role.n, role.rank_sum, m.impostor_ranks), met, partners(role))
            for role, met in (
                (m.as_reference, m.reference_partners),
                (m.as_probe, m.probe_partners),
            )
        )
        (lambs, lamb), (wolves, wolf) = (
            test_and_name(existence.role_test(role, other, alpha), role.ranks, role.partners)
            for role, other in ((references, probes), (probes, references))
        )
    named = {"goat": goat, "lamb": lamb, "wolf": wolf}
    return Existence(goats, lambs, wolves, m.symmetric), named


def _goats(m: Measurements, alpha: float) -> tuple[ExistenceTest, Flags]:
    stored = pairs = RankSums(m.genuine.n, m.genuine.rank_sum, m.genuine_ranks)
    if distinct := m.distinct_pairs:
        pairs = RankSums(distinct.n, distinct.rank_sum, distinct.moments)
    sign = sign_of_doubling(m)
    if sign is None:
        verdict = existence.independent_test(pairs, alpha)
        named = name_subjects(-pairs.rank_sum, pairs.n, pairs.n, alpha)
    elif sign == "self-comparisons" or stored.n.max() == 2:
        verdict = _WITH_THEMSELVES if sign == "self-comparisons" else _ONE_PAIR
        named = np.zeros(len(stored.n), np.bool_)
        return replace(_existence_test(verdict, stored, stored, named, alpha), rank_icc=None), named
    else:
        pairs = halved(stored)
        verdict = existence.independent_test(pairs, alpha)
        named = name_subjects(-stored.rank_sum, stored.n, stored.n // 2, alpha)
    return _existence_test(verdict, pairs, stored, named, alpha), named


def _existence_test(
    verdict: existence.Verdict, tested: RankSums, stored: RankSums, named: Flags, alpha: float
) -> ExistenceTest:
    return ExistenceTest(
        *verdict,
        rank_icc=rank_icc(tested),
        subjects=int(np.count_nonzero(stored.n)),
        named=int(np.count_nonzero(named)),
        paper=existence.paper_test(stored, alpha),
    )
