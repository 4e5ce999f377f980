"""The comparisons that a threshold only just gets right. They show how its errors cluster."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.batches import ByClass, RankedBatch, Rows
from menagerie_scale.engine.groupby import Aggregation, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import least_keys_reaching, scores_of
from menagerie_scale.kernels.pairs import probes_of, references_of
from menagerie_scale.stats.intervals import ENOUGH_ERRORS
from menagerie_scale.stats.measurements import MOST_NEAR_MISSES, ErrorCounts, NearMisses


class _Window(NamedTuple):
    """The scores from `low` to `high` hold one class's near misses at one threshold."""

    is_genuine: bool
    threshold: float
    low: float
    high: float

    def meets(self, bounds: tuple[float, float]) -> bool:
        return bounds[0] <= self.high and self.low <= bounds[1]


class _Nearest(NamedTuple):
    remoteness: Array
    """The scores, signed so that the lowest is nearest to the threshold."""
    pairs: Array


def find_near_misses(
    job: Job, scores: RankedScores, points: Iterable[ErrorCounts]
) -> dict[float, NearMisses]:
    """Only the ranges of scores next to a threshold are read."""
    levels = {point.threshold: point for point in points}
    windows = [
        _window(scores, point, is_genuine)
        for point in levels.values()
        for is_genuine in (True, False)
    ]
    bounds = [(window.low, window.high) for window in windows]
    nearby = scores.within(ByClass(bounds[::2], bounds[1::2]))
    found = groupby(job, nearby, _Gathering(windows, scores.pair_type))
    return {
        level: NearMisses(
            probes_of(genuine).astype(np.int64),
            np.append(probes_of(impostor), references_of(impostor)).astype(np.int64),
        )
        for level, genuine, impostor in zip(levels, found[::2], found[1::2], strict=True)
    }


def _window(scores: RankedScores, point: ErrorCounts, is_genuine: bool) -> _Window:
    """The errors tell the near misses' positions in their class, and so their ranges."""
    side, first = 0, point.false_non_matches
    if not is_genuine:
        side, first = 1, scores.totals.impostor - point.false_matches - ENOUGH_ERRORS
    low, high = scores.bounds_at(side, first, first + ENOUGH_ERRORS, MOST_NEAR_MISSES)
    return _Window(is_genuine, point.threshold, low, high)


@dataclass
class _Gathering(Aggregation[list[Array]]):
    """The pairs of each window's near misses."""

    phase = "Finding near misses"
    windows: Sequence[_Window]
    pair_type: np.dtype[np.unsignedinteger]

    def empty(self) -> list[_Nearest]:
        return [_Nearest(np.zeros(0), np.zeros(0, self.pair_type)) for _ in self.windows]

    def chunk(self, table: list[_Nearest], batch: RankedBatch) -> None:
        for place, window in enumerate(self.windows):
            rows = batch.genuine if window.is_genuine else batch.impostor
            if rows.n and window.meets(rows.bounds):
                table[place] = _nearest(table[place], _correct(rows, window))

    def combine(self, *tables: list[_Nearest]) -> list[_Nearest]:
        return [_nearest(*parts) for parts in zip(*tables, strict=True)]

    def finalize(self, table: list[_Nearest]) -> list[Array]:
        """Scores that tie stay together, so too large a tie is left out."""
        return [
            pairs[remoteness < remoteness.max()] if len(pairs) > MOST_NEAR_MISSES else pairs
            for remoteness, pairs in table
        ]


def _correct(rows: Rows, window: _Window) -> _Nearest:
    """The nearest of the rows that the threshold gets right."""
    least = least_keys_reaching(np.array([window.threshold]), rows.keys.dtype)
    # Keys are unsigned, so the distance of an error wraps around to beyond every other.
    distances = rows.keys - least if window.is_genuine else (least - 1) - rows.keys
    # The 30th nearest of a few rows rules out most others, at less cost than a partition of all.
    limit = np.sort(distances[::64] if rows.n > 64 * ENOUGH_ERRORS else distances)[:ENOUGH_ERRORS][
        -1
    ]
    near = np.flatnonzero(distances <= limit)
    near = near[(rows.keys[near] >= least) == window.is_genuine]
    near = near[scores_of(rows.keys[near]) >= window.low]  # A large tie may have been left out.
    scores = scores_of(rows.keys[near])
    return _nearest(_Nearest(scores if window.is_genuine else -scores, rows.pairs[near]))


def _nearest(*parts: _Nearest) -> _Nearest:
    """Keep the 30 nearest, and of those that tie with the last, enough to tell too many."""
    remoteness, pairs = map(np.concatenate, zip(*parts, strict=True))
    if len(pairs) <= ENOUGH_ERRORS:
        return _Nearest(remoteness, pairs)
    last = np.partition(remoteness, ENOUGH_ERRORS - 1)[ENOUGH_ERRORS - 1]
    nearer, tied = np.flatnonzero(remoteness < last), np.flatnonzero(remoteness == last)
    kept = np.append(nearer, tied[: MOST_NEAR_MISSES + 1])
    return _Nearest(remoteness[kept], pairs[kept])
