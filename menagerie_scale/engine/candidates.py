"""Each search of a gallery, reduced to a small record, and the best of the false candidates.

No score is ranked and no subject is coded, so a list that comes search by search is read once and
never stored. Only the searches at the two ends of a batch, which may be cut, pass through a
shuffle. In any other order, all the rows do.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.coder import CODER_BYTES_PER_SUBJECT, SubjectCoder
from menagerie_scale.engine.groupby import Aggregation, groupby
from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Columns, Run
from menagerie_scale.engine.searches import extremes
from menagerie_scale.engine.shuffle import KeyGroups, Shuffle
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.io.arrow import (
    decoded,
    flags_of,
    from_numpy,
    from_strings,
    text_buffers,
    values_of,
)
from menagerie_scale.io.model import NOBODY, Batch, Source
from menagerie_scale.kernels import candidates as kernels
from menagerie_scale.kernels.candidates import OWN_SAMPLE, Searches
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import keys_of, scores_of
from menagerie_scale.kernels.sort import sorting_order
from menagerie_scale.runtime.budget import Budget, keep_freed_memory

KEPT_CANDIDATES = 1 << 16
"""A task keeps at least so many of its best false candidates, or one for each of its searches."""
BYTES_PER_SEARCH = 400
"""With its candidates, and the copies that combining and the figures make."""
_CUT_ROWS = 1 << 17
_SHORTEST_MEAN_LIST = 1.5


def id_hashes(ids: pa.Array) -> Array:
    """Integer 7 and "7" agree, as in `hashes_of`, but no integer is written out as text."""
    if pa.types.is_dictionary(ids.type) and len(ids.dictionary) < len(ids):
        by_value: Array = id_hashes(ids.dictionary)[values_of(ids.indices)]
        return by_value
    ids, hashes = decoded(ids), np.empty(len(ids), np.uint64)
    if pa.types.is_integer(ids.type):
        kernels.hash_integers(values_of(ids.cast(pa.int64(), safe=False)), hashes)
    elif len(ids):
        texts = as_text(ids)
        hashes = hashes_of(texts)
        kernels.hash_integer_texts(*text_buffers(texts), hashes)
    return hashes


@cache
def nobody() -> np.uint64:
    return np.uint64(id_hashes(from_strings([NOBODY]))[0])


def search_keys(subjects: Array, samples: pa.Array | None) -> Array:
    """A key less its subject's hash depends on the sample's id alone."""
    return subjects if samples is None else subjects + np.uint64(2**32 + 1) * id_hashes(samples)


class Ids(NamedTuple):
    """Some subject ids, which may repeat."""

    ids: pa.Array
    hashes: Array
    rows: Array | None = None
    """How many rows have each, where that was counted."""

    @classmethod
    def of(cls, ids: pa.Array, rows: Array | None = None) -> "Ids":
        return cls(ids, id_hashes(ids), rows)


class Candidates(NamedTuple):
    """False candidates, each once for a search."""

    search: Array
    """Its place among the searches."""
    reference: Array
    score: Array

    def take(self, places: Array) -> "Candidates":
        return Candidates(*(column[places] for column in self))


class Reading(NamedTuple):
    """How the rows are taken."""

    sign: int
    is_symmetric: bool
    shares_samples: bool
    """Whether a row with one sample id on both sides compares that sample with itself."""
    thresholds: tuple[float, ...]
    """Similarities, at which each search's false candidates are counted."""
    lists_gallery: bool
    """Whether the references' ids are wanted."""
    kept: int = KEPT_CANDIDATES


def joined(parts: Sequence[Any]) -> Any:
    """Join named tuples of arrays."""
    if len(parts) == 1:
        return parts[0]
    return type(parts[0])._make(map(np.concatenate, zip(*parts, strict=True)))


_NO_HASHES = np.empty(0, np.uint64)


@dataclass
class Found:
    """What a task has found. Once finalized, `searches` and `candidates` have one part each."""

    searches: list[Searches]
    candidates: list[Candidates]
    bar: float = -math.inf
    """`candidates` has every false candidate above this score."""
    count: int = 0
    held: int = 0
    """These two count the searches and the candidates."""
    probes: list[Ids] = field(default_factory=list)
    references: list[Ids] = field(default_factory=list)
    rows_by_origin: Counter[int] = field(default_factory=Counter)
    set_aside: Counter[str] = field(default_factory=Counter)
    """Of the keys of `Batch.set_aside`, and "label_conflicts"."""
    runs: list[Run] = field(default_factory=list)
    is_scattered: bool = False
    """Whether the rows turned out not to come search by search."""

    @classmethod
    def empty(cls, reading: Reading) -> "Found":
        none = Candidates(np.empty(0, np.int64), _NO_HASHES, np.empty(0))
        return cls([Searches.of(_NO_HASHES, _NO_HASHES, len(reading.thresholds))], [none])

    def add_candidates(self, more: Candidates, kept: int, *, may_repeat: bool = False) -> None:
        """They are those of the searches that are added next."""
        self.candidates.append(more._replace(search=more.search + self.count))
        kept = max(kept, self.count)
        self.held += len(more.score)
        if self.held > 2 * kept:
            self.trim(kept, may_repeat=may_repeat)

    def add_searches(self, more: Searches) -> None:
        self.searches.append(more)
        self.count += len(more.key)

    def trim(self, kept: float, *, may_repeat: bool = False) -> None:
        best: Candidates = joined(self.candidates)
        if may_repeat:
            best = best.take(np.lexsort((best.score, best.reference, best.search)))
            is_last = (np.diff(best.search, append=-1) != 0) | changes(best.reference[::-1])[::-1]
            best = best.take(np.flatnonzero(is_last))
        if len(best.score) > kept:
            place = -int(kept) - 1
            self.bar = max(self.bar, float(np.partition(best.score, place)[place]))
        self.candidates = [best.take(np.flatnonzero(best.score > self.bar))]
        self.held = len(self.candidates[0].score)


def changes(values: Array) -> Array:
    """Flag the first value, and each that differs from the one before."""
    flags = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=flags[1:])
    return flags


def _id_changes(ids: pa.Array) -> Array:
    if pa.types.is_dictionary(ids.type):
        ids = ids.indices
    if pa.types.is_integer(ids.type):
        return changes(values_of(ids))
    return np.append(True, flags_of(pc.not_equal(ids[1:], ids[:-1])))


def search_starts(batch: Batch) -> Array:
    """Return the first row of each run of rows that belong to one search."""
    is_first = _id_changes(batch.probe)
    if batch.probe_sample is not None:
        is_first |= _id_changes(batch.probe_sample)
    return np.flatnonzero(is_first)


@dataclass
class Searching(Aggregation[Found]):
    """What the passes that make `Searches` share."""

    phase = "Searching"
    reading: Reading
    budget: Budget

    def empty(self) -> Any:
        return Found.empty(self.reading)

    def require_room(self, searches: int) -> None:
        self.budget.require(BYTES_PER_SEARCH * searches, f"a trial of {searches:,} searches")

    def reduce(self, found: Found, searches: Searches, starts: Array, rows: Columns) -> None:
        """Add searches whose rows lie together. The last of `starts` is their end."""
        scores = np.multiply(rows["score"], self.reading.sign, dtype=np.float64)
        places, thresholds = np.empty(len(scores) + 1, np.int64), np.array(self.reading.thresholds)
        listed = kernels.reduce_searches(
            starts, rows["pair"], scores, nobody(), thresholds, found.bar, searches, places
        )
        places = places[:listed]
        owners = np.repeat(np.arange(len(searches.key)), np.diff(places.searchsorted(starts)))
        candidates = Candidates(owners, rows["pair"][places], scores[places])
        found.add_candidates(candidates, self.reading.kept)
        found.add_searches(searches)

    def combine(self, *parts: Found) -> Found:
        total = Found.empty(self.reading)
        total.bar = max(part.bar for part in parts)
        for part in parts:
            total.candidates += [c._replace(search=c.search + total.count) for c in part.candidates]
            total.searches += part.searches
            total.count += part.count
            total.probes += part.probes
            total.references += part.references
            total.rows_by_origin.update(part.rows_by_origin)
            total.set_aside.update(part.set_aside)
            total.runs += part.runs
            total.is_scattered |= part.is_scattered
        return total

    def whole(self, *parts: Found) -> Found:
        found = self.combine(*parts)
        self.require_room(found.count)
        found.searches = [joined(found.searches)]
        found.trim(math.inf)
        return found


class _Register:
    """The distinct ids of a column, and the rows of each."""

    def __init__(self) -> None:
        self.coder, self._rows = SubjectCoder(), np.zeros(0, np.int64)

    def add(self, ids: pa.Array) -> None:
        codes = self.coder.codes(ids)
        if self.coder.size > len(self._rows):
            self._rows = np.pad(self._rows, (0, self.coder.size))
        np.add.at(self._rows, codes, 1)

    def ids(self) -> Ids:
        return Ids.of(self.coder.ids(), self._rows[: self.coder.size])


@dataclass
class _Task:
    found: Found
    writer: Any
    probes: _Register = field(default_factory=_Register)
    references: _Register = field(default_factory=_Register)
    shuffled_rows: int = 0


def _as_they_are(rows: Columns) -> Iterator[Columns]:
    yield rows


@dataclass
class _SearchRows(Searching):
    phase = "Reading searches"
    shuffle: Shuffle
    is_in_order: bool

    def empty(self) -> _Task:
        keep_freed_memory(self.budget.task_bytes // 32)
        return _Task(Found.empty(self.reading), self.shuffle.empty())

    def is_complete(self, task: _Task) -> bool:
        return task.found.is_scattered

    def chunk(self, task: _Task, batch: Batch) -> None:
        task.found.rows_by_origin[batch.origin] += len(batch.score) + sum(batch.set_aside.values())
        task.found.set_aside.update(batch.set_aside)
        if not len(batch.score):
            return
        self._add(task, batch)
        if self.reading.is_symmetric:
            mirrored = Batch(
                batch.score,
                batch.reference,
                batch.probe,
                batch.reference_sample,
                batch.probe_sample,
            )
            self._add(task, mirrored)
        subjects = task.probes.coder.size + task.references.coder.size
        needed = 2 * self.budget.threads * CODER_BYTES_PER_SUBJECT * subjects
        self.budget.require(needed, f"listing {subjects:,} subjects")

    def _add(self, task: _Task, batch: Batch) -> None:
        found, firsts = task.found, search_starts(batch)
        starts, at = np.append(firsts, len(batch.score)), from_numpy(firsts)
        probes = Ids.of(batch.probe.take(at))
        samples = None if batch.probe_sample is None else batch.probe_sample.take(at)
        keys = search_keys(probes.hashes, samples)
        rows = {"pair": self._references(task, batch, probes.hashes, starts), "score": batch.score}

        def shuffle(first: int, stop: int) -> None:
            lengths, some = np.diff(starts[first : stop + 1]), slice(starts[first], starts[stop])
            columns = {
                "key": np.repeat(keys[first:stop], lengths),
                "subject": np.repeat(probes.hashes[first:stop], lengths),
                "pair": rows["pair"][some],
                "score": keys_of(batch.score[some]),
            }
            self.shuffle.chunk(task.writer, columns)
            task.shuffled_rows += len(columns["key"])

        if not self.is_in_order or len(keys) <= 2:
            task.probes.add(probes.ids)
            shuffle(0, len(keys))
        else:
            found.probes.append(probes._replace(ids=decoded(probes.ids)))
            shuffle(0, 1)
            shuffle(len(keys) - 1, len(keys))
            searches = Searches.of(keys[1:-1], probes.hashes[1:-1], len(self.reading.thresholds))
            self.reduce(found, searches, starts[1:-1], rows)
        if self.is_in_order:
            read, room = found.rows_by_origin.total(), self.budget.task_bytes // BYTES_PER_SEARCH
            are_cut = task.shuffled_rows > max(_CUT_ROWS, read / 4)
            are_short = found.count > max(_CUT_ROWS, read / _SHORTEST_MEAN_LIST)
            found.is_scattered = are_cut or are_short or found.count > room

    def _references(self, task: _Task, batch: Batch, subjects: Array, starts: Array) -> Array:
        references = id_hashes(batch.reference)
        if self.reading.lists_gallery:
            task.references.add(batch.reference)
        if batch.labelled_genuine is None and not self.reading.shares_samples:
            return references
        is_genuine = references == np.repeat(subjects, np.diff(starts))
        if batch.labelled_genuine is not None:
            conflicts = (is_genuine != batch.labelled_genuine) & (references != nobody())
            task.found.set_aside["label_conflicts"] += int(np.count_nonzero(conflicts))
        if self.reading.shares_samples and batch.probe_sample and batch.reference_sample:
            genuine = np.flatnonzero(is_genuine)
            one = id_hashes(batch.probe_sample.take(from_numpy(genuine)))
            other = id_hashes(batch.reference_sample.take(from_numpy(genuine)))
            references[genuine[one == other]] = OWN_SAMPLE
        return references

    def close(self, task: _Task) -> Found:
        task.found.runs = self.shuffle.close(task.writer)
        task.found.probes.append(task.probes.ids())
        task.found.references.append(task.references.ids())
        return task.found


@dataclass
class _SearchGroups(Searching):
    def chunk(self, found: Found, groups: KeyGroups) -> None:
        rows = groups.load_reduced(extremes)
        keys = rows.pop("key")
        order = sorting_order(keys)
        firsts = np.flatnonzero(changes(keys))
        subjects = rows["subject"][order[firsts]]
        searches = Searches.of(keys[firsts], subjects, len(self.reading.thresholds))
        rows = {"pair": rows["pair"][order], "score": scores_of(rows["score"][order])}
        self.reduce(found, searches, np.append(firsts, len(keys)), rows)
        self.require_room(found.count)


def search_rows(job: Job, source: Source, reading: Reading, *, in_order: bool = True) -> Found:
    """With `in_order`, first try whether the rows come search by search."""
    in_order = in_order and not reading.is_symmetric
    rows = sum(each.rows for each in source.partitions) * (2 if reading.is_symmetric else 1)
    width = 24 + np.dtype(source.score_type).itemsize
    count = _CUT_ROWS if in_order else max(rows, _CUT_ROWS)
    shuffle = Shuffle.planned(job, _as_they_are, count, width)
    reader = _SearchRows(reading, job.runtime.budget, shuffle, in_order)
    found = groupby(job, SourceRows(source.partitions), reader)
    shuffled = shuffle.shuffled(job, found.runs)
    if not found.is_scattered:
        found = reader.whole(found, groupby(job, shuffled, _SearchGroups(reading, reader.budget)))
        found.is_scattered = in_order and not changes(np.sort(found.searches[0].key)).all()
    shuffled.discard(job)
    if found.is_scattered:
        del found
        found = search_rows(job, source, reading, in_order=False)
        found.is_scattered = True
    return found
