"""Who is compared with whom, and what a matcher does to a score. The designs draw on these."""

import numpy as np
from numpy.random import Generator
from scipy import special

from menagerie_scale.stats.arrays import Counts, Floats


def planted(k: int) -> np.typing.NDArray[np.bool_]:
    """Every twentieth subject. No layout treats them differently from the rest."""
    return np.asarray(np.arange(k) % 20 == 0)


def unequal_counts(rng: Generator, k: int, median: float) -> Counts:
    """Log-normal: among 300 subjects, the busiest has about 30 times the median."""
    return np.ceil(median * rng.lognormal(0, 1.2, k)).astype(np.int64)


def owners(counts: Counts) -> Counts:
    """The subject of each score."""
    return np.repeat(np.arange(len(counts)), counts)


def random_pairs(rng: Generator, counts: Counts) -> Counts:
    """Probes over references. A subject has up to `counts` comparisons in each role."""
    probes = owners(counts)
    pairs = np.stack([probes, rng.permutation(probes)])
    return pairs[:, pairs[0] != pairs[1]]


def every_pair(k: int) -> Counts:
    """Each unordered pair, once."""
    return np.stack(np.triu_indices(k, 1))


def both_ways(pairs: Counts) -> Counts:
    return np.hstack([pairs, pairs[::-1]])


def repeated(rng: Generator, rows: int, share: float) -> Counts:
    """The places of all the rows, and then of a share of them again."""
    return np.append(np.arange(rows), np.flatnonzero(rng.random(rows) < share))


def embeddings(rng: Generator, subjects: Counts, dimensions: int) -> Floats:
    """A unit vector for each sample: its subject's random centre, and as much noise."""
    centres = rng.standard_normal((subjects.max() + 1, dimensions))
    vectors = centres[subjects] + rng.standard_normal((len(subjects), dimensions))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def continuous(scores: Floats) -> Floats:
    return scores


def mostly_tied(scores: Floats) -> Floats:
    """Two values. Of standard normal scores, 99% get the lower one."""
    return np.asarray(scores > special.ndtri(0.99), np.float64)


def saturated(scores: Floats) -> Floats:
    """Of standard normal scores, 31% reach the ceiling."""
    return np.minimum(scores, 0.5)
