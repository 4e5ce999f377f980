"""A simulated system with planted animals, audited and held against the truth."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from menagerie_scale.api import audit
from menagerie_scale.report.wording.animals import ANIMALS, name_cell
from menagerie_scale.report.wording.table import Row, Table, figure
from menagerie_scale.results.audit import AuditResult
from menagerie_scale.tools.simulate.writing import TRUTH_FILE, simulate

_SECOND_ID = "{}b"


def run_demo() -> tuple[AuditResult, Table]:
    """Audit the simulated system, and tabulate how many of its animals were found."""
    with TemporaryDirectory(prefix="menagerie-demo-") as temporary:
        folder = Path(temporary, "scores")
        simulate(folder, preset="demo")
        scores = pq.read_table(folder)
        truth = pq.read_table(folder / TRUTH_FILE).to_pydict()
    planted = dict(zip(truth["subject_id"], truth["planted"], strict=True))
    dove = next(subject for subject, animal in planted.items() if animal == "dove")
    planted[_SECOND_ID.format(dove)] = "dove"
    result = audit(_enrolled_twice(scores, dove), groups=_glasses(planted), by=["eyewear"])
    provenance = replace(
        result.provenance,
        options={"by": ["eyewear"]},
        sources=tuple(replace(s, name="simulated scores") for s in result.provenance.sources),
        read_as="Simulated scores, with all seven animals planted among the subjects. Most "
        "phantoms wear glasses, and one person is enrolled twice.",
    )
    result = AuditResult(result.figures, result.subjects, provenance)
    return result, _truth_table(result, planted, enrolled_twice=dove)


def _enrolled_twice(scores: pa.Table, subject: str) -> pa.Table:
    """Move half of the subject's appearances to a second id."""
    random = np.random.default_rng(0)
    for name in ("probe_subject_id", "reference_subject_id"):
        ids = scores[name].cast(pa.string())
        moved = pc.and_(pc.equal(ids, subject), pa.array(random.random(len(ids)) < 0.5))
        ids = pc.if_else(moved, _SECOND_ID.format(subject), ids)
        scores = scores.set_column(scores.column_names.index(name), name, ids)
    return scores


def _glasses(planted: dict[str, str | None]) -> pa.Table:
    """Give glasses to most phantoms, as in a case study of Yager and Dunstone, section 4."""
    chances = [0.8 if animal == "phantom" else 0.12 for animal in planted.values()]
    worn = np.random.default_rng(1).random(len(chances)) < chances
    return pa.table({"subject_id": list(planted), "eyewear": np.where(worn, "glasses", "none")})


def _truth_table(result: AuditResult, planted: dict[str, str | None], enrolled_twice: str) -> Table:
    second_id = _SECOND_ID.format(enrolled_twice)
    subjects = result.subjects.to_pylist()
    rows = []
    found = 0
    for animal in ANIMALS:
        kind = animal.singular
        truly = {subject for subject, planted_as in planted.items() if planted_as == kind}
        # A goat, lamb or wolf has a column of its own, and the corners share one.
        marked = {row["subject_id"] for row in subjects if row.get(kind) or row["animal"] == kind}
        row: Row = {
            "": name_cell(animal),
            "Planted": figure(len(truly)),
            "Of those, found": figure(len(marked & truly)),
            "Others marked": figure(len(marked - truly)),
        }
        rows.append(row)
        found += len(marked & truly)
    notes = [
        "Every subject varies a little and the animals overlap (a worm is partly a goat), so "
        "others may rightly be marked too.",
        f"Found: {found} of {sum(map(bool, planted.values()))} animals. "
        f"The one enrolled twice is {enrolled_twice} and {second_id}.",
    ]
    return Table("The audit against the truth, which it never saw", rows, notes)
