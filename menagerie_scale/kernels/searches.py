"""The statistics `extreme` and `rank`, for which each probe is a search of the gallery."""

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel

# Columns of the sums by subject.
MATED, WORST_GENUINE, MATE_IN_TOP, CONTESTED, BEST_IMPOSTOR, SEARCHED, RETURNED = range(7)
SUBJECT_COLUMNS = 7


@kernel
def add_searches(
    keys: Array,
    pairs: Array,
    scores: Array,
    top: int,
    best: Array,
    others: Array,
    by_subject: Array,
) -> None:
    """Rows are sorted by key; a search is the rows of one key and probe subject.

    `scores` is used up. `best` and `others`
    are working space by subject; `best` is -inf throughout, before and after.
    """
    half = np.uint64(4 * pairs.itemsize)
    mask = (np.uint64(1) << half) - np.uint64(1)
    for first in range(len(keys)):
        if scores[first] == np.inf:
            continue
        probe, row = pairs[first] >> half, first
        met, worst_genuine, mate = 0, np.inf, -np.inf
        while row < len(keys) and keys[row] == keys[first]:
            if pairs[row] >> half == probe:
                reference, score = pairs[row] & mask, np.float64(scores[row])
                scores[row] = np.inf
                if reference != probe:
                    if best[reference] == -np.inf:
                        others[met] = reference
                        met += 1
                    best[reference] = max(best[reference], score)
                else:
                    worst_genuine, mate = min(worst_genuine, score), max(mate, score)
            row += 1

        rank, best_impostor = _add_candidates(others[:met], best, mate, top, by_subject)
        if met:
            by_subject[probe, CONTESTED] += 1
            by_subject[probe, BEST_IMPOSTOR] += best_impostor
        if mate > -np.inf:
            by_subject[probe, MATED] += 1
            by_subject[probe, WORST_GENUINE] += worst_genuine
            by_subject[probe, MATE_IN_TOP] += rank <= top


@kernel
def _add_candidates(
    others: Array, best: Array, mate: float, top: int, by_subject: Array
) -> tuple[int, float]:
    """Credit the other subjects and clear their scores. Returns the mate's rank and their best."""
    leaders = np.full(min(top, len(others) + 1), -np.inf)
    leaders[0] = mate
    rank, best_impostor = 1, -np.inf
    for subject in others:
        score, place = best[subject], len(leaders) - 1
        rank += score >= mate
        best_impostor = max(best_impostor, score)
        if score > leaders[place]:
            while place > 0 and leaders[place - 1] < score:
                leaders[place] = leaders[place - 1]
                place -= 1
            leaders[place] = score
    for subject in others:
        by_subject[subject, SEARCHED] += 1
        by_subject[subject, RETURNED] += best[subject] >= leaders[-1]
        best[subject] = -np.inf
    return rank, best_impostor
