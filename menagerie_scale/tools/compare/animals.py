"""Do the same people stay animals? (Yager and Dunstone, 5.2)"""

import math

import numpy as np

from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS
from menagerie_scale.stats.arrays import Counts, Flags, largest
from menagerie_scale.stats.quartiles import count_strata, holm
from menagerie_scale.tools.compare.chance import beyond_chance, crossed, matches, verdict
from menagerie_scale.tools.compare.population import CORNERS, ROLE_OF, Population
from menagerie_scale.tools.compare.result import CornerAgreement, LastingAnimal, Overlap

_LISTED = 50
_SIDES = ("genuine", "impostor")


def cross_table(rows: Counts, columns: Counts, size: int) -> tuple[tuple[int, ...], ...]:
    counts = np.bincount(rows.astype(np.int64) * size + columns, minlength=size * size)
    return tuple(map(tuple, counts.reshape(size, size).tolist()))


def animal_agreement(
    first: Population, second: Population, alpha: float
) -> tuple[CornerAgreement, dict[str, Overlap]]:
    """Of the corners as a whole, and of each of the seven animals."""
    pair = first, second
    placed = ~np.any([np.isnan(each[f"{side}_statistic"]) for each in pair for side in _SIDES], 0)
    strata = crossed(*(_zoo_strata(each, placed) for each in pair))
    a, b = (each["animal"][placed] for each in pair)

    sets = {}
    for animal in ROLE_ANIMALS:
        counts = [each[f"{ROLE_OF[animal.singular]}_count"] for each in pair]
        scored = (counts[0] > 0) & (counts[1] > 0)
        alike = count_strata(counts[0][scored], counts[1][scored], "mean")
        sets[animal.name] = first[animal.singular][scored], second[animal.singular][scored], alike
    for code, animal in enumerate(CORNER_ANIMALS):
        sets[animal.name] = a == code, b == code, strata
    return _corner_agreement(a, b, strata, alpha), _overlaps(sets, alpha)


def _zoo_strata(population: Population, placed: Flags) -> Counts:
    genuine, impostor = (np.maximum(population[f"{side}_count"][placed], 1) for side in _SIDES)
    return count_strata(genuine, impostor, population.figures.quartiles.statistic)


def _corner_agreement(a: Counts, b: Counts, strata: Counts, alpha: float) -> CornerAgreement:
    codes, subjects = range(len(CORNERS)), len(a)
    found = matches([a == code for code in codes], [b == code for code in codes], strata)
    table = cross_table(a, b, len(CORNERS))
    margins = zip(map(sum, table), map(sum, zip(*table, strict=True)), strict=True)
    if_shuffled_freely = sum(map(math.prod, margins)) / max(subjects, 1)
    return CornerAgreement(
        labels=CORNERS,
        table=table,
        subjects=subjects,
        agreeing=found.observed,
        expected=found.expected,
        kappa=beyond_chance(found.observed, if_shuffled_freely, subjects),
        adjusted_kappa=beyond_chance(found.observed, found.expected, subjects),
        log10_p=found.log10_p,
        verdict=verdict(found.log10_p, found.observed > found.expected, alpha),
    )


def _overlaps(sets: dict[str, tuple[Flags, Flags, Counts]], alpha: float) -> dict[str, Overlap]:
    found = {name: matches([a], [b], strata) for name, (a, b, strata) in sets.items()}
    adjusted = holm({name: each.log10_p for name, each in found.items()})
    overlaps = {}
    for name, (a, b, _) in sets.items():
        (both, expected, _), log10_p = found[name], adjusted.get(name)
        judged = verdict(log10_p, both > expected, alpha)
        overlaps[name] = Overlap(
            len(a), int(a.sum()), int(b.sum()), both, expected, log10_p, judged
        )
    return overlaps


def lasting_animals(first: Population, second: Population) -> tuple[int, tuple[LastingAnimal, ...]]:
    """How many are the same troublesome animal under both systems, and the worst of them."""
    members = {name: first[name] & second[name] for name in ROLE_OF}
    for code, name in enumerate(CORNERS):
        if name not in ("dove", "none"):
            members[name] = (first["animal"] == code) & (second["animal"] == code)
    places = np.flatnonzero(np.any(list(members.values()), axis=0))
    rejects = [each["genuine_errors"] + each["genuine_failures"] for each in (first, second)]
    accepts = [each["impostor_errors"] for each in (first, second)]
    blame = np.sum([errors[places] / max(errors.sum(), 1) for errors in rejects + accepts], axis=0)
    return len(places), tuple(
        LastingAnimal(
            subject_id=first.ids[place].as_py(),
            animals=tuple(name for name, flags in members.items() if flags[place]),
            false_rejects=(int(rejects[0][place]), int(rejects[1][place])),
            false_accepts=(int(accepts[0][place]), int(accepts[1][place])),
        )
        for place in places[largest(blame, _LISTED)].tolist()
    )
