"""What the engine would measure, from arrays in memory. Subjects are numbered from 0."""

import math

import numpy as np

from menagerie_scale.stats.arrays import Counts, Flags, Floats
from menagerie_scale.stats.existence import ImpostorRole
from menagerie_scale.stats.intervals import ENOUGH_ERRORS
from menagerie_scale.stats.kruskal import RankSums
from menagerie_scale.stats.measurements import (
    MOST_NEAR_MISSES,
    EqualError,
    ErrorCounts,
    NearMisses,
    PairSums,
    PartnerSums,
    RankMoments,
    SubjectErrors,
)
from menagerie_scale.stats.rates import Tallies


def ranks(scores: Floats) -> tuple[Floats, RankMoments]:
    _, value, ties = np.unique(scores, return_inverse=True, return_counts=True)
    levels = (ties.cumsum() - ties / 2) / len(scores) - 0.5
    squares = levels * levels
    gap = np.diff(levels).max(initial=0)
    moments = RankMoments(len(scores), (ties * squares).sum(), (ties * squares**2).sum(), gap)
    return levels[value], moments


def count(subjects: Counts, k: int) -> Counts:
    return np.bincount(subjects, minlength=k)


def total(subjects: Counts, values: Floats, k: int) -> Floats:
    return np.bincount(subjects, values, k).astype(np.float64)


def rank_sums(subjects: Counts, r: Floats, moments: RankMoments, k: int) -> RankSums:
    return RankSums(count(subjects, k), total(subjects, r, k), moments)


def impostor_roles(pairs: Counts, r: Floats, moments: RankMoments, k: int) -> list[ImpostorRole]:
    """The probes' sums and the references'. `pairs` holds the two subjects, in that order."""
    by_role = [rank_sums(subjects, r, moments, k) for subjects in pairs]
    roles = []
    for role in (0, 1):
        subjects, partners, other = pairs[role], pairs[1 - role], by_role[1 - role]
        reciprocal = 1 / np.maximum(other.n, 1)
        values = other.rank_sum * reciprocal, reciprocal
        met = PartnerSums(*(total(subjects, value[partners], k) for value in values))
        mask = np.zeros((k, 64), bool)
        mask[subjects, partners % 64] = True
        distinct, by_pair = mask.sum(axis=1, dtype=np.uint8), pair_sums(subjects, partners, r, k)
        roles.append(ImpostorRole(by_role[role], met, distinct, by_pair))
    return roles


def pair_sums(subjects: Counts, partners: Counts, r: Floats, k: int) -> PairSums:
    """Of every pair, where the engine would sample the pairs of a large trial."""
    pairs, pair, n = np.unique(subjects * k + partners, return_inverse=True, return_counts=True)
    return PairSums(pairs // k, pairs % k, n, total(pair, r, len(n)), total(pair, r * r, len(n)), 1)


def errors_at(
    threshold: float, subjects: Counts, genuine: Floats, pairs: Counts, impostor: Floats, k: int
) -> SubjectErrors:
    rejected, accepted = genuine < threshold, impostor >= threshold
    errors = ErrorCounts(threshold, int(accepted.sum()), int(rejected.sum()))
    return SubjectErrors(errors, count(pairs[:, accepted].ravel(), k), count(subjects[rejected], k))


def _nearest(margins: Floats, is_correct: Flags) -> Flags:
    last = np.sort(margins[is_correct])[:ENOUGH_ERRORS].max(initial=0)
    near: Flags = is_correct & (margins <= last)
    if near.sum() > MOST_NEAR_MISSES:
        near &= margins < last
    return near


def tallies_at(
    threshold: float, subjects: Counts, genuine: Floats, pairs: Counts, impostor: Floats, k: int
) -> Tallies:
    near = NearMisses(
        subjects[_nearest(genuine - threshold, genuine >= threshold)],
        pairs[:, _nearest(threshold - impostor, impostor < threshold)].ravel(),
    )
    errors = errors_at(threshold, subjects, genuine, pairs, impostor, k)
    return Tallies.of(errors, near, count(subjects, k), count(pairs.ravel(), k))


def error_curve(
    subjects: Counts, genuine: Floats, pairs: Counts, impostor: Floats, k: int
) -> tuple[EqualError, list[ErrorCounts]]:
    """Where the two rates cross, and the operating points at 20 target FMRs a decade."""
    mated, unmated = np.sort(genuine), np.sort(impostor)
    thresholds = np.append(np.union1d(mated, unmated), np.inf)
    matches = len(unmated) - unmated.searchsorted(thresholds)
    non_matches = mated.searchsorted(thresholds)

    def point(place: int) -> ErrorCounts:
        return ErrorCounts(thresholds[place], matches[place], non_matches[place])

    gap = matches * len(mated) - non_matches * len(unmated)
    at = int(np.argmax(gap <= 0))
    nearer = thresholds[at - 1 if gap[at - 1] <= -gap[at] else at]
    chosen = errors_at(nearer, subjects, genuine, pairs, impostor, k)
    targets = 10 ** (-np.arange(20 * math.log10(len(unmated)) + 1) / 20)
    curve = np.searchsorted(-matches / len(unmated), -targets)
    return EqualError(point(at - 1), point(at), chosen), list(map(point, curve))
