"""What the profile of the scores shows: quantiles, and piles that no clipping could have made."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from menagerie_scale.engine.profile import Profile
from menagerie_scale.kernels.jit import Array

_FEW_ROWS = 30
_FEWEST_ROWS = 5
_LEAST_EXCESS = 3
"""Skewed scores are within this factor of the logistic law."""
_STANDARD_ERRORS = 5


@dataclass(frozen=True)
class Marginal:
    """Some scores of one class or of both, ascending, with their exact counts."""

    scores: Array
    below: Array
    ties: Array

    @classmethod
    def of(cls, profile: Profile, genuine: bool = False, impostor: bool = False) -> "Marginal":
        classes = [genuine, impostor]
        below, ties = profile.below[classes].sum(axis=0), profile.ties[classes].sum(axis=0)
        return cls(profile.scores[ties > 0], below[ties > 0], ties[ties > 0])

    @property
    def n(self) -> int:
        return self.rows_through(-1)

    def rows_through(self, place: int) -> int:
        return int(self.below[place] + self.ties[place])

    def mirrored(self) -> "Marginal":
        """Return the negated scores, so that the most alike come first."""
        above = self.n - self.below - self.ties
        return Marginal(-self.scores[::-1], above[::-1], self.ties[::-1])

    @cached_property
    def steps(self) -> Array:
        """The distance from each score to its nearer neighbour."""
        with np.errstate(over="ignore"):
            gaps = np.diff(self.scores, prepend=-np.inf, append=np.inf)
        return np.nan_to_num(np.minimum(gaps[:-1], gaps[1:]), posinf=0)

    def score_at(self, rows: float) -> float:
        """Return the score below which so many rows lie, with ties spread over one step."""
        half_steps = np.where(self.ties > 1, self.steps / 2, 0)
        counts = np.column_stack([self.below, self.below + self.ties]).ravel()
        with np.errstate(over="ignore"):
            edges = np.column_stack([self.scores - half_steps, self.scores + half_steps]).ravel()
        return float(np.interp(rows, counts, edges))

    def quantile(self, share: float) -> float:
        return self.score_at(share * self.n)

    def stands_apart(self, place: int) -> bool:
        """Whether the scores up to this place lie too far from the rest to be a clipped tail.

        The rows next to a clipped tail are about as dense as those next to them. Next to a marker
        comes a gap, and then a thin tail.
        """
        pile, edge = self.rows_through(place), float(self.scores[place])
        most = (self.n - pile) // 3
        if most < _FEWEST_ROWS or len(self.scores) < place + 4:
            return False
        for rows in {min(_FEW_ROWS, most), min(max(_FEW_ROWS, pile), most)}:
            near, far = self.score_at(pile + rows), self.score_at(pile + 2 * rows)
            odds = [math.log(k / (self.n - k)) for k in (pile, pile + rows, pile + 2 * rows)]
            if_clipped = (far - near) * (odds[1] - odds[0]) / (odds[2] - odds[1])
            excess = max(_LEAST_EXCESS, math.exp(_STANDARD_ERRORS * math.sqrt(2 / rows)))
            if near - edge - 2 * float(self.steps[place + 1]) > excess * if_clipped:
                return True
        return False
