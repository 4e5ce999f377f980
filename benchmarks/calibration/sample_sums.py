"""What the engine would measure by sample, from arrays in memory.

Samples are numbered from 0 across all subjects, so that a number tells its subject.
"""

import numpy as np

from benchmarks.calibration.sums import count, total
from menagerie_scale.analyses.sample_effects.disjoint import DisjointPairs, PairAverages
from menagerie_scale.stats.arrays import Counts, Floats


def genuine_pairs(subjects: Counts, samples: Counts, r: Floats, k: int) -> DisjointPairs:
    """`samples` holds the probe's over the reference's."""
    each, busiest, used = _squares(np.tile(subjects, 2), samples.ravel(), np.tile(r, 2), k)
    both = _squares(subjects, _joint(*np.sort(samples, axis=0)), r, k)[0]
    independent = np.minimum(count(subjects, k) / np.maximum(busiest, 1), used // 2)
    whole = _squares(subjects, subjects, r, k)[0]
    return DisjointPairs((_averages(whole - each + both),), independent)


def impostor_pairs(pairs: Counts, samples: Counts, r: Floats, k: int) -> DisjointPairs:
    """`pairs` and `samples` hold the partner's over the subject's."""
    (partners, subjects), (theirs, own) = pairs, samples
    by_partner, by_sample = (_mean_and_reach(side, subjects, r) for side in (partners, theirs))
    x = r - np.select([by_sample[1] >= 2, by_partner[1] >= 2], [by_sample[0], by_partner[0]])
    groupings, versions = (subjects, own, _joint(subjects, partners), _joint(own, partners)), []
    for values in (r, x):
        whole, each, met, both = (_squares(subjects, groups, values, k) for groups in groupings)
        versions.append(_averages(whole[0] - each[0] - met[0] + both[0]))
    independent = count(subjects, k) / np.maximum(each[1], met[1]).clip(1)
    return DisjointPairs(tuple(versions), independent)


def _joint(a: Counts, b: Counts) -> Counts:
    return np.unique(a * (int(b.max()) + 1) + b, return_inverse=True)[1]


def _owners(owners: Counts, groups: Counts) -> Counts:
    of_group = np.zeros(int(groups.max()) + 1, np.int64)
    of_group[groups] = owners
    return of_group


def _mean_and_reach(groups: Counts, subjects: Counts, r: Floats) -> tuple[Floats, Counts]:
    """For each row, its group's mean, and how many subjects the group meets."""
    means = np.bincount(groups, r) / np.bincount(groups).clip(1)
    return means[groups], np.bincount(_owners(groups, _joint(groups, subjects)))[groups]


def _squares(subjects: Counts, groups: Counts, x: Floats, k: int) -> tuple[Floats, Counts, Counts]:
    """By subject, over groups of n values with sum S: n n, n S and S S; the largest n; how many."""
    owners, n, sums = _owners(subjects, groups), np.bincount(groups), np.bincount(groups, x)
    largest = np.zeros(k, np.int64)
    np.maximum.at(largest, owners, n)
    squares = np.stack([total(owners, terms, k) for terms in (1.0 * n * n, n * sums, sums * sums)])
    return squares, largest, count(owners[n > 0], k)


def _averages(sums: Floats) -> PairAverages:
    pairs, values, products = sums[:, sums[0] > 0.5]
    return PairAverages(products / pairs, values / pairs)
