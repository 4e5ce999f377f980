"""The watch list: whom to look at first."""

from menagerie_scale.report.wording.animals import Animal, distinct_roles, name_cell
from menagerie_scale.report.wording.numbers import score, share
from menagerie_scale.report.wording.table import Cell, Table, figure, identifier, out_of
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


def _lists(figures: Figures) -> list[tuple[Animal, tuple[WatchedSubject, ...]]]:
    return [(a, getattr(figures.watch_list, a.name)) for a in distinct_roles(figures)]


def is_notable(subject: WatchedSubject) -> bool:
    return bool(subject.errors or subject.named or not subject.scores)


def _errors(subject: WatchedSubject) -> Cell:
    if subject.scores:
        return out_of(subject.errors, subject.scores)
    return Cell("all failed", "number", 0)


def short_watch_table(figures: Figures, each: int) -> Table:
    return Table(
        "Watch list",
        ["Among", "Errors", "Share of all", "Named", "Subject"],
        [
            [
                name_cell(animal),
                _errors(subject),
                figure(subject.error_share, share),
                "yes" if subject.named else "no",
                identifier(subject.subject_id),
            ]
            for animal, subjects in _lists(figures)
            for subject in subjects[:each]
            if is_notable(subject)
        ],
        [UNTESTED],
    )


def watch_tables(figures: Figures) -> list[Table]:
    return [
        Table(
            "Possible lambs and wolves: most false accepts"
            if figures.existence.pooled and animal.name == "lambs"
            else f"Possible {animal.name}: most {ERRORS[animal.name]}",
            ["Subject", "Named", "Errors", "Share of all", "Failed", "Mean score"],
            [
                [
                    identifier(subject.subject_id),
                    Cell(animal.singular, animal.name) if subject.named else "",
                    _errors(subject),
                    figure(subject.error_share, share),
                    figure(subject.failures),
                    figure(subject.mean, lambda mean: score(mean, figures)),
                ]
                for subject in subjects
            ],
            sortable=True,
        )
        for animal, subjects in _lists(figures)
    ]
