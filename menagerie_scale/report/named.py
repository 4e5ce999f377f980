"""The table of subjects who are some animal."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.report.subject_columns import Leaders, as_numpy, slices, take
from menagerie_scale.report.view import AuditData
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS
from menagerie_scale.report.wording.numbers import score
from menagerie_scale.report.wording.table import Cell, Table, figure, identifier, out_of

_MOST_ROWS = 500


def named_table(result: AuditData) -> Table:
    worst, total = _worst(result)
    ascending = np.sort(worst)
    records = dict(zip(ascending, take(result.subjects, ascending).to_pylist(), strict=True))
    prefixes = {"Named": ""}
    for view in result.views():
        prefixes |= view.animal_columns
    notes = []
    if total > _MOST_ROWS:
        notes = [f"These are the first {_MOST_ROWS} of {total:,}. subjects.parquet has all."]
    return Table(
        "Named subjects first, then by share of the errors",
        [
            *("Subject", *prefixes, "Corner"),
            *("Mean genuine", "False rejects", "Mean impostor", "False accepts"),
        ],
        [_row(records[row], prefixes.values(), result) for row in worst],
        notes,
        sortable=True,
    )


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


def _row(subject: dict[str, Any], prefixes: Iterable[str], result: AuditData) -> list[Cell]:
    named = [[a for a in ROLE_ANIMALS if subject[prefix + a.singular]] for prefix in prefixes]
    corners = [animal for animal in CORNER_ANIMALS if subject["animal"] == animal.singular]
    cells = [identifier(subject["subject_id"])]
    for animals in (*named, corners):
        style = animals[0].name if animals else ""
        cells.append(Cell(", ".join(animal.singular for animal in animals), style))
    for side in ("genuine", "impostor"):
        errors, count = subject[f"{side}_errors"], subject[f"{side}_count"]
        cells.append(figure(subject[f"{side}_mean"], lambda mean: score(mean, result)))
        cells.append(out_of(errors, count))
    return cells
