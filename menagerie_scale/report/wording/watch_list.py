"""The watch list: whom to look at first."""

import pyarrow.compute as pc

from menagerie_scale.io.arrow import from_strings
from menagerie_scale.report.view import AuditData
from menagerie_scale.report.wording.animals import HALF_EACH, Animal, distinct_roles, name_cell
from menagerie_scale.report.wording.numbers import share
from menagerie_scale.report.wording.table import (
    Cell,
    Row,
    Table,
    figure,
    out_of,
    score_cell,
    subject_cell,
)
from menagerie_scale.stats.watch_list import WatchedSubject

UNTESTED = (
    "A ranking, not a test: someone heads it even in a fair system. Only a subject marked as "
    "named also passed a test."
)
_BOTH_ROLES = f"{HALF_EACH} It counts both roles."
ERRORS = {
    "goats": "false rejects",
    "lambs": "false accepts as the reference",
    "wolves": "false accepts as the probe",
}


def is_notable(subject: WatchedSubject) -> bool:
    return bool(subject.errors or subject.named or not subject.scores)


def _errors(subject: WatchedSubject) -> Cell:
    if subject.scores:
        return out_of(subject.errors, subject.scores)
    return Cell("all failed", "number", 0)


def _shares(result: AuditData, animal: Animal) -> dict[str, float | None]:
    """By id. The stored shares of lambs and wolves are of one role, unlike all the others."""
    watched = getattr(result.watch_list, animal.name)
    shares = {subject.subject_id: subject.error_share for subject in watched}
    if animal.name != "goats" and (accepts := result.system_threshold.false_matches):
        table = result.subjects.select(["subject_id", "impostor_errors"])
        rows = table.filter(pc.is_in(table["subject_id"], from_strings(list(shares)))).to_pylist()
        shares |= {row["subject_id"]: row["impostor_errors"] / (2 * accepts) for row in rows}
    return shares


def short_watch_table(result: AuditData, each: int) -> Table:
    rows: list[Row] = []
    for animal in distinct_roles(result):
        shares = _shares(result, animal)
        rows += [
            {
                "Among": name_cell(animal),
                "Errors": _errors(subject),
                "Share of all": figure(shares[subject.subject_id], share),
                "Named": "yes" if subject.named else "no",
                "Subject": subject_cell(subject.subject_id),
            }
            for subject in getattr(result.watch_list, animal.name)[:each]
            if is_notable(subject)
        ]
    return Table("Watch list", rows, [f"{UNTESTED} {_BOTH_ROLES}"])


def watch_table(result: AuditData, animal: Animal) -> Table:
    shares = _shares(result, animal)
    rows: list[Row] = [
        {
            "Subject": subject_cell(subject.subject_id),
            "Named": Cell(animal.singular, animal.name) if subject.named else "",
            "Errors": _errors(subject),
            "Share of all": figure(shares[subject.subject_id], share),
            "Failed": figure(subject.failures),
            "Mean score": score_cell(subject.mean, result),
        }
        for subject in getattr(result.watch_list, animal.name)
    ]
    title = f"Possible {animal.name}: most {ERRORS[animal.name]}"
    if result.existence.pooled and animal.name == "lambs":
        title = "Possible lambs and wolves: most false accepts"
    return Table(title, rows, [] if animal.name == "goats" else [_BOTH_ROLES], sortable=True)
