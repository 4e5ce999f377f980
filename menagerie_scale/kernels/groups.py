"""Impostor comparisons by the groups of their two subjects."""

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel


@kernel
def count_by_group(pairs: Array, groups: Array, matrix: Array, inside: Array) -> None:
    """Count each pair in `matrix`, and for both its subjects in `inside` if they share a group."""
    half = np.uint64(4 * pairs.itemsize)
    mask = (np.uint64(1) << half) - np.uint64(1)
    # Adding 0 costs less than a branch, unless the counts so far show that it is rarely taken.
    always_add = 16 * matrix.ravel()[:: len(matrix) + 1].sum() >= matrix.sum()
    for i in range(len(pairs)):
        probe, reference = pairs[i] >> half, pairs[i] & mask
        row, column = groups[probe], groups[reference]
        matrix[row, column] += 1
        if always_add | (row == column):
            inside[probe] += row == column
            inside[reference] += row == column
