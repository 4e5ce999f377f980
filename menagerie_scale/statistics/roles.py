"""A subject's impostor scores are those of both their roles (Yager and Dunstone, 2.1)."""

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.measurements import RankMoments, RoleSums

Roles = dict[str, RoleSums]
"""By the prefix of the subject table's columns."""


def pool(a: RoleSums, b: RoleSums) -> RoleSums:
    scores = a.scores + b.scores
    # Chan's update, which subtracts no squares. A role without scores has a NaN mean.
    gap = b.mean - a.mean
    gap[np.isnan(gap)] = 0
    shift = b.scores / np.maximum(scores, 1)
    shift *= gap
    mean = np.where(a.scores > 0, a.mean, b.mean)
    mean += shift
    squared_deviations = gap
    squared_deviations *= shift
    squared_deviations *= a.scores
    squared_deviations += a.squared_deviations
    squared_deviations += b.squared_deviations
    return RoleSums(
        scores=scores,
        mean=mean,
        squared_deviations=squared_deviations,
        minimum=np.fmin(a.minimum, b.minimum),
        maximum=np.fmax(a.maximum, b.maximum),
        rank_sum=a.rank_sum + b.rank_sum,
        partner_mask=a.partner_mask | b.partner_mask,
        failures=a.failures + b.failures,
        errors=a.errors + b.errors,
    )


def counted_twice(moments: RankMoments) -> RankMoments:
    """Repeating every score leaves each r as it was."""
    scores, squares, fourth_powers, largest_gap = moments
    return RankMoments(2 * scores, 2 * squares, 2 * fourth_powers, largest_gap)


def partners(role: RoleSums) -> NDArray[np.uint8]:
    """A lower bound on each subject's distinct partners."""
    return np.bitwise_count(role.partner_mask)
