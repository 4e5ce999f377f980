"""The table of subjects who are some animal."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.report.subject_columns import Leaders, as_numpy, slices, take
from menagerie_scale.report.view import AuditData
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS, Animal
from menagerie_scale.report.wording.table import (
    Cell,
    Row,
    Table,
    identifier,
    out_of,
    score_cell,
)

_MOST_ROWS = 500


def named_table(result: AuditData) -> Table:
    worst, total = _worst(result)
    ascending = np.sort(worst)
    records = dict(zip(ascending, take(result.subjects, ascending).to_pylist(), strict=True))
    prefixes = {"Named": ""}
    for view in result.views():
        prefixes |= view.animal_columns
    rows = [_row(records[row], prefixes, result) for row in worst]
    notes = []
    if total > _MOST_ROWS:
        notes = [f"These are the first {_MOST_ROWS} of {total:,}. subjects.parquet has all."]
    return Table("Named subjects first, then by share of the errors", rows, notes, sortable=True)


def _worst(result: AuditData) -> tuple[NDArray[np.intp], int]:
    """The rows to show, and how many subjects are some animal."""
    rates, leaders, total = result.system_threshold, Leaders(_MOST_ROWS), 0
    for start, part in slices(result.subjects):
        named = np.any([as_numpy(part[animal.singular]) for animal in ROLE_ANIMALS], axis=0)
        rows = np.flatnonzero(named | as_numpy(part["animal"].is_valid()))
        rejects = as_numpy(part["genuine_errors"])[rows] / max(rates.false_non_matches, 1)
        # A false accept is counted for both of its subjects.
        accepts = as_numpy(part["impostor_errors"])[rows] / max(2 * rates.false_matches, 1)
        leaders.offer(start + rows, rejects + accepts + 2 * named[rows])
        total += len(rows)
    return leaders.rows, total


def _row(subject: dict[str, Any], prefixes: dict[str, str], result: AuditData) -> Row:
    row: Row = {"Subject": identifier(subject["subject_id"])}
    for heading, prefix in prefixes.items():
        row[heading] = _animals_cell([a for a in ROLE_ANIMALS if subject[prefix + a.singular]])
    row["Corner"] = _animals_cell([a for a in CORNER_ANIMALS if subject["animal"] == a.singular])
    for side, errors in (("genuine", "False rejects"), ("impostor", "False accepts")):
        row[f"Mean {side}"] = score_cell(subject[f"{side}_mean"], result)
        row[errors] = out_of(subject[f"{side}_errors"], subject[f"{side}_count"])
    return row


def _animals_cell(animals: list[Animal]) -> Cell:
    style = animals[0].name if animals else ""
    return Cell(", ".join(animal.singular for animal in animals), style)
