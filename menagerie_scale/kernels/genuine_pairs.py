"""Telling which genuine rows repeat another's pair of samples."""

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel


@kernel
def choose_by_ids(keys: Array, rows: Array, checks: Array, scores: Array, chosen: Array) -> None:
    """Choose one row of each pair: the lowest by direction, then by score.

    `keys` are sorted, and `rows` say where each came from. A pair is a key with all but the last
    bit of a check; that bit is the direction. `rows` is used up.
    """
    one, settled = np.uint64(1), np.uint32(0xFFFFFFFF)
    for first in range(len(keys)):
        best = rows[first]
        if best == settled:
            continue
        other = first + 1
        while other < len(keys) and keys[other] == keys[first]:
            row = rows[other]
            if row != settled and checks[row] >> one == checks[best] >> one:
                rows[other] = settled
                if checks[row] < checks[best] or (
                    checks[row] == checks[best] and scores[row] < scores[best]
                ):
                    best = row
            other += 1
        chosen[best] = True


@kernel
def choose_by_scores(
    scores: Array, subjects: Array, tolerance: float, waiting: Array, chosen: Array
) -> bool:
    """Choose each subject's 1st, 3rd... score, unless one is not matched by the next.

    Scores come in ascending order. `waiting` holds a subject's unmatched score, or NaN.
    """
    for i in range(len(scores)):
        subject = subjects[i]
        chosen[i] = np.isnan(waiting[subject])
        if scores[i] - waiting[subject] > tolerance:
            return False
        waiting[subject] = scores[i] if chosen[i] else np.nan
    return True
