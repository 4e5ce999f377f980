"""Goats, lambs and wolves: whether they exist, and who they are."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from menagerie_scale import figures as f
from menagerie_scale.measurements import Measurements, RoleSums
from menagerie_scale.statistics import existence
from menagerie_scale.statistics.arrays import Flags, Members
from menagerie_scale.statistics.doubling import halved, sign_of_doubling
from menagerie_scale.statistics.existence import ImpostorRole, RankSums
from menagerie_scale.statistics.naming import name_subjects
from menagerie_scale.statistics.roles import counted_twice, partners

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
) -> tuple[f.Existence, Members]:
    goats, goat = _goats(m, alpha)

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


def _goats(m: Measurements, alpha: float) -> tuple[f.ExistenceTest, Flags]:
    stored = pairs = RankSums(m.genuine.scores, m.genuine.rank_sum, m.genuine_ranks)
    if distinct := m.distinct_pairs:
        pairs = RankSums(distinct.scores, distinct.rank_sum, distinct.moments)
    sign = sign_of_doubling(m)
    if sign is None:
        verdict = existence.independent_test(pairs, alpha)
        named = name_subjects(-pairs.rank_sum, pairs.scores, pairs.scores, alpha)
    elif sign == "self-comparisons" or stored.scores.max() == 2:
        verdict = _WITH_THEMSELVES if sign == "self-comparisons" else _ONE_PAIR
        named = np.zeros(len(stored.scores), np.bool_)
        return replace(_existence_test(verdict, stored, stored, named, alpha), rank_icc=None), named
    else:
        pairs = halved(stored)
        verdict = existence.independent_test(pairs, alpha)
        named = name_subjects(-stored.rank_sum, stored.scores, stored.scores // 2, alpha)
    return _existence_test(verdict, pairs, stored, named, alpha), named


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
