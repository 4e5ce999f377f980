"""The ids of a few samples, of which scratch holds only hashes: read the source until all show."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from menagerie_scale.analyses.sample_effects.shuffles import SampleKeys
from menagerie_scale.engine.groupby import Aggregation, groupby
from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import RunError
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.io.model import Batch
from menagerie_scale.kernels.jit import Array

_MOST_PARTITIONS = 1024
_FILTER_BITS = 16

Found = dict[int, tuple[str, Any]]
"""By a sample's key, its id and a side on which it stands."""


def find_sample_ids(job: Job, trial: Trial, samples: Array, keys: SampleKeys) -> Found:
    """`samples` are records with a `key` and a `subject`."""
    found: Found = {}
    unread, count = trial.source.partitions, job.plan.slots
    while len(samples):
        if not unread:
            raise RunError(f"{trial.source.name} changed during the audit. Run it again.")
        hashes = hashes_of(trial.subject_ids.take(from_numpy(samples["subject"])))
        order = np.argsort(hashes)
        finding = _FindIds(keys, samples["key"].copy(), hashes[order], samples["subject"][order])
        some, unread = unread[:count], unread[count:]
        found |= groupby(job, SourceRows(some), finding, tasks=len(some))
        samples = samples[~np.isin(samples["key"], np.array(list(found), np.uint64))]
        count = max(count, min(2 * count, _MOST_PARTITIONS))
    return found


@dataclass
class _FindIds(Aggregation[Found]):
    phase = "Naming samples"
    keys: SampleKeys
    wanted: Array
    subject_hashes: Array
    """Those of the wanted samples' subjects, ascending."""
    subjects: Array
    """The code that goes with each hash."""

    def empty(self) -> Found:
        return {}

    def chunk(self, found: Found, batch: Batch) -> None:
        if len(batch.score):
            for side in self.keys.sides:
                found.update(self._find(batch, side))

    def is_complete(self, found: Found) -> bool:
        return found.keys() >= set(self.wanted.tolist())

    def combine(self, *tables: Found) -> Found:
        return {key: sample for found in tables for key, sample in found.items()}

    def _find(self, batch: Batch, side: str) -> Found:
        hashes, ids = hashes_of(getattr(batch, side)), getattr(batch, f"{side}_sample")
        # Only rows that may be of a wanted subject have their sample id hashed.
        may_be_wanted = np.zeros(1 << _FILTER_BITS, np.bool_)
        may_be_wanted[self.subject_hashes >> (64 - _FILTER_BITS)] = True
        rows = np.flatnonzero(may_be_wanted[hashes >> (64 - _FILTER_BITS)])
        places = self.subject_hashes.searchsorted(hashes[rows]).clip(max=len(self.subjects) - 1)
        is_wanted = self.subject_hashes[places] == hashes[rows]
        if ids is None or not is_wanted.any():
            return {}
        ids = ids.take(from_numpy(rows[is_wanted]))
        sample_keys = self.keys.of(side, self.subjects[places[is_wanted]], hashes_of(ids))
        matches, first_rows, _ = np.intersect1d(sample_keys, self.wanted, return_indices=True)
        texts = as_text(ids.take(from_numpy(first_rows))).to_pylist()
        return {key: (text, side) for key, text in zip(matches.tolist(), texts, strict=True)}
