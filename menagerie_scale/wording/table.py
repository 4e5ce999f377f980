"""A table that both the terminal and a page can show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from menagerie_scale.terminal import printable


def visible(text: str) -> str:
    """Users' text on one line, with nothing in it that could hide or reorder its neighbours."""
    return text if text.isprintable() else printable(text).replace("\n", "\\n")


def clipped(text: str, longest: int = 24) -> str:
    """For a label in a figure, where a long name would leave the figure no room."""
    text = visible(text)
    return text if len(text) <= longest else f"{text[: longest - 1]}\N{HORIZONTAL ELLIPSIS}"


class Cell(NamedTuple):
    text: str
    style: str = ""
    """"number", "id", "name" (of a group), "verdict", or the name of an animal."""
    order: float | None = None
    """What a number sorts by."""


def figure(value: float | None, shown: Callable[[Any], str] = "{:,}".format) -> Cell:
    return Cell(shown(value), "number", value)


def out_of(count: int, total: int) -> Cell:
    return Cell(f"{count:,} of {total:,}", "number", count)


def identifier(text: str) -> Cell:
    return Cell(visible(text), "id")


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    notes: Sequence[str] = ()
    sortable: bool = False
    expendable: Sequence[int] = ()
    """Columns that a terminal drops, in this order, until the rest fit."""

    @property
    def cells(self) -> list[list[Cell]]:
        return [
            [Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows
        ]

    @property
    def numeric(self) -> list[bool]:
        """By column. Numbers are set flush right."""
        columns = zip(*self.cells, strict=True)
        return [any(cell.style == "number" for cell in column) for column in columns]
