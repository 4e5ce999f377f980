"""A Matplotlib figure in the product's style, whatever the user's own settings are."""

import io
import math
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from menagerie_scale.errors import InputError
from menagerie_scale.io.output.folders import Writer
from menagerie_scale.io.output.marks import SEALED_MARK
from menagerie_scale.report.plots.palette import INK, MUTED, RULE

_STYLE: dict[Any, Any] = {
    **{key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"},
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.formatter.limits": (-4, 6),
    "axes.labelcolor": INK,
    "axes.labelpad": 7,
    "axes.linewidth": 0.7,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "figure.labelsize": 8.5,
    "figure.titlesize": 10,
    "figure.titleweight": "bold",
    "font.size": 9.5,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "pdf.fonttype": 42,
    "text.color": INK,
    # Group names are users' text, in which $ is no more than a dollar.
    "text.parse_math": False,
    "xtick.color": MUTED,
    "xtick.labelsize": 8.5,
    "ytick.color": MUTED,
    "ytick.labelsize": 8.5,
}
_PANEL_WIDTH = 4.2
"""In inches. Across a phone, a panel's smallest text, of 8.5 points, is 10 pixels high."""
_LEAST_DPI, _LEAST_PIXELS_ACROSS = 200, 1680
_SETTINGS_LOCK = threading.RLock()


class Drawing(Figure):
    """A figure that needs neither pyplot nor a display, and shows itself in a notebook."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        dpi = max(_LEAST_DPI, math.ceil(_LEAST_PIXELS_ACROSS / self.get_figwidth()))
        with _styled({"savefig.dpi": dpi}):
            super().savefig(*arguments, **options)

    def writer(self, kind: str) -> Writer:
        """For a file in an output folder: "png", "pdf" or "svg"."""
        return partial(self.savefig, format=kind, metadata={"Creator": SEALED_MARK})

    def inline_svg(self, name: str) -> str:
        """For a page that holds others too. Text stays text, set in the browser's fonts.

        Each panel becomes an SVG of its own, so that a narrow page can set one below the other.
        """
        stream = io.StringIO()
        with _styled({"svg.fonttype": "none", "svg.hashsalt": name, "savefig.format": "svg"}):
            # Left to lay it out, savefig would draw it all twice.
            if engine := self.get_layout_engine():
                engine.execute(self)
                self.set_layout_engine(None)
            super().savefig(stream, dpi=150, transparent=True)
        inches = self.get_figwidth() / max(1, len(self.subfigs))
        width, height = 72 * inches, 72 * self.get_figheight()

        def start(panel: int) -> str:
            return f'<svg viewBox="{panel * width:g} 0 {width:g} {height:g}">'

        svg = stream.getvalue()
        for panel in range(1, len(self.subfigs)):
            svg = svg.replace(f'<g id="panel-{panel}">', f"</g></svg>{start(panel)}<g><g>")
        unwanted = r'^.*?</metadata>|<style.*?</style>|(?<=<g) id="[^"]*"|(?<=\n) +'
        svg = start(0) + re.sub(unwanted, "", svg, flags=re.DOTALL)
        return f'<div class="scroll panels" style="--panels: {inches / _PANEL_WIDTH:g}">{svg}</div>'

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=100)
        return stream.getvalue()


@contextmanager
def _styled(more: dict[Any, Any] | None = None) -> Iterator[None]:
    """Threads take turns, or one would restore another's style in place of the user's settings."""
    with _SETTINGS_LOCK, matplotlib.rc_context(_STYLE | (more or {})), warnings.catch_warnings():
        # The font lacks some scripts, and Matplotlib would warn of each character.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def as_percentages(axis: Axis) -> None:
    """Ticks in the margin beyond 0% or 100% get no label."""

    def label(value: float, _: float) -> str:
        digits = f"{100 * value:.10f}".rstrip("0").rstrip(".")
        return f"{digits.lstrip('-')}%" if 0 <= float(digits) <= 100 else ""

    axis.set_major_formatter(label)


@contextmanager
def drawing(height: float, panels: float = 1) -> Iterator[Drawing]:
    """The height is in inches. A phone scrolls sideways through one that is wider than a panel."""
    with _styled():
        yield Drawing(figsize=(panels * _PANEL_WIDTH, height), layout="constrained")


def side_by_side(figure: Drawing) -> list[Axes]:
    """Fill the width with panels. Each needs its own labels, for a phone shows them apart."""
    count = round(figure.get_figwidth() / _PANEL_WIDTH)
    cells = figure.add_gridspec(1, count, wspace=0)
    return [figure.add_subfigure(cells[at], gid=f"panel-{at}").add_subplot() for at in range(count)]


class NothingToDraw(InputError):
    """The audit lacks the data for this figure."""


def if_drawable(draw: Callable[[], Drawing]) -> Drawing | None:
    try:
        return draw()
    except NothingToDraw:
        return None
