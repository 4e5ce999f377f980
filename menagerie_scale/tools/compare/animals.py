"""Do the same people stay animals? (Yager and Dunstone, 5.2)"""

import numpy as np

from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS
from menagerie_scale.stats.arrays import Counts, Flags, largest, sum_of_products
from menagerie_scale.stats.overlap import (
    OverlapTable,
    OverlapTest,
    Strata,
    bands,
    holm,
    matched_binomial,
)
from menagerie_scale.stats.quartiles import Axes, zoo_strata
from menagerie_scale.tools.compare.population import CORNERS, ROLE_OF, Population
from menagerie_scale.tools.compare.result import CornerAgreement, LastingAnimal, Overlap

_LISTED = 50


def cross_table(rows: Counts, columns: Counts, size: int) -> tuple[tuple[int, ...], ...]:
    counts = np.bincount(rows.astype(np.int64) * size + columns, minlength=size * size)
    return tuple(map(tuple, counts.reshape(size, size).tolist()))


def beyond_chance(observed: int, expected: float, most: int) -> float | None:
    """0 at chance, and 1 at the most that is possible."""
    return (observed - expected) / (most - expected) if most - expected > 1e-9 else None


def judge_overlap(table: OverlapTable, test: OverlapTest, alpha: float) -> Overlap:
    return Overlap(
        subjects=int(table.sizes.sum()),
        first=int(table.first.sum()),
        second=int(table.second.sum()),
        both=test.observed,
        expected=test.expected,
        log10_p=test.log10_p,
        verdict=test.verdict(alpha, "above chance", "below chance"),
    )


def animal_agreement(
    first: Population, second: Population, alpha: float
) -> tuple[CornerAgreement, dict[str, Overlap]]:
    """Compare the corners as a whole, and each of the seven animals."""
    tables = {}
    for animal in ROLE_ANIMALS:
        count, named = f"{ROLE_OF[animal.singular]}_count", animal.singular
        scored = (first[count] > 0) & (second[count] > 0)
        strata = Strata(bands(first[count][scored]), bands(second[count][scored]))
        tables[animal.name] = strata.table([first[named][scored]], [second[named][scored]])

    placed = _placed(first) & _placed(second)
    strata = Strata(_zoo_strata(first, placed), _zoo_strata(second, placed))
    a, b = first["animal"][placed], second["animal"][placed]
    for code, animal in enumerate(CORNER_ANIMALS):
        tables[animal.name] = strata.table([a == code], [b == code])

    tests = holm({name: matched_binomial(table) for name, table in tables.items()})
    overlaps = {name: judge_overlap(tables[name], test, alpha) for name, test in tests.items()}
    return _corner_agreement(a, b, strata, alpha), overlaps


def _placed(population: Population) -> Flags:
    return Axes(population["genuine_statistic"], population["impostor_statistic"], 1).placed


def _zoo_strata(population: Population, placed: Flags) -> Counts:
    genuine = np.maximum(population["genuine_count"][placed], 1)
    impostor = np.maximum(population["impostor_count"][placed], 1)
    return zoo_strata(genuine, impostor, population.figures.quartiles.statistic).codes


def _corner_agreement(a: Counts, b: Counts, strata: Strata, alpha: float) -> CornerAgreement:
    codes = range(len(CORNERS))
    table = strata.table([a == code for code in codes], [b == code for code in codes])
    test = matched_binomial(table)
    subjects = len(a)
    margins = table.first.sum(axis=1), table.second.sum(axis=1)
    if_shuffled_freely = sum_of_products(*margins) / max(subjects, 1)
    return CornerAgreement(
        labels=CORNERS,
        table=cross_table(a, b, len(CORNERS)),
        subjects=subjects,
        agreeing=test.observed,
        expected=test.expected,
        kappa=beyond_chance(test.observed, if_shuffled_freely, subjects),
        adjusted_kappa=beyond_chance(test.observed, test.expected, subjects),
        log10_p=test.log10_p,
        verdict=test.verdict(alpha, "above chance", "below chance"),
    )


def lasting_animals(first: Population, second: Population) -> tuple[int, tuple[LastingAnimal, ...]]:
    """How many are the same troublesome animal under both systems, and the worst of them."""
    members = {name: first[name] & second[name] for name in ROLE_OF}
    for code, name in enumerate(CORNERS):
        if name not in ("dove", "none"):
            members[name] = (first["animal"] == code) & (second["animal"] == code)
    places = np.flatnonzero(np.any(list(members.values()), axis=0))
    rejects = [first.rejects.errors, second.rejects.errors]
    accepts = [first.accepts.errors, second.accepts.errors]
    shares = [errors[places] / max(errors.sum(), 1) for errors in rejects + accepts]
    return len(places), tuple(
        LastingAnimal(
            subject_id=first.ids[place].as_py(),
            animals=tuple(name for name, flags in members.items() if flags[place]),
            false_rejects=(int(rejects[0][place]), int(rejects[1][place])),
            false_accepts=(int(accepts[0][place]), int(accepts[1][place])),
        )
        for place in places[largest(np.sum(shares, axis=0), _LISTED)].tolist()
    )
