"""Whether a group holds more or fewer of an animal than the other groups do."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.analyses.groups.result import Representation, RepresentationVerdict
from menagerie_scale.stats.arrays import Counts, Flags
from menagerie_scale.stats.measurements import RoleSums, partners
from menagerie_scale.stats.overlap import (
    OverlapTable,
    OverlapTest,
    Strata,
    bands,
    binomial_bound,
    holm,
)
from menagerie_scale.stats.quartiles import CORNERS, Axes, zoo_keys

Overlap = OverlapTest | None
"""The test of an animal's overlap with a group. It is None if no subject is that animal."""

Key = tuple[str, str, str]
"""A column, one of its groups, and an animal."""

_SLIGHT_KAPPA = 0.05
_REASONS = {
    "over": "The group holds more of them than chance explains.",
    "under": "The group holds fewer of them than chance explains.",
    "not found": "The group holds about as many of them as chance explains.",
    "untestable": "No subjects in and outside the group have like numbers of scores to compare.",
}


class Census:
    """One animal's subjects, counted by stratum once for all groups."""

    def __init__(self, is_animal: Flags, strata: Strata) -> None:
        self._is_animal = is_animal
        self._strata = strata
        self._animals = strata.count(is_animal)

    def overlap(self, members: NDArray[np.intp]) -> Overlap:
        if not self._animals.any():
            return None
        in_group = self._strata.count(members)
        both = self._strata.count(members[self._is_animal[members]])
        return binomial_bound(OverlapTable(self._strata.sizes, self._animals, in_group, both))


def censuses(
    roles: Mapping[str, RoleSums], animals: Mapping[str, Flags], axes: Axes, statistic: str
) -> Iterator[tuple[str, Census]]:
    """Each animal, in strata of the counts that bear on who is taken for one."""
    genuine = roles["genuine"].n
    yield "goats", Census(animals["goat"], Strata(genuine))
    for plural, animal, role in (("lambs", "lamb", "as_reference"), ("wolves", "wolf", "as_probe")):
        strata = Strata(partners(roles[role]), bands(roles[role].n, _per_doubling(genuine)))
        yield plural, Census(animals[animal], strata)
    yield from corner_censuses(animals, axes, genuine, roles["impostor"].n, statistic)


def corner_censuses(
    animals: Mapping[str, Flags], axes: Axes, genuine: Counts, impostor: Counts, statistic: str
) -> Iterator[tuple[str, Census]]:
    keys = zoo_keys(axes, genuine, impostor, statistic, _per_doubling(genuine))
    strata = Strata(*keys, axes.placed.view(np.uint8))
    for animal in CORNERS:
        yield f"{animal}s", Census(animals[animal], strata)


def _per_doubling(counts: Counts) -> int:
    """A test on more subjects notices smaller differences, so there the bands are narrower."""
    return max(4, math.isqrt(len(counts)) // 8)


def variance_inflation(comparisons: Counts) -> float:
    """How much more the groups' impostor scores differ by chance than their members' own would.

    An impostor from one's own group puts a member's luck in another member's scores too. That can
    double the differences. `comparisons` counts them by both groups, for Cohen's kappa.
    """
    shares = (comparisons + comparisons.T) / (2 * comparisons.sum())
    inside, by_chance = float(shares.trace()), float(np.square(shares.sum(axis=0)).sum())
    kappa = (inside - by_chance) / (1 - by_chance) if by_chance < 1 else 0
    return (1 + kappa) ** 2 if kappa > _SLIGHT_KAPPA else 1


def judge_overlaps(
    overlaps: Mapping[Key, Overlap], alpha: float, inflations: Mapping[str, float]
) -> dict[Key, Representation]:
    """Judge them as one family of tests, of which those that cannot be made are no part.

    Far in a tail, log p goes with one over the variance, so its column's inflation divides it.
    Goats rest on genuine scores alone.
    """
    made = holm({key: test for key, test in overlaps.items() if test and test.log10_p is not None})
    for key, corrected in made.items():
        column, _, animal = key
        if animal != "goats" and corrected.log10_p:
            made[key] = corrected._replace(log10_p=corrected.log10_p / inflations[column])
    judged = {}
    for key, test in {**overlaps, **made}.items():
        if test is None:
            judged[key] = Representation("untestable", "No subject is one.", 0, 0.0, None)
        else:
            verdict: RepresentationVerdict = test.verdict(alpha, "over", "under")
            judged[key] = Representation(verdict, _REASONS[verdict], *test)
    return judged
