"""Sums by subject: moments, exact rank sums and counts.

A score's signed rank is the number of scores below it less the number above. Their sum over one
subject can pass 2**63, so it is kept in two words, which are exact up to `MOST_SCORES`.
"""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import Array, add_both, kernel, prefetch

MOST_SCORES = 1 << 41
_LOW_BITS = 20
_LOW_MASK = (1 << _LOW_BITS) - 1
_LOOK_AHEAD = 16
_PARTNER_LOOK_AHEAD = 32

# One cache line. The mean is taken from the minimum, so that a large offset costs no digits.
SUBJECT_SUMS = np.dtype(
    [
        ("n", "i8"),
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


def split_ranks(rank_sums: Array) -> tuple[Array, Array]:
    return rank_sums >> _LOW_BITS, rank_sums & _LOW_MASK


def signed_rank_sums(sums: Array) -> Array:
    """Rounded to float64 once, after everything that cancels has cancelled."""
    high = sums["ranks_high"] + (sums["ranks_low"] >> _LOW_BITS)
    result: Array = high * float(1 << _LOW_BITS) + (sums["ranks_low"] & _LOW_MASK)
    return result


@kernel
def _add(sums: Any, score: float, rank: int, partner: Any) -> None:
    """Welford's update."""
    if sums.n == 0:
        sums.minimum = sums.maximum = score
    elif score < sums.minimum:
        sums.mean_over_minimum += sums.minimum - score
        sums.minimum = score
    n, mean = sums.n + 1, sums.mean_over_minimum
    deviation = (score - sums.minimum) - mean
    # The division then need not wait for the last score, which often had the same subject.
    step = deviation * (1 / n)
    sums.n, sums.mean_over_minimum = n, mean + step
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
    """Add each row to its two subjects. `by_probe` may be empty."""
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
def _merge(sums: Any, more: Any) -> None:
    """Chan's update."""
    if more.n == 0:
        return
    if sums.n == 0:
        sums.minimum, sums.maximum = more.minimum, more.maximum
    elif more.minimum < sums.minimum:
        sums.mean_over_minimum += sums.minimum - more.minimum
        sums.minimum = more.minimum
    gap = (more.minimum - sums.minimum) + more.mean_over_minimum - sums.mean_over_minimum
    share = more.n / (sums.n + more.n)
    sums.squared_deviations += more.squared_deviations + gap * sums.n * share * gap
    sums.mean_over_minimum += gap * share
    sums.n += more.n
    sums.maximum = max(sums.maximum, more.maximum)
    sums.ranks_high += more.ranks_high
    sums.ranks_low += more.ranks_low
    sums.partner_mask |= more.partner_mask


@kernel
def merge_sums(table: Array, other: Array) -> None:
    """Add the other table's sums to this one's."""
    for subject in range(len(table)):
        _merge(table[subject], other[subject])


@kernel
def merge_sums_at(table: Array, records: Array, subjects: Array) -> None:
    for i in range(len(records)):
        _merge(table[subjects[i]], records[i])


@kernel
def count_pairs(pairs: Array, by_reference: Array, by_probe: Array) -> None:
    """Count each row for its two subjects. `by_probe` may be empty, or `by_reference` again."""
    half = np.uint64(4 * pairs.itemsize)
    mask = (np.uint64(1) << half) - np.uint64(1)
    both_roles = len(by_probe) > 0
    for i in range(len(pairs)):
        by_reference[pairs[i] & mask] += 1
        if both_roles:
            by_probe[pairs[i] >> half] += 1


@kernel
def add_partner_values(pairs: Array, references: Array, probes: Array) -> None:
    """A subject's two places hold their value, then the sum of their partners'.

    A value is two numbers. As a complex one, both are added at once.
    """
    half, one = np.uint64(4 * pairs.itemsize), np.uint64(1)
    mask, last = (one << half) - one, len(pairs) - 1
    for i in range(len(pairs)):
        coming = pairs[np.uint64(min(i + _PARTNER_LOOK_AHEAD, last))]
        prefetch(references, (coming & mask) << one)
        prefetch(probes, coming >> half << one)
        reference, probe = (pairs[i] & mask) << one, pairs[i] >> half << one
        of_reference, of_probe = references[reference], probes[probe]
        add_both(references, reference + one, of_probe.real, of_probe.imag)
        add_both(probes, probe + one, of_reference.real, of_reference.imag)
