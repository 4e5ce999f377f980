"""Sums by subject that need the rows in no order."""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel, prefetch

_LOOK_AHEAD = 16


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
    """Each table has four numbers a subject: two values, then the sums of the partners' two."""
    half, four = np.uint64(4 * pairs.itemsize), np.uint64(4)
    mask = (np.uint64(1) << half) - np.uint64(1)
    flat_references, flat_probes, last = references.reshape(-1), probes.reshape(-1), len(pairs) - 1
    for i in range(len(pairs)):
        coming = pairs[np.uint64(min(i + _LOOK_AHEAD, last))]
        prefetch(flat_references, (coming & mask) * four)
        prefetch(flat_probes, (coming >> half) * four)
        reference, probe = pairs[i] & mask, pairs[i] >> half
        references[reference, 2] += probes[probe, 0]
        references[reference, 3] += probes[probe, 1]
        probes[probe, 2] += references[reference, 0]
        probes[probe, 3] += references[reference, 1]
