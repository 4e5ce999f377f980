"""Passages and tables for a terminal or a pipe: plain text, with colour where it is wanted."""

import textwrap

import click

from menagerie_scale.report.wording.table import Cell, Table
from menagerie_scale.text import visible

WIDTH = 80

_INDENT, _GAP = "  ", "  "


def _wrapped(text: str, bullet: str = "") -> str:
    # An id or an option that is broken over two lines can be neither copied nor searched for.
    return textwrap.fill(
        visible(text),
        WIDTH,
        initial_indent=_INDENT + bullet,
        subsequent_indent=_INDENT + " " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def passage(title: str, paragraphs: list[str]) -> str:
    """A heading and its text, or nothing where there is no text."""
    return bulleted(visible(title), [("", text) for text in paragraphs if text], colour=None)


def bulleted(title: str, items: list[tuple[str, str]], colour: str | None) -> str:
    """A heading and its items, each a bullet and a text; or nothing where there are none."""
    lines = [_wrapped(text, bullet) for bullet, text in items]
    return "\n".join([click.style(title, bold=True, fg=colour), *lines]) if lines else ""


def tabulated(table: Table) -> str:
    """A heading, the rows and the notes, or nothing where there are no rows."""
    if not table.rows:
        return ""
    rows = [[Cell(visible(heading), "heading") for heading in table.headings], *table.cells]
    widths = [max(_width(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    numeric = table.numeric
    columns = table.columns
    shown = list(range(len(columns)))
    for expendable in table.expendable:
        if len(_INDENT + _GAP.join(" " * widths[at] for at in shown)) > WIDTH:
            shown = [at for at in shown if columns[at] != expendable]
    lines = [
        _INDENT + _GAP.join(_padded(row[at], widths[at], numeric[at]) for at in shown).rstrip()
        for row in rows
    ]
    title = click.style(visible(table.title), bold=True)
    return "\n".join([title, *lines, *map(_wrapped, table.notes)])


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(cell: Cell, width: int, flush_right: bool) -> str:
    text, padding = cell.text, " " * (width - _width(cell.text))
    if cell.style == "heading":
        text = click.style(text, dim=True)
    elif cell.style == "verdict" and text in ("present", "absent", "subject", "above chance"):
        text = click.style(text, bold=True, fg="cyan")
    return padding + text if flush_right else text + padding
