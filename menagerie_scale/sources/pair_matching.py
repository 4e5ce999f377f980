"""The join in any order: rows are shuffled by their pair of ids, matched, and shuffled back."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.engine.groupby import (
    Aggregation,
    Collection,
    Selection,
    Together,
    added,
    groupby,
)
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Columns
from menagerie_scale.engine.shuffle import KeyGroups, Shuffle, Shuffled
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Batch, Partition
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.join import find_pairs
from menagerie_scale.sources.stored_scores import NumberedBatch, PairIds

_WANTED, _OFFERED = 0, 1
"""The kinds of the shuffled rows."""
ROW_BITS = 40
"""Until the partitions are counted, a row's place is its partition above its row there."""


def keyed_by_pair(sides: PairIds, wanted_parts: int, rows: NumberedBatch) -> Iterator[Columns]:
    """A wanted row carries its place, and an offered row its score."""
    keys, checks = sides.hashes(rows.batch)
    if rows.part < wanted_parts:
        first = (rows.part << ROW_BITS) + rows.first
        kind, values = _WANTED, np.arange(first, first + len(keys), dtype=np.uint64)
    else:
        kind, values = _OFFERED, rows.score.astype(np.float64, copy=False).view(np.uint64)
    yield {"key": keys, "pair": checks, "value": values, "kind": np.full(len(keys), kind, np.uint8)}


class Found(NamedTuple):
    unscored: int
    unused: int
    shared: int
    only_as_is: int
    only_reversed: int
    """The wanted rows that are offered only as they stand, and those offered only reversed."""
    contradicted: list[tuple[int, float, float]]
    """The places of some wanted rows, each with two scores."""


class _Matched(NamedTuple):
    """Some wanted rows: their scores, and their places among all."""

    score: Array
    places: Array
    found: Found


class _Converted(NamedTuple):
    """Shuffled rows, with each range converted to one batch."""

    rows: Shuffled
    convert: Callable[[KeyGroups], Any]

    def select(self, selection: Selection) -> list[Partition]:
        return [part.through(partial(_each, self.convert)) for part in self.rows.select(selection)]


def _each(convert: Callable[[KeyGroups], Any], ranges: Iterator[KeyGroups]) -> Iterator[Any]:
    yield from map(convert, ranges)


class Matching(NamedTuple):
    firsts: Array
    """The first row of each wanted partition."""
    name: str
    score_type: type
    either_way: bool
    is_symmetric: bool
    is_reversed: bool = False

    def match(self, groups: KeyGroups) -> _Matched:
        if len(groups.parts) > 1:
            raise InputError(
                f"{self.name}: one pair of ids has {sum(p.rows() for p in groups.parts):,} rows, "
                "so the ids do not tell the comparisons apart. Name the columns of the samples."
            )
        names = ["key", "pair", "value"]
        wanted, offered = groups.parts[0].load((_WANTED,), (_OFFERED,), names=names)
        first_rows, rows, others = _look_up(wanted, offered)
        if self.is_reversed:
            rows, others = others, rows
        only_as_is = int(np.count_nonzero((rows >= 0) & (others < 0)))
        lacking = np.flatnonzero((rows < 0) & (others >= 0))
        # The row -1 is one more, which has no score.
        scores = np.append(offered["value"].view(np.float64), np.nan)
        is_used = np.zeros(len(scores), np.bool_)
        is_used[rows] = True
        if self.either_way:
            borrowing = lacking if self.is_symmetric else lacking[~is_used[others[lacking]]]
            rows[borrowing] = others[borrowing]
            is_used[others[borrowing]] = True

        shared = int(np.count_nonzero(rows >= 0) - np.count_nonzero(is_used[:-1]))
        is_used = is_used[first_rows]
        one, other = scores[first_rows], scores[:-1]
        differs = is_used & (one != other) & ~(np.isnan(one) & np.isnan(other))
        places = wanted["value"].view(np.int64)
        contradicted = [
            (int(places[(rows == first_rows[at]).argmax()]), float(one[at]), float(other[at]))
            for at in np.flatnonzero(differs)[:1]
        ]
        unscored, unused = int(np.count_nonzero(rows < 0)), int(np.count_nonzero(~is_used))
        found = Found(unscored, unused, shared, only_as_is, len(lacking), contradicted)
        places = self.firsts[places >> ROW_BITS] + (places & (1 << ROW_BITS) - 1)
        return _Matched(scores[rows].astype(self.score_type), places.view(np.uint64), found)


def _look_up(wanted: Columns, offered: Columns) -> tuple[Array, Array, Array]:
    """Find the first offered row of each offered pair, each wanted one, and each wanted reverse."""
    slots = np.full(2 << len(offered["key"]).bit_length(), -1, np.int32)

    def rows_of(keys: Array, checks: Array, is_adding: bool = False) -> Array:
        rows = np.empty(len(keys), np.int32)
        find_pairs(keys, checks, slots, offered["key"], offered["pair"], rows, is_adding)
        return rows

    first_rows = rows_of(offered["key"], offered["pair"], is_adding=True)
    keys, checks = wanted["key"], wanted["pair"]
    return first_rows, rows_of(keys, checks), rows_of(keys, keys - checks)


class _ListFound(Aggregation[list[Found]]):
    phase = "Matching pairs"

    def empty(self) -> list[Found]:
        return []

    def chunk(self, found: list[Found], matched: _Matched) -> None:
        found.append(matched.found)


def match_pairs(
    job: Job, by_pair: Shuffled, matching: Matching, rows: int
) -> tuple[Found, Shuffled]:
    """Find each wanted row's score, and shuffle the scores by the places of those rows."""
    width = 8 + np.dtype(matching.score_type).itemsize
    ranges = job.plan.fan_out(rows, width)
    cuts = np.array([rows * at // ranges for at in range(1, ranges)], np.uint64)
    writing = Shuffle.planned(job, _by_place, rows, width, cuts, at_once=2)
    matched = _Converted(by_pair, matching.match)
    found, runs = groupby(job, matched, Together(_ListFound(), writing))
    nothing = Found(0, 0, 0, 0, 0, [])
    return added(nothing, nothing, *found), writing.shuffled(job, runs)


def _by_place(matched: _Matched) -> Iterator[Columns]:
    yield {"key": matched.places, "pair": matched.score}


def in_place_order(by_place: Shuffled) -> Collection:
    """Return the matched scores as batches without ids, in the order of the wanted rows."""
    return _Converted(by_place, _placed)


def _placed(groups: KeyGroups) -> Batch:
    """Every place of the range occurs once, so no sort is needed."""
    rows = groups.parts[0].load_all()
    scores = np.empty_like(rows["pair"])
    scores[rows["key"].view(np.int64) - int(rows["key"].min())] = rows["pair"]
    return Batch(scores, None, None)
