"""Comparisons as a remedy sees them, and a trial with the scores that a remedy gives."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.batches import ByClass, RankedBatch, Rows
from menagerie_scale.engine.groupby import CLASSES, Aggregation, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.engine.runs import GENUINE, IMPOSTOR, Columns
from menagerie_scale.engine.shuffle import cuts_from, shuffle
from menagerie_scale.engine.trial import Trial
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, keys_of

COLUMNS = ("score", "pair", "probe_sample", "reference_sample")
_SAMPLED_ROWS = 1 << 16


def half_of(id_hashes: Array) -> Array:
    """Return 0 or 1 for each subject, who is in the same half in every trial."""
    return (id_hashes >> 63).astype(np.uint8)


class Comparisons(NamedTuple):
    """Scores are in the input's units, subjects are codes, and samples are hashes of ids."""

    scores: Array
    probes: Array
    references: Array
    probe_samples: Array | None
    reference_samples: Array | None

    @classmethod
    def of(cls, rows: Rows, sign: int) -> "Comparisons":
        return cls(
            sign * rows.scores,
            rows.probes.astype(np.uint32, copy=False),
            rows.references.astype(np.uint32, copy=False),
            rows.columns.get("probe_sample"),
            rows.columns.get("reference_sample"),
        )

    def probe_keys(self) -> Array:
        """Return a hash of each row's probe sample. Without ids, a subject has one sample."""
        keys = np.zeros(len(self.scores), np.uint64)
        if self.probe_samples is not None:
            keys += self.probe_samples
        mix_in(keys, self.probes.astype(np.uint64))
        return keys

    def swapped(self) -> "Comparisons":
        return Comparisons(
            self.scores, self.references, self.probes, self.reference_samples, self.probe_samples
        )

    def oriented(self) -> "Comparisons":
        """Give symmetric pairs a probe and a reference by a hash, however they were stored."""
        swapped = self.swapped()
        # The difference wraps around, so each sample is the probe in half of its comparisons.
        is_kept = (self.probe_keys() - swapped.probe_keys()) >> 63 == 0
        columns = [
            None if own is None or other is None else np.where(is_kept, own, other)
            for own, other in zip(self[1:], swapped[1:], strict=True)
        ]
        return Comparisons(self.scores, *columns)  # type: ignore[arg-type]


Rescoring = Callable[[Comparisons], Array]
"""Gives new scores, with the polarity of the old."""


def both_ways(rows: Rows, sign: int, symmetric: bool) -> Iterator[Comparisons]:
    """Yield a few rows at a time. A symmetric pair comes again with its sides swapped."""
    for some in rows.slices():
        comparisons = Comparisons.of(some, sign)
        yield comparisons
        if symmetric:
            yield comparisons.swapped()


@dataclass
class _Sampling(Aggregation[list[Comparisons]]):
    phase = "Sampling"
    step: int
    sign: int

    def selection(self) -> Selection:
        return Selection(columns=COLUMNS)

    def empty(self) -> list[Comparisons]:
        return []

    def chunk(self, sample: list[Comparisons], batch: RankedBatch) -> None:
        for rows in (batch.genuine, batch.impostor):
            columns = {name: column[:: self.step].copy() for name, column in rows.columns.items()}
            sample.append(Comparisons.of(replace(rows, columns=columns), self.sign))


def sample_comparisons(job: Job, trial: Trial) -> list[Comparisons]:
    """Return some rows from all over the scores, to guess how new scores will be spread."""
    step = math.ceil(sum(trial.scores.totals) / _SAMPLED_ROWS)
    return groupby(job, trial.scores, _Sampling(step, trial.design.sign))


def rescored(job: Job, trial: Trial, rescoring: Rescoring, sample: list[Comparisons]) -> Trial:
    """Shuffle the rows by their new scores. The subjects keep their codes."""
    scores, sign = trial.scores, trial.design.sign
    keys = np.concatenate([keys_of(rescoring(some)) for some in sample])
    count, width = scores.count(*CLASSES), keys.itemsize + scores.pair_type.itemsize
    lowest, highest = FAILED_KEY + 1, np.iinfo(keys.dtype).max
    cuts = cuts_from(keys, job.plan.fan_out(count, width), lowest, highest)
    shuffled = shuffle(
        job,
        scores,
        by=partial(_by_new_score, rescoring=rescoring, sign=sign),
        phase="Applying a remedy",
        count=count,
        width=width,
        selection=Selection(CLASSES, COLUMNS),
        cuts=np.insert(cuts, 0, lowest),  # The failures get a range of their own.
    )
    ranked = RankedScores.of(job, shuffled.ranges, ByClass((GENUINE,), (IMPOSTOR,)), sign < 0)
    design = replace(trial.design, sample_ids="absent")
    return replace(trial, design=design, scores=ranked, sample_sides=())


def _by_new_score(batch: RankedBatch, rescoring: Rescoring, sign: int) -> Iterator[Columns]:
    for name in CLASSES:
        kind = GENUINE if name.endswith("genuine") else IMPOSTOR
        for rows in getattr(batch, name).slices():
            keys = keys_of(rescoring(Comparisons.of(rows, sign)))
            yield {"key": keys, "pair": rows.pairs, "kind": np.full(rows.n, kind, np.uint8)}
