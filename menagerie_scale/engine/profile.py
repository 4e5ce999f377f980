"""A few thousand observed scores with their exact counts: enough to see piles, gaps and edges."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from menagerie_scale.engine.batches import ClassCounts, ScoreCounts
from menagerie_scale.kernels.jit import Array

_EVEN_STEPS = 1024
_TAIL_STEPS = 256
_NEIGHBOURS = np.arange(-2, 3)
_USUAL_MARKERS = (-1, 0)


class Profile(NamedTuple):
    """Each score comes with its neighbours, and the tails in more detail than the middle."""

    scores: Array
    """Distinct and ascending."""
    below: Array
    """A row of counts for the genuine class, and one for the impostors."""
    ties: Array

    @classmethod
    def of(cls, counts: ScoreCounts) -> "Profile":
        scores = np.unique(np.concatenate([_chosen_scores(own) for own in counts if own.n]))
        below, through = (
            np.array([_count(own, scores, side) for own in counts]) for side in ("left", "right")
        )
        return cls(scores.astype(np.float64), below, through - below)

    @classmethod
    def joined(cls, ranges: Sequence["Profile"]) -> "Profile":
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*ranges, strict=True)))


@lru_cache(maxsize=4)
def _positions(n: int) -> Array:
    tail = np.geomspace(1, n, _TAIL_STEPS).round() - 1
    positions = np.concatenate([np.linspace(0, n - 1, _EVEN_STEPS).round(), tail, n - 1 - tail])
    return np.unique(positions.astype(np.int64))


def _chosen_scores(own: ClassCounts) -> Array:
    positions = _positions(own.total) - own.below
    positions = positions[(positions >= 0) & (positions < own.n)]
    # With the array's own type, a search does not convert the whole array.
    places = own.cumulative.searchsorted(positions.astype(own.cumulative.dtype), "right") - 1
    markers = own.scores.searchsorted(np.array(_USUAL_MARKERS, own.scores.dtype))
    last = len(own.scores) - 1
    places = np.concatenate([places, markers, [0, last]])
    scores: Array = own.scores[np.add.outer(places, _NEIGHBOURS).clip(0, last).ravel()]
    return scores


def _count(own: ClassCounts, scores: Array, side: Literal["left", "right"]) -> Array:
    counts: Array = own.cumulative[own.scores.searchsorted(scores, side)].astype(np.int64)
    return counts + own.below
