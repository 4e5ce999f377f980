"""report.html: one file, which opens offline and makes no request."""

from typing import Any

from markupsafe import Markup

from menagerie_scale.io.output.folders import Writer
from menagerie_scale.report.page import fill, render
from menagerie_scale.report.plots.methods import Plots
from menagerie_scale.report.sections import sections
from menagerie_scale.report.view import AuditData
from menagerie_scale.report.wording import animals
from menagerie_scale.report.wording.conclusion import conclusion, headline, scope
from menagerie_scale.report.wording.numbers import brief_share, interval, rate
from menagerie_scale.report.zoo_data import zoo_data
from menagerie_scale.text import plural


def report_files(result: AuditData, plots: Plots) -> tuple[Writer, Writer]:
    """Writers of the page and of the zoo plot as PNG."""
    zoo = plots.zoo()
    first, *others = [source.name for source in result.provenance.sources] or ["scores"]
    body = sections(result, plots)
    page = render(
        "Biometric menagerie audit",
        f"{first} and {plural(len(others), 'other source')}" if others else first,
        body,
        "audit.html",
        **_overview(result),
        layout=plots.zoo_layout,
        zoo_svg=Markup(zoo.inline_svg("zoo")),
        zoo_data=zoo_data(result, plots.zoo_layout, body),
    ).encode()
    return (lambda stream: stream.write(page)), zoo.writer("png")


def notebook_html(result: AuditData, plots: Plots) -> str:
    """The first screen and the zoo plot, with no script."""
    zoo = Markup(plots.zoo().inline_svg("zoo"))
    return fill("notebook.html", **_overview(result), zoo_svg=zoo)


def _overview(result: AuditData) -> dict[str, Any]:
    counts, eer = result.counts, result.eer
    return {
        "headline": headline(result),
        "conclusion": conclusion(result),
        "banners": [banner for view in result.views() if (banner := view.banner())],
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
