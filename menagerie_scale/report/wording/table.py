"""A table that both the terminal and a page can show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from menagerie_scale.report.wording.numbers import MISSING, score
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import visible


class Cell(NamedTuple):
    text: str
    style: str = ""
    """"number", "id", "name" (of a group), "verdict", or the name of an animal."""
    order: float | None = None
    """What a number sorts by."""
    subjects: Sequence[tuple[str, str]] = ()
    """Where the text names subjects: each one's true id, and the words that follow it."""


Heading = str | tuple[str, str]
"""Where two columns may have one heading, a word that tells them apart comes before it."""
Row = dict[Heading, Cell | str | None]
"""A column whose cells are None is left out."""


def figure(value: float | None, shown: Callable[[Any], str] = "{:,}".format) -> Cell:
    return Cell(shown(value), "number", value)


def score_cell(value: float | None, figures: Figures) -> Cell:
    return Cell(score(value, figures), "number", value)


def percentile_cell(value: float | None) -> Cell:
    return Cell(MISSING if value is None else f"{value:.0f}", "number", value)


def out_of(count: int, total: int) -> Cell:
    return Cell(f"{count:,} of {total:,}", "number", count)


def verdict_words(verdict: str) -> str:
    """A corner always has some subjects, so the stored word "absent" would mislead."""
    return "fewer than chance" if verdict == "absent" else verdict


def verdict_cell(verdict: str) -> Cell:
    return Cell(verdict_words(verdict), "verdict")


def identifier(text: str) -> Cell:
    return Cell(visible(text), "id")


def subject_cell(subject_id: str) -> Cell:
    """In an audit's page, the id leads to the subject's dot and card."""
    return Cell(visible(subject_id), "id subject", subjects=[(subject_id, "")])


def counted_subjects_cell(counts: dict[str, int]) -> Cell:
    """Several ids, each with a count in brackets."""
    subjects = [
        (subject_id, f" ({count:,})" + (", " if place < len(counts) else ""))
        for place, (subject_id, count) in enumerate(counts.items(), 1)
    ]
    text = "".join(visible(subject_id) + after for subject_id, after in subjects)
    return Cell(text, "subject", subjects=subjects)


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    sortable: bool = False
    expendable: Sequence[Heading] = ()
    """Columns that a terminal drops, in this order, until the rest fit."""

    @property
    def columns(self) -> list[Heading]:
        return [heading for heading, cell in self.rows[0].items() if cell is not None]

    @property
    def headings(self) -> list[str]:
        return [heading if isinstance(heading, str) else heading[1] for heading in self.columns]

    @property
    def cells(self) -> list[list[Cell]]:
        rows = [[cell for cell in row.values() if cell is not None] for row in self.rows]
        return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]

    @property
    def numeric(self) -> list[bool]:
        """By column. Numbers are set flush right."""
        columns = zip(*self.cells, strict=True)
        return [any(cell.style == "number" for cell in column) for column in columns]
