"""A simulated system with planted animals, audited and held against the truth."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from menagerie_scale.api import audit
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS, name_cell
from menagerie_scale.report.wording.table import Cell, Table, figure
from menagerie_scale.results.audit import AuditResult
from menagerie_scale.tools.simulate.writing import TRUTH_FILE, simulate

_SECOND_ID = "{}b"


def run_demo() -> tuple[AuditResult, Table]:
    with TemporaryDirectory(prefix="menagerie-demo-") as temporary:
        folder = Path(temporary, "scores")
        simulate(folder, preset="demo")
        scores, truth = pq.read_table(folder), pq.read_table(folder / TRUTH_FILE).to_pydict()
    planted = dict(zip(truth["subject_id"], truth["planted"], strict=True))
    twice = next(subject for subject, animal in planted.items() if animal == "dove")
    planted[_SECOND_ID.format(twice)] = planted[twice]
    result = audit(_enrolled_twice(scores, twice), groups=_glasses(planted), by=["eyewear"])
    provenance = replace(
        result.provenance,
        options={"by": ["eyewear"]},
        sources=tuple(replace(s, name="simulated scores") for s in result.provenance.sources),
        read_as="Simulated scores, with all seven animals planted among the subjects. Most "
        "phantoms wear glasses, and one person is enrolled twice.",
    )
    return AuditResult(result.figures, result.subjects, provenance), _recovery(
        result, planted, twice
    )


def _enrolled_twice(scores: pa.Table, subject: str) -> pa.Table:
    """Half of the subject's appearances go under a second id."""
    random = np.random.default_rng(0)
    for name in ("probe_subject_id", "reference_subject_id"):
        ids = scores[name].cast(pa.string())
        moved = pc.and_(pc.equal(ids, subject), pa.array(random.random(len(ids)) < 0.5))
        ids = pc.if_else(moved, _SECOND_ID.format(subject), ids)
        scores = scores.set_column(scores.column_names.index(name), name, ids)
    return scores


def _glasses(planted: dict[str, str | None]) -> pa.Table:
    """As in a case study of Yager and Dunstone, section 4."""
    chances = [0.8 if animal == "phantom" else 0.12 for animal in planted.values()]
    worn = np.random.default_rng(1).random(len(chances)) < chances
    return pa.table({"subject_id": list(planted), "eyewear": np.where(worn, "glasses", "none")})


def _recovery(result: AuditResult, planted: dict[str, str | None], twice: str) -> Table:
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
            "others may rightly be marked too.",
            f"The person enrolled twice is {twice} and {_SECOND_ID.format(twice)}.",
        ],
    )
