"""Do two systems put the subjects in the same order?"""

import math

import numpy as np

from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import TIE_TOLERANCE, Floats, sum_of_products
from menagerie_scale.tools.compare.animals import cross_table
from menagerie_scale.tools.compare.population import Population
from menagerie_scale.tools.compare.result import RankCorrelation

_TENTHS = 10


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
    deciles = cross_table(x * _TENTHS // highest, y * _TENTHS // highest, _TENTHS)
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
