"""What the engine would measure, from arrays in memory. Subjects are numbered from 0."""

import math

import numpy as np

from menagerie_scale.measurements import (
    PARTNER_MASK_BITS,
    Counts,
    EqualError,
    ErrorCounts,
    Floats,
    PartnerSums,
    RankMoments,
    SubjectErrors,
    Window,
)
from menagerie_scale.statistics.existence import ImpostorRole, RankSums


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
        reciprocal = 1 / np.maximum(other.scores, 1)
        values = other.rank_sum * reciprocal, reciprocal
        met = PartnerSums(*(total(subjects, value[partners], k) for value in values))
        mask = np.zeros((k, PARTNER_MASK_BITS), bool)
        mask[subjects, partners % PARTNER_MASK_BITS] = True
        roles.append(ImpostorRole(by_role[role], met, mask.sum(axis=1, dtype=np.uint8)))
    return roles


def errors_at(
    threshold: float, subjects: Counts, genuine: Floats, pairs: Counts, impostor: Floats, k: int
) -> SubjectErrors:
    rejected, accepted = genuine < threshold, impostor >= threshold
    errors = ErrorCounts(threshold, int(accepted.sum()), int(rejected.sum()))
    return SubjectErrors(errors, count(pairs[:, accepted].ravel(), k), count(subjects[rejected], k))


def equal_error(
    subjects: Counts, genuine: Floats, pairs: Counts, impostor: Floats, k: int
) -> EqualError:
    mated, unmated = np.sort(genuine), np.sort(impostor)
    thresholds = np.append(np.union1d(mated, unmated), np.inf)
    matches, non_matches = (
        len(unmated) - unmated.searchsorted(thresholds),
        mated.searchsorted(thresholds),
    )
    gap = matches * len(mated) - non_matches * len(unmated)
    at = int(np.argmax(gap <= 0))
    before, after = (ErrorCounts(thresholds[i], matches[i], non_matches[i]) for i in (at - 1, at))
    threshold, false_matches, false_non_matches = before if gap[at - 1] <= -gap[at] else after
    return EqualError(
        before,
        after,
        errors_at(threshold, subjects, genuine, pairs, impostor, k),
        _window(mated, threshold, false_non_matches),
        _window(unmated, threshold, false_matches),
    )


def _window(ordered: Floats, threshold: float, errors: int) -> Window:
    side, at = max(1, math.ceil(math.sqrt(errors) / 2)), int(ordered.searchsorted(threshold))
    near = ordered[max(0, at - side) : at + side]
    return Window(near[0], near[-1], len(near))
