"""Two classes of scores in one order, from least to most alike, without sorting them all.

The ranges' row counts give each range its place. Only a range that is asked about is read.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from menagerie_scale.engine.exchange import Block, Columns, Kinds
from menagerie_scale.engine.job import Job
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import scores_of
from menagerie_scale.kernels.levels import Levels, rank_rows
from menagerie_scale.runtime.tasks import task

Value = TypeVar("Value")
Other = TypeVar("Other")


class ByClass(NamedTuple, Generic[Value]):
    genuine: Value
    impostor: Value


def by_class(function: Callable[..., Other], *pairs: Sequence[object]) -> ByClass[Other]:
    return ByClass(*map(function, *pairs))


class Landmark(NamedTuple):
    """One observed score, and what lies on either side of it."""

    score: float
    below: ByClass[int]
    through: ByClass[int]
    """At or below."""
    next_score: float | None
    """The next higher, in either class, if it is in the same range."""


Positions = ByClass[Collection[int]]
"""Places in each class's ascending order, from 0."""
Marks = dict[int, Landmark]
Landmarks = ByClass[Marks]


class Section(NamedTuple):
    """One whole range: each class's distinct scores, ascending."""

    scores: ByClass[Array]
    rows_below: ByClass[Array]
    """Within the range: below each score, and then in all."""
    offset: ByClass[int]

    def counts(self, score: float, search: Callable[..., int] = bisect_left) -> ByClass[int]:
        """Scores of each class below this one. With `bisect_right`, at or below."""
        return by_class(
            lambda scores, below, offset: offset + int(below[search(scores, score, key=float)]),
            *self,
        )

    def landmark(self, score: float) -> Landmark:
        places = ((scores, bisect_right(scores, score, key=float)) for scores in self.scores)
        following = [float(scores[place]) for scores, place in places if place < len(scores)]
        through = self.counts(score, bisect_right)
        return Landmark(score, self.counts(score), through, min(following, default=None))

    def landmarks(self, positions: Positions) -> Landmarks:
        def find(scores: Array, below: Array, offset: int, wanted: Collection[int]) -> Marks:
            rows = int(below[-1])
            return {
                position: self.landmark(
                    float(scores[bisect_right(below, position - offset, key=int) - 1])
                )
                for position in wanted
                if 0 <= position - offset < rows
            }

        return by_class(find, *self, positions)

    @property
    def lowest(self) -> float:
        return min(float(scores[0]) for scores in self.scores if len(scores))


@dataclass(frozen=True)
class Step:
    """A range, or a piece of one that holds a single score, with the range's place."""

    block: Block
    kinds: ByClass[Kinds]
    mirrored: bool
    below: ByClass[int]
    within: ByClass[int]
    """In the whole range."""
    leads: bool
    """Whether this is the range's first piece."""

    @property
    def files(self) -> Array:
        return self.block.files

    def rows(self) -> int:
        return self.block.rows(self.kinds.genuine + self.kinds.impostor)

    def load(self, *names: str) -> ByClass[Columns]:
        """The rows in no order, with keys that rise with likeness."""
        loaded = ByClass(*self.block.load(*self.kinds, names=names))
        if self.mirrored and "key" in names:
            for columns in loaded:
                np.invert(columns["key"], out=columns["key"])
        return loaded

    @property
    def bounds(self) -> tuple[float, float]:
        """No score of the range is outside these."""
        keys = np.array([self.block.low, self.block.high], self.block.layout["key"])
        low, high = scores_of(~keys[::-1] if self.mirrored else keys).tolist()
        return (-math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high)

    def section(self, levels: ByClass[Levels] | None = None) -> Section:
        """From this step's levels, which are read unless given."""
        if self.block.is_constant:
            return Section(
                by_class(lambda rows: np.full(min(rows, 1), self.bounds[0]), self.within),
                by_class(lambda rows: np.unique([0, rows]), self.within),
                self.below,
            )
        levels = levels or by_class(
            lambda columns: rank_rows(*columns.values())[0], self.load("key", "pair")
        )
        scores = by_class(lambda own: scores_of(own.keys), levels)
        return Section(scores, by_class(lambda own: own.below, levels), self.below)


@dataclass(frozen=True)
class Ordering:
    steps: list[Step]
    totals: ByClass[int]

    @classmethod
    def of(
        cls, job: Job, ranges: Sequence[Block], kinds: ByClass[Kinds], mirrored: bool = False
    ) -> "Ordering":
        steps, below = [], ByClass(0, 0)
        for block in reversed(ranges) if mirrored else ranges:
            within = by_class(block.rows, kinds)
            if any(within):
                # Small pieces of a constant range let many tasks share it.
                rows = job.plan.cached_rows if block.is_constant else block.rows()
                for index, piece in enumerate(
                    block.pieces(min(rows, job.block_rows(block.layout)))
                ):
                    steps.append(Step(piece, kinds, mirrored, below, within, leads=index == 0))
                below = by_class(int.__add__, below, within)
        return cls(steps, below)

    @cached_property
    def ranges(self) -> list[Step]:
        return [step for step in self.steps if step.leads]

    def landmarks(self, job: Job, positions: Positions) -> Landmarks:
        def holds_any(step: Step) -> bool:
            places = zip(step.below, step.within, positions, strict=True)
            return any(0 <= p - below < rows for below, rows, wanted in places for p in wanted)

        steps = filter(holds_any, self.ranges)
        tasks = [task(_find_landmarks, step=step, positions=positions) for step in steps]
        return joined(job.runtime.compute("Looking up scores", tasks))


def _find_landmarks(step: Step, positions: Positions) -> Landmarks:
    return step.section().landmarks(positions)


def joined(parts: Sequence[Landmarks]) -> Landmarks:
    return ByClass(*({p: mark for part in parts for p, mark in part[i].items()} for i in (0, 1)))
