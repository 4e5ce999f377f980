"""The one reading of the source: rows go to scratch, split by score range and kind."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.analyses.suspects.worst_genuine import GenuineEnds
from menagerie_scale.engine.coder import CODER_BYTES_PER_SUBJECT, SubjectCoder
from menagerie_scale.engine.dictionary import Chapter, write_chapter
from menagerie_scale.engine.exchange import EQUAL_IDS, GENUINE, Columns, Spill
from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.pilot import Pilot, batches_of
from menagerie_scale.engine.plan import DICTIONARY_COPIES, Plan
from menagerie_scale.io.arrow import flags_of, from_numpy
from menagerie_scale.io.bundles import bundled
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, keys_of
from menagerie_scale.kernels.pairs import pack_pairs, pair_type
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.tasks import task

SCORES, SAMPLE_PAIRS = "scores", "sample pairs"
"""The streams that a scan writes: every row by score, and genuine rows by their two samples."""

_MOST_PARTITIONS = 256
_SUBJECT_COST_IN_ROWS = 8
"""Each task must learn each subject's code."""


@dataclass(frozen=True)
class Stream:
    cuts: Array
    capacity: int


@dataclass(frozen=True)
class ScanOrders:
    folder: Location
    streams: dict[str, Stream]
    batch_rows: int
    compares_samples: bool
    """Whether to mark the genuine rows whose sample ids are equal."""
    sample_columns: tuple[str, ...]
    """Those to keep with every row, as hashes."""


@dataclass
class Scanned:
    chapters: list[Chapter] = field(default_factory=list)
    rows_by_origin: Counter[int] = field(default_factory=Counter)
    set_aside: Counter[str] = field(default_factory=Counter)
    probe_samples: set[int] = field(default_factory=set)
    reference_samples: set[int] = field(default_factory=set)
    """Hashes of a few ids: enough to tell a column that holds one value throughout."""

    genuine_ends: GenuineEnds = field(default_factory=GenuineEnds)

    def absorb(self, other: "Scanned") -> None:
        self.genuine_ends.absorb(other.genuine_ends)
        self.chapters += other.chapters
        self.rows_by_origin.update(other.rows_by_origin)
        self.set_aside.update(other.set_aside)
        self.probe_samples |= other.probe_samples
        self.reference_samples |= other.reference_samples


def scan(job: Job, source: Source, orders: ScanOrders, pilot: Pilot) -> Scanned:
    rows = sum(partition.rows for partition in source.partitions)
    plan = _with_room_for(pilot.expected_subjects, job)
    target = rows / plan.task_count(rows, _SUBJECT_COST_IN_ROWS * pilot.expected_subjects)
    keywords = {"orders": orders, "dictionary_memory": plan.dictionary_memory}
    shared_seed, tasks = job.shared(pilot.seed), []
    # A partition that Dask computes is in memory, whole, from the start of its task.
    most = 1 if any(partition.inputs for partition in source.partitions) else _MOST_PARTITIONS
    for bundle in bundled(source.partitions, target, most):
        inputs = [value for partition in bundle for value in partition.inputs]
        readers = [(Partition(p.read, p.rows, origin=p.origin), len(p.inputs)) for p in bundle]
        tasks.append(task(_scan, shared_seed, *inputs, partitions=readers, **keywords))
    scanned = Scanned(set_aside=Counter(source.set_aside))
    for part in job.runtime.compute("Reading scores", tasks, rows=rows, threads=plan.slots):
        scanned.absorb(part)
    return scanned


def _with_room_for(subjects: int, job: Job) -> Plan:
    """Fewer threads that each know every subject beat many that keep forgetting them."""
    budget = job.runtime.budget
    if budget.clustered:
        return job.plan
    threads = job.threads_for(DICTIONARY_COPIES * CODER_BYTES_PER_SUBJECT * subjects)
    gained = (budget.data_bytes // threads - budget.task_bytes) // DICTIONARY_COPIES
    return replace(job.plan, slots=threads, dictionary_memory=job.plan.dictionary_memory + gained)


def _scan(
    seed: pa.Array,
    *inputs: Any,
    partitions: Sequence[tuple[Partition, int]],
    orders: ScanOrders,
    dictionary_memory: int,
) -> Scanned:
    scanner, remaining_inputs = _Scanner(seed, orders, dictionary_memory), iter(inputs)
    for partition, input_count in partitions:
        own_inputs = tuple(islice(remaining_inputs, input_count))
        with batches_of(partition, own_inputs, orders.batch_rows) as batches:
            for batch in batches:
                scanner.add(batch, partition.origin)
                report_rows(len(batch.score))
    scanner.close_chapter()
    return scanner.scanned


class _Scanner:
    def __init__(self, seed: pa.Array, orders: ScanOrders, dictionary_memory: int) -> None:
        self.scanned, self._dictionary_memory = Scanned(), dictionary_memory
        self._seed, self._orders, self._coder = seed, orders, SubjectCoder(seed)
        self._spills = {
            name: Spill(orders.folder, stream.cuts, stream.capacity)
            for name, stream in orders.streams.items()
        }

    def add(self, batch: Batch, origin: int) -> None:
        rows, set_aside = len(batch.score), self.scanned.set_aside
        self.scanned.rows_by_origin[origin] += rows + batch.attacks + batch.self_comparisons
        set_aside.update(attacks=batch.attacks, self_comparisons=batch.self_comparisons)
        if rows == 0:
            return
        probes, references = self._coder.codes(batch.probe), self._coder.codes(batch.reference)
        columns = {"key": keys_of(batch.score), "pair": np.empty(rows, pair_type(self._coder.size))}
        kinds = np.empty(rows, np.uint8)
        pack_pairs(probes, references, columns["pair"], kinds)
        if batch.labelled_genuine is not None:
            set_aside["label_conflicts"] += int(np.count_nonzero(kinds != batch.labelled_genuine))
        genuine = np.flatnonzero(kinds.view(np.bool_))
        if self._orders.compares_samples:
            self._compare_samples(batch, columns, probes, kinds, genuine)
        self.scanned.genuine_ends.add(batch, genuine, kinds[genuine] == EQUAL_IDS)
        for name in self._orders.sample_columns:
            samples = getattr(batch, name)
            columns[name] = np.zeros(rows, np.uint64) if samples is None else hashes_of(samples)
        self._note_samples(batch)
        self._spills[SCORES].add(columns, kinds)
        has_grown = self._coder.size > 2 * len(self._seed)
        if has_grown and self._coder.nbytes > self._dictionary_memory:
            self.close_chapter()
            self._coder = SubjectCoder(self._seed)

    def close_chapter(self) -> None:
        runs = {name: spill.finish() for name, spill in self._spills.items()}
        chapter = write_chapter(self._orders.folder, runs, self._coder, len(self._seed))
        self.scanned.chapters.append(chapter)

    def _note_samples(self, batch: Batch) -> None:
        for seen, samples in (
            (self.scanned.probe_samples, batch.probe_sample),
            (self.scanned.reference_samples, batch.reference_sample),
        ):
            if samples is not None and len(seen) < 2:
                hashes = hashes_of(samples)
                seen |= {int(hashes.min()), int(hashes.max())}

    def _compare_samples(
        self, batch: Batch, columns: Columns, probes: Array, kinds: Array, rows: Array
    ) -> None:
        """Mark the rows with equal sample ids, and file the other genuine rows by sample pair."""
        if batch.probe_sample is None or batch.reference_sample is None or len(rows) == 0:
            return
        probe_ids = as_text(batch.probe_sample.take(from_numpy(rows)))
        reference_ids = as_text(batch.reference_sample.take(from_numpy(rows)))
        is_equal = flags_of(pc.equal(probe_ids, reference_ids))
        kinds[rows[is_equal]] = EQUAL_IDS
        if SAMPLE_PAIRS not in self._spills:
            return

        one, other = hashes_of(probe_ids), hashes_of(reference_ids)
        low, high = np.minimum(one, other), np.maximum(one, other)
        # Two hashes of the same three things, so that 127 bits tell one pair from another.
        key, check = self._coder.hashes[probes[rows]], high.copy()
        for hashes, words in ((check, key), (check, low), (key, low), (key, high)):
            mix_in(hashes, words)
        check = check << 1 | flags_of(pc.greater(probe_ids, reference_ids))
        score, pair = columns["key"][rows], columns["pair"][rows]
        counts = ~is_equal & (score != FAILED_KEY)
        filed = {"key": key, "pair": pair, "score": score, "check": check}
        self._spills[SAMPLE_PAIRS].add({n: c[counts] for n, c in filed.items()}, GENUINE)
