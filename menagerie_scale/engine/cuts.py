"""Where to cut key space. Cuts decide how even the ranges are, and nothing else."""

import numpy as np

from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.sort import sort_rows

SAMPLE_ROWS_PER_RANGE = 1024


def cuts_from(sample: Array, ranges: int, low: int, high: int) -> Array:
    """Cut the keys from `low` to `high` into about equal ranges.

    A value that fills much of a range gets one to itself, where it needs no sorting and can be
    shared among tasks. So however poor the sample, every range is narrower than the whole.
    """
    if len(sample) == 0 or ranges == 1:
        return sample[:0]
    sample = sample[:: -(-len(sample) // (SAMPLE_ROWS_PER_RANGE * ranges))].copy()
    sort_rows(sample, np.empty(len(sample), np.uint32))
    halves = sample[np.arange(2 * ranges) * len(sample) // (2 * ranges)]
    heavy = halves[1:][halves[1:] == halves[:-1]].tolist()
    cuts = {*halves[2::2].tolist(), *heavy, *(key + 1 for key in heavy)}
    return np.array(sorted(cut for cut in cuts if low < cut <= high), sample.dtype)


def even_cuts(ranges: int) -> Array:
    """For keys that are hashes."""
    return np.array([(i << 64) // ranges for i in range(1, ranges)], np.uint64)
