"""How far impostor scores depend on one another, though no subject differs from the rest.

Two people who look alike score high in every comparison between them, and a repeated row agrees
with itself. Both widen the spread of the subjects' rank sums, as lambs would.
"""

import math

import numpy as np

from menagerie_scale.stats.arrays import Counts, Floats, sum_of_products
from menagerie_scale.stats.measurements import PairSums

_MATRIX_SIDE = 512


def swapped(pairs: PairSums) -> PairSums:
    """The same pairs, as their partners see them."""
    return pairs._replace(subjects=pairs.partners, partners=pairs.subjects)


def both_ways(pairs: PairSums) -> PairSums:
    """Each pair once for each of its subjects."""
    return PairSums(
        np.append(pairs.subjects, pairs.partners),
        np.append(pairs.partners, pairs.subjects),
        np.tile(pairs.n, 2),
        np.tile(pairs.rank_sum, 2),
        np.tile(pairs.squares, 2),
        pairs.share,
    )


def centred(pairs: PairSums, means: Floats) -> PairSums:
    """Subtract a pair's entry of `means` from each of its ranks."""
    squares = pairs.squares - means * (2 * pairs.rank_sum - pairs.n * means)
    return pairs._replace(rank_sum=pairs.rank_sum - pairs.n * means, squares=squares)


def design_effect(pairs: PairSums, weights: Floats | float = 1) -> float:
    """D, the variance of a sum of ranks over what it would be if they were independent (Kish).

    From a sample of the pairs it is two standard errors higher, since with very many subjects the
    least shortfall would be significant.
    """
    together, apart = weights * pairs.rank_sum**2, weights * pairs.squares
    total = float(apart.sum())
    if total <= 1e-12:
        return 1.0
    ratio = float(together.sum()) / total
    deviations = together - ratio * apart
    error = math.sqrt((1 - pairs.share) * sum_of_products(deviations, deviations)) / total
    return ratio + 2 * error


def mean_design_effect(pairs: PairSums, scores: Counts) -> float:
    """The same with subjects weighted alike, as H weights them, however many `scores` they have."""
    return design_effect(pairs, 1 / scores[pairs.subjects])


def mean_pair_size(pairs: PairSums, scores: Counts) -> float:
    """How many scores are in the pair of a random score of a random subject."""
    if len(pairs.n) == 0:
        return 1.0
    return float(np.average(pairs.n, weights=pairs.n / scores[pairs.subjects]))


def shared_variance(pairs: PairSums, subjects: int) -> float:
    """By what multiple the variance of H grows because subjects resemble the same partners.

    Vectors of d dimensions give sums that vary in only d ways, however many subjects there are.
    That shows in the products of the sums around each cycle of two subjects and two partners,
    which otherwise average 0. `pairs` must be free of the effects of single subjects.
    """
    rows, columns = (np.unique(codes, return_inverse=True)[1] for codes in pairs[:2])
    kept = (rows < _MATRIX_SIDE) & (columns < _MATRIX_SIDE)
    if not kept.any():
        return 0.0
    sums = np.zeros((rows[kept].max() + 1, columns[kept].max() + 1))
    sums[rows[kept], columns[kept]] = pairs.rank_sum[kept]
    present = len(np.unique(rows[kept]))
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    sums /= np.where(lengths > 1e-9, lengths, np.inf)
    # A cycle is counted in four orders, or in eight if each pair is there both ways.
    beyond_chance = _cycles(sums) - 3 * math.sqrt(8 * max(0.0, _cycles(sums**2)))
    if beyond_chance <= 1e-6:
        return 0.0
    # The mean over two subjects of the matrix stands for all subjects, with all their pairs.
    return beyond_chance / present**2 * subjects / pairs.share**2


def _cycles(matrix: Floats) -> float:
    """Sum m[a, x] m[a, y] m[b, x] m[b, y] over rows a != b and columns x != y."""
    squares = matrix**2
    products = matrix @ matrix.T
    same_row, same_column = (np.square(squares.sum(axis)).sum() for axis in (1, 0))
    return float(np.square(products).sum() - same_row - same_column + np.square(squares).sum())
