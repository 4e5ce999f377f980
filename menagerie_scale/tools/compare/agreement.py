"""Do two systems agree on the animals, the errors and the order of their subjects?"""

import math

import numpy as np

from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS
from menagerie_scale.results.subject_table import STRATUM
from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import TIE_TOLERANCE, Counts, Floats, largest, sum_of_products
from menagerie_scale.stats.intervals import Tally
from menagerie_scale.stats.overlap import (
    OverlapTable,
    OverlapTest,
    Strata,
    bands,
    holm,
    matched_binomial,
)
from menagerie_scale.stats.quartiles import Axes, zoo_keys
from menagerie_scale.tools.compare.population import CORNERS, ROLE_OF, Population
from menagerie_scale.tools.compare.result import (
    CornerAgreement,
    ErrorOverlap,
    LastingAnimal,
    Overlap,
    RankCorrelation,
)

_LISTED = 50
_MANY_ERRORS = 100
_TENTHS = 10


def _cross_table(rows: Counts, columns: Counts, size: int) -> tuple[tuple[int, ...], ...]:
    counts = np.bincount(rows.astype(np.int64) * size + columns, minlength=size * size)
    return tuple(map(tuple, counts.reshape(size, size).tolist()))


def _beyond_chance(observed: int, expected: float, most: int) -> float | None:
    """0 at chance, and 1 at the most that is possible."""
    return (observed - expected) / (most - expected) if most - expected > 1e-9 else None


def _judge_overlap(table: OverlapTable, test: OverlapTest, alpha: float) -> Overlap:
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
        named = animal.singular
        count = f"{ROLE_OF[named]}_count"
        scored = (first[count] > 0) & (second[count] > 0)
        strata = Strata(bands(first[count][scored]), bands(second[count][scored]))
        tables[animal.name] = strata.table([first[named][scored]], [second[named][scored]])

    zoos = [Axes(p["genuine_statistic"], p["impostor_statistic"], 1) for p in (first, second)]
    placed = zoos[0].placed & zoos[1].placed
    strata = Strata(_zoo_strata(first, zoos[0])[placed], _zoo_strata(second, zoos[1])[placed])
    a, b = first["animal"][placed], second["animal"][placed]
    for code, animal in enumerate(CORNER_ANIMALS):
        tables[animal.name] = strata.table([a == code], [b == code])

    tests = holm({name: matched_binomial(table) for name, table in tables.items()})
    overlaps = {name: _judge_overlap(tables[name], test, alpha) for name, test in tests.items()}
    return _corner_agreement(a, b, strata, alpha), overlaps


def _zoo_strata(population: Population, axes: Axes) -> Counts:
    if STRATUM in population.columns:
        return population[STRATUM]
    counts = population["genuine_count"], population["impostor_count"]
    return Strata(*zoo_keys(axes, *counts, population.figures.quartiles.statistic)).codes


def _corner_agreement(a: Counts, b: Counts, strata: Strata, alpha: float) -> CornerAgreement:
    codes = range(len(CORNERS))
    table = strata.table([a == code for code in codes], [b == code for code in codes])
    test = matched_binomial(table)
    subjects = len(a)
    margins = table.first.sum(axis=1), table.second.sum(axis=1)
    if_shuffled_freely = sum_of_products(*margins) / max(subjects, 1)
    return CornerAgreement(
        labels=CORNERS,
        table=_cross_table(a, b, len(CORNERS)),
        subjects=subjects,
        agreeing=test.observed,
        expected=test.expected,
        kappa=_beyond_chance(test.observed, if_shuffled_freely, subjects),
        adjusted_kappa=_beyond_chance(test.observed, test.expected, subjects),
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


def error_overlap(first: Tally, second: Tally, alpha: float) -> ErrorOverlap:
    scored = (first.n > 0) & (second.n > 0)
    a = Tally(first.errors[scored], first.n[scored])
    b = Tally(second.errors[scored], second.n[scored])
    fair_a, fair_b = _fair_shares(a), _fair_shares(b)
    # One score more can raise the fair share by an error, and so halve the chance of passing it.
    strata = Strata(
        bands(a.n), bands(b.n), np.minimum(fair_a, _MANY_ERRORS), np.minimum(fair_b, _MANY_ERRORS)
    )
    table = strata.table([a.errors > fair_a], [b.errors > fair_b])
    overlap = _judge_overlap(table, matched_binomial(table), alpha)
    return ErrorOverlap(
        **vars(overlap),
        excess=_beyond_chance(overlap.both, overlap.expected, min(overlap.first, overlap.second)),
        first_errors=a.total_errors,
        second_errors=b.total_errors,
        joint_ratio=_joint_ratio(a, b),
        shared_errors=_shared_errors(a, b) if np.array_equal(first.n, second.n) else None,
    )


def _fair_shares(tally: Tally) -> Counts:
    """The most errors that leave each subject at or below the rate of all."""
    errors = np.multiply(tally.n, tally.total_errors, dtype=np.float64)
    return (errors // max(tally.total, 1)).astype(np.int64)


def _joint_ratio(a: Tally, b: Tally) -> float | None:
    """The mean product of a subject's two rates, over the product of the mean rates."""
    if not (a.errors.any() and b.errors.any()):
        return None
    weights = np.minimum(a.n, b.n)
    x, y = a.errors / a.n, b.errors / b.n
    apart = sum_of_products(weights, x) * sum_of_products(weights, y)
    return sum_of_products(weights, x * y) * int(weights.sum()) / apart


def _shared_errors(a: Tally, b: Tally) -> tuple[int, int]:
    """Frechet's bounds, subject by subject."""
    fewest = np.maximum(a.errors + b.errors - a.n, 0)
    return int(fewest.sum()), int(np.minimum(a.errors, b.errors).sum())


def rank_correlations(first: Population, second: Population) -> dict[str, RankCorrelation]:
    """Means serve whatever statistic each audit chose. A statistic that they share is added."""
    names = ["genuine_mean", "impostor_mean"]
    if not (first.figures.existence.pooled and second.figures.existence.pooled):
        names += ["as_reference_mean", "as_probe_mean"]
    if first.figures.quartiles.statistic == second.figures.quartiles.statistic != "mean":
        names += ["genuine_statistic", "impostor_statistic"]
    return {name: _spearman(_likeness(first, name), _likeness(second, name)) for name in names}


def _likeness(population: Population, name: str) -> Floats:
    figures = population.figures
    is_score = name.endswith("_mean") or figures.quartiles.statistic == "extreme"
    return -population[name] if is_score and figures.polarity == "distance" else population[name]


def _spearman(first: Floats, second: Floats) -> RankCorrelation:
    known = ~(np.isnan(first) | np.isnan(second))
    x, y = _doubled_ranks(first[known]), _doubled_ranks(second[known])
    subjects = len(x)
    highest = max(2 * subjects, 1)
    deciles = _cross_table(x * _TENTHS // highest, y * _TENTHS // highest, _TENTHS)
    x, y = x - subjects, y - subjects
    if subjects < 3 or not (x.any() and y.any()):
        return RankCorrelation(subjects, None, None, deciles)
    total = sum_of_products(x, y)
    products = np.multiply(x, y, dtype=np.float64)
    rho = total / math.sqrt(sum_of_products(x, x) * sum_of_products(y, y))
    # The products' own spread, since subjects with few scores are extreme in both rankings.
    z = abs(total) / math.sqrt(sum_of_products(products, products)) if total else 0.0
    log10_p = tails.doubled(tails.normal_above(z))
    return RankCorrelation(subjects, max(-1.0, min(1.0, rho)), log10_p, deciles)


def _doubled_ranks(values: Floats) -> np.ndarray:
    """The subjects below each one, plus those at or below."""
    order = np.argsort(values)
    ordered = values[order]
    tie = TIE_TOLERANCE * np.abs(ordered).max(initial=0)
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > tie)
    lengths = np.diff(starts, append=len(values))
    ranks = np.empty(len(values), np.int64)
    ranks[order] = np.repeat(2 * starts + lengths, lengths)
    return ranks
