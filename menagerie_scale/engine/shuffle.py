"""The shuffle: rows regrouped by a key, so that a task holds all the rows of each of its keys.

Rows pass through scratch files, and not through Dask's own shuffle. A lost worker then costs only
its own tasks, and the rows are written once however many passes read them.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.engine.groupby import Aggregation, Collection, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import (
    ALL_KINDS,
    Columns,
    KeyRange,
    Run,
    RunWriter,
    ranges_of,
    row_bytes,
)
from menagerie_scale.io.model import Partition
from menagerie_scale.io.partitions import MOST_FILES
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.sort import sort_rows, sorting_order
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.scratch import require_space
from menagerie_scale.runtime.tasks import task

Keying = Callable[[Any], Iterable[Columns]]
"""From a batch, the rows to shuffle: a `key`, a `pair`, other columns, and perhaps a `kind`."""

_SAMPLE_ROWS_PER_RANGE = 1024
_SAMPLED_RUNS = 64
_MOVED_ROWS = 1 << 19


def shuffle(
    job: Job,
    rows: Collection,
    by: Keying,
    *,
    phase: str,
    count: int,
    width: int,
    selection: Selection | None = None,
    cuts: Array | None = None,
) -> "Shuffled":
    """Regroup rows by the keys that `by` gives them, which are 64-bit hashes unless `cuts` say.

    `by` reads `selection`, and gives about `count` rows of `width` bytes.
    """
    writing = Shuffle.planned(job, by, count, width, cuts)
    writing.phase, writing.selected = phase, selection or Selection()
    return writing.shuffled(job, groupby(job, rows, writing))


@dataclass
class Shuffle(Aggregation[list[Run]]):
    """The writing half of a shuffle. As an aggregation, it can share its pass with others."""

    by: Keying
    folder: Location
    cuts: Array
    run_rows: int
    selected: Selection = field(default_factory=Selection)

    @classmethod
    def planned(
        cls,
        job: Job,
        by: Keying,
        count: int,
        width: int,
        cuts: Array | None = None,
        at_once: int = 1,
    ) -> "Shuffle":
        """Plan one of `at_once` like shuffles, whose tasks also hold the rows that they read."""
        copies = at_once if job.plan.levels(count, width) == 1 else at_once + 1
        require_space(job.scratch, copies * count * width)
        if cuts is None:
            cuts = even_cuts(job.plan.fan_out(count, width))
        affordable = job.plan.task_rows(width) // (2 + at_once)
        run_rows = min(count, affordable, job.plan.run_rows(count, width, len(cuts)))
        return cls(by, job.scratch, cuts, max(1, run_rows))

    def selection(self) -> Selection:
        return self.selected

    def empty(self) -> RunWriter:
        return RunWriter(self.folder, self.cuts, self.run_rows)

    def chunk(self, writer: RunWriter, batch: Any) -> None:
        for rows in self.by(batch):
            columns = {name: column for name, column in rows.items() if name != "kind"}
            kinds = rows["kind"] if "kind" in rows else np.zeros(len(rows["key"]), np.uint8)
            writer.add(columns, kinds)

    def close(self, writer: RunWriter) -> list[Run]:
        return writer.finish()

    def shuffled(self, job: Job, runs: Sequence[Run]) -> "Shuffled":
        """Return what was written, after splitting again each range that is too large."""
        ranges = ranges_of(self.folder, runs, self.cuts)
        most_rows = job.plan.task_rows(row_bytes(runs[0].layout)) if runs else 0
        while large := [each for each in ranges if _is_too_large(each, most_rows)]:
            finer = dict(zip((each.low for each in large), _split(job, large), strict=True))
            ranges = [part for each in ranges for part in finer.get(each.low, [each])]
            job.discard(_files_of(large) - _files_of(ranges))
        return Shuffled(ranges, most_rows)


class Shuffled(NamedTuple):
    """Ranges that each fit a task, or hold one key. Its batches are `KeyGroups`."""

    ranges: list[KeyRange]
    most_rows: int

    def select(self, selection: Selection) -> list[Partition]:
        return [
            Partition(partial(_read_groups, each, self.most_rows), each.rows(), files=each.files)
            for each in self.ranges
        ]

    def discard(self, job: Job) -> None:
        job.discard(_files_of(self.ranges))


class SortedRows(NamedTuple):
    keys: Array
    """Ascending."""
    order: Array
    """Where the row of each key is in `columns`."""
    columns: Columns


class KeyGroups(NamedTuple):
    """All the rows of some keys: in one part, unless a single key has more than fit a task."""

    parts: list[KeyRange]

    def load(self, part: int = 0) -> SortedRows:
        columns = self.parts[part].load_all()
        keys = columns.pop("key")
        return SortedRows(keys, sorting_order(keys), columns)

    def load_reduced(self, reduce: Callable[[Columns], Columns]) -> Columns:
        """Return all the rows or, of several parts, what `reduce` keeps of them."""
        if len(self.parts) == 1:
            return self.parts[0].load_all()
        # Small steps leave room for the copies that reducing makes.
        steps = (step for part in self.parts for step in part.split(part.rows() // 4))
        kept = next(steps).load_all()
        for step in steps:
            kept, more = reduce(kept), step.load_all()
            kept = {name: np.concatenate([kept[name], more[name]]) for name in kept}
        return kept


def _read_groups(keys: KeyRange, most_rows: int, *, batch_rows: int) -> Iterator[KeyGroups]:
    yield KeyGroups(list(keys.split(most_rows)))
    report_rows(keys.rows())


def even_cuts(ranges: int) -> Array:
    """Cut keys that are 64-bit hashes into equal ranges."""
    return np.array([(i << 64) // ranges for i in range(1, ranges)], np.uint64)


def cuts_from(sample: Array, ranges: int, low: int, high: int) -> Array:
    """Cut the keys from `low` to `high` into about equal ranges. Cuts change no answer.

    A value that fills much of a range gets one to itself, where it needs no sorting and can be
    shared among tasks. So however poor the sample, every range is narrower than the whole.
    """
    if len(sample) == 0 or ranges == 1:
        return sample[:0]
    sample = sample[:: math.ceil(len(sample) / (_SAMPLE_ROWS_PER_RANGE * ranges))].copy()
    sort_rows(sample, np.empty(len(sample), np.uint32))
    halves = sample[np.arange(2 * ranges) * len(sample) // (2 * ranges)]
    heavy = halves[1:][halves[1:] == halves[:-1]].tolist()
    cuts = {*halves[2::2].tolist(), *heavy, *(key + 1 for key in heavy)}
    return np.array(sorted(cut for cut in cuts if low < cut <= high), sample.dtype)


def _is_too_large(keys: KeyRange, most_rows: int) -> bool:
    return not keys.is_constant and (keys.rows() > most_rows or len(keys.files) > MOST_FILES)


def _files_of(ranges: Iterable[KeyRange]) -> set[str]:
    return {file.decode() for each in ranges for file in each.files.tolist()}


def _split(job: Job, large: Sequence[KeyRange]) -> list[list[KeyRange]]:
    """Return the finer ranges of each. All are split in one graph, to keep every worker busy."""
    rows, width = sum(each.rows() for each in large), row_bytes(large[0].layout)
    require_space(job.scratch, rows * width)
    sampling = [
        task(_sampled_cuts, keys=each, ranges=max(2, job.plan.fan_out(each.rows(), width)))
        for each in large
    ]
    all_cuts = job.runtime.compute("Choosing finer ranges", sampling)
    moves = [
        [task(_move, keys=part, cuts=cuts) for part in each.split(job.plan.task_rows(width))]
        for each, cuts in zip(large, all_cuts, strict=True)
    ]
    every_move = [move for of_range in moves for move in of_range]
    runs = iter(job.runtime.compute("Splitting ranges", every_move, rows=rows))
    return [
        ranges_of(job.scratch, [next(runs) for _ in of_range], cuts, within=each)
        for each, cuts, of_range in zip(large, all_cuts, moves, strict=True)
    ]


def _sampled_cuts(keys: KeyRange, ranges: int) -> Array:
    sampled = keys.of_runs(slice(None, None, math.ceil(len(keys.files) / _SAMPLED_RUNS)))
    stride = max(1, sampled.rows() // (_SAMPLE_ROWS_PER_RANGE * ranges))
    sample = [
        part.load(ALL_KINDS, names=["key"])[0]["key"][::stride].copy()
        for part in sampled.split(_MOVED_ROWS)
    ]
    return cuts_from(np.concatenate(sample), ranges, keys.low, keys.high)


def _move(keys: KeyRange, cuts: Array) -> Run:
    writer = RunWriter(keys.folder, cuts, keys.rows())
    for part in keys.split(_MOVED_ROWS):
        by_kind = part.load(*((kind,) for kind in ALL_KINDS), names=list(keys.layout))
        for kind, columns in zip(ALL_KINDS, by_kind, strict=True):
            writer.add(columns, np.full(len(columns["key"]), kind, np.uint8))
        report_rows(part.rows())
    (run,) = writer.finish()
    return run
