"""report.html: one file, which opens offline and makes no request."""

from typing import Any

import numpy as np
from markupsafe import Markup

from menagerie_scale.io.output.folders import Writer
from menagerie_scale.report.page import fill, render
from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.methods import Plots
from menagerie_scale.report.plots.zoo_layout import Axis, ZooLayout
from menagerie_scale.report.sections import sections
from menagerie_scale.report.view import AuditData
from menagerie_scale.report.wording import animals
from menagerie_scale.report.wording.conclusion import conclusion, headline, scope
from menagerie_scale.report.wording.numbers import brief_share, interval, rate
from menagerie_scale.stats.arrays import Floats
from menagerie_scale.text import plural, visible

_COUNTS = ("genuine_count", "genuine_errors", "impostor_count", "impostor_errors")


def report_files(result: AuditData, plots: Plots) -> tuple[Writer, Writer]:
    """Writers of the page and of the zoo plot as PNG."""
    zoo = plots.zoo()
    first, *others = [source.name for source in result.provenance.sources] or ["scores"]
    page = render(
        "Biometric menagerie audit",
        f"{first} and {plural(len(others), 'other source')}" if others else first,
        sections(result, plots),
        "audit.html",
        **_overview(result),
        layout=plots.zoo_layout,
        zoo_svg=Markup(zoo.inline_svg("zoo")),
        zoo_data=_zoo_data(plots.zoo_layout),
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


def _zoo_data(layout: ZooLayout) -> dict[str, Any]:
    """The zoo plot as data for the page's script."""
    return {
        "across": layout.across._asdict(),
        "up": layout.up._asdict(),
        "corners": [corner._asdict() for corner in layout.corners],
        "ids": [visible(text) for text in layout.shown["subject_id"].to_pylist()],
        "x": _rounded(layout.x, layout.across),
        "y": _rounded(layout.y, layout.up),
        **{name: layout.shown[name].to_pylist() for name in _COUNTS},
        "dotSize": layout.dot_size,
        "density": None if layout.density is None else layout.opacity.round(2).tolist(),
        "densityColour": palette.DENSITY,
        "colourings": [
            [
                {**series._asdict(), "members": np.flatnonzero(series.members).tolist()}
                for series in layout.series(by)
            ]
            for by in [None, *layout.groups]
        ],
        "groups": [
            {
                "column": visible(column),
                "names": [visible(name) for name in grouping.names],
                "numbers": layout.group_numbers(column).tolist(),
            }
            for column, grouping in layout.groups.items()
        ],
    }


def _rounded(values: Floats, axis: Axis) -> list[float]:
    """To a hundred-thousandth of the axis, which halves the size of the page's data."""
    decimals = 5 - int(np.floor(np.log10(abs(axis.ends[1] - axis.ends[0]))))
    return [round(value, decimals) for value in values.tolist()]
