"""The hash table of a join. A pair of ids is two words: a key and a check."""

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel, prefetch

_LOOK_AHEAD = 16


@kernel
def find_pairs(
    keys: Array,
    checks: Array,
    slots: Array,
    known_keys: Array,
    known_checks: Array,
    rows: Array,
    is_adding: bool,
) -> None:
    """Find the first known row of each pair, or -1. To fill `slots`, add the known rows."""
    mask, last = np.uint64(len(slots) - 1), len(keys) - 1
    for i in range(len(keys)):
        prefetch(slots, keys[min(i + _LOOK_AHEAD, last)] & mask)
        slot = keys[i] & mask
        row = slots[slot]
        while row >= 0 and (known_keys[row] != keys[i] or known_checks[row] != checks[i]):
            slot = slot + np.uint64(1) & mask
            row = slots[slot]
        if row < 0 and is_adding:
            slots[slot] = row = i
        rows[i] = row
