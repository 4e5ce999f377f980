"""The simulated scores and the truth about them, as Arrow tables."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.tools.simulate.designs import DESIGNS, Side
from menagerie_scale.tools.simulate.options import ANIMALS, SimulationOptions
from menagerie_scale.tools.simulate.population import (
    Numbers,
    Population,
    Role,
    Shifts,
    Stream,
    generator,
)

# Each block has its own random stream, so a row depends on its number and on no file or worker.
# Changing the size changes every simulation.
_BLOCK_ROWS = 1 << 15
_IMPOSTOR_MEAN = 0.25
_NOISE_SD = 0.06
_INTEGER_SCALE = 1000


def _padded_ids(*fields: tuple[str, Numbers, int]) -> pa.Array:
    """Make ids such as S042/7, without a Python string for each.

    A field is a prefix, the numbers, and their bound, which decides the zero-padded width.
    """
    characters: list[Any] = []
    for prefix, numbers, bound in fields:
        rest = numbers.astype(np.uint32)
        digits = []
        for _ in range(len(str(bound - 1))):
            tens = rest // 10
            digits.append(rest - 10 * tens + ord("0"))
            rest = tens
        characters += [ord(prefix), *reversed(digits)]
    text = np.empty((len(rest), len(characters)), np.uint8)
    for position, character in enumerate(characters):
        text[:, position] = character
    count, width = text.shape
    offsets = np.arange(0, (count + 1) * width, width, dtype=np.int32)
    return pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(text))


def _subject_ids(options: SimulationOptions, subjects: Numbers) -> pa.Array:
    if options.id_type == "integer":
        return pa.array(subjects.astype(np.int32, copy=False))
    return _padded_ids(("S", subjects, options.subjects))


def _sample_ids(options: SimulationOptions, side: Side) -> pa.Array:
    if options.id_type == "integer":
        return pa.array(side.sample_numbers(options))
    return _padded_ids(
        ("S", side.subject, options.subjects), ("/", side.sample, 2 * options.samples)
    )


def _block(population: Population, number: int) -> pa.RecordBatch:
    options = population.options
    rows = range(options.total_rows)[number * _BLOCK_ROWS : (number + 1) * _BLOCK_ROWS]
    random = generator(options.seed, Stream.ROWS, number)
    probe, reference = DESIGNS[options.design](population, rows, random)
    columns = {
        "probe_subject_id": _subject_ids(options, probe.subject),
        "reference_subject_id": _subject_ids(options, reference.subject),
        "score": pa.array(_scores(population, probe, reference, random)),
    }
    if options.sample_ids:
        columns["probe_sample_id"] = _sample_ids(options, probe)
        columns["reference_sample_id"] = _sample_ids(options, reference)
    return pa.record_batch(columns)


def score_rows(population: Population, rows: range) -> pa.Table:
    """Return any range of rows of the score table."""
    first = rows[0] // _BLOCK_ROWS
    last = rows[-1] // _BLOCK_ROWS
    blocks = [_block(population, number) for number in range(first, last + 1)]
    return pa.Table.from_batches(blocks).slice(rows.start - first * _BLOCK_ROWS, len(rows))


def truth_rows(population: Population, rows: range) -> pa.Table:
    """Return any range of rows of the truth, which has one row a subject."""
    subjects = np.arange(rows.start, rows.stop)
    columns = {
        "subject_id": _subject_ids(population.options, subjects).cast(pa.string()),
        "planted": pa.array([*ANIMALS, None]).take(population.animals(subjects)),
    }
    for role in Role:
        columns[f"{role.name.lower()}_shift"] = population.subject_shifts(subjects, role)
    return pa.table(columns)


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


def _scores(
    population: Population, probe: Side, reference: Side, random: np.random.Generator
) -> NDArray[Any]:
    options = population.options
    genuine = np.flatnonzero(probe.subject == reference.subject)
    shifts = _shifts(population, probe, reference, genuine)
    if options.distribution == "beta":
        # Shifts apply to the log-odds, which keeps the scores between 0 and 1.
        scores = random.beta(2, 7, len(shifts))
        scores[genuine] = random.beta(5, 1, len(genuine))
        weighted = scores * np.exp(shifts)
        scores = weighted / (weighted + (1 - scores))
    else:
        deviations = shifts + random.standard_normal(len(shifts))
        deviations[genuine] += options.separation
        scores = _IMPOSTOR_MEAN + _NOISE_SD * deviations
    if options.polarity == "distance":
        scores = 1 - scores
    if options.score_type == "integer":
        return np.rint(_INTEGER_SCALE * scores).astype(np.int32)
    return scores.astype(options.score_type, copy=False)
