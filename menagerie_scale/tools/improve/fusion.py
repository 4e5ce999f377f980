"""Several matchers' scores as one, by logistic regression on the comparisons that they share."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from menagerie_scale.engine.groupby import Aggregation, Selection, groupby
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import InputError, redact
from menagerie_scale.io.combining import combine
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.options import MeaningOptions, ReadOptions
from menagerie_scale.sources.join import Joined, TwoScores, join_scores
from menagerie_scale.sources.opening import open_scores
from menagerie_scale.sources.stored_scores import StoredScores
from menagerie_scale.stats.arrays import Flags, Floats, sum_of_products
from menagerie_scale.text import listing
from menagerie_scale.tools.improve.comparisons import half_of
from menagerie_scale.tools.improve.result import Fusion, FusionWeights
from menagerie_scale.tools.improve.trials import (
    Unsupported,
    checked_trial,
    derived,
    discard,
    settled_source,
)

_FITTED_ROWS = 1 << 17
"""So many rows of each class are fitted. More would not move a few weights."""
_LEAST_ROWS = 10
_RIDGE = 1e-5
"""This penalty keeps the weights finite where the classes do not overlap."""

Pattern = int
"""Bit i is set if matcher i has a score."""


class _Stacked(NamedTuple):
    """Some rows of one matcher, with every matcher's scores."""

    batch: Batch
    scores: Floats
    """By matcher and row. NaN stands for none."""

    def patterns(self) -> Array:
        patterns: Array = (1 << np.arange(len(self.scores))) @ ~np.isnan(self.scores)
        return patterns


class _StackedRows(NamedTuple):
    partitions: Sequence[Partition]

    def select(self, selection: Selection) -> Sequence[Partition]:
        return self.partitions


def _stack(
    stored: Sequence[StoredScores], lead: int, batches: Iterator[Batch]
) -> Iterator[_Stacked]:
    """`stored` has the scores of all matchers but the one, `lead`, whose batches these are."""
    batches = stored[0].in_same_order(batches)
    rows = (_Stacked(batch, batch.score[None].astype(np.float64)) for batch in batches)
    for other in stored:
        beside = other.beside(rows, lambda each: len(each.batch.score))
        rows = (_Stacked(each.batch, np.vstack([each.scores, more])) for each, more in beside)
    for batch, scores in rows:
        scores[np.isinf(scores)] = np.nan
        yield _Stacked(batch, np.insert(scores[1:], lead, scores[0], axis=0))


class _Sample(NamedTuple):
    scores: Floats
    is_genuine: Flags
    halves: Array
    """The half of both subjects, or 2 where they are in different ones."""


class _Sampled(NamedTuple):
    parts: list[_Sample]
    counts: Counter[Pattern]


@dataclass
class _Sampling(Aggregation[_Sampled]):
    """Counts the rows of each pattern, and chooses some by a hash, whatever their order."""

    phase = "Fitting the fusion"
    shares: Floats
    """The shares of the first matcher's impostor and genuine scores that are chosen."""
    has_self_comparisons: bool

    def empty(self) -> _Sampled:
        return _Sampled([], Counter())

    def chunk(self, table: _Sampled, rows: _Stacked) -> None:
        batch, scores = rows
        probes, references = hashes_of(batch.probe), hashes_of(batch.reference)
        is_genuine = probes == references
        is_kept = np.ones(len(probes), np.bool_)
        if self.has_self_comparisons:
            samples = (hashes_of(ids) for ids in (batch.probe_sample, batch.reference_sample))
            is_kept = ~(is_genuine & np.equal(*samples))
        patterns, counts = np.unique_counts(rows.patterns()[is_kept])
        table.counts.update(dict(zip(patterns.tolist(), counts.tolist(), strict=True)))
        draws = probes + references
        mix_in(draws, np.nansum(scores, axis=0).view(np.uint64))
        is_kept &= draws / 2.0**64 <= self.shares[is_genuine.astype(np.intp)]
        is_kept &= ~np.isnan(scores[0])
        one, other = (half_of(hashes[is_kept]) for hashes in (probes, references))
        halves = np.where(one == other, one, 2)
        table.parts.append(_Sample(scores[:, is_kept], is_genuine[is_kept], halves))


def logistic_weights(scores: Floats, is_genuine: Flags) -> Floats:
    """Return the intercept and each matcher's weight. The two classes count equally."""
    centre, spread = scores.mean(axis=1), scores.std(axis=1)
    spread[spread == 0] = 1
    features = np.vstack([np.ones(len(is_genuine)), (scores - centre[:, None]) / spread[:, None]])
    features *= np.where(is_genuine, 1, -1)
    shares = np.where(is_genuine, 0.5 / is_genuine.sum(), 0.5 / (~is_genuine).sum())

    def cost(weights: Floats) -> tuple[float, Floats]:
        # BLAS would spawn threads for these products, and be slower.
        margins = np.einsum("i,ij", weights, features)
        loss = -sum_of_products(shares, scipy.special.log_expit(margins))
        slope = -np.einsum("ij,j", features, shares * scipy.special.expit(-margins))
        return loss + _RIDGE / 2 * sum_of_products(weights, weights), slope + _RIDGE * weights

    start = np.zeros(len(features))
    found = scipy.optimize.minimize(cost, start, jac=True, method="BFGS", tol=1e-8).x
    return np.append(found[0] - found[1:] @ (centre / spread), found[1:] / spread)


def _fit(sample: _Sample, is_used: Flags, pattern: Pattern) -> Floats:
    """Fit the pattern's matchers on all the rows that have them. The others' weights are NaN.

    Fitting only the rows that lack the others would learn which class a matcher tends to lack.
    """
    has_score = (pattern & (1 << np.arange(len(sample.scores)))) > 0
    scores = sample.scores[has_score]
    is_used = is_used & ~np.isnan(scores).any(axis=0)
    genuine = int(sample.is_genuine[is_used].sum())
    if min(genuine, is_used.sum() - genuine) < _LEAST_ROWS:
        raise Unsupported(
            f"This needs {_LEAST_ROWS} genuine and {_LEAST_ROWS} impostor comparisons that the "
            "matchers share, within each half of the subjects."
        )
    weights = np.full(1 + len(has_score), np.nan)
    weights[np.append(True, has_score)] = logistic_weights(
        scores[:, is_used], sample.is_genuine[is_used]
    )
    return weights


def _fused(
    models: dict[Pattern, Floats], symmetric: bool, stacked: Iterator[_Stacked]
) -> Iterator[Batch]:
    """`models` have the weights that were fitted within each half. A row gets the other half's."""
    for rows in stacked:
        references = hashes_of(rows.batch.reference)
        halves = half_of(references)
        if symmetric:
            # Neither subject is the reference, so a hash of both chooses between their halves.
            probes = hashes_of(rows.batch.probe)
            halves = np.where(halves == half_of(probes), halves, (probes + references) & 1)
        fused, patterns = np.full(len(halves), np.nan, np.float32), rows.patterns()
        for pattern, by_half in models.items():
            if (places := np.flatnonzero(patterns == pattern)).size:
                weights, scores = np.nan_to_num(by_half), np.nan_to_num(rows.scores[:, places])
                sums = weights[:, :1] + np.einsum("hi,ij", weights[:, 1:], scores)
                fused[places] = np.where(halves[places], sums[0], sums[1])
        yield rows.batch._replace(score=fused)


def open_matchers(
    job: Job, matchers: Sequence[Sequence[object]], reading: ReadOptions, meaning: MeaningOptions
) -> list[Trial]:
    """Check each matcher's scores. The sign of its weight will say its polarity."""
    trials = []
    for inputs in matchers:
        source = open_scores(job, inputs, reading, replace(meaning, polarity="auto"))
        trials.append(checked_trial(job, source, reading.accept, any_polarity=True))
        discard(job, trials[-1])  # The join reads the source itself.
    return trials


class Fused(NamedTuple):
    source: Source
    of_first: Source
    """Only the comparisons that the first matcher has, on which the two can be compared."""
    fusion: Fusion


class Matchers:
    """Trials of the same comparisons, joined to the first by their ids."""

    def __init__(self, job: Job, trials: Sequence[Trial]) -> None:
        self._job, self._first = job, trials[0]
        self._sources = [settled_source(trial) for trial in trials]
        # A matrix numbers its samples by their places, which another file need not share.
        self._by_samples = not any(
            not trial.source.may_repeat_rows
            and trial.scores.count("genuine", "failed_genuine") <= trial.subjects
            and not trial.design.symmetric
            for trial in trials
        )
        first, *others = self._sources
        self._joins = [self._join(first, other) for other in others]
        for other, joined in zip(others, self._joins, strict=True):
            if joined.unscored == joined.rows:
                raise InputError(
                    f"{other.name}: has none of the comparisons of {first.name}. Fusion joins them "
                    "by the ids of their subjects and samples, so write those alike."
                )

    def _join(self, wanted: Source, offered: Source) -> Joined:
        either_way = wanted.symmetric or offered.symmetric
        try:
            return join_scores(
                self._job, wanted, offered, by_samples=self._by_samples, either_way=either_way
            )
        except TwoScores:
            raise InputError(
                f"{offered.name}: some ids have several scores, so it is unclear which go with "
                f"those of {wanted.name}. Give both the ids of their samples, as --probe-sample "
                "does, or save both as files with the same comparisons in the same order."
            ) from None

    def _stacked(self, lead: int, joins: Sequence[Joined]) -> list[Partition]:
        return [
            partition.through(partial(_stack, [joined.scores[at] for joined in joins], lead))
            for at, partition in enumerate(self._sources[lead].partitions)
        ]

    def _further_rows(self, lead: int) -> Source:
        """Return the comparisons of one matcher that no earlier one has, stacked."""
        own = self._sources[lead]
        # An earlier matcher's failures are among its own rows already, so only presence counts.
        earlier = [
            replace(source, partitions=[each.through(_zeroed) for each in source.partitions])
            for source in self._sources[:lead]
        ]
        joins = [self._join(own, other) for other in earlier + self._sources[lead + 1 :]]
        step = partial(_only_new, lead, joins[0].is_reversed)
        return replace(
            own,
            partitions=[each.through(step) for each in self._stacked(lead, joins)],
            further_columns={} if joins[0].is_reversed else own.further_columns,
        )

    def fuse(self) -> Fused:
        first = self._sources[0]
        parts = [replace(first, partitions=self._stacked(0, self._joins))]
        for lead, joined in enumerate(self._joins, 1):
            if joined.unused and _layout(self._sources[lead]) == _layout(first):
                parts.append(self._further_rows(lead))
        totals = np.array(self._first.scores.totals[::-1])
        sampling = _Sampling(_FITTED_ROWS / totals, self._first.design.sample_ids == "shared")
        stacked = _StackedRows([each for part in parts for each in part.partitions])
        sampled, counts = groupby(self._job, stacked, sampling)
        sample = _Sample(*(np.concatenate(each, axis=-1) for each in zip(*sampled, strict=True)))
        patterns = sorted(counts.keys() - {0}, key=lambda p: (-p.bit_count(), -counts[p], p))
        models = {
            pattern: np.stack([_fit(sample, sample.halves == half, pattern) for half in (0, 1)])
            for pattern in patterns
        }
        step = partial(_fused, models, first.symmetric)
        sources = [self._as_fused(part, step) for part in parts]
        names = tuple(redact(source.name) for source in self._sources)
        missing = (sum(n for p, n in counts.items() if not p >> at & 1) for at in range(len(names)))
        weights = tuple(_deployed(sample, pattern, counts[pattern]) for pattern in patterns)
        whole = replace(combine(sources, sources[0].origins), samples=first.samples)
        return Fused(whole, sources[0], Fusion(names, weights, tuple(missing)))

    def _as_fused(self, stacked: Source, step: Callable[..., Iterator[Batch]]) -> Source:
        names = listing([source.name for source in self._sources])
        return replace(
            derived(stacked, f"the fusion of {names}", step),
            score_type=np.float32,
            polarity="similarity",
            named_polarity="auto",
            sample_ids=self._sources[0].sample_ids,
            subjects=None,
        )


def _layout(source: Source) -> tuple[bool, ...]:
    """Return what two sources must share for their rows to stand in one table."""
    return source.symmetric, source.has_probe_samples, source.has_reference_samples


def _zeroed(batches: Iterator[Batch]) -> Iterator[Batch]:
    for batch in batches:
        yield batch._replace(score=np.zeros_like(batch.score))


def _only_new(lead: int, is_reversed: bool, stacked: Iterator[_Stacked]) -> Iterator[_Stacked]:
    for batch, scores in stacked:
        is_new = np.isnan(scores[:lead]).sum(axis=0) == lead
        new = batch.filter(is_new)
        if is_reversed:
            new = new._replace(
                probe=new.reference,
                reference=new.probe,
                probe_sample=new.reference_sample,
                reference_sample=new.probe_sample,
            )
        yield _Stacked(new, scores[:, is_new])


def _deployed(sample: _Sample, pattern: Pattern, comparisons: int) -> FusionWeights:
    intercept, *weights = _fit(sample, np.ones_like(sample.is_genuine), pattern).tolist()
    return FusionWeights(intercept, tuple(None if np.isnan(w) else w for w in weights), comparisons)
