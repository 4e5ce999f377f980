"""Designs of impostor scores with no lambs but those planted. Wolves get the same test."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.calibration import layouts, sums
from benchmarks.calibration.cells import ALPHA, Row
from benchmarks.calibration.existence import Outcome, measure
from menagerie_scale.stats import existence
from menagerie_scale.stats.arrays import Counts, Floats

Layout = Callable[[Generator], Counts]
"""Gives the subjects of the probes, over those of the references."""


@dataclass(frozen=True)
class Design:
    layout: Layout
    wolves: float = 0
    """The standard deviation of the probe's effect, where that of the noise is 1."""
    matcher: Callable[[Floats], Floats] = layouts.continuous
    symmetric: bool = False
    """A planted subject moves the score in either role, and the roles are pooled."""
    mirrored: float = 0
    """If above 0, each pair is stored both ways instead, with this correlation between the two."""
    pair_effects: float = 0
    """The standard deviation of what the scores of one probe subject and one reference share."""
    repeated: float = 0
    """The share of the rows that are stored twice."""

    def __call__(self, name: str, runs: int) -> Row:
        return measure(name, self.trial, runs)

    def trial(self, rng: Generator, shift: float) -> Outcome:
        pairs = self.layout(rng)
        k, noise = int(pairs.max()) + 1, rng.standard_normal(len(pairs[0]))
        if self.pair_effects:
            noise += self.pair_effects * rng.standard_normal((k, k))[pairs[0], pairs[1]]
        if self.repeated:
            rows = layouts.repeated(rng, len(noise), self.repeated)
            pairs, noise = pairs[:, rows], noise[rows]
        if self.symmetric or self.mirrored:
            rho = self.mirrored or 1
            twin = rho * noise + np.sqrt(1 - rho**2) * rng.standard_normal(len(noise))
            pairs, noise = layouts.both_ways(pairs), np.append(noise, twin)
            effects = (shift * layouts.planted(k)[pairs]).sum(axis=0)
        else:
            wolves = self.wolves * rng.standard_normal(k)
            effects = wolves[pairs[0]] + shift * layouts.planted(k)[pairs[1]]
        scores = self.matcher((effects + noise) / np.hypot(1, self.wolves))
        return _tested(pairs, scores, self.symmetric)


@dataclass(frozen=True)
class Embeddings:
    """The cosines of random vectors: an ideal matcher, whose scores are far from independent."""

    subjects: int
    samples: int
    dimensions: int
    gallery: bool = False
    """If so, each subject has one more sample as the reference. If not, all meet all."""
    unequal: bool = False
    """If so, `samples` is the median."""
    share: float = 1
    """Of the comparisons, those that are in the trial list."""

    def __call__(self, name: str, runs: int) -> Row:
        return measure(name, self.trial, runs)

    def trial(self, rng: Generator, shift: float) -> Outcome:
        k = self.subjects
        counts = np.full(k, self.samples)
        if self.unequal:
            counts = layouts.unequal_counts(rng, k, self.samples)
        owners = layouts.owners(counts)
        if self.gallery:
            samples = np.indices((len(owners), k)).reshape(2, -1) + np.array([[0], [len(owners)]])
            owners = np.append(owners, np.arange(k))
        else:
            samples = layouts.every_pair(len(owners))
        listed = rng.random(samples.shape[1]) < self.share
        samples = samples[:, listed & (owners[samples[0]] != owners[samples[1]])]
        vectors = layouts.embeddings(rng, owners, self.dimensions)
        scores = (vectors @ vectors.T)[samples[0], samples[1]] * np.sqrt(self.dimensions)
        pairs = owners[samples]
        effects = shift * layouts.planted(k)[pairs]
        if self.gallery:
            return _tested(pairs, scores + effects[1], symmetric=False)
        scores += effects.sum(axis=0)
        return _tested(layouts.both_ways(pairs), np.tile(scores, 2), symmetric=True)


def _tested(pairs: Counts, scores: Floats, symmetric: bool) -> Outcome:
    probes, references = sums.impostor_roles(pairs, *sums.ranks(scores), int(pairs.max()) + 1)
    if symmetric:
        ours = existence.pooled_test(references, ALPHA)
    else:
        ours = existence.role_test(references, probes, ALPHA)
    paper = existence.paper_test(references.ranks, ALPHA)
    return Outcome(paper.verdict, ours.verdict, references.named(ALPHA))


def _sparse(partners: int, repeats: int = 1) -> Layout:
    return lambda rng: layouts.random_pairs(rng, np.full(300, partners)).repeat(repeats, axis=1)


def _unequal(rng: Generator) -> Counts:
    return layouts.random_pairs(rng, layouts.unequal_counts(rng, 300, 5))


def _few_unequal(rng: Generator) -> Counts:
    return layouts.random_pairs(rng, layouts.unequal_counts(rng, 300, 2))


def _visitors(rng: Generator) -> Counts:
    """Half the references meet only regular probes; the rest, mostly probes who come once."""
    references = np.repeat(np.arange(300), 10)
    once = (references % 2 == 1) & (rng.random(len(references)) < 0.8)
    regulars = rng.integers(300, 400, len(references))
    return np.stack([np.where(once, 400 + np.arange(len(references)), regulars), references])


def _uneven_repeats(rng: Generator) -> Counts:
    pairs = layouts.random_pairs(rng, np.full(100, 15))
    return pairs.repeat(layouts.unequal_counts(rng, pairs.shape[1], 2), axis=1)


def _small_gallery(_: Generator) -> Counts:
    return np.stack([np.repeat(np.arange(5, 205), 5), np.tile(np.arange(5), 200)])


def _cohorts(cohort: Counts) -> Layout:
    pairs = np.hstack([cohort + first for first in range(0, 300, int(cohort.max()) + 1)])
    return lambda _: pairs


def _isolated_pairs(_: Generator) -> Counts:
    return np.arange(300).reshape(-1, 2).T.repeat(10, axis=1)


def _cross_match(_: Generator) -> Counts:
    return layouts.both_ways(layouts.every_pair(60))


def _triangle(_: Generator) -> Counts:
    return layouts.every_pair(60)


DESIGNS: dict[str, Design | Embeddings] = {
    "Full cross-match": Design(_cross_match),
    "Full cross-match, wolves": Design(_cross_match, wolves=1),
    "Gallery of 5, wolves": Design(_small_gallery, wolves=1),
    "2 scores a subject, wolves": Design(_sparse(2), wolves=1),
    "Very unequal counts": Design(_unequal),
    "Very unequal counts, wolves": Design(_unequal, wolves=1),
    "Very unequal counts, strong wolves": Design(_unequal, wolves=3),
    "Sparse list, 5 partners 4 times, wolves": Design(_sparse(5, 4), wolves=1),
    "Sparse list, uneven repeats, wolves": Design(_uneven_repeats, wolves=1),
    "Probes seen once, wolves": Design(_visitors, wolves=1),
    "Closed cohorts of 4, wolves": Design(
        _cohorts(layouts.both_ways(layouts.every_pair(4))), wolves=1
    ),
    "One partner each, wolves": Design(_isolated_pairs, wolves=1),
    "99% ties": Design(_sparse(10), matcher=layouts.mostly_tied),
    "99% ties, very unequal counts, wolves": Design(_unequal, 0.5, layouts.mostly_tied),
    "Matcher saturates, wolves": Design(_unequal, 1, layouts.saturated),
    "Matcher saturates, overwhelming wolves": Design(_few_unequal, 10, layouts.saturated),
    "Both ways, full cross-match": Design(_triangle, mirrored=1),
    "Both ways, 4 partners": Design(_sparse(2), mirrored=1),
    "Both ways, 2 partners 5 times": Design(_sparse(1, 5), mirrored=1),
    "Both ways, closed cohorts of 10": Design(_cohorts(layouts.every_pair(10)), mirrored=1),
    "The same, directions correlated 0.8": Design(_cohorts(layouts.every_pair(10)), mirrored=0.8),
    "Both ways, 4 partners, correlated 0.8": Design(_sparse(2), mirrored=0.8),
    "Both ways, 6 subjects, correlated 0.8": Design(
        lambda _: layouts.every_pair(6).repeat(5, axis=1), mirrored=0.8
    ),
    "Pooled, full cross-match": Design(_triangle, symmetric=True),
    "Pooled, very unequal counts": Design(_unequal, symmetric=True),
    "Pooled, 2 partners 5 times": Design(_sparse(1, 5), symmetric=True),
    "Pooled, one partner each": Design(_isolated_pairs, symmetric=True),
    "Pooled, 99% ties": Design(_sparse(5), matcher=layouts.mostly_tied, symmetric=True),
    "Effects of pairs, 4 scores a pair": Design(_sparse(10, 4), pair_effects=1),
    "Effects of pairs, 16 scores a pair": Design(
        lambda _: layouts.both_ways(layouts.every_pair(25)).repeat(16, axis=1), pair_effects=1
    ),
    "Effects of pairs, uneven repeats, wolves": Design(_uneven_repeats, 1, pair_effects=1),
    "Effects of pairs, pooled, uneven repeats": Design(
        _uneven_repeats, symmetric=True, pair_effects=1
    ),
    "5% of rows repeated": Design(_sparse(10), repeated=0.05),
    "All rows repeated": Design(_sparse(10), repeated=1),
    "All rows repeated, 99% ties, very unequal counts": Design(
        _unequal, matcher=layouts.mostly_tied, repeated=1
    ),
    "Embeddings, 8 subjects x 4 samples, 128 dimensions": Embeddings(8, 4, 128),
    "Embeddings, 30 x 4, 512 dimensions": Embeddings(30, 4, 512),
    "Embeddings, 60 x 2, 64 dimensions": Embeddings(60, 2, 64),
    "Embeddings, 50 x 3, 8 dimensions": Embeddings(50, 3, 8),
    "Embeddings, 100 x 1, 16 dimensions": Embeddings(100, 1, 16),
    "Embeddings, 30 x unequal, 32 dimensions": Embeddings(30, 2, 32, unequal=True),
    "Embeddings, 100 x 4, 32 dimensions, 5% of the comparisons": Embeddings(100, 4, 32, share=0.05),
    "Embeddings against a gallery, 60 x 3, 16 dimensions": Embeddings(60, 3, 16, gallery=True),
    "Embeddings against a gallery, 40 x unequal, 128 dimensions": Embeddings(
        40, 2, 128, gallery=True, unequal=True
    ),
}


def voxceleb_designs(trial_list: Path) -> dict[str, Design]:
    """Simulated scores on the real list: a CSV whose `com_file` and `ref_file` start with ids."""
    files = pd.read_csv(trial_list, usecols=["com_file", "ref_file"])
    speakers = [name.split("/")[0] for name in (*files.com_file, *files.ref_file)]
    trials = np.unique(speakers, return_inverse=True)[1].reshape(2, -1)
    pairs = trials[:, trials[0] != trials[1]]
    return {
        "VoxCeleb1-H list, wolves": Design(lambda _: pairs, wolves=0.5),
        "VoxCeleb1-H list, lambs (wolf test)": Design(lambda _: pairs[::-1], wolves=0.5),
    }
