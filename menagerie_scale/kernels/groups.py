"""Impostor comparisons by the groups of their two subjects."""

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel


@kernel
def count_by_group(pairs: Array, groups: Array, matrix: Array, inside: Array) -> None:
    """Count each pair in `matrix`, and for both its subjects in `inside` if they share a group."""
    half = np.uint64(4 * pairs.itemsize)
    mask = (np.uint64(1) << half) - np.uint64(1)
    for i in range(len(pairs)):
        probe, reference = pairs[i] >> half, pairs[i] & mask
        row, column = groups[probe], groups[reference]
        matrix[row, column] += 1
        # Adding 0 costs less than a branch that cannot be predicted.
        inside[probe] += row == column
        inside[reference] += row == column
