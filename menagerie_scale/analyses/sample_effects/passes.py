"""Sums for telling a subject's effect from that of their samples.

There may be as many samples as rows, so nothing is kept by sample. Rows are shuffled by the hash
of a sample or a pair, and each group is added to its subject as soon as it is summed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.analyses.sample_effects import disjoint, kernels, shuffles
from menagerie_scale.analyses.sample_effects.disjoint import DisjointPairs
from menagerie_scale.analyses.sample_effects.kernels import SAMPLE
from menagerie_scale.analyses.sample_effects.result import WORST_SAMPLES, Side
from menagerie_scale.analyses.sample_effects.shuffles import (
    GENUINE_ROWS,
    Found,
    find_sample_ids,
    shuffle_by_sample,
)
from menagerie_scale.engine.groupby import Aggregation, Together, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Columns
from menagerie_scale.engine.scan import SIDES
from menagerie_scale.engine.shuffle import KeyGroups, Shuffle
from menagerie_scale.engine.subjects import ByRole
from menagerie_scale.engine.trial import Trial
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.measurements import Measurements, RoleSums


class SampleRecord(NamedTuple):
    sums: np.void
    """A record of `kernels.SAMPLE`."""
    sample_id: str
    side: Side


class RoleSamples(NamedTuple):
    disjoint: DisjointPairs | None
    """None without the sample ids that this role needs."""
    worst: tuple[SampleRecord, ...]


_HELD_BYTES_PER_SUBJECT = 24 + 2 * 40 + 80
"""The results for three roles, and one table while the next is summed."""


def sum_by_sample(job: Job, trial: Trial, measured: Measurements) -> ByRole[RoleSamples]:
    pooled = trial.design.symmetric
    # Pooled roles put each subject on both sides, and ids on one would name half their samples.
    if not trial.sample_sides or (pooled and trial.sample_sides != SIDES):
        nothing = RoleSamples(None, ())
        return ByRole(nothing, nothing, nothing)
    job.held_bytes += trial.subjects * _HELD_BYTES_PER_SUBJECT

    worst_genuine, genuine = _genuine(job, trial, measured)
    if pooled:
        worst_probes, probes = _impostor(job, trial, measured, SIDES)
        worst_references, references = worst_probes, probes
    else:
        worst_probes, references = _impostor(job, trial, measured, ("probe",))
        worst_references, probes = _impostor(job, trial, measured, ("reference",))

    worst = np.concatenate([worst_genuine, worst_references, worst_probes])
    found = find_sample_ids(job, trial, worst)
    records = partial(_records, found=found, shared=trial.design.sample_ids == "shared")
    return ByRole(
        RoleSamples(genuine, records(worst_genuine, "either")),
        RoleSamples(references, records(worst_references, "either" if pooled else "reference")),
        RoleSamples(probes, records(worst_probes, "either" if pooled else "probe")),
    )


def _genuine(job: Job, trial: Trial, measured: Measurements) -> tuple[Array, DisjointPairs | None]:
    """Return the worst samples, and the disjoint pairs."""
    by_sample = shuffle_by_sample(job, trial, GENUINE_ROWS, trial.sample_sides)
    worst = groupby(job, by_sample, Survey(float(measured.threshold.threshold))).worst
    if trial.sample_sides != SIDES:
        by_sample.discard(job)
        return worst, None
    if trial.scores.count("failed_genuine"):
        by_sample.discard(job)
        by_sample = shuffle_by_sample(job, trial, ("genuine",), SIDES)
    by_pair = shuffles.shuffle_by_sample_pair(job, trial)
    return worst, disjoint.genuine_pairs(job, trial, by_sample, by_pair)


def _impostor(
    job: Job, trial: Trial, measured: Measurements, sides: tuple[str, ...]
) -> tuple[Array, DisjointPairs | None]:
    """Return the worst samples on these sides, and the disjoint pairs of those who met them."""
    n, width = trial.scores.totals.impostor, 24 + trial.scores.pair_type.itemsize
    by_sample = shuffle_by_sample(job, trial, ("impostor", "failed_impostor"), sides)
    onward = []
    if trial.sample_sides != sides or sides == SIDES:  # The other side has sample ids.
        onward = [
            Shuffle.planned(job, by, len(sides) * n, width, at_once=2)
            for by in (shuffles.by_other_sample, shuffles.by_subject_pair)
        ]
    baselines = _baselines([getattr(measured, f"as_{side}") for side in sides], n)
    survey = Survey(float(measured.threshold.threshold), baselines, Together(*onward))
    worst, runs = groupby(job, by_sample, survey)
    by_sample.discard(job)
    if sides[0] not in trial.sample_sides:
        worst = np.zeros(0, SAMPLE)
    if not onward:
        return worst, None
    by_other, by_pair = (each.shuffled(job, own) for each, own in zip(onward, runs, strict=True))
    return worst, disjoint.impostor_pairs(job, trial, by_other, by_pair)


def _baselines(roles: Sequence[RoleSums], scores_in_class: int) -> Array:
    """Return each subject's mean rank, or 0 where that would be all of one partner's effect."""
    n = np.add.reduce([role.n for role in roles])
    partners = np.bitwise_count(np.bitwise_or.reduce([role.partner_mask for role in roles]))
    means = 2 * scores_in_class * np.add.reduce([role.rank_sum for role in roles]) / n.clip(1)
    return np.where(partners > 1, means, 0)


def _records(worst: Array, side: Any, found: Found, shared: bool) -> tuple[SampleRecord, ...]:
    records = []
    for sample in worst:
        sample_id, found_on = found[int(sample["key"])]
        # Unless ids are shared, a sample has one side: that on which it was found.
        records.append(SampleRecord(sample, sample_id, side if shared else found_on))
    # Equals were in the order of their hashes, and now follow their ids.
    standing = ["minus_errors", "mean_rank_if_high_is_good", "subject"]
    return tuple(sorted(records, key=lambda r: (r.sums[standing].item(), r.sample_id, r.side)))


class Surveyed(NamedTuple):
    worst: Array
    """Records of `kernels.SAMPLE`, worst first."""
    onward: list[Any]
    """The tables of the onward shuffles, and in the end their runs."""


@dataclass
class Survey(Aggregation[Surveyed]):
    phase = "Surveying samples"
    threshold: float
    baselines: Array = field(default_factory=lambda: np.zeros(0))
    """For impostor rows, each subject's mean rank. For genuine rows it is empty."""
    onward: Together = field(default_factory=Together)
    """Shuffles of the rows with their residuals."""

    def empty(self) -> Surveyed:
        worst = np.zeros(WORST_SAMPLES, kernels.SAMPLE)
        worst["minus_errors"] = kernels.VACANT
        return Surveyed(worst, self.onward.empty())

    def chunk(self, table: Surveyed, groups: KeyGroups) -> None:
        if len(groups.parts) == 1:
            self.onward.chunk(table.onward, self._survey(groups, table.worst))
            return
        for rows in self._survey_large_sample(groups, table.worst):
            self.onward.chunk(table.onward, rows)
            del rows  # Or it would stay in memory while the next part is read.

    def _survey(self, groups: KeyGroups, worst: Array) -> Columns:
        keys, order, rows = groups.load()
        columns = rows["pair"], rows["score"], rows["rank"]
        residuals = np.empty(len(keys))
        is_genuine = len(self.baselines) == 0
        kernels.survey(
            keys, order, *columns, self.threshold, is_genuine, self.baselines, worst, residuals
        )
        return rows | {"residual": residuals}

    def _survey_large_sample(self, groups: KeyGroups, worst: Array) -> Iterator[Columns]:
        """Read more rows than fit twice: once for their mean, and again to subtract it."""
        sample = np.zeros(1, kernels.SAMPLE)[0]
        sample["key"] = groups.parts[0].low
        for part in groups.parts:
            rows = part.load_all()
            kernels.tally(sample, rows["pair"], rows["score"], rows["rank"], self.threshold)
        kernels.keep_if_worst(sample, len(self.baselines) == 0, worst)
        if self.onward.members:
            mean = kernels.baseline(sample, self.baselines[sample["subject"]])
            for part in groups.parts:
                rows = part.load_all()
                yield rows | {"residual": rows["rank"] - mean}

    def close(self, table: Surveyed) -> Surveyed:
        worst = table.worst[table.worst["minus_errors"] != kernels.VACANT]
        return Surveyed(worst, self.onward.close(table.onward))

    def combine(self, *tables: Surveyed) -> Surveyed:
        worst = np.sort(np.concatenate([table.worst for table in tables]))[:WORST_SAMPLES]
        return Surveyed(worst, self.onward.combine(*(table.onward for table in tables)))
