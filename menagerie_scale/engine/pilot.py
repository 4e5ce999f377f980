"""A first look at a source: where to cut the scores, and which subjects to expect."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.coder import CODER_BYTES_PER_SUBJECT, SubjectCoder
from menagerie_scale.engine.cuts import cuts_from
from menagerie_scale.engine.ids import as_text, in_order
from menagerie_scale.engine.job import Job
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, key_type, keys_of
from menagerie_scale.runtime.tasks import task

_MOST_PARTITIONS = 32
_SAMPLE_ROWS = 1 << 19
_MOST_SEED_SUBJECTS = 80_000
"""A sample that shows more subjects than this has probably missed some."""
_MOST_UNSEEN_PER_ONE_SEEN = 16
_MOST_NUMBERS_PER_SUBJECT = 3


class Pilot(NamedTuple):
    cuts: Array
    seed: pa.Array
    """Subject ids, in order. If they turn out to be just those used, the scan's codes are final."""
    expected_subjects: int
    genuine_share: float


class _Glimpse(NamedTuple):
    keys: Array
    subjects: pa.Array
    rows_by_subject: Array
    genuine: int


def run_pilot(job: Job, source: Source, ranges: int) -> Pilot:
    partitions = [partition for partition in source.partitions if partition.rows]
    count = min(len(partitions), _MOST_PARTITIONS)
    chosen = [partitions[i * (len(partitions) - 1) // max(count - 1, 1)] for i in range(count)]
    rows = min(job.plan.batch_rows, _SAMPLE_ROWS // max(count, 1))
    glimpses = [task(_glimpse, *part.inputs, partition=part, rows=rows) for part in chosen]
    keywords = {"dtype": key_type(source.score_type), "bounds": source.id_bounds}
    budget = job.runtime.budget
    # On one machine, the scan makes room for a long list by using fewer threads.
    most_bytes = (budget.task_bytes if budget.clustered else budget.data_bytes) // 2
    summary = task(_summarise, *glimpses, ranges=ranges, most_bytes=most_bytes, **keywords)
    pilot: Pilot = job.runtime.compute("Sampling", [summary])[0]
    if source.subjects is None:
        return pilot
    seed = in_order(SubjectCoder(source.subjects).ids())
    return pilot._replace(seed=seed, expected_subjects=len(seed))


def batches_of(partition: Partition, inputs: tuple[Any, ...], rows: int) -> "closing[Any]":
    """The partition's batches, and its file closed however the reading ends."""
    return closing(cast(Any, partition.read(*inputs, batch_rows=rows)))


def _glimpse(*inputs: Any, partition: Partition, rows: int) -> _Glimpse | None:
    batches: Iterator[Batch]
    with batches_of(partition, inputs, rows) as batches:
        for batch in batches:
            if len(batch.score):
                coder = SubjectCoder()
                probes, references = coder.codes(batch.probe), coder.codes(batch.reference)
                others = references[probes != references]
                counts = np.bincount(np.concatenate([probes, others]))
                return _Glimpse(
                    keys_of(batch.score), coder.ids(), counts, len(probes) - len(others)
                )
    return None


def _summarise(
    *found: _Glimpse | None,
    ranges: int,
    most_bytes: int,
    dtype: np.dtype[Any],
    bounds: tuple[int, int] | None,
) -> Pilot:
    glimpses, coder = [glimpse for glimpse in found if glimpse], SubjectCoder()
    codes = [coder.codes(glimpse.subjects) for glimpse in glimpses]
    rows_by_subject = np.zeros(coder.size, np.int64)
    for own, glimpse in zip(codes, glimpses, strict=True):
        rows_by_subject[own] += glimpse.rows_by_subject
    keys = np.concatenate([np.empty(0, dtype), *(glimpse.keys for glimpse in glimpses)])
    first_score = np.array([FAILED_KEY + 1], dtype)
    cuts = cuts_from(keys[keys != FAILED_KEY], ranges, FAILED_KEY + 1, np.iinfo(dtype).max)
    seed, expected = coder.ids(), coder.size
    if coder.size > _MOST_SEED_SUBJECTS:
        expected += _unseen(rows_by_subject)
        seed = as_text(from_numpy(_likely_numbers(bounds, expected, most_bytes)))
    return Pilot(
        cuts=np.concatenate([first_score, cuts]),
        seed=in_order(seed),
        expected_subjects=len(seed) or expected,
        genuine_share=sum(glimpse.genuine for glimpse in glimpses) / max(len(keys), 1),
    )


def _unseen(rows_by_subject: Array) -> int:
    """Subjects that the sample missed, from those that it nearly missed (Chao, 1984)."""
    once, twice = (int(np.count_nonzero(rows_by_subject == rows)) for rows in (1, 2))
    unseen = once * (once - 1) // (2 * twice + 2)
    return min(unseen, _MOST_UNSEEN_PER_ONE_SEEN * len(rows_by_subject))


def _likely_numbers(bounds: tuple[int, int] | None, expected: int, most_bytes: int) -> Array:
    """Every number within the bounds, if the subjects may be numbered without gaps; else none."""
    low, high = bounds or (0, -1)
    most = min(_MOST_NUMBERS_PER_SUBJECT * expected, most_bytes // CODER_BYTES_PER_SUBJECT)
    return np.arange(low, high + 1) if high - low < most and high < 2**62 else np.arange(0)
