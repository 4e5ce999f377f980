"""A first look at a source: where to cut the scores, and which subjects to expect.

Both guesses affect only speed, and how soon too many subjects are refused.
The length of the ids sets the size of a batch.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.coder import CODER_BYTES_PER_SUBJECT, SubjectCoder
from menagerie_scale.engine.groupby import Aggregation, Beside, Selection, groupby
from menagerie_scale.engine.ids import as_text, bytes_per_id, in_order
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.plan import Plan
from menagerie_scale.engine.shuffle import cuts_from
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.io.partitions import evenly
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, key_type, keys_of

_STORED_PARTITIONS = 32
COMPUTED_PARTITIONS = 3
"""Dask computes a partition whole, and will do so again for the scan."""
_SAMPLE_ROWS = 1 << 19
_MEASURED_ROWS = 256
"""So many are read first, to learn how many more there is room for."""
_SAMPLE_ID_COPIES = 16
"""The subject ids of the sample take at most one such part of the memory."""
_MOST_SEED_SUBJECTS = 80_000
"""A sample that shows more subjects than this has probably missed some."""
_MOST_UNSEEN_PER_ONE_SEEN = 16
"""Unless enough were seen twice for the estimate to be trusted."""
_ENOUGH_SEEN_TWICE = 400
_MOST_NUMBERS_PER_SUBJECT = 3


class Pilot(NamedTuple):
    cuts: Array
    seed: pa.Array
    """Subject ids, in order. If they turn out to be just those used, the scan's codes are final."""
    expected_subjects: int
    genuine_share: float
    computed_rows: int
    """The mean size of a partition that Dask computes, which only computing it can tell."""
    id_bytes: int
    """Of all the ids in one row, in the partition where they are longest."""


class Inspection(NamedTuple):
    """Another look at the source. It shares the pilot's graph, lest Dask compute a frame again."""

    beside: Beside
    computed: list[Partition]
    """The partitions that it has Dask compute. The pilot takes the same."""


def run_pilot(job: Job, source: Source, width: int, inspection: Inspection | None = None) -> Pilot:
    """`width` is the bytes of a row in scratch."""
    stored = [each for each in source.partitions if each.rows and not each.inputs]
    computed = [each for each in source.partitions if each.inputs]
    # A cross-match is costly to read, and only the length of its ids is wanted.
    most_stored = 1 if source.cross_match else _STORED_PARTITIONS
    beside, shared = inspection or (None, [])
    chosen = evenly(stored, most_stored) + (shared or evenly(computed, COMPUTED_PARTITIONS))
    budget = job.runtime.budget
    sampling = PilotSampling(
        job.plan,
        width,
        stored_rows=sum(each.rows for each in stored),
        computed_partitions=len(computed),
        dtype=key_type(source.score_type),
        id_bounds=source.id_bounds,
        # On one machine, the scan makes room for a long list by using fewer threads.
        seed_bytes=(budget.task_bytes if budget.clustered else budget.data_bytes) // 2,
    )
    count = max(len(chosen), 1)
    # Where the subjects are listed beforehand, batches hold only codes.
    id_memory = (
        budget.data_bytes // (_SAMPLE_ID_COPIES * count) if source.subjects is None else None
    )
    heads = _Heads(chosen, min(job.plan.batch_rows, _SAMPLE_ROWS // count), job.plan, id_memory)
    pilot = groupby(job, heads, sampling, tasks=min(len(chosen), 2 * job.plan.slots), beside=beside)
    if source.subjects is None:
        return pilot
    seed = in_order(SubjectCoder(source.subjects).ids())
    return pilot._replace(seed=seed, expected_subjects=len(seed))


class _Head(NamedTuple):
    batch: Batch | None
    """The first of a partition that has scores."""
    computed_rows: int | None


class _Heads(NamedTuple):
    partitions: Sequence[Partition]
    rows: int
    plan: Plan
    id_memory: int | None

    def select(self, selection: Selection) -> list[Partition]:
        # The partitions' inputs must not be pickled with the function.
        sizes = self._replace(partitions=())
        return [
            replace(each, read=partial(_read_head, each.read, sizes), rows=self.rows)
            for each in self.partitions
        ]


def _id_bytes(batch: Batch) -> int:
    ids = (batch.probe, batch.reference, batch.probe_sample, batch.reference_sample)
    return sum(map(bytes_per_id, ids))


def _head_rows(read: Callable[..., Any], sizes: _Heads, inputs: Sequence[Any]) -> int:
    if sizes.id_memory is None:
        return sizes.rows
    with closing(read(*inputs, batch_rows=_MEASURED_ROWS)) as batches:
        first = next((batch for batch in batches if len(batch.score)), None)
    if first is None:
        return sizes.rows
    subject_bytes = max(1, bytes_per_id(first.probe) + bytes_per_id(first.reference))
    batch_rows = sizes.plan.for_ids(_id_bytes(first)).batch_rows
    return max(1, min(sizes.rows, batch_rows, sizes.id_memory // subject_bytes))


def _read_head(
    read: Callable[..., Any], sizes: _Heads, *inputs: Any, batch_rows: int
) -> Iterator[_Head]:
    batches = read(*inputs, batch_rows=_head_rows(read, sizes, inputs))
    first = next((batch for batch in batches if len(batch.score)), None)
    computed_rows = None
    if inputs:
        computed_rows = (len(first.score) if first else 0) + sum(len(b.score) for b in batches)
    batches.close()
    yield _Head(first, computed_rows)


class PilotSample(NamedTuple):
    keys: list[Array]
    subjects: list[pa.Array]
    rows_by_subject: list[Array]
    genuine: list[int]
    computed_rows: list[int]
    id_bytes: list[int]


class _Sampling(NamedTuple):
    sample: PilotSample
    coder: SubjectCoder
    """One for the whole task, since its partitions mostly hold the same subjects."""
    codes: list[Array]


@dataclass
class PilotSampling(Aggregation[Pilot]):
    phase = "Sampling"
    plan: Plan
    width: int
    stored_rows: int
    computed_partitions: int
    dtype: np.dtype[Any]
    id_bounds: tuple[int, int] | None
    seed_bytes: int

    def empty(self) -> _Sampling:
        sample = PilotSample([np.empty(0, self.dtype)], [], [], [], [], [0])
        return _Sampling(sample, SubjectCoder(), [np.empty(0, np.int32)])

    def chunk(self, table: _Sampling, head: _Head) -> None:
        sample, coder, codes = table
        if head.computed_rows is not None:
            sample.computed_rows.append(head.computed_rows)
        if head.batch is None:
            return
        probes, references = coder.codes(head.batch.probe), coder.codes(head.batch.reference)
        others = references[probes != references]
        codes += [probes, others]
        sample.keys.append(keys_of(head.batch.score))
        sample.id_bytes.append(_id_bytes(head.batch))
        sample.genuine.append(len(probes) - len(others))

    def close(self, table: _Sampling) -> PilotSample:
        rows_by_subject = np.bincount(np.concatenate(table.codes))
        return table.sample._replace(
            subjects=[table.coder.ids()], rows_by_subject=[rows_by_subject]
        )

    def finalize(self, sample: PilotSample) -> Pilot:
        computed_rows = max(1, sum(sample.computed_rows) // max(len(sample.computed_rows), 1))
        rows = self.stored_rows + computed_rows * self.computed_partitions
        keys, first_score = np.concatenate(sample.keys), FAILED_KEY + 1
        ranges = self.plan.fan_out(rows, self.width)
        cuts = cuts_from(keys[keys != FAILED_KEY], ranges, first_score, np.iinfo(self.dtype).max)
        seed, expected = self._subjects(sample)
        return Pilot(
            # The first cut gives the failures a range of their own.
            cuts=np.insert(cuts, 0, first_score),
            seed=in_order(seed),
            expected_subjects=len(seed) or expected,
            genuine_share=sum(sample.genuine) / max(len(keys), 1),
            computed_rows=computed_rows,
            id_bytes=max(sample.id_bytes),
        )

    def _subjects(self, sample: PilotSample) -> tuple[pa.Array, int]:
        """Return the ids that the source likely holds, if any, and how many it has in all."""
        coder = SubjectCoder()
        codes = [coder.codes(subjects) for subjects in sample.subjects]
        if coder.size <= _MOST_SEED_SUBJECTS:
            return coder.ids(), coder.size
        rows_by_subject = np.zeros(coder.size, np.int64)
        for own, rows in zip(codes, sample.rows_by_subject, strict=True):
            rows_by_subject[own] += rows
        expected = coder.size + _unseen(rows_by_subject)
        # Integer ids may well be numbered without gaps.
        low, high = self.id_bounds or (0, -1)
        most = min(_MOST_NUMBERS_PER_SUBJECT * expected, self.seed_bytes // CODER_BYTES_PER_SUBJECT)
        numbers = np.arange(low, high + 1) if high - low < most and high < 2**62 else np.arange(0)
        return as_text(from_numpy(numbers)), expected


def _unseen(rows_by_subject: Array) -> int:
    """Estimate the subjects that the sample missed, from those it nearly missed (Chao, 1984)."""
    once = int(np.count_nonzero(rows_by_subject == 1))
    twice = int(np.count_nonzero(rows_by_subject == 2))
    unseen = once * (once - 1) // (2 * twice + 2)
    if twice >= _ENOUGH_SEEN_TWICE:
        return unseen
    return min(unseen, _MOST_UNSEEN_PER_ONE_SEEN * len(rows_by_subject))
