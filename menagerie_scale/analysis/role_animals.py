"""Goats, lambs and wolves: whether they exist, and who they are."""

import numpy as np
from numpy.typing import NDArray

from menagerie_scale import figures as f
from menagerie_scale.measurements import Measurements, RoleSums
from menagerie_scale.statistics import existence
from menagerie_scale.statistics.arrays import Flags, Members
from menagerie_scale.statistics.existence import ImpostorRole, RankSums
from menagerie_scale.statistics.naming import name_subjects
from menagerie_scale.statistics.roles import counted_twice, partners


def goats_lambs_wolves(
    m: Measurements, impostor: RoleSums, alpha: float
) -> tuple[f.Existence, Members]:
    genuine = pairs = RankSums(m.genuine.scores, m.genuine.rank_sum, m.genuine_ranks)
    if m.distinct_pairs:
        pairs = RankSums(
            m.distinct_pairs.scores, m.distinct_pairs.rank_sum, m.distinct_pairs.moments
        )
    goat = name_subjects(-pairs.rank_sum, pairs.scores, pairs.scores, alpha)
    goats = _existence_test(existence.independent_test(pairs, alpha), pairs, genuine, goat, alpha)

    def test_and_name(
        verdict: existence.Verdict, ranks: RankSums, met: NDArray[np.uint8]
    ) -> tuple[f.ExistenceTest, Flags]:
        named = name_subjects(ranks.rank_sum, ranks.scores, met, alpha)
        return _existence_test(verdict, ranks, ranks, named, alpha), named

    if m.symmetric:
        pooled = RankSums(impostor.scores, impostor.rank_sum, counted_twice(m.impostor_ranks))
        verdict = existence.pooled_test(pooled, partners(impostor), alpha)
        lambs, lamb = wolves, wolf = test_and_name(verdict, pooled, partners(impostor))
    else:
        references, probes = (
            ImpostorRole(
                RankSums(role.scores, role.rank_sum, m.impostor_ranks), met, partners(role)
            )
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
    return f.Existence(goats, lambs, wolves, m.symmetric), named


def _existence_test(
    verdict: existence.Verdict, tested: RankSums, stored: RankSums, named: Flags, alpha: float
) -> f.ExistenceTest:
    return f.ExistenceTest(
        *verdict,
        rank_icc=existence.rank_icc(tested),
        subjects=int(np.count_nonzero(stored.scores)),
        named=int(np.count_nonzero(named)),
        paper=existence.paper_test(stored, alpha),
    )
