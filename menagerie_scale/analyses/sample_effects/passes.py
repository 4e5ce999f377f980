"""Sums for telling a subject's effect from that of their samples.

There may be as many samples as rows, so nothing is kept by sample. Rows are shuffled by the hash
of a sample or a pair, and each group is added to its subject as soon as it is summed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.analyses.sample_effects import disjoint, kernels, shuffles
from menagerie_scale.analyses.sample_effects.disjoint import DisjointPairs
from menagerie_scale.analyses.sample_effects.kernels import SAMPLE
from menagerie_scale.analyses.sample_effects.result import WORST_SAMPLES, Side
from menagerie_scale.analyses.sample_effects.shuffles import Found, SampleKeys, find_sample_ids
from menagerie_scale.engine.groupby import Aggregation, Selection, Together, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Columns
from menagerie_scale.engine.scan import SIDES
from menagerie_scale.engine.shuffle import KeyGroups, Keying, Shuffle, Shuffled, shuffle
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
        RoleSamples(genuine, records(worst_genuine, "either")),
        RoleSamples(references, records(worst_references, reference_side)),
        RoleSamples(probes, records(worst_probes, probe_side)),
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
    baselines: Array
    """For impostor rows, each subject's mean rank. For genuine rows it is empty."""
    onward: Together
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
        residuals, is_genuine = np.empty(len(keys)), len(self.baselines) == 0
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
