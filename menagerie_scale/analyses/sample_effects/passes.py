"""Sums for telling a subject's effect from that of their samples.

There may be as many samples as rows, so nothing is kept by sample. Rows are shuffled by the hash
of a sample or a pair, and each group is added to its subject as soon as it is summed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from menagerie_scale.analyses.sample_effects import disjoint, shuffles
from menagerie_scale.analyses.sample_effects.kernels import SAMPLE
from menagerie_scale.analyses.sample_effects.sample_ids import Found, find_sample_ids
from menagerie_scale.analyses.sample_effects.shuffles import SampleKeys
from menagerie_scale.analyses.sample_effects.sums import DisjointPairs, RoleSamples, SampleRecord
from menagerie_scale.analyses.sample_effects.survey import Survey
from menagerie_scale.engine.groupby import Selection, Together, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.scan import SIDES
from menagerie_scale.engine.shuffle import Keying, Shuffle, Shuffled, shuffle
from menagerie_scale.engine.subjects import ByRole
from menagerie_scale.engine.trial import Trial
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.measurements import Measurements, RoleSums

_HELD_BYTES_PER_SUBJECT = 24 + 2 * 40 + 80
"""The results for three roles, and one table while the next is summed."""


def sum_by_sample(job: Job, trial: Trial, measured: Measurements) -> ByRole[RoleSamples]:
    pooled, totals = trial.design.symmetric, trial.scores.totals
    keys = SampleKeys(trial.sample_sides, trial.design.sample_ids == "shared")
    # Pooled roles put each subject on both sides, and ids on one would name half their samples.
    if not keys.sides or (pooled and keys.sides != SIDES):
        nothing = RoleSamples(None, ())
        return ByRole(nothing, nothing, nothing)
    job.held_bytes += trial.subjects * _HELD_BYTES_PER_SUBJECT
    passes = _Passes(job, trial, keys, float(measured.threshold.threshold))

    worst_genuine, genuine = passes.genuine()
    if pooled:
        worst_probes, probes = passes.impostor(SIDES, (measured.as_reference, measured.as_probe))
        worst_references, references = worst_probes, probes
    else:
        worst_probes, references = passes.impostor(("probe",), (measured.as_probe,))
        worst_references, probes = passes.impostor(("reference",), (measured.as_reference,))

    worst = np.concatenate([worst_genuine, worst_references, worst_probes])
    records = partial(_records, found=find_sample_ids(job, trial, worst, keys), shared=keys.shared)
    reference_side, probe_side = ("either", "either") if pooled else ("reference", "probe")
    return ByRole(
        RoleSamples(genuine, records(worst_genuine, "either", totals.genuine)),
        RoleSamples(references, records(worst_references, reference_side, totals.impostor)),
        RoleSamples(probes, records(worst_probes, probe_side, totals.impostor)),
    )


@dataclass(frozen=True)
class _Passes:
    job: Job
    trial: Trial
    keys: SampleKeys
    threshold: float

    def genuine(self) -> tuple[Array, DisjointPairs | None]:
        """Return the worst samples, and the disjoint pairs."""
        job, scores = self.job, self.trial.scores
        by_sample = self._by_sample(("genuine", "failed_genuine"), self.keys.sides)
        worst = groupby(job, by_sample, Survey(self.threshold, np.zeros(0), Together())).worst
        if self.keys.sides != SIDES:
            by_sample.discard(job)
            return worst, None
        if scores.count("failed_genuine"):
            by_sample.discard(job)
            by_sample = self._by_sample(("genuine",), SIDES)
        by_pair = self._shuffle(partial(shuffles.by_sample_pair, keys=self.keys), ("genuine",), 2)
        return worst, disjoint.genuine_pairs(job, self.trial, by_sample, by_pair)

    def impostor(
        self, sides: tuple[str, ...], roles: Sequence[RoleSums]
    ) -> tuple[Array, DisjointPairs | None]:
        """Return the worst samples on these sides, and the disjoint pairs of those who met them."""
        job, n = self.job, self.trial.scores.totals.impostor
        by_sample = self._by_sample(("impostor", "failed_impostor"), sides)
        onward = []
        if self.keys.sides != sides or sides == SIDES:  # The other side has sample ids.
            onward = [
                Shuffle.planned(job, by, len(sides) * n, self._width(3), at_once=2)
                for by in (shuffles.by_other_sample, shuffles.by_subject_pair)
            ]
        survey = Survey(self.threshold, _baselines(roles, n), Together(*onward))
        worst, runs = groupby(job, by_sample, survey)
        by_sample.discard(job)
        if sides[0] not in self.keys.sides:
            worst = np.zeros(0, SAMPLE)
        if not onward:
            return worst, None
        by_other, by_pair = (
            each.shuffled(job, own) for each, own in zip(onward, runs, strict=True)
        )
        return worst, disjoint.impostor_pairs(job, self.trial, by_other, by_pair)

    def _by_sample(self, classes: tuple[str, ...], sides: tuple[str, ...]) -> Shuffled:
        by = partial(shuffles.by_sample, keys=self.keys, sides=sides)
        return self._shuffle(by, classes, 4, copies=len(sides))

    def _shuffle(
        self, by: Keying, classes: tuple[str, ...], words: int, copies: int = 1
    ) -> Shuffled:
        return shuffle(
            self.job,
            self.trial.scores,
            by,
            phase="Grouping by sample",
            count=copies * self.trial.scores.count(*classes),
            width=self._width(words),
            selection=Selection(classes, shuffles.COLUMNS),
        )

    def _width(self, words: int) -> int:
        """Return the bytes of a row that has a pair and so many further columns."""
        return 8 * words + self.trial.scores.pair_type.itemsize


def _baselines(roles: Sequence[RoleSums], scores_in_class: int) -> Array:
    """Return each subject's mean rank, or 0 where that would be all of one partner's effect."""
    n = np.add.reduce([role.n for role in roles])
    partners = np.bitwise_count(np.bitwise_or.reduce([role.partner_mask for role in roles]))
    means = 2 * scores_in_class * np.add.reduce([role.rank_sum for role in roles]) / n.clip(1)
    return np.where(partners > 1, means, 0)


def _records(
    worst: Array, side: Any, scores_in_class: int, found: Found, shared: bool
) -> tuple[SampleRecord, ...]:
    records = []
    for sample in worst:
        sample_id, found_on = found[int(sample["key"])]
        record = SampleRecord(
            subject=int(sample["subject"]),
            sample_id=sample_id,
            # Unless ids are shared, a sample has one side: that on which it was found.
            side=side if shared else found_on,
            scores=int(sample["scores"]),
            failures=int(sample["failures"]),
            errors=int(sample["errors"]),
            score_sum=float(sample["score_sum"]),
            rank_sum=float(sample["rank_sum"]) / (2 * scores_in_class),
        )
        records.append((sample[["minus_errors", "mean_rank_if_high_is_good"]].item(), record))
    # Equals were in the order of their hashes, and now follow their ids.
    return tuple(record for _, record in sorted(records))
