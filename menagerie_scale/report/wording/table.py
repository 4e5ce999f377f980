"""A table that both the terminal and a page can show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from menagerie_scale.text import visible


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
