"""The summary for a terminal or a pipe: plain text, with colour where it is wanted."""

from collections.abc import Iterator
from dataclasses import replace

import click

from menagerie_scale.report.terminal import bulleted, passage, tabulated
from menagerie_scale.report.view import AuditData, Place
from menagerie_scale.report.wording import animals, rates, watch_list
from menagerie_scale.report.wording.conclusion import conclusion, headline, scope
from menagerie_scale.report.wording.table import Table
from menagerie_scale.text import plural


def summary(result: AuditData) -> str:
    return click.unstyle(styled_summary(result))


def styled_summary(result: AuditData) -> str:
    """With escape codes, which `click.echo` drops unless it writes to a terminal."""
    return "\n\n".join(filter(None, _blocks(result)))


def _blocks(result: AuditData) -> Iterator[str]:
    counts = result.counts
    yield passage(
        f"Audit of {plural(counts.rows, 'comparison')} of {plural(counts.subjects, 'subject')}",
        [result.provenance.read_as, scope(result)],
    )
    yield _findings(result, "Read this first", changes_answer=True)
    yield passage(headline(result), conclusion(result))
    yield _verdicts(animals.role_table(result))
    yield from _of_analyses(result, "animals")
    yield _verdicts(animals.corner_table(result))
    yield passage("Tests that could not be run", animals.reasons(result, "untestable"))
    yield tabulated(rates.rates_table(result))
    yield from _of_analyses(result, "rates")
    yield tabulated(watch_list.short_watch_table(result, each=2))
    yield from _of_analyses(result, "subjects")
    yield passage("Single-number measures", [rates.measures_text(result)])
    yield _findings(result, "Also noticed", changes_answer=False)
    # Last, where the end of a pipeline's log shows it.
    yield from _of_analyses(result, "outcome")


def _verdicts(table: Table) -> str:
    """Notes on how to read a verdict are of no use where there is none."""
    verdicts = {cell.text for row in table.cells for cell in row if cell.style == "verdict"}
    return tabulated(replace(table, notes=[]) if verdicts == {"untestable"} else table)


def _of_analyses(result: AuditData, place: Place) -> list[str]:
    return [block for view in result.views(place) for block in view.summary()]


def _findings(result: AuditData, title: str, *, changes_answer: bool) -> str:
    bullet, colour = ("! ", "yellow") if changes_answer else ("- ", None)
    found = [each for each in result.findings if each.changes_answer == changes_answer]
    return bulleted(title, [(bullet, finding.message) for finding in found], colour)
