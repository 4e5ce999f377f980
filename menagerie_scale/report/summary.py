"""The summary for a terminal or a pipe: plain text, with colour where it is wanted."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace

import click

from menagerie_scale.analyses.groups import view as groups
from menagerie_scale.analyses.identification.view import identification_text
from menagerie_scale.analyses.requirements import view as requirements
from menagerie_scale.analyses.sample_effects import view as samples
from menagerie_scale.analyses.suspects import view as suspects
from menagerie_scale.report.wording import animals, rates, watch_list as watch
from menagerie_scale.report.wording.conclusion import conclusion, headline, scope
from menagerie_scale.report.wording.table import Cell, Table
from menagerie_scale.results.audit import AuditResult
from menagerie_scale.text import plural, visible

WIDTH = 80
_MOST_GROUPS = 6
_INDENT, _GAP = "  ", "  "


def summary(result: AuditResult) -> str:
    return click.unstyle(styled_summary(result))


def styled_summary(result: AuditResult) -> str:
    """With escape codes, which `click.echo` drops unless it writes to a terminal."""
    return "\n\n".join(filter(None, _blocks(result)))


def _blocks(result: AuditResult) -> Iterator[str]:
    counts = result.counts
    yield passage(
        f"Audit of {plural(counts.rows, 'comparison')} of {plural(counts.subjects, 'subject')}",
        [result.provenance.read_as, scope(result)],
    )
    yield _findings(result, "Read this first", changes_answer=True)
    yield passage(headline(result), conclusion(result))
    yield _verdicts(animals.role_table(result))
    yield tabulated(samples.verdict_table(result))
    yield _verdicts(animals.corner_table(result))
    yield passage("Tests that could not be run", animals.reasons(result, "untestable"))
    yield tabulated(rates.rates_table(result))
    if result.identification:
        yield passage("Identification", [identification_text(result.identification)])
    yield from (_grouping(result, column) for column in result.groups)
    yield tabulated(watch.short_watch_table(result, each=2))
    yield tabulated(suspects.short_table(result, each=2))
    yield passage("Single-number measures", [rates.measures_text(result)])
    yield _findings(result, "Also noticed", changes_answer=False)
    yield _requirements(result)


def _verdicts(table: Table) -> str:
    """Notes on how to read a verdict are of no use where there is none."""
    verdicts = {cell.text for row in table.cells for cell in row if cell.style == "verdict"}
    return tabulated(replace(table, notes=[]) if verdicts == {"untestable"} else table)


def _grouping(result: AuditResult, column: str) -> str:
    table = groups.rates_table(result, column, most=_MOST_GROUPS)
    words = [groups.disparity_text(result, column), groups.imbalance_text(result, column, most=2)]
    return tabulated(replace(table, notes=[*table.notes, *words]))


def _requirements(result: AuditResult) -> str:
    """Last, where the end of a pipeline's log shows it."""
    if not (judgements := result.requirements):
        return ""
    colour = "green" if all(judgement.passed for judgement in judgements) else "red"
    items = [
        _wrapped(f"{each.expression}: {each.reason}", "passed  " if each.passed else "FAILED  ")
        for each in judgements
    ]
    return "\n".join([click.style(requirements.outcome(result), bold=True, fg=colour), *items])


def _findings(result: AuditResult, title: str, *, changes_answer: bool) -> str:
    messages = [
        found.message for found in result.findings if found.changes_answer == changes_answer
    ]
    colour = "yellow" if changes_answer else None
    items = [_wrapped(message, "! " if changes_answer else "- ") for message in messages]
    return "\n".join([click.style(title, bold=True, fg=colour), *items]) if items else ""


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
    lines = [_wrapped(paragraph) for paragraph in paragraphs if paragraph]
    return "\n".join([click.style(visible(title), bold=True), *lines]) if lines else ""


def tabulated(table: Table) -> str:
    """A heading, the rows and the notes, or nothing where there are no rows."""
    if not table.rows:
        return ""
    rows = [[Cell(visible(heading), "heading") for heading in table.headings], *table.cells]
    widths = [max(_width(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    numeric, kept = table.numeric, dict(enumerate(widths))
    for column in table.expendable:
        if len(_INDENT) + sum(kept.values()) + len(_GAP) * (len(kept) - 1) > WIDTH:
            kept.pop(column, None)
    lines = [
        _INDENT + _GAP.join(_padded(row[at], widths[at], numeric[at]) for at in kept).rstrip()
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
