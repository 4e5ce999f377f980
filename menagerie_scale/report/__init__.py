"""report.html: one file, which opens offline and makes no request."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from menagerie_scale.folder import Writer
from menagerie_scale.plots.canvas import Drawing
from menagerie_scale.plots.zoo_layout import ZooLayout
from menagerie_scale.report.interactive import zoo_data
from menagerie_scale.report.page import fill, render
from menagerie_scale.report.sections import sections
from menagerie_scale.result import AuditResult
from menagerie_scale.wording import animals
from menagerie_scale.wording.conclusion import conclusion, headline, scope
from menagerie_scale.wording.numbers import brief_share, interval, plural, rate


def report_files(result: AuditResult) -> tuple[Writer, Writer]:
    """Writers of the page and of the zoo plot as PNG."""
    plots = result.plot
    drawings = plots.all()
    page = _page(result, plots.zoo_layout, drawings).encode()
    return (lambda stream: stream.write(page)), drawings["zoo"].writer("png")


def notebook_html(result: AuditResult) -> str:
    """The first screen and the zoo plot, with no script."""
    zoo = Markup(result.plot.zoo().inline_svg("zoo"))
    return fill("notebook.html", **_overview(result), zoo_svg=zoo)


def _page(result: AuditResult, layout: ZooLayout, drawings: Mapping[str, Drawing]) -> str:
    first, *others = [source.name for source in result.provenance.sources] or ["scores"]
    return render(
        "Biometric menagerie audit",
        first + (f" and {plural(len(others), 'other source')}" if others else ""),
        sections(result, drawings),
        "audit.html",
        **_overview(result),
        layout=layout,
        zoo_svg=Markup(drawings["zoo"].inline_svg("zoo")),
        zoo_data=zoo_data(layout),
    )


def _overview(result: AuditResult) -> dict[str, Any]:
    counts, eer = result.counts, result.eer
    return {
        "headline": headline(result),
        "conclusion": conclusion(result),
        "scope": scope(result),
        "tiles": [
            (f"{counts.subjects:,}", ["subjects"]),
            (f"{counts.rows:,}", ["comparisons"]),
            (rate(eer.value), ["equal error rate", f"likely {interval(eer.interval)}"]),
        ],
        "findings": result.findings,
        "animals": animals.animal_rows(result),
        "notes": [animals.PRESENT_MEANS, animals.CORNERS_MEAN],
        "brief_share": brief_share,
    }
