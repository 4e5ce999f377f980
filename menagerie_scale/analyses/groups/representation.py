"""Whether a group holds more or fewer of an animal than the other groups do.

Few scores make a subject extreme, many make them easier to name, and groups may differ in their
numbers of scores. So a subject is compared only with those who have about as many.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.analyses.groups.result import Representation, RepresentationVerdict
from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import Counts, Flags
from menagerie_scale.stats.quartiles import holm

Key = TypeVar("Key")

_REASONS = {
    "over": "The group holds more of them than chance explains.",
    "under": "The group holds fewer of them than chance explains.",
    "not found": "The group holds about as many of them as chance explains.",
}


class Overlap(NamedTuple):
    observed: int
    expected: float
    log10_p: float | None
    why_untestable: str = ""


def bands(scores: Counts) -> NDArray[np.intp]:
    """Counts that are about equal share a band, and 0 has its own.

    A test on more subjects notices smaller differences, so there the bands are narrower.
    """
    per_doubling = max(4, math.isqrt(len(scores)) // 8)
    return np.asarray(np.floor(per_doubling * np.log2(np.maximum(scores, 0.5))), np.intp)


def strata_of(*keys: Counts | NDArray[np.uint8]) -> NDArray[np.int32]:
    """Number the combinations of keys that occur."""
    combined = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        combined *= int(key.max()) - int(key.min()) + 1
        combined += key - key.min()
    if combined.max() >= 4 * len(combined):
        return np.unique(combined).searchsorted(combined).astype(np.int32)
    numbers: NDArray[np.int32] = np.cumsum(np.bincount(combined) > 0, dtype=np.int32) - 1
    return numbers[combined]


class Census:
    """One animal's subjects, by stratum."""

    def __init__(self, is_animal: Flags, strata: NDArray[np.int32]) -> None:
        self._is_animal, self._strata = is_animal, strata
        self._sizes = np.bincount(strata)
        self._animals = np.bincount(strata[is_animal], minlength=len(self._sizes))

    def overlap(self, members: NDArray[np.intp]) -> Overlap:
        """Of the animal with a group, if groups were dealt out at random within each stratum.

        A hypergeometric count is a sum of independent trials, and so is the sum over strata.
        Its tails lie within those of the binomial law with as many trials and the same mean
        (Hoeffding). Unlike the normal law, that holds for rare animals and small groups.
        """
        if not self._animals.any():
            return Overlap(0, 0.0, None, "No subject is one.")
        m, a = self._sizes, self._animals
        b = np.bincount(self._strata[members], minlength=len(m))
        observed, expected = int(np.count_nonzero(self._is_animal[members])), (a * b / m).sum()
        fewest, most = int(np.maximum(a + b - m, 0).sum()), int(np.minimum(a, b).sum())
        if fewest == most:
            why = "No subjects in and outside the group have like numbers of scores to compare."
            return Overlap(observed, float(expected), None, why)
        law = observed - fewest, most - fewest, float(expected - fewest) / (most - fewest)
        tail = min(tails.binomial_at_least(*law), tails.binomial_at_most(*law))
        return Overlap(observed, float(expected), tails.doubled(tail))


def judge_overlaps(overlaps: Mapping[Key, Overlap], alpha: float) -> dict[Key, Representation]:
    """As one family of tests, of which those that cannot be made are no part."""
    found = enumerate(overlaps.values())
    adjusted = holm({str(at): one.log10_p for at, one in found if one.log10_p is not None})
    judged = {}
    for at, (key, (observed, expected, _, why_untestable)) in enumerate(overlaps.items()):
        log10_p = adjusted.get(str(at))
        verdict: RepresentationVerdict = "over" if observed > expected else "under"
        if log10_p is None or log10_p >= math.log10(alpha):
            verdict = "untestable" if log10_p is None else "not found"
        reason = _REASONS.get(verdict, why_untestable)
        judged[key] = Representation(verdict, reason, observed, expected, log10_p)
    return judged
