"""Sums by subject that need the rows in no order."""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel, prefetch

_LOOK_AHEAD = 32


@kernel
def count_from(keys: Array, pairs: Array, least: Any, by_reference: Array, by_probe: Array) -> None:
    """Count the rows with key >= least. `by_probe` may be empty, or `by_reference` again."""
    half = np.uint64(4 * pairs.itemsize)
    mask = (np.uint64(1) << half) - np.uint64(1)
    both_roles = len(by_probe) > 0
    for i in range(len(keys)):
        if keys[i] >= least:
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
        coming = pairs[np.uint64(min(i + _LOOK_AHEAD, last))]
        prefetch(references, (coming & mask) << one)
        prefetch(probes, coming >> half << one)
        reference, probe = (pairs[i] & mask) << one, pairs[i] >> half << one
        of_reference, of_probe = references[reference], probes[probe]
        references[reference + one] += of_probe
        probes[probe + one] += of_reference
