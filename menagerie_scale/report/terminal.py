"""Passages and tables for a terminal or a pipe: plain text, with colour where it is wanted."""

import textwrap
from collections.abc import Iterable

import click

from menagerie_scale.findings import DOUBTS, Finding
from menagerie_scale.report.view import Banner, Step
from menagerie_scale.report.wording.table import Cell, Table
from menagerie_scale.text import plural, visible

WIDTH = 80

Blocks = dict[str, str]
"""The parts of a summary by name, in their order. Some may be empty."""
Cut = tuple[str, str]
"""The name of a block, and a shorter text for it."""
NO_BLANK_LINES: Cut = ("", "")

# A screen has 40 lines, and a command ends with one that says where its results are.
_MOST_LINES = 39
_THE_REST = "--verbose has the rest; in Python, summary(verbose=True)."
_INDENT, _GAP = "  ", "  "


class Summarized:
    """A result that `print` shows on one screen."""

    def styled_summary(self, *, verbose: bool = False, folder: str | None = None) -> str:
        """With escape codes. Commands that need the result's `folder` are left out without it."""
        raise NotImplementedError

    def summary(self, *, verbose: bool = False) -> str:
        """Return the summary that the command prints.

        Parameters
        ----------
        verbose : bool
            Whether to give every table, and not just one screen.
        """
        return click.unstyle(self.styled_summary(verbose=verbose))

    def __str__(self) -> str:
        return self.summary()


def joined(blocks: Iterable[str], gap: str = "\n\n") -> str:
    return gap.join(filter(None, blocks))


def fits(text: str) -> bool:
    return text.count("\n") < _MOST_LINES and not _is_too_wide(text)


def one_screen(blocks: Blocks, cuts: Iterable[Cut]) -> str:
    """Make the cuts in turn, until the blocks fit on a screen.

    A block that a cut would drop is also dropped if it is too wide.
    """
    blocks, gap = blocks | {"the rest": _THE_REST}, "\n\n"
    for name, shorter in cuts:
        is_too_long = joined(blocks.values(), gap).count("\n") >= _MOST_LINES
        if (name, shorter) == NO_BLANK_LINES:
            gap = "\n" if is_too_long else gap
        elif is_too_long or (not shorter and _is_too_wide(blocks[name])):
            blocks[name] = shorter
    return joined(blocks.values(), gap)


def _is_too_wide(block: str) -> bool:
    return any(_width(line) > WIDTH for line in click.unstyle(block).splitlines())


def wrapped(text: str, bullet: str = "") -> str:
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
    return bulleted(visible(title), [("", text) for text in paragraphs if text])


def bulleted(title: str, items: list[tuple[str, str]], colour: str | None = None) -> str:
    """A heading and its items, each a bullet and a text; or nothing where there are none."""
    lines = [wrapped(text, bullet) for bullet, text in items]
    return "\n".join([click.style(title, bold=True, fg=colour), *lines]) if lines else ""


def count_of_notes(count: int) -> str:
    return f"--verbose has {plural(count, 'more note')} on the input." if count else ""


def outcome(banner: Banner | None, *, is_short: bool = False) -> str:
    """Whether the requirements are met. The short form gives only the reasons for a failure."""
    if banner is None:
        return ""
    title = click.style(banner.title, bold=True, fg="green" if banner.passed else "red")
    reasons = [] if is_short and banner.passed else banner.reasons
    return "\n".join([title, *(wrapped(reason, "- ") for reason in reasons)])


def doubts(findings: Iterable[Finding], *, is_short: bool = False) -> str:
    """The findings that change the answer. The short form gives only the gist of each."""
    texts = [
        f"{DOUBTS[each.kind]} (--accept {each.kind})"
        if is_short and each.kind in DOUBTS
        else each.message
        for each in findings
        if each.changes_answer
    ]
    return bulleted("Read this first", [("! ", text) for text in texts], "yellow")


def numbered(steps: Iterable[Step], folder: str | None = None) -> str:
    lines = []
    for number, step in enumerate(steps, 1):
        lines.append(wrapped(step.text, f"{number}. "))
        if command := step.command(folder):
            lines.append(f"     {command}")  # Wrapped, it could not be pasted.
    return "\n".join([click.style("Next steps", bold=True), *lines]) if lines else ""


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
    lines = []
    for row in rows:
        colour = "green" if row[0].style == "doves" else "cyan"  # More doves is good news.
        cells = [_padded(row[at], widths[at], numeric[at], colour) for at in shown]
        lines.append(_INDENT + _GAP.join(cells).rstrip())
    title = click.style(visible(table.title), bold=True) if table.title else ""
    return joined([title, *lines, *map(wrapped, table.notes)], "\n")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(cell: Cell, width: int, flush_right: bool, colour: str) -> str:
    text, padding = cell.text, " " * (width - _width(cell.text))
    if cell.style == "heading":
        text = click.style(text, dim=True)
    elif cell.style == "verdict" and text in ("present", "subject", "above chance"):
        text = click.style(text, bold=True, fg=colour)
    return padding + text if flush_right else text + padding
