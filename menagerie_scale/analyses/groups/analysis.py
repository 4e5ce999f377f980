"""The figures of --groups."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.analyses.groups.rates import fairness, group_matrix, group_rates
from menagerie_scale.analyses.groups.representation import Overlap, censuses, judge_overlaps
from menagerie_scale.analyses.groups.result import Grouping, GroupRates
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats.arrays import Flags
from menagerie_scale.stats.intervals import Tally
from menagerie_scale.stats.measurements import (
    GroupCounts,
    Measurements,
    Membership,
    RoleSums,
)

Members = dict[str, NDArray[np.intp]]
"""By group, the places of its subjects."""


def groupings(
    m: Measurements,
    roles: Mapping[str, RoleSums],
    animals: Mapping[str, Flags],
    placed: Flags,
    options: AnalysisOptions,
) -> dict[str, Grouping]:
    """`placed` are the subjects in the zoo plot."""
    if not m.groups:
        return {}
    by_animal = dict(censuses(roles, animals, placed, options.statistic))
    rates = {}
    overlaps: dict[tuple[str, str, str], Overlap] = {}
    for counts in m.groups:
        column, members = counts.membership.column, _members(counts.membership)
        rates[column] = _rates(counts, members, m.genuine)
        overlaps |= {
            (column, group, animal): census.overlap(places)
            for group, places in members.items()
            for animal, census in by_animal.items()
        }
    judged, found = judge_overlaps(overlaps, options.alpha), {}
    for membership, comparisons, false_matches in m.groups:
        column, names = membership.column, membership.names
        known = {name: group for name, group in rates[column].items() if not group.missing}
        solid = {name: group for name, group in known.items() if not group.thin}
        found[column] = Grouping(
            rates=rates[column],
            matrix=group_matrix(names, comparisons.matrix, false_matches.matrix, m.symmetric),
            fairness=fairness(known),
            fairness_without_thin=fairness(solid) if len(solid) < len(known) else None,
            animals={
                name: {animal: judged[column, name, animal] for animal in by_animal}
                for name in names
            },
            quantiles=membership.quantiles,
        )
    return found


def _members(membership: Membership) -> Members:
    order, sizes = np.argsort(membership.codes, kind="stable"), np.bincount(membership.codes)
    return dict(zip(membership.names, np.split(order, np.cumsum(sizes)[:-1]), strict=True))


def _rates(counts: GroupCounts, members: Members, genuine: RoleSums) -> dict[str, GroupRates]:
    membership, comparisons, false_matches = counts
    return {
        name: group_rates(
            Tally(genuine.errors[places], genuine.n[places]),
            Tally(false_matches.inside[places], comparisons.inside[places]),
            genuine.failures[places],
            missing=membership.has_missing and name == membership.names[-1],
        )
        for name, places in members.items()
    }
