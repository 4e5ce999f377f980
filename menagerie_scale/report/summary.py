"""The summary for a terminal or a pipe: plain text, with colour where it is wanted."""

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
    rows, subjects = result.counts.rows, result.counts.subjects
    title = f"Audit of {plural(rows, 'comparison')} of {plural(subjects, 'subject')}"
    blocks = [
        passage(title, [result.provenance.read_as, scope(result)]),
        _findings(result, "Read this first", changes_answer=True),
        passage(headline(result), conclusion(result)),
        _verdicts(animals.role_table(result)),
        *_of_analyses(result, "animals"),
        _verdicts(animals.corner_table(result)),
        passage("Tests that could not be run", animals.reasons(result, "untestable")),
        tabulated(rates.rates_table(result)),
        *_of_analyses(result, "rates"),
        tabulated(watch_list.short_watch_table(result, each=2)),
        *_of_analyses(result, "subjects"),
        passage("Single-number measures", [rates.measures_text(result)]),
        _findings(result, "Also noticed", changes_answer=False),
        # Last, where the end of a pipeline's log shows it.
        *_of_analyses(result, "outcome"),
    ]
    return "\n\n".join(block for block in blocks if block)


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
