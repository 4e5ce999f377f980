"""Z-, T- and S-norm, and subject thresholds: each takes a mean from a score, and may divide it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.trial import Trial
from menagerie_scale.io.cells.numbers import FloatType
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.kernels.join import find_pairs
from menagerie_scale.stats.arrays import Flags, Floats
from menagerie_scale.tools.improve.cohorts import (
    LEAST_PARTNERS,
    SAMPLE_BINS,
    Cohorts,
    MeansWithoutSample,
    ProbeCohorts,
    ReferenceCohorts,
    probe_cohorts,
)
from menagerie_scale.tools.improve.comparisons import Comparisons, half_of
from menagerie_scale.tools.improve.result import Method
from menagerie_scale.tools.improve.trials import Unsupported

_LEAST_FITTED_REFERENCES = 0.5
_LEAST_FITTED_PROBES = 0.9
"""A deployed system normalizes every probe, so one class must not be spared in the trial."""


class KeyIndex:
    """A hash table of distinct 64-bit hashes."""

    def __init__(self, keys: Array) -> None:
        self._keys, self._slots = keys, np.full(2 << len(keys).bit_length(), -1, np.int32)
        self.places(keys, is_adding=True)

    def places(self, wanted: Array, is_adding: bool = False) -> Array:
        """A hash that is not there gets -1."""
        places = np.empty(len(wanted), np.int32)
        find_pairs(wanted, wanted, self._slots, self._keys, self._keys, places, is_adding)
        return places


class Scaling(NamedTuple):
    """What to subtract from a score, and then divide it by: by half, and by reference or sample."""

    mean: Floats
    sd: Floats
    samples: KeyIndex | None = None
    """If given, the columns are probe samples, and the last stands for any other."""
    moves: Floats | None = None
    """What a genuine comparison adds to its reference's mean, by the bin of its probe sample."""

    def apply(self, rows: Comparisons, halves: Array) -> Floats:
        owners, partners = rows.references, rows.probes
        if self.samples is not None:
            owners, partners = self.samples.places(rows.probe_keys()), rows.references
        scores = rows.scores.astype(np.float64)
        if self.moves is not None and rows.probe_samples is not None:
            genuine = np.flatnonzero(owners == partners)
            bins = rows.probe_samples[genuine] % SAMPLE_BINS
            scores[genuine] -= self.moves[owners[genuine], bins]
        return _scaled(scores, owners, partners, halves, self.mean, self.sd)


@kernel
def _scaled(
    scores: Floats, owners: Array, partners: Array, halves: Array, mean: Floats, sd: Floats
) -> Floats:
    for i in range(len(scores)):
        other_half = 1 - halves[partners[i]]
        scores[i] = (scores[i] - mean[other_half, owners[i]]) / sd[other_half, owners[i]]
    return scores


@dataclass(frozen=True)
class Normalizer:
    """Gives each comparison its scaled score, or the mean of two."""

    scalings: tuple[Scaling, ...]
    halves: Array
    symmetric: bool
    score_type: FloatType

    def __call__(self, rows: Comparisons) -> Array:
        if self.symmetric:
            rows = rows.oriented()
        scores = self.scalings[0].apply(rows, self.halves)
        if len(self.scalings) > 1:
            scores = (scores + self.scalings[1].apply(rows, self.halves)) / 2
        return scores.astype(self.score_type)


class Normalizations:
    """Fits what a method needs when it is first asked for, and shares it with the others."""

    def __init__(self, job: Job, trial: Trial) -> None:
        self._job, self._trial = job, trial
        self._halves = half_of(hashes_of(trial.subject_ids))
        fitting = ReferenceCohorts(self._halves, trial.design)
        self._by_half, self._pooled = groupby(job, trial.scores, fitting)
        n, means, variances, _ = self._pooled
        self._mean = float(np.average(means, weights=n))
        variance = np.average(variances + (means - self._mean) ** 2, weights=n)
        self._sd = float(np.sqrt(variance)) or 1.0

    def normalizer(self, method: Method) -> Normalizer:
        scalings: tuple[Scaling, ...]
        score_type = self._trial.source.score_type
        if method == "subject-thresholds":
            scalings = (self._by_offset(),)
            if abs(self._mean) > 100 * self._sd:
                score_type = np.float64  # So far from 0, single precision would round offsets away.
        elif method == "s-norm":
            scalings = self._by_reference(), self._by_probe()
        else:
            scalings = (self._by_reference() if method == "z-norm" else self._by_probe(),)
        return Normalizer(scalings, self._halves, self._trial.design.symmetric, score_type)

    def deployment(self) -> pa.Table:
        """Return each reference's figures against all the probes, which nothing is measured on."""
        scaling = self._standardizing(self._pooled)
        columns = {
            "subject_id": self._trial.subject_ids,
            "impostor_scores": self._pooled.n,
            "offset": shrunk_offsets(self._pooled)[0],
            "z_mean": scaling.mean,
            "z_sd": scaling.sd,
        }
        return pa.table(columns)

    def _standardizing(self, cohorts: Cohorts) -> Scaling:
        """Where a cohort is too small, the whole population stands in."""
        is_usable = cohorts.is_usable
        return Scaling(
            np.where(is_usable, cohorts.mean, self._mean),
            np.where(is_usable, np.sqrt(cohorts.variance), self._sd),
        )

    def _require_references(self, are_fitted: Flags, what: str) -> None:
        n = self._by_half.n
        if (share := n[are_fitted].sum() / n.sum()) < _LEAST_FITTED_REFERENCES:
            raise Unsupported(
                f"This needs references that meet {what}. "
                f"Those have {share:.0%} of the impostor scores."
            )

    def _by_offset(self) -> Scaling:
        self._require_references(self._by_half.partners >= 2, "several other subjects")
        halves = [Cohorts(*half) for half in zip(*self._by_half, strict=True)]
        offsets, shares = np.stack([shrunk_offsets(half) for half in halves], axis=1)
        return Scaling(offsets, np.ones_like(offsets), moves=self._moves(shares))

    def _by_reference(self) -> Scaling:
        what = f"about {2 * LEAST_PARTNERS} other subjects or more, with scores that vary"
        self._require_references(self._by_half.is_usable, what)
        moves = self._moves(self._by_half.is_usable)
        return self._standardizing(self._by_half)._replace(moves=moves)

    def _moves(self, shares: Array) -> Floats | None:
        """`shares` say, by half and reference, how much of their own mean is subtracted."""
        if self._trial.design.sample_ids != "shared":
            return None
        of_other_half = np.where(self._halves == 0, shares[1], shares[0])
        moves: Floats = self._without_sample * of_other_half[:, None]
        return moves

    @cached_property
    def _without_sample(self) -> Floats:
        fitting = MeansWithoutSample(self._halves, self._trial.design)
        return groupby(self._job, self._trial.scores, fitting)

    @cached_property
    def _probe_cohorts(self) -> ProbeCohorts:
        return probe_cohorts(self._job, self._trial, self._halves)

    def _by_probe(self) -> Scaling:
        trial = self._trial
        totals = np.array(trial.scores.totals) * (2 if trial.design.symmetric else 1)
        sides = trial.sample_sides
        has_ids = len(sides) == 2 if trial.design.symmetric else "probe" in sides
        no_ids = Unsupported(
            "This needs the ids of the probe samples, since a deployed system does not know whose "
            "probe it has. Name them with --probe-sample."
        )
        if not has_ids and totals[0] > trial.subjects:
            raise no_ids
        keys, cohorts, genuine = self._probe_cohorts
        # Without ids, only a subject with one genuine score can be taken to have one probe.
        if not has_ids and (genuine > 1).any():
            raise no_ids
        shares = np.array([genuine.sum(), cohorts.n.sum()]) / totals
        if shares.min() < _LEAST_FITTED_PROBES:
            raise Unsupported(
                f"This needs probe samples that each meet about {2 * LEAST_PARTNERS} other "
                f"subjects or more. Those have {shares[0]:.0%} of the genuine scores and "
                f"{shares[1]:.0%} of the impostor scores."
            )
        with_others = Cohorts(*(np.pad(column, [(0, 0), (0, 1)]) for column in cohorts))
        return self._standardizing(with_others)._replace(samples=KeyIndex(keys))


def shrunk_offsets(cohorts: Cohorts) -> tuple[Floats, Floats]:
    """Return the real part of each mean's distance from the population's, and that part's share.

    The noise in a mean is the variance within references over its number of partners. What that
    leaves of the variance of the means is real.
    """
    offsets, shares = np.zeros((2, len(cohorts.n)))
    met = cohorts.n > 0
    if (cohorts.n > 1).any():
        n, means, variances, partners = (column[met] for column in cohorts)
        deviations = means - np.average(means, weights=partners)
        noise = np.average(variances, weights=n - 1) / partners
        real = np.average(deviations**2 - noise, weights=partners)
        if real > 0:
            shares[met] = real / (real + noise)
            offsets[met] = deviations * shares[met]
    return offsets, shares
