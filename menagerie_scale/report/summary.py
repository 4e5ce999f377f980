"""The summary for a terminal or a pipe: plain text, with colour where it is wanted."""

import math
from dataclasses import replace

from menagerie_scale.findings import messages
from menagerie_scale.report.terminal import (
    NO_BLANK_LINES,
    WIDTH,
    bulleted,
    count_of_notes,
    doubts,
    joined,
    numbered,
    one_screen,
    outcome,
    passage,
    tabulated,
)
from menagerie_scale.report.view import AuditData, Place
from menagerie_scale.report.wording import animals, rates, watch_list
from menagerie_scale.report.wording.conclusion import conclusion, headline, scope
from menagerie_scale.report.wording.steps import next_steps
from menagerie_scale.report.wording.table import Table
from menagerie_scale.report.wording.worst_served import worst_served, worst_subjects
from menagerie_scale.text import plural


def short_summary(result: AuditData, folder: str | None, ending: str = "") -> str:
    """One screen. Neither a failed requirement nor a finding that changes the answer is cut."""
    steps = next_steps(result)
    # What an option asked for outlasts what every audit says of its subjects.
    asked = [each.text for view in result.views() for each in view.worst_served()]
    asked += [" ".join(view.conclusion()) for view in result.views() if view.conclusion()]
    sentences = asked + [each.text for each in worst_subjects(result)]

    def concluded_in(most: int) -> str:
        left_out = [f"--verbose has {len(asked) - most} more."] if most < len(asked) else []
        return passage(headline(result), sentences[:most] + left_out) or headline(result)

    blocks = {
        "input": _input(result, longest_note=math.inf),
        "doubts": doubts(result.findings),
        "outcome": outcome(result.banner()),
        "conclusion": concluded_in(len(sentences)),
        "animals": tabulated(animals.short_table(result)),
        "rates": tabulated(rates.main_rates_table(result, most=2)),
        "steps": numbered(steps, folder),
        "ending": ending,
    }
    cuts = [
        ("conclusion", concluded_in(len(asked) + 1)),
        ("input", _input(result, longest_note=2 * WIDTH)),
        ("rates", tabulated(rates.main_rates_table(result, most=1))),
        ("outcome", outcome(result.banner(), is_short=True)),
        ("conclusion", concluded_in(max(len(asked), 1))),
        ("animals", passage("Animals", [animals.by_verdict(result)])),
        ("input", _input(result, longest_note=0)),
        NO_BLANK_LINES,
        ("doubts", doubts(result.findings, is_short=True)),
        ("rates", tabulated(rates.main_rates_table(result, most=0))),
        ("steps", numbered(steps[:2], folder)),
        ("steps", numbered(steps[:1], folder)),
    ]
    cuts += [("conclusion", concluded_in(most)) for most in reversed(range(len(asked)))]
    return one_screen(blocks, cuts)


def verbose_summary(result: AuditData, folder: str | None, ending: str = "") -> str:
    notes = messages(result.findings, changes_answer=False)
    blocks = [
        passage(_title(result), [result.provenance.read_as, scope(result)]),
        doubts(result.findings),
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
        bulleted("Also noticed", [("- ", note) for note in notes]),
        numbered(next_steps(result), folder),
        # Last, where the end of a pipeline's log shows it.
        *_of_analyses(result, "outcome"),
        ending,
    ]
    return joined(blocks)


def _title(result: AuditData) -> str:
    rows, subjects = result.counts.rows, result.counts.subjects
    return f"Audit of {plural(rows, 'comparison')} of {plural(subjects, 'subject')}"


def _input(result: AuditData, longest_note: float) -> str:
    notes = messages(result.findings, changes_answer=False)
    kept = [note for note in notes if len(note) <= longest_note]
    how = [result.provenance.read_as, scope(result, is_short=True)]
    return passage(_title(result), [*how, *kept, count_of_notes(len(notes) - len(kept))])


def _verdicts(table: Table) -> str:
    """Notes on how to read a verdict are of no use where there is none."""
    verdicts = {cell.text for row in table.cells for cell in row if cell.style == "verdict"}
    return tabulated(replace(table, notes=[]) if verdicts == {"untestable"} else table)


def _of_analyses(result: AuditData, place: Place) -> list[str]:
    return [block for view in result.views(place) for block in view.summary()]
