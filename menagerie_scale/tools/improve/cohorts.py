"""The impostor scores of each reference, and of each probe sample, against either half.

A comparison is normalized by the half that its other subject is not in, so never by its own score.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection, added, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Columns
from menagerie_scale.engine.shuffle import KeyGroups, shuffle
from menagerie_scale.engine.trial import Trial
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.subject_sums import SUBJECT_SUMS, add_scores, merge_sums
from menagerie_scale.stats.arrays import Flags, Floats
from menagerie_scale.stats.measurements import Design
from menagerie_scale.tools.improve.comparisons import COLUMNS, both_ways
from menagerie_scale.tools.improve.trials import Unsupported

LEAST_PARTNERS = 10
"""Fewer give no useful standard deviation."""
SAMPLE_BINS = 16
"""A hash shares each subject's samples among so many bins, so memory follows the subjects."""
_MASK_BITS = 64
_BYTES_PER_SAMPLE = 256
"""This covers its sums, and all that is made from them. About half stays in memory afterwards."""


class Cohorts(NamedTuple):
    """The impostor scores of each reference or probe sample. The last axis runs over those."""

    n: Array
    mean: Floats
    variance: Floats
    partners: Floats
    """An estimate of the distinct subjects who gave the scores."""

    @classmethod
    def of(cls, sums: Array) -> "Cohorts":
        """`sums` are records of `SUBJECT_SUMS`."""
        n = sums["n"].copy()
        # Partners set the bits of the mask at random, so the share left unset tells their number.
        unset = np.maximum(_MASK_BITS - np.bitwise_count(sums["partner_mask"]), 0.5) / _MASK_BITS
        partners = np.where(unset * _MASK_BITS < 1, n, np.minimum(n, -_MASK_BITS * np.log(unset)))
        variance = sums["squared_deviations"] / np.maximum(n - 1, 1)
        return cls(n, sums["minimum"] + sums["mean_over_minimum"], variance, partners)

    @property
    def is_usable(self) -> Flags:
        return (self.partners >= LEAST_PARTNERS) & (self.variance > 0)


def _add(sums: Array, scores: Array, owners: Array, partners: Array, halves: Array) -> None:
    """Add each score to `sums[half of its partner, its owner]`."""
    places = halves.take(partners).astype(np.uint64) * np.uint64(sums.shape[1])
    places += owners.astype(np.uint64)
    places |= partners.astype(np.uint64) << 32
    flat = sums.reshape(-1)
    add_scores(scores, np.zeros(len(scores), np.int32), 0, places, flat, flat[:0])


@dataclass
class ReferenceCohorts(Aggregation[tuple[Cohorts, Cohorts]]):
    """The result is against each half of the probes, and then against all of them."""

    phase = "Fitting references"
    halves: Array
    design: Design

    def selection(self) -> Selection:
        return Selection(("impostor",))

    def nbytes(self) -> int:
        return 2 * len(self.halves) * SUBJECT_SUMS.itemsize

    def empty(self) -> Array:
        return np.zeros((2, len(self.halves)), SUBJECT_SUMS)

    def chunk(self, sums: Array, batch: RankedBatch) -> None:
        for rows in both_ways(batch.impostor, self.design.sign, self.design.symmetric):
            _add(sums, rows.scores, rows.references, rows.probes, self.halves)

    def combine(self, *tables: Array) -> Array:
        total = np.zeros(tables[0].shape, SUBJECT_SUMS)
        for table in tables:
            merge_sums(total.reshape(-1), table.reshape(-1).copy())
        return total

    def finalize(self, sums: Array) -> tuple[Cohorts, Cohorts]:
        return Cohorts.of(sums), Cohorts.of(self.combine(*sums))


@dataclass
class MeansWithoutSample(Aggregation[Floats]):
    """By subject and bin, how far their mean impostor score moves without those reference samples.

    Where samples serve on both sides, a genuine comparison's probe is among its reference's
    samples. Their mean would then correct for a probe that no deployed system has seen. The mean
    is that against the other half, which is the one that genuine comparisons get.
    """

    phase = "Fitting references"
    halves: Array
    design: Design

    def selection(self) -> Selection:
        return Selection(("impostor",), COLUMNS)

    def nbytes(self) -> int:
        return 16 * SAMPLE_BINS * len(self.halves)

    def empty(self) -> Floats:
        return np.zeros((2, SAMPLE_BINS * len(self.halves)))

    def chunk(self, table: Floats, batch: RankedBatch) -> None:
        for rows in both_ways(batch.impostor, self.design.sign, self.design.symmetric):
            assert rows.reference_samples is not None
            bins = (rows.reference_samples % SAMPLE_BINS).view(np.int64)
            places = rows.references.astype(np.int64) * SAMPLE_BINS + bins
            is_across = self.halves.take(rows.probes) != self.halves.take(rows.references)
            weights = is_across.astype(np.float64)
            np.add.at(table[0], places, weights)
            np.add.at(table[1], places, weights * rows.scores)

    def finalize(self, table: Floats) -> Floats:
        n, sums = table.reshape(2, -1, SAMPLE_BINS)
        whole = n.sum(axis=1, keepdims=True)
        mean = sums.sum(axis=1, keepdims=True) / np.maximum(whole, 1)
        moves: Floats = (n * mean - sums) / np.maximum(whole - n, 1)
        # Such a bin holds the subject's enrolment, which a probe has met only by its hash.
        moves[n > 0.9 * whole] = 0
        return moves


class ProbeCohorts(NamedTuple):
    """The probe samples that have a usable cohort in both halves."""

    keys: Array
    cohorts: Cohorts
    genuine: Array
    """Each one's number of genuine scores."""


def probe_cohorts(job: Job, trial: Trial, halves: Array) -> ProbeCohorts:
    """There may be as many samples as rows, so the rows are shuffled by sample first."""
    scores, design = trial.scores, trial.design
    by_sample = shuffle(
        job,
        scores,
        by=partial(_by_probe_sample, design=design),
        phase="Grouping by probe",
        count=sum(scores.totals) * (2 if design.symmetric else 1),
        width=12 + scores.key_type.itemsize,
        selection=Selection(columns=COLUMNS),
    )
    try:
        found = groupby(job, by_sample, _SumBySample(halves, job.free_bytes // _BYTES_PER_SAMPLE))
    finally:
        by_sample.discard(job)
    job.held_bytes += len(found.keys) * _BYTES_PER_SAMPLE // 2
    return found


def _by_probe_sample(batch: RankedBatch, design: Design) -> Iterator[Columns]:
    """Of a pair, only the reference is kept. A genuine score is only counted, and is NaN."""
    for whole in (batch.genuine, batch.impostor):
        for rows in both_ways(whole, design.sign, design.symmetric):
            scores = np.full_like(rows.scores, np.nan) if whole is batch.genuine else rows.scores
            yield {"key": rows.probe_keys(), "pair": rows.references, "score": scores}


_Samples = list[tuple[Array, Array, Array]]
"""For each range, its samples' keys, sums and numbers of genuine scores."""


@dataclass
class _SumBySample(Aggregation[ProbeCohorts]):
    phase = "Fitting probes"
    halves: Array
    most_samples: int

    def empty(self) -> _Samples:
        return []

    def chunk(self, table: _Samples, groups: KeyGroups) -> None:
        # Several parts are all of one sample.
        for part in range(len(groups.parts)):
            keys, order, rows = groups.load(part)
            starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
            sizes = np.diff(starts, append=len(keys))
            is_large = (sizes >= 2 * LEAST_PARTNERS) | (len(groups.parts) > 1)
            if part == 0:
                sample_keys = keys[starts[is_large]]
                sums = np.zeros((2, len(sample_keys)), SUBJECT_SUMS)
                genuine = np.zeros(len(sample_keys), np.int64)
            order = order[is_large.repeat(sizes)]
            owners = np.arange(len(sample_keys), dtype=np.uint32).repeat(sizes[is_large])
            scores = rows["score"].take(order)
            is_impostor = ~np.isnan(scores)
            genuine += np.bincount(owners[~is_impostor], minlength=len(genuine))
            partners = rows["pair"].take(order[is_impostor])
            _add(sums, scores[is_impostor], owners[is_impostor], partners, self.halves)
        is_usable = Cohorts.of(sums).is_usable.all(axis=0)
        table.append((sample_keys[is_usable], sums[:, is_usable], genuine[is_usable]))
        self._require_room(table)

    def combine(self, *tables: _Samples) -> _Samples:
        table: _Samples = added(*tables)
        self._require_room(table)
        return table

    def _require_room(self, table: _Samples) -> None:
        if sum(len(keys) for keys, _, _ in table) > self.most_samples:
            raise Unsupported(
                f"This needs memory for over {self.most_samples:,} probe samples. "
                "Raise --memory-limit."
            )

    def finalize(self, table: _Samples) -> ProbeCohorts:
        keys, sums, genuine = (np.concatenate(parts, -1) for parts in zip(*table, strict=True))
        return ProbeCohorts(keys, Cohorts.of(sums), genuine)
