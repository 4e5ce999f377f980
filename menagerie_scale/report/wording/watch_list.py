"""The watch list: whom to look at first."""

from menagerie_scale.report.wording.animals import Animal, distinct_roles, name_cell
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
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.watch_list import WatchedSubject

UNTESTED = (
    "A ranking, not a test: someone heads it even in a fair system. Only a subject marked as "
    "named also passed a test."
)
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


def short_watch_table(figures: Figures, each: int) -> Table:
    rows: list[Row] = [
        {
            "Among": name_cell(animal),
            "Errors": _errors(subject),
            "Share of all": figure(subject.error_share, share),
            "Named": "yes" if subject.named else "no",
            "Subject": subject_cell(subject.subject_id),
        }
        for animal in distinct_roles(figures)
        for subject in getattr(figures.watch_list, animal.name)[:each]
        if is_notable(subject)
    ]
    return Table("Watch list", rows, [UNTESTED])


def watch_table(figures: Figures, animal: Animal) -> Table:
    rows: list[Row] = [
        {
            "Subject": subject_cell(subject.subject_id),
            "Named": Cell(animal.singular, animal.name) if subject.named else "",
            "Errors": _errors(subject),
            "Share of all": figure(subject.error_share, share),
            "Failed": figure(subject.failures),
            "Mean score": score_cell(subject.mean, figures),
        }
        for subject in getattr(figures.watch_list, animal.name)
    ]
    if figures.existence.pooled and animal.name == "lambs":
        return Table("Possible lambs and wolves: most false accepts", rows, sortable=True)
    return Table(f"Possible {animal.name}: most {ERRORS[animal.name]}", rows, sortable=True)
