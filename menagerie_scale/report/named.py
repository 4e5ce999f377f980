"""The table of subjects who are some animal."""

from typing import Any

import numpy as np

from menagerie_scale.result import AuditResult
from menagerie_scale.subject_columns import as_numpy, take
from menagerie_scale.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS
from menagerie_scale.wording.numbers import score
from menagerie_scale.wording.table import Cell, Table, figure, identifier, out_of

_MOST_ROWS = 500


def named_table(result: AuditResult) -> Table:
    subjects, rates = result.subjects, result.system_threshold
    named = np.any([as_numpy(subjects[animal.singular]) for animal in ROLE_ANIMALS], axis=0)
    rows = np.flatnonzero(named | as_numpy(subjects["animal"].is_valid()))
    # A false accept is counted for both of its subjects.
    blame = sum(
        as_numpy(subjects[column])[rows] / max(total, 1)
        for column, total in (
            ("genuine_errors", rates.false_non_matches),
            ("impostor_errors", 2 * rates.false_matches),
        )
    )
    worst = np.argsort(-(blame + 2 * named[rows]), kind="stable")[:_MOST_ROWS]
    ascending = np.sort(rows[worst])
    records = dict(zip(ascending, take(subjects, ascending).to_pylist(), strict=True))
    notes = []
    if len(rows) > _MOST_ROWS:
        notes = [f"These are the first {_MOST_ROWS} of {len(rows):,}. subjects.parquet has all."]
    return Table(
        "Named subjects first, then by share of the errors",
        [
            *("Subject", "Named", *["Whatever the sample"] * bool(result.sample_effects), "Corner"),
            *("Mean genuine", "False rejects", "Mean impostor", "False accepts"),
        ],
        [_row(records[row], result) for row in rows[worst]],
        notes,
        sortable=True,
    )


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
