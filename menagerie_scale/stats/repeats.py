"""Rows that repeat or all but repeat another, told from scores that merely tie."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats.arrays import Counts, Flags, Floats


class SampledRows(NamedTuple):
    """Rows of one class, in no order. All but one of the pairs have all their rows here."""

    pairs: NDArray[np.uint64]
    """A hash of the probe's subject and the reference's."""
    samples: NDArray[np.uint64]
    """A hash of whichever sample ids there are."""
    scores: Floats


class Repeats(NamedTuple):
    rows: int
    """How many have the group and the score of an earlier row, beyond what ties explain."""
    copies: float
    """How many times the average row is there."""


NO_REPEATS = Repeats(0, 1.0)


def count_repeats(groups: NDArray[np.integer], scores: Floats) -> Repeats:
    """If equal scores in a group are only ties, it has neighbouring values about twice as often."""
    values, value = np.unique(scores, return_inverse=True)
    group = np.unique(groups, return_inverse=True)[1]
    cells, counts = np.unique(group * (len(values) + 1) + value, return_counts=True)
    if len(cells) == len(scores):
        return NO_REPEATS
    value = cells % (len(values) + 1)
    shared_values = len(cells) - len(values)
    is_telling = ~_is_common(np.bincount(value))[value]
    are_neighbours = (np.diff(cells) == 1) & (is_telling[1:] | is_telling[:-1])
    neighbours = int((counts[1:] * counts[:-1])[are_neighbours].sum())
    counts = counts[is_telling]
    repeats = int((counts - 1).sum())
    crossings = np.count_nonzero(np.diff(group[np.lexsort([groups, scores])]))
    if 10 * (shared_values + 1) < min(crossings, np.count_nonzero(counts > 1)):
        neighbours = 0  # Groups that overlap hardly ever tie, so the scores are too fine to.
    if repeats - neighbours < 5 + 3 * math.sqrt(neighbours):
        return NO_REPEATS
    equal = int((counts * (counts - 1)).sum())
    return Repeats(repeats - neighbours, 1 + (equal - neighbours) / int(counts.sum()))


def _is_common(groups: Counts) -> Flags:
    """Flag the values that say nothing: the two ends, a coarse scale's, and those that stand out.

    `groups` says, for each value in ascending order, how many groups have it.
    """
    is_common = groups > max(2, 0.05 * groups.sum())
    is_common[1:-1] |= groups[1:-1] > 3 + 3 * np.minimum(groups[:-2], groups[2:])
    is_common[[0, -1]] = True
    return is_common


def come_in_twos(subjects: NDArray[np.integer], scores: Floats) -> bool:
    """Whether, for most subjects, each score has a twin that is nearer than any other score.

    It shows best at the two ends of a subject's sorted scores, where they lie far apart: the
    outermost gap is then narrower than the next, whereas it is usually wider.
    """
    if len(scores) == 0:
        return False
    order = np.lexsort([scores, subjects])
    _, first, n = np.unique(subjects[order], return_index=True, return_counts=True)
    scores = scores[order]
    gaps = np.diff(scores)
    lowest, highest = first[n >= 4], (first + n - 2)[n >= 4]
    # A subject with only two scores has no other gap, so the class's spread stands in.
    lone = first[n == 2]
    lone = lone[(scores[lone] > scores.min()) & (scores[lone + 1] < scores.max())]
    narrow = np.subtract(*np.quantile(scores, [0.75, 0.25])) / 9
    margins = [gaps[lowest + 1] - gaps[lowest], gaps[highest - 1] - gaps[highest]]
    rounding = 1e-4 * narrow
    votes = np.array(
        [[np.sum(m > rounding), np.sum(m < -rounding)] for m in (*margins, narrow - gaps[lone])]
    )
    at_each_end = votes[:2] + votes[2]
    ayes, noes = votes.sum(axis=0)
    is_most = (at_each_end[:, 0] >= 1.2 * at_each_end[:, 1]).all()
    return bool(is_most and ayes - noes > 3 * math.sqrt(ayes + noes))
