"""The simulated scores and the truth about them, as Arrow tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.options import takes_options
from menagerie_scale.tools.simulate.designs import DESIGNS, Side
from menagerie_scale.tools.simulate.matcher import compare
from menagerie_scale.tools.simulate.options import ANIMALS, SimulationOptions
from menagerie_scale.tools.simulate.population import Numbers, Population, Role, Stream, generator

# Each block has its own random stream, so a row depends on its number and on no file or worker.
# Changing the size changes every simulation.
_BLOCK_ROWS = 1 << 15


def _text(*fields: tuple[str, Numbers, int]) -> pa.Array:
    """Strings of one length. Each field is a letter, then numbers below a bound, zero-padded."""
    characters: list[Any] = []
    for letter, numbers, bound in fields:
        rest, digits = numbers.astype(np.uint32), []
        for _ in str(bound - 1):
            tens = rest // 10
            digits.append(rest - 10 * tens + ord("0"))
            rest = tens
        characters += [ord(letter), *reversed(digits)]
    count, width = len(fields[0][1]), len(characters)
    text = np.empty((count, width), np.uint8)
    for position, character in enumerate(characters):
        text[:, position] = character
    offsets = np.arange(0, (count + 1) * width, width, dtype=np.int32)
    return pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(text))


def _subject_ids(options: SimulationOptions, subjects: Numbers) -> pa.Array:
    if options.id_type == "integer":
        return pa.array(subjects.astype(np.int32, copy=False))
    return _text(("S", subjects, options.subjects))


def _sample_ids(options: SimulationOptions, side: Side) -> pa.Array:
    if options.id_type == "integer":
        return pa.array(side.sample_numbers(options))
    return _text(("S", side.subject, options.subjects), ("/", side.sample, 2 * options.samples))


def _block(population: Population, number: int) -> pa.RecordBatch:
    options = population.options
    rows = range(options.total_rows)[number * _BLOCK_ROWS : (number + 1) * _BLOCK_ROWS]
    random = generator(options.seed, Stream.ROWS, number)
    probe, reference = DESIGNS[options.design](population, rows, random)
    columns = {
        "probe_subject_id": _subject_ids(options, probe.subject),
        "reference_subject_id": _subject_ids(options, reference.subject),
        "score": pa.array(compare(population, probe, reference, random)),
    }
    if options.sample_ids:
        columns["probe_sample_id"] = _sample_ids(options, probe)
        columns["reference_sample_id"] = _sample_ids(options, reference)
    return pa.record_batch(columns)


def score_rows(population: Population, rows: range) -> pa.Table:
    """Any stretch of the score table."""
    first, last = rows[0] // _BLOCK_ROWS, rows[-1] // _BLOCK_ROWS
    blocks = [_block(population, number) for number in range(first, last + 1)]
    return pa.Table.from_batches(blocks).slice(rows.start - first * _BLOCK_ROWS, len(rows))


def truth_rows(population: Population, rows: range) -> pa.Table:
    """Any stretch of the truth, which has one row a subject."""
    subjects = np.arange(rows.start, rows.stop)
    columns = {
        "subject_id": _subject_ids(population.options, subjects).cast(pa.string()),
        "planted": pa.array([*ANIMALS, None]).take(population.animals(subjects)),
    }
    for role in Role:
        columns[f"{role.name.lower()}_shift"] = population.subject_shifts(subjects, role)
    return pa.table(columns)


def stretches(rows: range, size: int) -> Iterator[range]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


@takes_options(SimulationOptions)
def simulate_in_memory(**options: Any) -> tuple[pa.Table, pa.Table]:
    """The scores and the truth that `simulate` would write, for a simulation that fits."""
    chosen = SimulationOptions.with_preset(options)
    population = Population(chosen)
    scores = score_rows(population, range(chosen.total_rows))
    return scores, truth_rows(population, range(chosen.subjects))
