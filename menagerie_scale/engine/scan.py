"""The one reading of the source: its rows are coded, and shuffled into ranges of scores."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.batches import ByClass
from menagerie_scale.engine.coder import (
    CODER_BYTES_PER_SUBJECT,
    INTEGER_BYTES_PER_SUBJECT,
    TEXT_BYTES_PER_SUBJECT,
    SubjectCoder,
)
from menagerie_scale.engine.coding import CodedBatch, by_sample_pair, by_score, code_batch
from menagerie_scale.engine.cross_match.counting import CountTiles
from menagerie_scale.engine.cross_match.grid import Grid, TileRows
from menagerie_scale.engine.cross_match.ranking import Tiles
from menagerie_scale.engine.dictionaries import (
    LocalDictionary,
    Numbering,
    Numberings,
    merge_dictionaries,
    recoded_at_once,
)
from menagerie_scale.engine.groupby import Aggregation, Together, added, groupby
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.pilot import Inspection, Pilot, run_pilot
from menagerie_scale.engine.plan import DICTIONARY_COPIES
from menagerie_scale.engine.room import Room
from menagerie_scale.engine.row_sample import SampleRows
from menagerie_scale.engine.runs import IMPOSTOR
from menagerie_scale.engine.shuffle import Shuffle, Shuffled, even_cuts
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Batch, Source, add_met_ids
from menagerie_scale.io.rows.where_checks import nothing_kept
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.subject_sums import MOST_SCORES
from menagerie_scale.runtime.budget import keep_freed_memory
from menagerie_scale.runtime.scratch import require_space
from menagerie_scale.stats.repeats import SampledRows

SIDES = ("probe", "reference")

_SUBJECT_COST_IN_ROWS = 8
"""Each worker of a cluster must learn each subject's code."""
_WORD = 8


class SourceCounts(NamedTuple):
    rows_by_origin: Counter[int]
    set_aside: Counter[str]
    """Of the keys of `Batch.set_aside`, "label_conflicts", and the batches with "float_ids"."""
    sample_hashes: dict[str, set[int]]
    """By side, those of a few ids: enough to tell a column that holds one value throughout."""
    met_ids: dict[str, Array]
    """`Batch.met_ids`, over all the batches."""

    def note_samples(self, *by_side: pa.Array | None) -> None:
        for seen, samples in zip(self.sample_hashes.values(), by_side, strict=True):
            if samples is not None and len(samples) and len(seen) < 2:
                hashes = hashes_of(samples)
                seen |= {int(hashes.min()), int(hashes.max())}


class Scanned(NamedTuple):
    subject_ids: pa.Array
    scores: Shuffled
    sample_pairs: Shuffled
    counts: SourceCounts
    sampled: ByClass[SampledRows]
    aggregated: list[Any]
    """The results of the aggregations that shared the scan."""
    tiles: Tiles | None
    """A cross-match's impostor scores, which neither `scores` nor the aggregations have."""

    @property
    def sample_sides(self) -> tuple[str, ...]:
        return tuple(side for side in SIDES if len(self.counts.sample_hashes[side]) > 1)


def scan(
    job: Job,
    source: Source,
    sample_sides: Collection[str] = (),
    aggregations: Sequence[Aggregation[Any]] = (),
    inspection: Inspection | None = None,
) -> Scanned:
    """Later passes can read the sample ids of `sample_sides`. `aggregations` get `CodedBatch`es."""
    has_samples = {"probe": source.has_probe_samples, "reference": source.has_reference_samples}
    sample_columns = [f"{s}_sample" for s in SIDES if s in sample_sides and has_samples[s]]
    # Sizes allow for the wider pair of codes, since the number of subjects is not yet known.
    width = np.dtype(source.score_type).itemsize + _WORD * (1 + len(sample_columns))
    if carried_bytes := sum(each.carried_bytes for each in aggregations):
        width, source = width + carried_bytes, replace(source, cross_match=None)

    pilot = run_pilot(job, source, width, inspection)
    job.plan = job.plan.for_ids(pilot.id_bytes)  # Later passes may read the source too.
    partitions = [
        replace(p, rows=pilot.computed_rows) if p.inputs else p for p in source.partitions
    ]
    rows = sum(partition.rows for partition in partitions)
    if rows > MOST_SCORES:
        raise InputError(f"{rows:,} comparisons are more than the limit of {MOST_SCORES:,}.")
    room = Room(job.runtime.budget, job.plan, pilot.expected_subjects, bool(sample_columns))
    if source.subjects is not None:
        room.require(len(pilot.seed), pilot.seed.nbytes / max(len(pilot.seed), 1))
    grid = Grid.of(source, pilot.seed, sample_columns) if source.cross_match else None
    if grid is None:
        shuffles = _plan_shuffles(job, source, pilot, rows, width)
    else:
        # The pilot's cuts are those of impostor scores. The shuffle will split what it must.
        only_genuine = pilot._replace(cuts=pilot.cuts[:1], genuine_share=1.0)
        shuffles = _plan_shuffles(job, source, only_genuine, grid.genuine_rows, width)

    has_integer_ids = any(pa.types.is_integer(source.id_types.get(s, pa.int32())) for s in SIDES)
    threads, dictionary_memory = _room_for_ids(job, pilot.expected_subjects, has_integer_ids)
    if job.runtime.budget.clustered:
        tasks = job.plan.task_count(rows, _SUBJECT_COST_IN_ROWS * pilot.expected_subjects)
    else:
        tasks = replace(job.plan, slots=threads).task_count(rows, pilot.expected_subjects)
    expected = min(pilot.expected_subjects, dictionary_memory // CODER_BYTES_PER_SUBJECT)
    scanning = Scan(
        Numberings(partial(Numbering, job.scratch, pilot.seed, expected)),
        threads,
        dictionary_memory,
        room,
        sample_columns,
        Together(*shuffles),
        Together(_CountSource(), *_row_samples(source), *aggregations),
    )
    if grid is None:
        tiles = None
        found = groupby(job, SourceRows(partitions), scanning, tasks=tasks, threads=threads)
    else:
        tiles, found = _scan_tiles(job, grid, source, scanning)
    dictionaries, (counts, genuine, impostor, *aggregated) = found
    del scanning  # It holds the table of ids.
    if source.conditions and not counts.rows_by_origin.total():
        raise nothing_kept(source, job.runtime)
    counts.set_aside.update(source.set_aside)

    # The first range of scores is that of the failures.
    failed = (run.sizes[0].any() for each in dictionaries for run in each.runs[0])
    room = room._replace(has_failures=any(failed))
    ids, runs = merge_dictionaries(job, pilot.seed, dictionaries, room.require)
    job.figure_threads = room.figure_threads(len(ids), ids.nbytes / max(len(ids), 1))
    scores, *by_pair = (each.shuffled(job, own) for each, own in zip(shuffles, runs, strict=True))
    sample_pairs = by_pair[0] if by_pair else Shuffled([], 0)
    sampled = ByClass(genuine, impostor)
    return Scanned(ids, scores, sample_pairs, counts, sampled, aggregated, tiles)


def _scan_tiles(job: Job, grid: Grid, source: Source, scanning: "Scan") -> tuple[Tiles, "_Scan"]:
    """The scan meets only genuine rows and failures, so it is told what the rest would show."""
    match = source.cross_match
    assert match
    ids_only = replace(match, partitions=[], blocks=[])
    counting = CountTiles(ids_only, grid, scanning, job.plan.batch_rows)
    counted, (dictionaries, others) = groupby(job, TileRows(match.partitions), counting)
    every_subject = np.packbits(np.ones(grid.subjects, np.bool_))
    dictionaries = [replace(each, seed_in_use=every_subject) for each in dictionaries]
    counts: SourceCounts = others[0]
    counts.rows_by_origin.clear()
    counts.rows_by_origin.update(counted.rows_by_origin)
    probes, references = (match.samples[f"{side}_sample"] for side in SIDES)
    if match.is_triangle:
        probes, references = probes[:-1], references[1:]
    counts.note_samples(probes, references)
    return Tiles.of(grid, match.partitions, counted), (dictionaries, others)


def _row_samples(source: Source) -> ByClass[SampleRows]:
    """Both may show repeated rows. The genuine also show pairs that are stored both ways."""
    return ByClass(
        SampleRows(genuine=True, score_type=source.score_type),
        SampleRows(genuine=False, score_type=source.score_type, wanted=source.may_repeat_rows),
    )


def _plan_shuffles(job: Job, source: Source, pilot: Pilot, rows: int, width: int) -> list[Shuffle]:
    """Plan to shuffle every row by score and, if it may help, the genuine by their two samples."""
    plan, key_bytes = job.plan, np.dtype(source.score_type).itemsize
    run_rows = plan.run_rows(rows, width, len(pilot.cuts))
    shuffles = [Shuffle(by_score, job.scratch, pilot.cuts, run_rows)]
    needed = _scratch_bytes(job, pilot, rows, width, has_samples=width > key_bytes + _WORD)
    if source.has_probe_samples and source.has_reference_samples:
        genuine_rows, pair_width = int(rows * pilot.genuine_share), key_bytes + 3 * _WORD
        needed += genuine_rows * (pair_width + width)
        if source.sample_ids != "separate":
            cuts = even_cuts(plan.fan_out(genuine_rows, pair_width))
            run_rows = max(1, plan.task_rows(pair_width) // 3)
            shuffles.append(Shuffle(by_sample_pair, job.scratch, cuts, run_rows))
    require_space(job.scratch, needed)
    return shuffles


def _scratch_bytes(job: Job, pilot: Pilot, rows: int, width: int, has_samples: bool) -> int:
    """Return the most that the rows, shuffled by score, take in scratch at one time."""
    # Up to 65,536 subjects, a pair of codes takes half a word. The pilot may count only half.
    has_narrow_pairs = 2 * pilot.expected_subjects <= 1 << 16
    stored = rows * (width - _WORD // 2 if has_narrow_pairs else width)
    if has_samples or job.plan.levels(rows, width) > 1:
        return 2 * stored  # They exist twice over while they are shuffled again.
    being_recoded = recoded_at_once(job) * job.plan.run_rows(rows, width, len(pilot.cuts)) * width
    return stored + min(stored, being_recoded)


def _room_for_ids(job: Job, subjects: int, are_integers: bool) -> tuple[int, int]:
    """Return the threads of a process, and the bytes that they have for ids between them.

    Fewer threads that know every subject beat many that keep forgetting them.
    """
    budget, plan = job.runtime.budget, job.plan
    threads = budget.threads
    if not budget.clustered:
        shared = DICTIONARY_COPIES * TEXT_BYTES_PER_SUBJECT * subjects
        own = DICTIONARY_COPIES * INTEGER_BYTES_PER_SUBJECT * subjects if are_integers else 0
        threads = max(1, min(threads, (job.free_bytes - shared) // (own + plan.row_memory)))
    gained = (budget.threads - threads) * budget.task_bytes // DICTIONARY_COPIES
    return threads, threads * plan.dictionary_memory + gained


@dataclass
class _Scanning:
    numbering: Numbering
    coder: SubjectCoder
    writers: list[Any]
    others: list[Any]
    dictionaries: list[LocalDictionary] = field(default_factory=list)


_Scan = tuple[list[LocalDictionary], list[Any]]


@dataclass
class Scan(Aggregation[_Scan]):
    """Codes each batch, and hands it to the shuffles and the other aggregations."""

    phase = "Reading scores"
    numberings: Numberings
    threads: int
    dictionary_memory: int
    room: Room
    sample_columns: Sequence[str]
    shuffles: Together
    others: Together

    def empty(self) -> _Scanning:
        keep_freed_memory(self.dictionary_memory // self.threads // 8)
        numbering = self.numberings.current()
        return _Scanning(
            numbering, numbering.coder.fork(), self.shuffles.empty(), self.others.empty()
        )

    def chunk(self, table: _Scanning, batch: Batch) -> None:
        coded = code_batch(batch, table.coder, self.sample_columns)
        self.room.require_so_far(table.coder.used, table.coder.bytes_per_id)
        self.others.chunk(table.others, coded)
        self.shuffles.chunk(table.writers, coded)
        has_grown = table.coder.size > 2 * len(table.coder.is_seed_used)
        if has_grown and table.coder.nbytes(self.threads) > self.dictionary_memory:
            self._close_dictionary(table)
            table.numbering = self.numberings.current(full=table.numbering)
            table.coder = table.numbering.coder.fork()

    def _close_dictionary(self, table: _Scanning) -> None:
        runs = self.shuffles.close(table.writers)
        table.dictionaries.append(table.numbering.dictionary(runs, table.coder))

    def close(self, table: _Scanning) -> _Scan:
        self._close_dictionary(table)
        return table.dictionaries, self.others.close(table.others)

    def combine(self, *tables: _Scan) -> _Scan:
        dictionaries, others = zip(*tables, strict=True)
        return added(*dictionaries), self.others.combine(*others)

    def finalize(self, table: _Scan) -> _Scan:
        dictionaries, others = table
        return dictionaries, self.others.finalize(others)


class _CountSource(Aggregation[SourceCounts]):
    def empty(self) -> SourceCounts:
        return SourceCounts(Counter(), Counter(), {side: set() for side in SIDES}, {})

    def chunk(self, counts: SourceCounts, coded: CodedBatch) -> None:
        batch = coded.source
        set_aside = batch.set_aside
        counts.rows_by_origin[batch.origin] += len(batch.score) + sum(set_aside.values())
        counts.set_aside.update(set_aside, float_ids=batch.has_float_ids)
        counts.set_aside["made_genuine"] += batch.made_genuine
        add_met_ids(counts.met_ids, batch.met_ids)
        if batch.labelled_genuine is not None:
            conflicts = (coded.columns["kind"] != IMPOSTOR) != batch.labelled_genuine
            counts.set_aside["label_conflicts"] += int(np.count_nonzero(conflicts))
        counts.note_samples(batch.probe_sample, batch.reference_sample)

    def combine(self, *tables: SourceCounts) -> SourceCounts:
        total = self.empty()
        for counts in tables:
            total.rows_by_origin.update(counts.rows_by_origin)
            total.set_aside.update(counts.set_aside)
            add_met_ids(total.met_ids, counts.met_ids)
            for side, seen in counts.sample_hashes.items():
                total.sample_hashes[side] |= seen
        return total
