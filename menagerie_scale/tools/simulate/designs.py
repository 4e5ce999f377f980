"""The designs of a simulation: which samples each row compares."""

import math
from typing import NamedTuple

import numpy as np

from menagerie_scale.tools.simulate.options import SimulationOptions
from menagerie_scale.tools.simulate.population import Numbers, Population


class Side(NamedTuple):
    """The probes or the references of some rows."""

    subject: Numbers
    sample: Numbers
    """A sample's number within its subject."""

    def sample_numbers(self, options: SimulationOptions) -> Numbers:
        """Number the samples over the whole population."""
        return self.subject.astype(np.int64) * (2 * options.samples) + self.sample


def _draw_subjects(options: SimulationOptions, random: np.random.Generator, count: int) -> Numbers:
    if options.imbalance == 1:
        return random.integers(options.subjects, size=count, dtype=np.int32)
    # The density falls as 1 / (1 + (imbalance - 1) x), x running over the population from 0 to 1.
    x = np.expm1(random.random(count) * math.log(options.imbalance)) / (options.imbalance - 1)
    return np.minimum((x * options.subjects).astype(np.int32), options.subjects - 1)


def _trials(population: Population, rows: range, random: np.random.Generator) -> tuple[Side, Side]:
    options = population.options
    count = len(rows)
    # Every trial starts as an impostor trial, so a pair of equal subjects is drawn again.
    probe = _draw_subjects(options, random, count)
    reference = _draw_subjects(options, random, count)
    clashes = np.flatnonzero(probe == reference)
    while len(clashes):
        probe[clashes] = _draw_subjects(options, random, len(clashes))
        reference[clashes] = _draw_subjects(options, random, len(clashes))
        clashes = clashes[probe[clashes] == reference[clashes]]
    genuine = random.choice(count, random.binomial(count, options.genuine_share), replace=False)
    # The subjects are shuffled, so that many genuine trials do not go with many impostor trials.
    mates = population.shuffled(_draw_subjects(options, random, len(genuine)))
    probe[genuine] = reference[genuine] = mates
    samples = random.integers(options.samples, size=(2, count), dtype=np.int32)
    return Side(probe, samples[0]), Side(reference, samples[1] + options.samples)


def _cross_match(
    population: Population, rows: range, random: np.random.Generator
) -> tuple[Side, Side]:
    samples = population.options.samples
    gallery_size = population.options.subjects * samples
    probes, references = np.divmod(np.arange(rows.start, rows.stop), gallery_size)
    subject, sample = np.divmod(references, samples)
    return Side(*np.divmod(probes, samples)), Side(subject, sample + samples)


def _all_pairs(
    population: Population, rows: range, random: np.random.Generator
) -> tuple[Side, Side]:
    """Compare sample i with the i samples before it, starting at row i(i-1)/2."""

    def probe_in(row: int) -> int:
        return (1 + math.isqrt(1 + 8 * row)) // 2

    candidates = np.arange(probe_in(rows[0]), probe_in(rows[-1]) + 1)
    starts = candidates * (candidates - 1) // 2
    positions = np.arange(rows.start, rows.stop)
    index = np.searchsorted(starts, positions, side="right") - 1
    probes = candidates[index]
    references = positions - starts[index]
    samples = population.options.samples
    return Side(*np.divmod(probes, samples)), Side(*np.divmod(references, samples))


DESIGNS = {"trials": _trials, "cross-match": _cross_match, "all-pairs": _all_pairs}
