"""Goats, lambs and wolves: whether they exist, and who they are."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats import existence
from menagerie_scale.stats.arrays import Flags, Members
from menagerie_scale.stats.doubling import halved, sign_of_doubling
from menagerie_scale.stats.existence import Existence, ExistenceTest, ImpostorRole
from menagerie_scale.stats.kruskal import RankSums, rank_icc
from menagerie_scale.stats.measurements import (
    Measurements,
    PartnerSums,
    RoleSums,
    counted_twice,
    partners,
)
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
    measured: Measurements, impostor: RoleSums, alpha: float
) -> tuple[Existence, Members]:
    def role(sums: RoleSums, met: PartnerSums) -> ImpostorRole:
        return ImpostorRole(
            RankSums(sums.n, sums.rank_sum, measured.impostor_ranks), met, partners(sums)
        )

    goats, goat = _goats(measured, alpha)
    if measured.symmetric:
        pooled = RankSums(impostor.n, impostor.rank_sum, counted_twice(measured.impostor_ranks))
        lambs, lamb = wolves, wolf = _pooled_animals(pooled, partners(impostor), alpha)
    else:
        references = role(measured.as_reference, measured.reference_partners)
        probes = role(measured.as_probe, measured.probe_partners)
        lambs, lamb = _role_animals(references, probes, alpha)
        wolves, wolf = _role_animals(probes, references, alpha)
    named = {"goat": goat, "lamb": lamb, "wolf": wolf}
    return Existence(goats, lambs, wolves, measured.symmetric), named


def _pooled_animals(
    ranks: RankSums, met: NDArray[np.uint8], alpha: float
) -> tuple[ExistenceTest, Flags]:
    verdict = existence.pooled_test(ranks, met, alpha)
    named = name_subjects(ranks.rank_sum, ranks.n, met, alpha)
    return _existence_test(verdict, ranks, ranks, named, alpha), named


def _role_animals(
    role: ImpostorRole, other: ImpostorRole, alpha: float
) -> tuple[ExistenceTest, Flags]:
    verdict = existence.role_test(role, other, alpha)
    named = name_subjects(role.ranks.rank_sum, role.ranks.n, role.partners, alpha)
    return _existence_test(verdict, role.ranks, role.ranks, named, alpha), named


def _goats(measured: Measurements, alpha: float) -> tuple[ExistenceTest, Flags]:
    stored = pairs = RankSums(measured.genuine.n, measured.genuine.rank_sum, measured.genuine_ranks)
    if distinct := measured.distinct_pairs:
        pairs = RankSums(distinct.n, distinct.rank_sum, distinct.moments)
    sign = sign_of_doubling(measured)
    if sign is None:
        named = name_subjects(-pairs.rank_sum, pairs.n, pairs.n, alpha)
    elif sign == "self-comparisons" or stored.n.max() == 2:
        verdict = _WITH_THEMSELVES if sign == "self-comparisons" else _ONE_PAIR
        named = np.zeros(len(stored.n), np.bool_)
        return replace(_existence_test(verdict, stored, stored, named, alpha), rank_icc=None), named
    else:
        pairs = halved(stored)
        named = name_subjects(-stored.rank_sum, stored.n, stored.n // 2, alpha)
    verdict = existence.independent_test(pairs, alpha)
    return _existence_test(verdict, pairs, stored, named, alpha), named


def _existence_test(
    verdict: existence.Verdict, tested: RankSums, stored: RankSums, named: Flags, alpha: float
) -> ExistenceTest:
    """The paper's test takes the scores as `stored`; ours has `tested` each pair once."""
    return ExistenceTest(
        *verdict,
        rank_icc=rank_icc(tested),
        subjects=int(np.count_nonzero(stored.n)),
        named=int(np.count_nonzero(named)),
        paper=existence.paper_test(stored, alpha),
    )
