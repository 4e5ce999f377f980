"""Designs of genuine scores in which, but for those planted, all subjects are alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.calibration import layouts, sums
from benchmarks.calibration.cells import ALPHA, Row
from benchmarks.calibration.existence import Outcome, measure
from benchmarks.reference.comparisons import tell_sample_ids
from menagerie_scale.stats import existence
from menagerie_scale.stats.arrays import Counts, Floats
from menagerie_scale.stats.doubling import copies_of_each
from menagerie_scale.stats.repeats import come_in_twos, count_repeats

SUBJECTS = 300
_MOST_SAMPLES = 8


class Rows(NamedTuple):
    subjects: Counts
    noise: Floats
    samples: Counts | None = None
    """The probe's over the reference's."""


def _plain(counts: Callable[[Generator], Counts]) -> Callable[[Generator], Rows]:
    def layout(rng: Generator) -> Rows:
        subjects = layouts.owners(counts(rng))
        return Rows(subjects, rng.standard_normal(len(subjects)))

    return layout


def _each(scores: int, k: int = SUBJECTS) -> Callable[[Generator], Rows]:
    return _plain(lambda _: np.full(k, scores))


def _cross_match(
    *, shared: bool = True, itself: bool = False, one_way_share: float = 0, ids: bool = True
) -> Callable[[Generator], Rows]:
    """Each subject has 2 to 8 samples, and each is compared with each."""

    def layout(rng: Generator) -> Rows:
        k = SUBJECTS // 2
        subject, a, b = np.indices((k, _MOST_SAMPLES, _MOST_SAMPLES))
        noise = rng.standard_normal(subject.shape)
        if shared:
            noise = np.where(a < b, noise, noise.transpose(0, 2, 1))
            noise[a == b] = 10
        kept = np.maximum(a, b) < rng.integers(2, _MOST_SAMPLES + 1, k)[subject]
        kept &= (a <= b) | (rng.random(k) >= one_way_share)[subject]
        kept &= (a != b) | itself | (not shared)
        return Rows(subject[kept], noise[kept], np.stack([a[kept], b[kept]]) if ids else None)

    return layout


def _twins(
    pairs: Callable[[Generator], Rows], difference: float = 0, missing: int = 0
) -> Callable[[Generator], Rows]:
    """Each pair is stored both ways without ids. The two differ by so many standard deviations."""

    def layout(rng: Generator) -> Rows:
        subjects, noise, _ = pairs(rng)
        twins = noise + difference * rng.standard_normal(len(noise))
        kept = rng.permutation(2 * len(noise))[missing:]
        return Rows(np.tile(subjects, 2)[kept], np.append(noise, twins)[kept])

    return layout


def _repeated(once: Callable[[Generator], Rows], share: float) -> Callable[[Generator], Rows]:
    def layout(rng: Generator) -> Rows:
        subjects, noise, _ = once(rng)
        rows = layouts.repeated(rng, len(noise), share)
        return Rows(subjects[rows], noise[rows])

    return layout


@dataclass(frozen=True)
class Design:
    layout: Callable[[Generator], Rows]
    matcher: Callable[[Floats], Floats] = layouts.continuous

    def __call__(self, name: str, runs: int) -> Row:
        return measure(name, self.trial, runs)

    def trial(self, rng: Generator, shift: float) -> Outcome:
        subjects, noise, samples = self.layout(rng)
        k = int(subjects.max()) + 1
        scores = self.matcher(noise - shift * layouts.planted(k)[subjects])
        stored = sums.rank_sums(subjects, *sums.ranks(scores), k)
        kept = _distinct_pairs(subjects, scores, samples)
        pairs = sums.rank_sums(subjects[kept], *sums.ranks(scores[kept]), k)
        copies = 1.0
        # The signs in the impostor scores are left out, as for a sparse trial list.
        if len(kept) == len(scores):
            exact = count_repeats(subjects, scores).copies
            copies = copies_of_each(exact, samples is None and come_in_twos(subjects, scores))
        ours, _, named = existence.goat_test(pairs, copies, ALPHA)
        return Outcome(existence.paper_test(stored, ALPHA).verdict, ours.verdict, named)


def _distinct_pairs(subjects: Counts, scores: Floats, samples: Counts | None) -> Counts:
    """The rows that the goat verdict uses, by the engine's rules."""
    if samples is not None:
        equal = samples[0] == samples[1]
        if tell_sample_ids(scores[equal], scores[~equal]) == "shared":
            # Every layout has this direction of each of its pairs.
            return np.flatnonzero(samples[0] < samples[1])
    if (np.bincount(subjects) % 2 == 0).all():
        order = np.lexsort([scores, subjects])
        if (scores[order[1::2]] - scores[order[::2]] <= 0.001 * scores.std()).all():
            return order[::2]
    return np.arange(len(scores))


def _rarely_low(scores: Floats) -> Floats:
    return -layouts.mostly_tied(-scores)


_unequal = _plain(lambda rng: layouts.unequal_counts(rng, SUBJECTS, 5))

DESIGNS = {
    "10 scores a subject": Design(_each(10)),
    "2 scores a subject": Design(_each(2)),
    "5 subjects, 5 scores each": Design(_each(5, k=5)),
    "Very unequal counts": Design(_unequal),
    "99% ties": Design(_each(10), _rarely_low),
    "99% ties, 2 scores a subject": Design(_each(2), _rarely_low),
    "99% ties, very unequal counts": Design(_unequal, _rarely_low),
    "99.99% ties, 8 subjects of 3,000 scores and 2 of 1": Design(
        _plain(lambda _: np.repeat([3000, 1], [8, 2])),
        lambda scores: np.heaviside(scores + 3.72, 0),
    ),
    "Matcher saturates": Design(_unequal, layouts.saturated),
    "Both ways, with sample ids": Design(_cross_match()),
    "Both ways for half the subjects, with ids": Design(_cross_match(one_way_share=0.5)),
    "Both ways, without sample ids": Design(_cross_match(ids=False)),
    "Both ways, with self-comparisons": Design(_cross_match(itself=True)),
    "Samples numbered separately": Design(_cross_match(shared=False)),
    "Numbered separately, matcher saturates": Design(_cross_match(shared=False), layouts.saturated),
    "Twins without ids, one failed": Design(_twins(_each(6), missing=1)),
    "Twins without ids, one failed, coarse scores": Design(_twins(_each(6), missing=1), np.rint),
    "Twins without ids, one failed, matcher saturates": Design(
        _twins(_unequal, missing=1), layouts.saturated
    ),
    "Twins 0.02 SD apart": Design(_twins(_each(6), 0.02)),
    "Twins 0.02 SD apart, 20 subjects of 100 pairs": Design(_twins(_each(100, k=20), 0.02)),
    "Twins 0.1 SD apart, unequal counts, 30 missing": Design(_twins(_unequal, 0.1, 30)),
    "Twins 0.3 SD apart": Design(_twins(_each(6), 0.3)),
    "Twins 0.02 SD apart, 5% of rows repeated": Design(_repeated(_twins(_each(6), 0.02), 0.05)),
    "5% of rows repeated": Design(_repeated(_each(10), 0.05)),
    "5% of rows repeated, matcher saturates": Design(_repeated(_unequal, 0.05), layouts.saturated),
    "All rows repeated": Design(_repeated(_each(10), 1)),
}
