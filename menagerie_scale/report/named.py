"""The table of subjects who are some animal."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.report.subject_columns import Leaders, as_numpy, slices, take
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS
from menagerie_scale.report.wording.numbers import score
from menagerie_scale.report.wording.table import Cell, Table, figure, identifier, out_of
from menagerie_scale.results.audit import AuditResult

_MOST_ROWS = 500


def named_table(result: AuditResult) -> Table:
    worst, total = _worst(result)
    ascending = np.sort(worst)
    records = dict(zip(ascending, take(result.subjects, ascending).to_pylist(), strict=True))
    notes = []
    if total > _MOST_ROWS:
        notes = [f"These are the first {_MOST_ROWS} of {total:,}. subjects.parquet has all."]
    return Table(
        "Named subjects first, then by share of the errors",
        [
            *("Subject", "Named", *["Whatever the sample"] * bool(result.sample_effects), "Corner"),
            *("Mean genuine", "False rejects", "Mean impostor", "False accepts"),
        ],
        [_row(records[row], result) for row in worst],
        notes,
        sortable=True,
    )


def _worst(result: AuditResult) -> tuple[NDArray[np.intp], int]:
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


def _row(subject: dict[str, Any], result: AuditResult) -> list[Cell]:
    names = [animal for animal in ROLE_ANIMALS if subject[animal.singular]]
    corners = [animal for animal in CORNER_ANIMALS if subject["animal"] == animal.singular]
    cells = [identifier(subject["subject_id"])]
    stricter = [a for a in ROLE_ANIMALS if subject.get(f"persistent_{a.singular}")]
    for animals in (names, stricter, corners) if result.sample_effects else (names, corners):
        style = animals[0].name if animals else ""
        cells.append(Cell(", ".join(animal.singular for animal in animals), style))
    for side in ("genuine", "impostor"):
        errors, count = subject[f"{side}_errors"], subject[f"{side}_count"]
        cells.append(figure(subject[f"{side}_mean"], lambda mean: score(mean, result)))
        cells.append(out_of(errors, count))
    return cells
