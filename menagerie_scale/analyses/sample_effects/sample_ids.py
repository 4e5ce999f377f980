"""The ids of a few samples, of which scratch holds only hashes: read the source until all show."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.analyses.sample_effects.shuffles import SampleKeys
from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.pilot import batches_of
from menagerie_scale.errors import RunError
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.tasks import task

_MOST_PARTITIONS = 1024
_FILTER_BITS = 16

Found = dict[int, tuple[str, str]]
"""By a sample's key, its id and a side on which it stands."""


class _Wanted(NamedTuple):
    keys: Array
    subject_hashes: Array
    """Ascending."""
    subjects: Array
    """The code that goes with each hash."""


def find_sample_ids(
    job: Job, source: Source, subject_ids: pa.Array, samples: Array, keys: SampleKeys
) -> Found:
    """`samples` are records with a `key` and a `subject`."""
    found: Found = {}
    partitions, count = source.partitions, job.plan.slots
    while len(samples):
        if not partitions:
            raise RunError(f"{source.origins[0].name} changed during the audit. Run it again.")
        hashes = hashes_of(subject_ids.take(from_numpy(samples["subject"])))
        order = np.argsort(hashes)
        wanted = _Wanted(samples["key"].copy(), hashes[order], samples["subject"][order])
        keywords = {"wanted": wanted, "keys": keys, "rows": job.plan.batch_rows}
        wave, partitions = partitions[:count], partitions[count:]
        tasks = [task(_find, *p.inputs, partition=replace(p, inputs=()), **keywords) for p in wave]
        for part in job.runtime.compute("Naming samples", tasks, rows=sum(p.rows for p in wave)):
            found |= part
        samples = samples[~np.isin(samples["key"], np.array(list(found), np.uint64))]
        count = max(count, min(2 * count, _MOST_PARTITIONS))
    return found


def _find(
    *inputs: Any, partition: Partition, wanted: _Wanted, keys: SampleKeys, rows: int
) -> Found:
    found: Found = {}
    with batches_of(partition, inputs, rows) as batches:
        for batch in batches:
            for side in keys.sides if len(batch.score) else ():
                found |= _find_in(batch, side, wanted, keys)
            report_rows(len(batch.score))
            if found.keys() >= set(wanted.keys.tolist()):
                break
    return found


def _find_in(batch: Batch, side: str, wanted: _Wanted, keys: SampleKeys) -> Found:
    subjects, ids = getattr(batch, side), getattr(batch, f"{side}_sample")
    # Only rows that may be of a wanted subject have their sample id hashed.
    hashes, may_be_wanted = hashes_of(subjects), np.zeros(1 << _FILTER_BITS, np.bool_)
    may_be_wanted[wanted.subject_hashes >> (64 - _FILTER_BITS)] = True
    rows = np.flatnonzero(may_be_wanted[hashes >> (64 - _FILTER_BITS)])
    places = wanted.subject_hashes.searchsorted(hashes[rows]).clip(max=len(wanted.subjects) - 1)
    is_wanted = wanted.subject_hashes[places] == hashes[rows]
    if ids is None or not is_wanted.any():
        return {}
    ids = ids.take(from_numpy(rows[is_wanted]))
    sample_keys = keys.of(side, wanted.subjects[places[is_wanted]], hashes_of(ids))
    matches, first_rows, _ = np.intersect1d(sample_keys, wanted.keys, return_indices=True)
    texts = as_text(ids.take(from_numpy(first_rows))).to_pylist()
    return {key: (text, side) for key, text in zip(matches.tolist(), texts, strict=True)}
