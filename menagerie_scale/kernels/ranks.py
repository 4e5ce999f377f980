"""The grouped reduction at the heart of the audit: moments and exact rank sums by subject.

A score's signed rank is the number of scores below it less the number above. Their sum over one
subject can pass 2**63, so it is kept in two words, which are exact up to `MOST_SCORES`.
"""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import Array, aligned_zeros, kernel, prefetch

MOST_SCORES = 1 << 41
_LOW_BITS = 20
_LOW_MASK = (1 << _LOW_BITS) - 1
_LOOK_AHEAD = 16

# One cache line. The mean is taken from the minimum, so that a large offset costs no digits.
SUBJECT_SUMS = np.dtype(
    [
        ("scores", "i8"),
        ("minimum", "f8"),
        ("maximum", "f8"),
        ("mean_over_minimum", "f8"),
        ("squared_deviations", "f8"),
        ("ranks_high", "i8"),
        ("ranks_low", "i8"),
        ("partner_mask", "u8"),
    ],
    align=True,
)


def empty_sums(subjects: int) -> Array:
    return aligned_zeros(subjects, SUBJECT_SUMS)


def signed_rank_sums(sums: Array) -> Array:
    """Rounded to float64 once, after everything that cancels has cancelled."""
    high = sums["ranks_high"] + (sums["ranks_low"] >> _LOW_BITS)
    result: Array = high * float(1 << _LOW_BITS) + (sums["ranks_low"] & _LOW_MASK)
    return result


@kernel
def _add(sums: Any, score: float, rank: int, partner: Any) -> None:
    """Welford's update."""
    if sums.scores == 0:
        sums.minimum = sums.maximum = score
    elif score < sums.minimum:
        sums.mean_over_minimum += sums.minimum - score
        sums.minimum = score
    scores, mean = sums.scores + 1, sums.mean_over_minimum
    deviation = (score - sums.minimum) - mean
    step = deviation / scores
    sums.scores, sums.mean_over_minimum = scores, mean + step
    sums.maximum = score if score > sums.maximum else sums.maximum
    sums.squared_deviations += deviation * (deviation - step)
    sums.ranks_high += rank >> _LOW_BITS
    sums.ranks_low += rank & _LOW_MASK
    sums.partner_mask |= np.uint64(1) << (partner & np.uint64(63))


@kernel
def add_scores(
    scores: Array,
    ranks: Array,
    rank_offset: int,
    pairs: Array,
    by_reference: Array,
    by_probe: Array,
) -> None:
    """`by_probe` may be empty."""
    half = np.uint64(4 * pairs.itemsize)
    mask = (np.uint64(1) << half) - np.uint64(1)
    both_roles, last = len(by_probe) > 0, len(pairs) - 1
    for i in range(len(pairs)):
        coming = pairs[np.uint64(min(i + _LOOK_AHEAD, last))]
        probe, reference = pairs[i] >> half, pairs[i] & mask
        score, rank = np.float64(scores[i]), ranks[i] + rank_offset
        prefetch(by_reference, coming & mask)
        _add(by_reference[reference], score, rank, probe)
        if both_roles:
            prefetch(by_probe, coming >> half)
            _add(by_probe[probe], score, rank, reference)


@kernel
def merge_sums(lower: Array, higher: Array) -> None:
    """Add to `lower` the sums of scores that are no lower than its own (Chan's update)."""
    for subject in range(len(lower)):
        sums, more = lower[subject], higher[subject]
        if more.scores == 0:
            continue
        if sums.scores == 0:
            sums.minimum = more.minimum
        gap = (more.minimum - sums.minimum) + more.mean_over_minimum - sums.mean_over_minimum
        share = more.scores / (sums.scores + more.scores)
        sums.squared_deviations += more.squared_deviations + gap * sums.scores * share * gap
        sums.mean_over_minimum += gap * share
        sums.scores += more.scores
        sums.maximum = more.maximum
        sums.ranks_high += more.ranks_high
        sums.ranks_low += more.ranks_low
        sums.partner_mask |= more.partner_mask
