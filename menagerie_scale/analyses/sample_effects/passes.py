"""Sums for telling a subject's effect from that of their samples.

There may be as many samples as rows, so nothing is kept by sample. Rows are exchanged by the hash
of a sample or a pair, and each group is added to its subject as soon as it is summed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from menagerie_scale.analyses.sample_effects import disjoint, shuffles as filing
from menagerie_scale.analyses.sample_effects.kernels import SAMPLE
from menagerie_scale.analyses.sample_effects.result import Side
from menagerie_scale.analyses.sample_effects.sample_ids import Found, find_sample_ids
from menagerie_scale.analyses.sample_effects.shuffles import (
    PROBE,
    REFERENCE,
    SIDES,
    Exchange,
    SampleKeys,
)
from menagerie_scale.analyses.sample_effects.sums import (
    DisjointPairs,
    RoleSamples,
    SampleRecord,
    SampleSums,
)
from menagerie_scale.analyses.sample_effects.survey import survey
from menagerie_scale.checks.trial import Reading
from menagerie_scale.engine.collect import Collected
from menagerie_scale.engine.exchange import Block
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ordering import Ordering, Step
from menagerie_scale.engine.refine import files_of
from menagerie_scale.io.model import Source
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.measurements import RoleSums

_HELD_BYTES_PER_SUBJECT = 24 + 2 * 40 + 80
"""The results for three roles, and one table while the next is summed."""
_NONE = np.zeros(0, SAMPLE)


def measure_sample_effects(
    job: Job,
    source: Source,
    rows: Collected,
    reading: Reading,
    roles: Sequence[RoleSums],
    threshold: float,
) -> SampleSums:
    """`roles` are the sums of genuine scores, as the reference and as the probe."""
    keys = SampleKeys(_sides_with_ids(rows, source.symmetric), reading.sample_ids == "shared")
    if not keys.sides:
        return SampleSums(*[RoleSamples(None, ())] * 3)
    subjects, (_, as_reference, as_probe) = len(rows.subject_ids), roles
    job = replace(job, held_bytes=job.held_bytes + subjects * _HELD_BYTES_PER_SUBJECT)
    failures = Ordering.of(job, rows.failures, reading.kinds)
    passes = _Passes(job, reading.ordering, failures, keys, subjects, threshold)

    worst_genuine, genuine = passes.genuine()
    if source.symmetric:
        worst_probes, probes = passes.impostor(SIDES, (as_reference, as_probe))
        worst_references, references = worst_probes, probes
    else:
        worst_probes, references = passes.impostor((PROBE,), (as_probe,))
        worst_references, probes = passes.impostor((REFERENCE,), (as_reference,))

    worst = np.concatenate([worst_genuine, worst_references, worst_probes])
    found = find_sample_ids(job, source, rows.subject_ids, worst, keys)

    def records(worst: Array, side: Side, scores: int) -> tuple[SampleRecord, ...]:
        # Unless ids are shared, a sample has one side: that on which it was found.
        return _records(worst, found, side if keys.shared else None, scores)

    pooled, (genuines, impostors) = source.symmetric, reading.ordering.totals
    return SampleSums(
        RoleSamples(genuine, records(worst_genuine, "either", genuines)),
        RoleSamples(
            references, records(worst_references, "either" if pooled else REFERENCE, impostors)
        ),
        RoleSamples(probes, records(worst_probes, "either" if pooled else PROBE, impostors)),
    )


def _sides_with_ids(rows: Collected, symmetric: bool) -> tuple[str, ...]:
    seen = {PROBE: rows.scanned.probe_samples, REFERENCE: rows.scanned.reference_samples}
    sides = tuple(side for side in SIDES if len(seen[side]) > 1)
    # Pooled roles put each subject on both sides, and ids on one would name half their samples.
    return () if symmetric and sides != SIDES else sides


@dataclass(frozen=True)
class _Passes:
    job: Job
    scored: Ordering
    failed: Ordering
    keys: SampleKeys
    subjects: int
    threshold: float

    def genuine(self) -> tuple[Array, DisjointPairs | None]:
        """The worst samples, and the disjoint pairs."""
        job, scores = self.job, self.scored.totals.genuine
        steps, failures = (filing.steps_of(o, genuine=True) for o in (self.scored, self.failed))
        blocks = self._by_sample(steps + failures, scores, self.keys.sides)
        worst = survey(job, blocks, self.threshold).worst
        if failures or self.keys.sides != SIDES:
            job.discard(files_of(blocks))
        if self.keys.sides != SIDES:
            return worst, None
        if failures:
            blocks = self._by_sample(steps, scores, SIDES)
        rekey = partial(filing.by_sample_pair, keys=self.keys)
        by_pair = filing.file_ranked(job, steps, scores, rekey, self._exchange(scores, words=2))
        return worst, disjoint.genuine_pairs(job, blocks, by_pair, self.subjects, scores)

    def impostor(
        self, sides: tuple[str, ...], roles: Sequence[RoleSums]
    ) -> tuple[Array, DisjointPairs | None]:
        """The worst samples on these sides, and the disjoint pairs of those who met them."""
        job, scores = self.job, self.scored.totals.impostor
        steps, failures = (filing.steps_of(o, genuine=False) for o in (self.scored, self.failed))
        blocks = self._by_sample(steps + failures, scores, sides)
        others_have_ids = self.keys.sides != sides or sides == SIDES
        onward = self._exchange(len(sides) * scores, words=3, copies=2) if others_have_ids else None
        surveyed = survey(job, blocks, self.threshold, _baselines(roles, scores), onward)
        job.discard(files_of(blocks))
        worst = surveyed.worst if sides[0] in self.keys.sides else _NONE
        if onward is None:
            return worst, None
        by_sample, by_pair = (onward.blocks(job, runs) for runs in surveyed[1:])
        return worst, disjoint.impostor_pairs(job, by_sample, by_pair, self.subjects, scores)

    def _by_sample(self, steps: list[Step], scores: int, sides: tuple[str, ...]) -> list[Block]:
        rekey = partial(filing.by_sample, keys=self.keys, sides=sides)
        exchange = self._exchange(len(sides) * sum(map(Step.rows, steps)), words=4)
        return filing.file_ranked(self.job, steps, scores, rekey, exchange)

    def _exchange(self, rows: int, words: int, copies: int = 1) -> Exchange:
        """For rows of a pair and so many further columns."""
        width = 8 * words + self.scored.steps[0].block.layout["pair"].itemsize
        return Exchange.planned(self.job, rows, width, copies)


def _baselines(roles: Sequence[RoleSums], scores_in_class: int) -> Array:
    """Each subject's mean signed rank, or 0 where that would be all of one partner's effect."""
    scores = np.add.reduce([role.n for role in roles])
    partners = np.bitwise_count(np.bitwise_or.reduce([role.partner_mask for role in roles]))
    means = 2 * scores_in_class * np.add.reduce([role.rank_sum for role in roles]) / scores.clip(1)
    return np.where(partners > 1, means, 0)


def _records(
    worst: Array, found: Found, side: Side | None, scores_in_class: int
) -> tuple[SampleRecord, ...]:
    records = []
    for sample in worst:
        sample_id, found_on = found[int(sample["key"])]
        record = SampleRecord(
            subject=int(sample["subject"]),
            sample_id=sample_id,
            side=side or cast(Side, found_on),
            scores=int(sample["scores"]),
            failures=int(sample["failures"]),
            errors=int(sample["errors"]),
            score_sum=float(sample["score_sum"]),
            rank_sum=float(sample["rank_sum"]) / (2 * scores_in_class),
        )
        place = sample[["minus_blame", "mean_rank_if_high_is_good"]].item()
        records.append((place, record))
    # Equals were in the order of their hashes, and now follow their ids.
    return tuple(record for _, record in sorted(records))
