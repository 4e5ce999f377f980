"""The join: each wanted row gets the score of the offered row that has the same pair of ids.

Only hashes are shuffled. The scores end up in scratch in the order of the wanted rows, which are
then read again, in the same order, with their scores beside them. So they keep all their columns.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np

from menagerie_scale.engine.groupby import Aggregation, Selection, Together, added, groupby
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Columns
from menagerie_scale.engine.shuffle import KeyGroups, Shuffle, Shuffled
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.join import find_pairs
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.scratch import read_scratch, require_space, write_scratch
from menagerie_scale.runtime.tasks import task

Item = TypeVar("Item")

_WANTED, _OFFERED = 0, 1
"""The kinds of the shuffled rows."""
_ROW_BITS = 40
"""Until the partitions are counted, a row's place is its partition above its row there."""
_HEAD_ROWS = 256
_FILE_ROWS = 1 << 20
_WORDS = 1 << 64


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
    sides: "_Sides | None"
    digest: int
    """Of the partition's pairs in their order, if it has `sides`."""

    def in_same_order(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Pass the partition's batches on, and stop if they came in another order for the join."""
        digest = 0
        for rows in _numbered(0, batches):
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


class TwoScores(InputError):
    pair: str


class Joined(NamedTuple):
    scores: list[StoredScores]
    """For each wanted partition."""
    rows: int
    unscored: int = 0
    """The wanted rows that found no score."""
    unused: int = 0
    """The offered rows that no row wanted."""
    shared: int = 0
    """The wanted rows that got the same offered row as another."""
    is_reversed: bool = False
    """Whether the offered rows have their two sides the other way round."""


def join_by_position(job: Job, wanted: Source, offered: Source) -> Joined:
    """Give the n-th wanted row the n-th score. No ids are read."""
    counts = groupby(job, _Numbered(wanted.partitions), _Tally(None))
    files = groupby(job, _Numbered(offered.partitions), _storing(job, offered))
    rows, scores = counts.rows, sum(size for _, size in files)
    if rows != scores:
        raise InputError(
            f"{offered.name}: has {scores:,} scores, and {wanted.name} has {rows:,} trials. Scores "
            "without ids need one for each trial, in the same order, with NaN for a failure."
        )
    return Joined(_stored(job, wanted, offered, counts, files), rows)


def join_scores(
    job: Job, wanted: Source, offered: Source, *, by_samples: bool = False, either_way: bool = True
) -> Joined:
    """Join by the subjects and, with `by_samples`, by the samples that both sources have.

    The offered rows may have their sides the other way round. With `either_way`, so may a single
    row, unless another row wants it as it stands and the scores are not symmetric. A pair with two
    different scores is an error, except where the rows of both sources are in the same order.
    """
    probe, reference = ["probe"], ["reference"]
    if by_samples and wanted.has_probe_samples and offered.has_probe_samples:
        probe.append("probe_sample")
    if by_samples and wanted.has_reference_samples and offered.has_reference_samples:
        reference.append("reference_sample")
    sides = _Sides(probe, reference)
    joined = _join_in_order(job, wanted, offered, sides)
    return joined or _join_by_shuffle(job, wanted, offered, sides, either_way)


class _Sides(NamedTuple):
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

    def digest(self, rows: "_Rows") -> tuple[int, int]:
        """Return the sum of the pairs' hashes, and that sum weighted by their rows from 1."""
        words, checks = self.hashes(rows.batch)
        mix_in(words, checks)
        weights = np.arange(rows.first + 1, rows.first + 1 + len(words), dtype=np.uint64)
        return int(words.sum()), int(words @ weights)


class _Rows(NamedTuple):
    """A batch that knows where it stands."""

    batch: Batch
    part: int
    first: int

    @property
    def score(self) -> Array:
        return self.batch.score


class _Numbered(NamedTuple):
    """Its batches are `_Rows`."""

    partitions: Sequence[Partition]

    def select(self, selection: Selection) -> list[Partition]:
        parts = enumerate(SourceRows(self.partitions).select(selection))
        return [part.through(partial(_numbered, at)) for at, part in parts]


def _numbered(part: int, batches: Iterator[Batch]) -> Iterator[_Rows]:
    first = 0
    for batch in batches:
        if len(batch.score):
            yield _Rows(batch, part, first)
            first += len(batch.score)


class _Counts(NamedTuple):
    rows_by_part: Counter[int]
    digests_by_part: Counter[int]
    digest: int
    """Equal for two sources that have the same pairs in the same order, however partitioned."""
    sides: _Sides | None

    @property
    def rows(self) -> int:
        return self.rows_by_part.total()


@dataclass
class _Tally(Aggregation[_Counts]):
    phase = "Joining"
    sides: _Sides | None
    """Without them the digests are 0."""

    def empty(self) -> list[tuple[int, int, int, int]]:
        return []

    def chunk(self, batches: list[tuple[int, int, int, int]], rows: _Rows) -> None:
        total, weighted = self.sides.digest(rows) if self.sides else (0, 0)
        batches.append((rows.part, len(rows.score), total, weighted))

    def finalize(self, batches: list[tuple[int, int, int, int]]) -> _Counts:
        sizes: Counter[int] = Counter()
        digests: Counter[int] = Counter()
        digest = before = 0
        for part, rows, total, weighted in batches:
            digest += weighted + (before - sizes[part]) * total
            digests[part] = (digests[part] + weighted) % _WORDS
            sizes[part] += rows
            before += rows
        return _Counts(sizes, digests, digest % _WORDS, self.sides)


_Files = list[tuple[str, int]]
"""The name and the rows of each."""


@dataclass
class _Writing:
    held: list[Array] = field(default_factory=list)
    rows: int = 0
    files: _Files = field(default_factory=list)


@dataclass
class _Store(Aggregation[_Files]):
    """Writes the scores in the order in which they come."""

    phase = "Joining"
    folder: Location
    file_rows: int

    def empty(self) -> _Writing:
        return _Writing()

    def chunk(self, table: _Writing, rows: "_Rows | _Placed") -> None:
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


def _storing(job: Job, offered: Source) -> _Store:
    width = np.dtype(offered.score_type).itemsize
    require_space(job.scratch, width * sum(part.rows for part in offered.partitions))
    return _Store(job.scratch, min(_FILE_ROWS, job.plan.task_rows(width)))


def _stored(
    job: Job, wanted: Source, offered: Source, counts: _Counts, files: _Files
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


def _join_in_order(job: Job, wanted: Source, offered: Source, sides: _Sides) -> Joined | None:
    """Scores are usually written in the order of their key, and then nothing need be shuffled."""
    heads = [first_batch(job, source) for source in (wanted, offered)]
    if heads[0] is None or heads[1] is None:
        return None
    shared = min(len(heads[0].score), len(heads[1].score))
    (keys, checks), (other_keys, other_checks) = sides.hashes(heads[0]), sides.hashes(heads[1])
    if not np.array_equal(keys[:shared], other_keys[:shared]):
        return None
    is_reversed = not np.array_equal(checks[:shared], other_checks[:shared])
    own = _Sides(sides.second, sides.first) if is_reversed else sides
    counts = groupby(job, _Numbered(wanted.partitions), _Tally(sides))
    storing = Together(_Tally(own), _storing(job, offered))
    found, files = groupby(job, _Numbered(offered.partitions), storing)
    if (found.rows, found.digest) != (counts.rows, counts.digest):
        job.discard([name for name, _ in files])
        return None
    stored = _stored(job, wanted, offered, counts, files)
    return Joined(stored, counts.rows, is_reversed=is_reversed)


def first_batch(job: Job, source: Source) -> Batch | None:
    if not source.partitions:
        return None
    part = source.partitions[0]
    if not part.inputs:
        return _head(read=part.read)
    reading = task(_head, *part.inputs, read=part.read)
    heads: list[Batch | None] = job.runtime.compute("Joining", [reading])
    return heads[0]


def _head(*inputs: Any, read: Callable[..., Any]) -> Batch | None:
    with closing(read(*inputs, batch_rows=_HEAD_ROWS)) as batches:
        head: Batch | None = next((batch for batch in batches if len(batch.score)), None)
    return head


def _join_by_shuffle(
    job: Job, wanted: Source, offered: Source, sides: _Sides, either_way: bool
) -> Joined:
    parts = [*wanted.partitions, *offered.partitions]
    keying = partial(_by_pair, sides, len(wanted.partitions))
    writing = Shuffle.planned(job, keying, sum(part.rows for part in parts), width=24)
    tally = _Tally(sides if any(part.inputs for part in wanted.partitions) else None)
    counts, runs = groupby(job, _Numbered(parts), Together(tally, writing))
    by_pair = writing.shuffled(job, runs)
    sizes = np.array([counts.rows_by_part[at] for at in range(len(wanted.partitions))], np.int64)
    rows, firsts = int(sizes.sum()), np.cumsum(sizes) - sizes
    matching = _Matching(firsts, offered.name, offered.score_type, either_way, offered.symmetric)
    found, by_place = _match(job, by_pair, matching, rows)
    is_reversed = found.only_reversed > found.only_as_is
    if is_reversed:
        by_place.discard(job)
        found, by_place = _match(job, by_pair, matching._replace(is_reversed=True), rows)
    by_pair.discard(job)
    if found.contradicted:
        raise _contradiction(job, wanted, offered, sides, *min(found.contradicted))
    files = groupby(job, _Converted(by_place, _placed), _storing(job, offered))
    by_place.discard(job)
    stored = _stored(job, wanted, offered, counts, files)
    return Joined(stored, rows, found.unscored, found.unused, found.shared, is_reversed)


def _by_pair(sides: _Sides, wanted_parts: int, rows: _Rows) -> Iterator[Columns]:
    """A wanted row carries its place, and an offered row its score."""
    keys, checks = sides.hashes(rows.batch)
    if rows.part < wanted_parts:
        first = (rows.part << _ROW_BITS) + rows.first
        kind, values = _WANTED, np.arange(first, first + len(keys), dtype=np.uint64)
    else:
        kind, values = _OFFERED, rows.score.astype(np.float64, copy=False).view(np.uint64)
    yield {"key": keys, "pair": checks, "value": values, "kind": np.full(len(keys), kind, np.uint8)}


class _Found(NamedTuple):
    unscored: int
    unused: int
    shared: int
    only_as_is: int
    only_reversed: int
    """These two count the wanted rows that are offered in just one order."""
    contradicted: list[tuple[int, float, float]]
    """The places of some wanted rows, each with two scores."""


class _Matched(NamedTuple):
    """Some wanted rows: their scores, and their places among all."""

    score: Array
    places: Array
    found: _Found


class _Converted(NamedTuple):
    """Shuffled rows, with each range converted to one batch."""

    rows: Shuffled
    convert: Callable[[KeyGroups], Any]

    def select(self, selection: Selection) -> list[Partition]:
        return [part.through(partial(_each, self.convert)) for part in self.rows.select(selection)]


def _each(convert: Callable[[KeyGroups], Any], ranges: Iterator[KeyGroups]) -> Iterator[Any]:
    yield from map(convert, ranges)


class _Matching(NamedTuple):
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
        found = _Found(unscored, unused, shared, only_as_is, len(lacking), contradicted)
        places = self.firsts[places >> _ROW_BITS] + (places & (1 << _ROW_BITS) - 1)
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


class _ListFound(Aggregation[list[_Found]]):
    phase = "Matching pairs"

    def empty(self) -> list[_Found]:
        return []

    def chunk(self, found: list[_Found], matched: _Matched) -> None:
        found.append(matched.found)


def _match(job: Job, by_pair: Shuffled, matching: _Matching, rows: int) -> tuple[_Found, Shuffled]:
    """Find each wanted row's score, and shuffle the scores by the places of those rows."""
    width = 8 + np.dtype(matching.score_type).itemsize
    ranges = job.plan.fan_out(rows, width)
    cuts = np.array([rows * at // ranges for at in range(1, ranges)], np.uint64)
    writing = Shuffle.planned(job, _by_place, rows, width, cuts, at_once=2)
    matched = _Converted(by_pair, matching.match)
    found, runs = groupby(job, matched, Together(_ListFound(), writing))
    nothing = _Found(0, 0, 0, 0, 0, [])
    return added(nothing, nothing, *found), writing.shuffled(job, runs)


def _by_place(matched: _Matched) -> Iterator[Columns]:
    yield {"key": matched.places, "pair": matched.score}


class _Placed(NamedTuple):
    score: Array


def _placed(groups: KeyGroups) -> _Placed:
    """Every place of the range occurs once, so no sort is needed."""
    rows = groups.parts[0].load_all()
    scores = np.empty_like(rows["pair"])
    scores[rows["key"].view(np.int64) - int(rows["key"].min())] = rows["pair"]
    return _Placed(scores)


def _contradiction(
    job: Job, wanted: Source, offered: Source, sides: _Sides, place: int, one: float, other: float
) -> InputError:
    part = wanted.partitions[place >> _ROW_BITS]
    row = place % (1 << _ROW_BITS)
    naming = task(_name_pair, *part.inputs, read=part.read, row=row, sides=sides)
    (pair,) = job.runtime.compute("Finding the pair", [naming])
    error = TwoScores(
        f"{offered.name}: the pair {pair} has two scores, {one!r} and {other!r}, so it is unclear "
        f"which belongs to its row in {wanted.name}. Keep one of them or, if a column tells "
        "several matchers apart, choose one with --where."
    )
    error.pair = pair
    return error


def _name_pair(*inputs: Any, read: Callable[..., Any], row: int, sides: _Sides) -> str:
    with closing(read(*inputs, batch_rows=1 << 16)) as batches:
        rows = next(r for r in _numbered(0, batches) if row < r.first + len(r.score))
    probe, reference = (getattr(rows.batch, side[-1])[row - rows.first].as_py() for side in sides)
    return f"{str(reference)!r} and {str(probe)!r}"
