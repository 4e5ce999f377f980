"""The watch list: whom to look at first."""

from menagerie_scale.figures import Figures, WatchedSubject
from menagerie_scale.wording.animals import ROLE_ANIMALS, Animal, name_cell
from menagerie_scale.wording.numbers import score, share
from menagerie_scale.wording.table import Cell, Table, figure, identifier

UNTESTED = (
    "A ranking, not a test: someone heads it even in a fair system. Only a subject marked as "
    "named also passed a test."
)
_ERRORS = {
    "goats": "false rejects",
    "lambs": "false accepts as the reference",
    "wolves": "false accepts as the probe",
}


def _lists(figures: Figures) -> list[tuple[Animal, tuple[WatchedSubject, ...]]]:
    """Where the roles are pooled, the wolves' list would repeat the lambs'."""
    animals = ROLE_ANIMALS[:2] if figures.existence.pooled else ROLE_ANIMALS
    return [(animal, getattr(figures.watch_list, animal.name)) for animal in animals]


def _errors(subject: WatchedSubject) -> Cell:
    text = f"{subject.errors:,} of {subject.scores:,}" if subject.scores else "all failed"
    return Cell(text, "number", subject.errors)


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
            if subject.errors or subject.named or not subject.scores
        ],
        [UNTESTED],
    )


def watch_tables(figures: Figures) -> list[Table]:
    return [
        Table(
            "Possible lambs and wolves: most false accepts"
            if figures.existence.pooled and animal.name == "lambs"
            else f"Possible {animal.name}: most {_ERRORS[animal.name]}",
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
