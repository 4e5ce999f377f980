"""report.html: one file, which opens offline and makes no request."""

from typing import Any

from menagerie_scale.findings import messages
from menagerie_scale.io.output.folders import Writer
from menagerie_scale.report.page import fill, render
from menagerie_scale.report.plots.methods import Plots
from menagerie_scale.report.sections import sections
from menagerie_scale.report.view import (
    AuditData,
    Banner,
    Overview,
    Section,
    Statement,
    anchor,
    picture,
)
from menagerie_scale.report.wording import animals
from menagerie_scale.report.wording.conclusion import conclusion, headline, scope
from menagerie_scale.report.wording.numbers import brief_share, interval, rate
from menagerie_scale.report.wording.steps import next_steps
from menagerie_scale.report.wording.table import Table
from menagerie_scale.report.wording.worst_served import worst_served
from menagerie_scale.report.zoo_data import zoo_data
from menagerie_scale.text import plural

_NO_REQUIREMENT = Banner(
    None, "Neither passed nor failed", ["No requirement was set: --require sets one."]
)
_NOBODY = Statement("No single subject or group is shown to be the worst.", anchor("The tests"))


def report_files(result: AuditData, plots: Plots) -> tuple[Writer, Writer]:
    """Writers of the page and of the zoo plot as PNG."""
    zoo = plots.zoo()
    first, *others = [source.name for source in result.provenance.sources] or ["scores"]
    body = sections(result, plots)
    opening = _overview(result)
    named = _named_subjects(result, opening["overview"], body)
    page = render(
        "Biometric menagerie audit",
        f"{first} and {plural(len(others), 'other source')}" if others else first,
        body,
        "audit.html",
        **opening,
        layout=plots.zoo_layout,
        zoo_svg=zoo.inline_svg("zoo"),
        zoo_data=zoo_data(result, plots.zoo_layout, named),
    ).encode()
    return (lambda stream: stream.write(page)), zoo.writer("png")


def notebook_html(result: AuditData, plots: Plots) -> str:
    """The first screen and the zoo plot, with no script."""
    return fill("notebook.html", **_overview(result), picture=picture(plots.zoo(), "zoo"))


def _named_subjects(result: AuditData, overview: Overview, body: list[Section]) -> set[str]:
    tables = [block for section in body for block in section.shown if isinstance(block, Table)]
    cells = [cell for table in tables for row in table.cells for cell in row]
    named = {subject_id for cell in cells for subject_id, _ in cell.subjects}
    for sentences in (result.findings, overview.worst_served, overview.steps):
        named.update(*(sentence.subject_ids for sentence in sentences))
    return named


def _overview(result: AuditData) -> dict[str, Any]:
    counts, eer = result.counts, result.eer
    rates, *further = conclusion(result)
    overview = Overview(
        title="",
        subtitle="",
        headline=headline(result),
        conclusion=[rates],
        tiles=[
            (f"{counts.subjects:,}", "subjects"),
            (f"{counts.rows:,}", "comparisons"),
            (rate(eer.value), f"equal error rate ({interval(eer.interval)})"),
        ],
        caveats=messages(result.findings, changes_answer=True),
        banner=result.banner() or _NO_REQUIREMENT,
        worst_served=worst_served(result) or [_NOBODY],
        steps=next_steps(result),
    )
    return {
        "overview": overview,
        "animals": animals.animal_rows(result),
        "how_to_read": animals.HOW_TO_READ,
        "further": further,
        "notes": messages(result.findings, changes_answer=False),
        "named_in": {finding.message: finding.subject_ids for finding in result.findings},
        "scope": scope(result),
        "brief_share": brief_share,
    }
