"""Loops that reduce each search of a gallery to a few numbers. Ids are 64-bit hashes."""

from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.kernels.hashing import mix
from menagerie_scale.kernels.jit import Array, kernel

OWN_SAMPLE = np.uint64(0)
"""In the place of a reference that is the search's own sample."""

_SALT = np.uint64(0x9E3779B97F4A7C15)
_MOST_DIGITS = 20
_LEAST_SLOTS = 1024
_SEGMENT = 256


class Searches(NamedTuple):
    """One entry a search. Scores are similarities, and -inf where there is none.

    A *rival* is a subject other than the one who searches. They score as their best reference does.
    """

    key: Array
    subject: Array
    mate: Array
    own: Array
    """The score of its sample against itself."""
    best: Array
    lowest: Array
    total: Array
    """These three are of the rivals' scores."""
    as_good: Array
    better: Array
    """The rivals who score at least as well as the mate, and those who score better."""
    met: Array
    scored: Array
    """The rivals who have a row, and those of them who have a score."""
    rows: Array
    blanks: Array
    """The rows with a score, and those without."""
    has_mate: Array
    """Whether the mate has a row, even one without a score."""
    reaching: Array
    """The rivals at or above each of some thresholds."""

    @property
    def lengths(self) -> Array:
        """The scores in each list."""
        lengths: Array = self.rows + (self.own > -np.inf)
        return lengths

    @classmethod
    def of(cls, keys: Array, subjects: Array, thresholds: int) -> "Searches":
        """Return searches that have found nothing yet."""
        n = len(keys)
        scores = [np.full(n, -np.inf) for _ in range(4)]
        counts = [np.zeros(n, np.int32) for _ in range(6)]
        reaching = np.zeros((n, thresholds), np.int32)
        columns = [keys, subjects, *scores, np.zeros(n), *counts, np.zeros(n, np.bool_), reaching]
        return cls._make(columns)


@kernel
def hash_integers(numbers: Array, hashes: Array) -> None:
    for i in range(len(numbers)):
        hashes[i] = mix(np.uint64(numbers[i]) + _SALT)


@kernel
def hash_integer_texts(offsets: Array, data: Array, hashes: Array) -> None:
    """Give each text that spells an integer the hash of that integer. 007 spells none."""
    for i in range(len(hashes)):
        place, end = offsets[i], offsets[i + 1]
        is_negative = end - place > 1 and data[place] == ord("-")
        place += is_negative
        if not 0 < end - place <= _MOST_DIGITS or (
            data[place] == ord("0") and end - offsets[i] > 1
        ):
            continue
        number = np.uint64(0)
        while place < end and ord("0") <= data[place] <= ord("9"):
            number = number * np.uint64(10) + np.uint64(data[place] - ord("0"))
            place += 1
        if place == end:
            hashes[i] = mix((np.uint64(0) - number if is_negative else number) + _SALT)


@kernel
def reduce_searches(
    starts: Array,
    references: Array,
    scores: Array,
    nobody: np.uint64,
    thresholds: Array,
    bar: float,
    found: Searches,
    above_bar: Array,
) -> int:
    """Fill in the searches, whose rows begin at `starts`. The last start is the end.

    Each rival's best score moves to their first row. The rows of those who score above the bar are
    listed in `above_bar`, and their number is returned.
    """
    slots, listed = np.full(_LEAST_SLOTS, -1, np.int64), 0
    for search in range(len(starts) - 1):
        first, stop, subject = np.uint64(starts[search]), starts[search + 1], found.subject[search]
        while len(slots) < 2 * (stop - starts[search]):
            slots = np.full(4 * len(slots), -1, np.int64)
        mask = np.uint64(len(slots) - 1)
        mate, met, rows, blanks = -np.inf, 0, 0, 0
        for row in range(first, np.uint64(stop)):
            reference, score = references[row], scores[row]
            if not abs(score) < np.inf:
                scores[row] = score = -np.inf
            if reference == OWN_SAMPLE:
                found.own[search], scores[row] = max(score, found.own[search]), -np.inf
                continue
            rows += score > -np.inf
            blanks += score == -np.inf
            if reference == subject:
                found.has_mate[search], mate, scores[row] = True, max(mate, score), -np.inf
            elif reference != nobody:
                # A slot that holds a row of an earlier search counts as free.
                slot = reference & mask
                while slots[slot] >= starts[search] and references[slots[slot]] != reference:
                    slot = slot + np.uint64(1) & mask
                if slots[slot] >= starts[search]:
                    scores[slots[slot]], scores[row] = max(scores[slots[slot]], score), -np.inf
                else:
                    slots[slot] = row
                    met += 1

        best, lowest, total, scored, as_good, better = -np.inf, np.inf, 0.0, 0, 0, 0
        for row in range(first, np.uint64(stop)):
            score = scores[row]
            if score > -np.inf:
                best, lowest, total = max(best, score), min(lowest, score), total + score
                scored += 1
                as_good += score >= mate
                better += score > mate
                above_bar[np.uint64(listed)] = row
                listed += score > bar
        for at in range(len(thresholds)):
            if best >= thresholds[at]:
                for row in range(first, np.uint64(stop)):
                    found.reaching[search, at] += scores[row] >= thresholds[at]
        found.mate[search], found.best[search], found.total[search] = mate, best, total
        found.lowest[search] = min(lowest, best)
        found.as_good[search], found.better[search] = as_good, better
        found.met[search], found.scored[search] = met, scored
        found.rows[search], found.blanks[search] = rows, blanks
    return listed


@kernel
def _on_grid(score: Any, scale: Any) -> Any:
    """In steps of the grid. NaN stays NaN."""
    step, most = np.rint(score * scale), abs(scale)
    step = most if step > most else step
    return -most if step < -most else step


@kernel
def search_tile(
    scores: Array,
    scale: Any,
    bar: float,
    unsure: Array,
    cutoffs: Array,
    flag_of: Array,
    flags: Array,
    counts: Array,
    best: Array,
    places: Array,
) -> int:
    """Count each row's rivals at or above each of its cutoffs. All scores here are in steps.

    The first cutoff is surely as good as the mate. The cells from `unsure` up to it, and those
    above the bar, are listed in `places`, and their number is returned. A subject with several
    references has a bit in `flags`, so that they count once. `flag_of` is -1 for the others.
    """
    listed, width, cast = 0, scores.shape[1], scores.dtype.type
    for i in range(len(scores)):
        low, high, least = cast(unsure[i]), cast(cutoffs[i, 0]), bar + 1
        for at in range(1, cutoffs.shape[1]):
            least = min(least, cutoffs[i, at])
        for left in range(0, width, _SEGMENT):
            cells, notable = scores[i, left : left + _SEGMENT], cast(min(least, best[i] + 1))
            # Most segments need only this loop, which vectorizes.
            noted = near = above = np.int32(0)
            for j in range(len(cells)):
                step = _on_grid(cells[j], scale)
                noted = np.int32(noted + (step >= notable))
                near = np.int32(near + (step >= low))
                above = np.int32(above + (step >= high))
            if noted == 0 and near == above and (above == 0 or flags.shape[2] == 0):
                counts[i, 0] += above
                continue
            for j in range(len(cells)):
                step = _on_grid(cells[j], scale)
                if not step >= min(low, notable):
                    continue
                best[i] = max(best[i], step)
                if step > bar or low <= step < high:
                    places[listed] = i * width + left + j
                    listed += 1
                flag = flag_of[left + j]
                for at in range(cutoffs.shape[1]):
                    if step >= cutoffs[i, at]:
                        if flag < 0:
                            counts[i, at] += 1
                        elif not flags[i, at, flag >> 3] >> (flag & 7) & 1:
                            flags[i, at, flag >> 3] |= 1 << (flag & 7)
                            counts[i, at] += 1
    return listed
