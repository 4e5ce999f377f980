"""The summary for a terminal or a pipe: plain text, with colour where it is wanted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import click

from menagerie_scale.report.terminal import (
    WIDTH,
    Cut,
    bulleted,
    count_of_notes,
    joined,
    one_screen,
    outcome,
    passage,
    tabulated,
    wrapped,
)
from menagerie_scale.report.view import AuditData, Place, Step
from menagerie_scale.report.wording import animals, rates, watch_list
from menagerie_scale.report.wording.conclusion import conclusion, headline, scope, worst_served
from menagerie_scale.report.wording.steps import next_steps
from menagerie_scale.report.wording.table import Table
from menagerie_scale.text import plural


def short_summary(result: AuditData, folder: str | None, ending: str = "") -> str:
    """One screen. Neither a failed requirement nor a finding that changes the answer is cut."""
    notes = [finding.message for finding in result.findings if not finding.changes_answer]
    worst = [statement.text for statement in worst_served(result)]
    others = [" ".join(view.conclusion()) for view in result.views()]
    steps = next_steps(result)
    banner = next(filter(None, (view.banner() for view in result.views())), None)

    def read(longest_note: float) -> str:
        kept = [note for note in notes if len(note) <= longest_note]
        counted = count_of_notes(len(notes) - len(kept))
        how = [result.provenance.read_as, scope(result, is_short=True)]
        return passage(_title(result), [*how, *kept, counted])

    def verdict(most: int) -> str:
        return passage(headline(result), [*worst[:most], *others]) or headline(result)

    blocks = {
        "input": read(math.inf),
        "doubts": _findings(result, "Read this first", changes_answer=True),
        "outcome": outcome(banner),
        "verdict": verdict(len(worst)),
        "animals": tabulated(animals.short_table(result)),
        "rates": tabulated(rates.main_rates_table(result, most=2)),
        "steps": _steps(steps, folder),
        "ending": ending,
    }

    def cuts() -> Iterator[Cut]:
        of_analyses = sum(len(view.worst_served()) for view in result.views())
        for most in reversed(range(of_analyses + 1, len(worst))):
            yield "verdict", verdict(most)
        yield "input", read(2 * WIDTH)
        yield "rates", tabulated(rates.main_rates_table(result, most=1))
        yield "outcome", outcome(banner, is_short=True)
        yield "animals", passage("Animals", [animals.by_verdict(result)])
        yield "input", read(0)
        yield "verdict", verdict(max(of_analyses, 1))
        yield "rates", tabulated(rates.main_rates_table(result, most=0))
        yield "steps", _steps(steps[:2], folder)
        yield "steps", _steps(steps[:1], folder)
        for most in reversed(range(of_analyses)):
            yield "verdict", verdict(most)
        yield "verdict", headline(result)

    return one_screen(blocks, cuts())


def verbose_summary(result: AuditData, folder: str | None, ending: str = "") -> str:
    blocks = [
        passage(_title(result), [result.provenance.read_as, scope(result)]),
        _findings(result, "Read this first", changes_answer=True),
        passage(headline(result), conclusion(result)),
        passage("Who is worst served", [statement.text for statement in worst_served(result)]),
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
        _steps(next_steps(result), folder),
        # Last, where the end of a pipeline's log shows it.
        *_of_analyses(result, "outcome"),
        ending,
    ]
    return joined(blocks)


def _title(result: AuditData) -> str:
    rows, subjects = result.counts.rows, result.counts.subjects
    return f"Audit of {plural(rows, 'comparison')} of {plural(subjects, 'subject')}"


def _steps(steps: Sequence[Step], folder: str | None) -> str:
    lines = [click.style("Next steps", bold=True)] if steps else []
    for number, step in enumerate(steps, 1):
        lines.append(wrapped(step.text, f"{number}. "))
        if command := step.command(folder):
            lines.append(f"     {command}")  # Wrapped, it could not be pasted.
    return "\n".join(lines)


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
