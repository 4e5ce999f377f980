"""A simulated system with planted animals, audited and held against the truth."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from menagerie_scale.auditing import audit
from menagerie_scale.result import AuditResult
from menagerie_scale.simulation.writing import TRUTH_FILE, simulate
from menagerie_scale.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS, name_cell
from menagerie_scale.wording.table import Cell, Table, figure

_SOURCE_NAME = "menagerie simulate --preset demo"


def run_demo() -> tuple[AuditResult, Table]:
    with TemporaryDirectory(prefix="menagerie-demo-") as temporary:
        scores = Path(temporary, "scores")
        simulate(scores, preset="demo")
        result = audit(scores)
        truth = pq.ParquetFile(scores / TRUTH_FILE).read().to_pydict()
    provenance = replace(
        result.provenance,
        sources=tuple(replace(source, name=_SOURCE_NAME) for source in result.provenance.sources),
        read_as="Simulated scores, with all seven animals planted among the subjects.",
    )
    planted = dict(zip(truth["subject_id"], truth["planted"], strict=True))
    return AuditResult(result.figures, result.subjects, provenance), _recovery(result, planted)


def _recovery(result: AuditResult, planted: dict[str, str | None]) -> Table:
    subjects, rows = result.subjects.to_pylist(), []
    for animal in (*ROLE_ANIMALS, *CORNER_ANIMALS):
        kind = animal.singular
        truly = {subject for subject, planted_as in planted.items() if planted_as == kind}
        marked = {row["subject_id"] for row in subjects if row.get(kind) or row["animal"] == kind}
        counts = (len(truly), len(marked & truly), len(marked - truly))
        row: list[Cell] = [name_cell(animal), *map(figure, counts)]
        rows.append(row)
    return Table(
        "The audit against the truth, which it never saw",
        ["", "Planted", "Of those, found", "Others marked"],
        rows,
        [
            "Every subject varies a little and the animals overlap (a worm is partly a goat), so "
            "others may rightly be marked too."
        ],
    )
