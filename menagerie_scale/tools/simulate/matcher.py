"""The imaginary matcher: a class's noise, moved by the shifts of subjects and samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.tools.simulate.designs import Side
from menagerie_scale.tools.simulate.options import SimulationOptions
from menagerie_scale.tools.simulate.population import Numbers, Population, Role, Shifts

_IMPOSTOR_MEAN = 0.25
_NOISE_SD = 0.06
_INTEGER_SCALE = 1000


def _shifts(population: Population, probe: Side, reference: Side, genuine: Numbers) -> Shifts:
    options = population.options
    shifts = population.subject_shifts(probe.subject, Role.AS_PROBE)
    shifts += population.subject_shifts(reference.subject, Role.AS_REFERENCE)
    shifts[genuine] = population.subject_shifts(probe.subject[genuine], Role.GENUINE)
    if options.sample_effect:
        for side in (probe, reference):
            samples = side.sample_numbers(options)
            of_samples = population.sample_shifts(samples, genuine=False)
            of_samples[genuine] = population.sample_shifts(samples[genuine], genuine=True)
            shifts += of_samples
    return shifts


def _normal(
    options: SimulationOptions, shifts: Shifts, genuine: Numbers, random: np.random.Generator
) -> NDArray[np.float64]:
    deviations = shifts + random.standard_normal(len(shifts))
    deviations[genuine] += options.separation
    return _IMPOSTOR_MEAN + _NOISE_SD * deviations


def _beta(shifts: Shifts, genuine: Numbers, random: np.random.Generator) -> NDArray[np.float64]:
    """Shifts apply to the log-odds, which keeps the scores between 0 and 1."""
    scores = random.beta(2, 7, len(shifts))
    scores[genuine] = random.beta(5, 1, len(genuine))
    weighted = scores * np.exp(shifts)
    return weighted / (weighted + (1 - scores))


def compare(
    population: Population, probe: Side, reference: Side, random: np.random.Generator
) -> NDArray[Any]:
    options = population.options
    genuine = np.flatnonzero(probe.subject == reference.subject)
    shifts = _shifts(population, probe, reference, genuine)
    if options.distribution == "beta":
        scores = _beta(shifts, genuine, random)
    else:
        scores = _normal(options, shifts, genuine, random)
    if options.polarity == "distance":
        scores = 1 - scores
    if options.score_type == "integer":
        return np.rint(_INTEGER_SCALE * scores).astype(np.int32)
    return scores.astype(options.score_type, copy=False)
