"""Scores in scratch, in the order of the rows that want them, and how such rows are numbered."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np

from menagerie_scale.engine.groupby import Aggregation, Selection
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.scratch import read_scratch, require_space, write_scratch

_WORDS = 1 << 64


class PairIds(NamedTuple):
    """The fields of a `Batch` that make up each side's id."""

    first: Sequence[str]
    second: Sequence[str]

    def hashes(self, batch: Batch) -> tuple[Array, Array]:
        """Return a key, which is the same for both orders of a pair, and a check, which is not.

        The check of the reversed pair is the key less the check.
        """
        by_side = []
        for first, *others in self:
            by_side.append(hashes_of(getattr(batch, first)))
            for name in others:
                mix_in(by_side[-1], hashes_of(getattr(batch, name)))
        return by_side[0] + by_side[1], by_side[0]

    def digest(self, rows: "NumberedBatch") -> tuple[int, int]:
        """Return the sum of the pairs' hashes, and that sum weighted by their rows from 1."""
        words, checks = self.hashes(rows.batch)
        mix_in(words, checks)
        weights = np.arange(rows.first + 1, rows.first + 1 + len(words), dtype=np.uint64)
        return int(words.sum()), int(words @ weights)


class NumberedBatch(NamedTuple):
    """A batch with the number of its partition, and of its first row there."""

    batch: Batch
    part: int
    first: int

    @property
    def score(self) -> Array:
        return self.batch.score


class NumberedRows(NamedTuple):
    """Partitions that yield `NumberedBatch`es."""

    partitions: Sequence[Partition]

    def select(self, selection: Selection) -> list[Partition]:
        parts = enumerate(SourceRows(self.partitions).select(selection))
        return [part.through(partial(numbered, at)) for at, part in parts]


def numbered(part: int, batches: Iterator[Batch]) -> Iterator[NumberedBatch]:
    first = 0
    for batch in batches:
        if len(batch.score):
            yield NumberedBatch(batch, part, first)
            first += len(batch.score)


class RowCounts(NamedTuple):
    rows_by_part: Counter[int]
    digests_by_part: Counter[int]
    digest: int
    """Equal for two sources that have the same pairs in the same order, however partitioned."""
    sides: PairIds | None

    @property
    def rows(self) -> int:
        return self.rows_by_part.total()


@dataclass
class CountRows(Aggregation[RowCounts]):
    phase = "Joining"
    sides: PairIds | None
    """With no sides, the digests are 0."""

    def empty(self) -> list[tuple[int, int, int, int]]:
        return []

    def chunk(self, batches: list[tuple[int, int, int, int]], rows: NumberedBatch) -> None:
        total, weighted = self.sides.digest(rows) if self.sides else (0, 0)
        batches.append((rows.part, len(rows.score), total, weighted))

    def finalize(self, batches: list[tuple[int, int, int, int]]) -> RowCounts:
        sizes: Counter[int] = Counter()
        digests: Counter[int] = Counter()
        digest = before = 0
        for part, rows, total, weighted in batches:
            digest += weighted + (before - sizes[part]) * total
            digests[part] = (digests[part] + weighted) % _WORDS
            sizes[part] += rows
            before += rows
        return RowCounts(sizes, digests, digest % _WORDS, self.sides)


Item = TypeVar("Item")

_FILE_ROWS = 1 << 20


@dataclass(frozen=True)
class StoredScores:
    """The scores of one wanted partition: `rows` of those in `files`, from the row `first`."""

    folder: Location
    dtype: np.dtype[Any]
    files: Sequence[str]
    starts: Array
    """The first row of each file, and then the number of rows."""
    name: str
    first: int
    rows: int
    sides: PairIds | None
    digest: int
    """A checksum of the partition's pairs in their order, or 0 if it has no `sides`."""

    def in_same_order(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Pass the partition's batches on, and stop if they came in another order for the join."""
        digest = 0
        for rows in numbered(0, batches):
            if self.sides:
                digest += self.sides.digest(rows)[1]
            yield rows.batch
        if digest % _WORDS != self.digest:
            raise InputError(
                f"{self.name}: its rows come in another order each time that it is computed, so "
                "they cannot be joined. Call its `persist` first, or write it to Parquet."
            )

    def beside(
        self, items: Iterator[Item], rows_of: Callable[[Item], int]
    ) -> Iterator[tuple[Item, Array]]:
        """Yield the partition's batches or chunks, each with its scores. NaN stands for none."""
        done = 0
        for item in items:
            start, done = done, done + rows_of(item)
            if done > self.rows:
                break
            yield item, self._read(self.first + start, self.first + done)
        if done != self.rows:
            raise InputError(f"{self.name}: changed while it was being read. Run again.")

    def _read(self, start: int, stop: int) -> Array:
        scores = np.empty(stop - start, self.dtype)
        reads = []
        for at in range(self.starts.searchsorted(start, "right") - 1, len(self.files)):
            low, high = max(start, self.starts[at]), min(stop, self.starts[at + 1])
            if low >= high:
                break
            offset = int(low - self.starts[at]) * self.dtype.itemsize
            target = scores[low - start : high - start].data.cast("B")
            reads.append((self.files[at], [(offset, target)]))
        read_scratch(self.folder, reads)
        return scores


_Files = list[tuple[str, int]]
"""The name and the rows of each."""


@dataclass
class _Writing:
    held: list[Array] = field(default_factory=list)
    rows: int = 0
    files: _Files = field(default_factory=list)


@dataclass
class StoreScores(Aggregation[_Files]):
    """Writes the scores in the order in which they come."""

    phase = "Joining"
    folder: Location
    file_rows: int

    def empty(self) -> _Writing:
        return _Writing()

    def chunk(self, table: _Writing, rows: NumberedBatch | Batch) -> None:
        table.held.append(np.ascontiguousarray(rows.score))
        table.rows += len(rows.score)
        if table.rows >= self.file_rows:
            self.close(table)

    def close(self, table: _Writing) -> _Files:
        if table.rows:
            file = write_scratch(self.folder, (scores.data for scores in table.held))
            table.files.append((file, table.rows))
            table.held, table.rows = [], 0
        return table.files


def storing(job: Job, offered: Source) -> StoreScores:
    width = np.dtype(offered.score_type).itemsize
    require_space(job.scratch, width * sum(part.rows for part in offered.partitions))
    return StoreScores(job.scratch, min(_FILE_ROWS, job.plan.task_rows(width)))


def by_partition(
    job: Job, wanted: Source, offered: Source, counts: RowCounts, files: _Files
) -> list[StoredScores]:
    starts = np.array([0, *accumulate(rows for _, rows in files)])
    names, dtype = [name for name, _ in files], np.dtype(offered.score_type)
    stored, first = [], 0
    for at, part in enumerate(wanted.partitions):
        rows = counts.rows_by_part[at]
        # A file keeps its order, but a Dask DataFrame that was shuffled or merged need not.
        check = (counts.sides, counts.digests_by_part[at]) if part.inputs else (None, 0)
        stored.append(
            StoredScores(job.scratch, dtype, names, starts, wanted.name, first, rows, *check)
        )
        first += rows
    return stored
