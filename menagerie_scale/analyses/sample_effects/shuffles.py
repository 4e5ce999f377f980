"""The keys by which the rows of one sample come together, and the way back from keys to ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from menagerie_scale.engine.batches import RankedBatch, Rows
from menagerie_scale.engine.groupby import COLUMNS, Aggregation, Selection, groupby
from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Columns
from menagerie_scale.engine.scan import SIDES
from menagerie_scale.engine.shuffle import Keying, Shuffled, shuffle
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import RunError
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.io.model import Batch
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.pairs import reversed_pairs

GENUINE_ROWS = ("genuine", "failed_genuine")
_SLICE_ROWS = 1 << 16


@dataclass(frozen=True)
class SampleKeys:
    """How a subject and a sample id make the 64-bit key of a sample."""

    sides: tuple[str, ...]
    """The sides that have sample ids. On another side, a subject has one sample."""
    shared: bool
    """Whether an id means the same sample on both sides."""

    @classmethod
    def of_trial(cls, trial: Trial) -> "SampleKeys":
        return cls(trial.sample_sides, trial.design.sample_ids == "shared")

    def of(self, side: str, subjects: Array, id_hashes: Array) -> Array:
        keys = id_hashes.copy()
        is_apart = side == "reference" and not self.shared
        mix_in(keys, 2 * subjects.astype(np.uint64) + is_apart)
        return keys

    def of_rows(self, side: str, rows: Rows) -> Array:
        subjects = rows.probes if side == "probe" else rows.references
        has_ids = side in self.sides
        hashes = rows.columns[f"{side}_sample"] if has_ids else np.zeros(rows.n, np.uint64)
        return self.of(side, subjects, hashes)


def _selected_rows(batch: RankedBatch) -> Iterator[Rows]:
    for rows in (batch.genuine, batch.impostor, batch.failed_genuine, batch.failed_impostor):
        yield from rows.slices()


def shuffle_by_sample(
    job: Job, trial: Trial, classes: tuple[str, ...], sides: Sequence[str]
) -> Shuffled:
    """Each row comes once for each side, with that side's subject first in its pair."""
    by = partial(_by_sample, keys=SampleKeys.of_trial(trial), sides=sides)
    return _shuffle(job, trial, by, classes, words=4, copies=len(sides))


def shuffle_by_sample_pair(job: Job, trial: Trial) -> Shuffled:
    by = partial(_by_sample_pair, keys=SampleKeys.of_trial(trial))
    return _shuffle(job, trial, by, ("genuine",), words=2, copies=1)


def _shuffle(
    job: Job, trial: Trial, by: Keying, classes: tuple[str, ...], words: int, copies: int
) -> Shuffled:
    """A shuffled row has a pair, and so many further `words` of 64 bits."""
    count, width = (
        copies * trial.scores.count(*classes),
        8 * words + trial.scores.pair_type.itemsize,
    )
    selection = Selection(classes, COLUMNS)
    return shuffle(
        job,
        trial.scores,
        by,
        phase="Grouping by sample",
        count=count,
        width=width,
        selection=selection,
    )


def _by_sample(batch: RankedBatch, keys: SampleKeys, sides: Sequence[str]) -> Iterator[Columns]:
    for rows in _selected_rows(batch):
        probes, references = (keys.of_rows(side, rows) for side in SIDES)
        values = {"rank": rows.ranks, "score": rows.scores}
        if "probe" in sides:
            yield {"key": probes, "pair": rows.pairs, **values, "other": references}
        if "reference" in sides:
            yield {"key": references, "pair": reversed_pairs(rows.pairs), **values, "other": probes}


def _by_sample_pair(batch: RankedBatch, keys: SampleKeys) -> Iterator[Columns]:
    for rows in _selected_rows(batch):
        one, other = (keys.of_rows(side, rows) for side in SIDES)
        joint = np.minimum(one, other)
        mix_in(joint, np.maximum(one, other))
        yield {"key": joint, "pair": rows.pairs, "rank": rows.ranks}


def by_other_sample(residuals: Columns) -> Iterator[Columns]:
    for rows, kept in _for_the_other_side(residuals):
        yield {"key": rows["other"], **kept}


def by_subject_pair(residuals: Columns) -> Iterator[Columns]:
    for _, kept in _for_the_other_side(residuals):
        keys = np.zeros(len(kept["pair"]), np.uint64)
        mix_in(keys, kept["pair"])
        yield {"key": keys, **kept}


def _for_the_other_side(residuals: Columns) -> Iterator[tuple[Columns, Columns]]:
    """Yield the scored rows a few at a time, and what their other subject needs of them."""
    for start in range(0, len(residuals["pair"]), _SLICE_ROWS):
        rows = {name: column[start : start + _SLICE_ROWS] for name, column in residuals.items()}
        scored = ~np.isnan(rows["score"])
        if not scored.all():
            rows = {name: column[scored] for name, column in rows.items()}
        pairs = reversed_pairs(rows["pair"])
        yield rows, {"rank": rows["rank"], "residual": rows["residual"], "pair": pairs}


_MOST_PARTITIONS = 1024
_FILTER_BITS = 16

Found = dict[int, tuple[str, Any]]
"""By a sample's key, its id and a side on which it stands."""


def find_sample_ids(job: Job, trial: Trial, samples: Array) -> Found:
    """Scratch holds only hashes, so read the source until each of the records' samples shows."""
    found: Found = {}
    keys = SampleKeys.of_trial(trial)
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
    """The hashes of the wanted samples' subjects, ascending."""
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
