"""A first look at a source: where to cut the scores, and which subjects to expect."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from menagerie_scale.arrow import from_numpy
from menagerie_scale.engine.coder import CODER_BYTES_PER_SUBJECT, SubjectCoder
from menagerie_scale.engine.cuts import cuts_from
from menagerie_scale.engine.ids import as_text, in_order
from menagerie_scale.engine.job import Job
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, key_type, keys_of
from menagerie_scale.runtime import task
from menagerie_scale.sources.model import Batch, Partition, Source

_MOST_PARTITIONS = 32
_SAMPLE_ROWS = 1 << 19
_MOST_SEED_SUBJECTS = 80_000
"""A sample that shows more subjects than this has probably missed some."""
_MOST_NUMBERS_PER_SUBJECT_SEEN = 16


class Pilot(NamedTuple):
    cuts: Array
    seed: pa.Array
    """Subject ids, in order. If they turn out to be just those used, the scan's codes are final."""
    subjects_seen: int
    genuine_share: float


class _Glimpse(NamedTuple):
    keys: Array
    subjects: pa.Array
    genuine: int


def run_pilot(job: Job, source: Source, ranges: int) -> Pilot:
    partitions = [partition for partition in source.partitions if partition.rows]
    count = min(len(partitions), _MOST_PARTITIONS)
    chosen = [partitions[i * (len(partitions) - 1) // max(count - 1, 1)] for i in range(count)]
    rows = min(job.plan.batch_rows, _SAMPLE_ROWS // max(count, 1))
    glimpses = [task(_glimpse, *part.inputs, partition=part, rows=rows) for part in chosen]
    keywords = {"dtype": key_type(source.score_type), "bounds": source.id_bounds}
    summary = task(
        _summarise,
        *glimpses,
        ranges=ranges,
        most_bytes=job.runtime.budget.task_bytes // 2,
        **keywords,
    )
    pilot: Pilot = job.runtime.compute("Sampling", [summary])[0]
    if source.subjects is None:
        return pilot
    seed = in_order(SubjectCoder(source.subjects).ids())
    return pilot._replace(seed=seed, subjects_seen=len(seed))


def batches_of(partition: Partition, inputs: tuple[Any, ...], rows: int) -> "closing[Any]":
    """The partition's batches, and its file closed however the reading ends."""
    return closing(cast(Any, partition.read(*inputs, batch_rows=rows)))


def _glimpse(*inputs: Any, partition: Partition, rows: int) -> _Glimpse | None:
    batches: Iterator[Batch]
    with batches_of(partition, inputs, rows) as batches:
        for batch in batches:
            if len(batch.score):
                coder = SubjectCoder()
                is_genuine = coder.codes(batch.probe) == coder.codes(batch.reference)
                return _Glimpse(keys_of(batch.score), coder.ids(), int(is_genuine.sum()))
    return None


def _summarise(
    *found: _Glimpse | None,
    ranges: int,
    most_bytes: int,
    dtype: np.dtype[Any],
    bounds: tuple[int, int] | None,
) -> Pilot:
    glimpses, coder = [glimpse for glimpse in found if glimpse], SubjectCoder()
    for glimpse in glimpses:
        coder.codes(glimpse.subjects)
    keys = np.concatenate([np.empty(0, dtype), *(glimpse.keys for glimpse in glimpses)])
    first_score = np.array([FAILED_KEY + 1], dtype)
    cuts = cuts_from(keys[keys != FAILED_KEY], ranges, FAILED_KEY + 1, np.iinfo(dtype).max)
    seed = coder.ids()
    if coder.size > _MOST_SEED_SUBJECTS:
        seed = as_text(from_numpy(_likely_numbers(bounds, coder.size, most_bytes)))
    return Pilot(
        cuts=np.concatenate([first_score, cuts]),
        seed=in_order(seed),
        subjects_seen=max(coder.size, len(seed)),
        genuine_share=sum(glimpse.genuine for glimpse in glimpses) / max(len(keys), 1),
    )


def _likely_numbers(bounds: tuple[int, int] | None, seen: int, most_bytes: int) -> Array:
    """Every number within the bounds, if the subjects may be numbered without gaps; else none."""
    low, high = bounds or (0, -1)
    most = min(_MOST_NUMBERS_PER_SUBJECT_SEEN * seen, most_bytes // CODER_BYTES_PER_SUBJECT)
    return np.arange(low, high + 1) if high - low < most and high < 2**62 else np.arange(0)
