"""A Matplotlib figure in the product's style, whatever the user's own settings are."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import matplotlib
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
    "font.size": 9.5,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "text.color": INK,
    # Group names are users' text, in which $ is no more than a dollar.
    "text.parse_math": False,
    "xtick.color": MUTED,
    "xtick.labelsize": 8.5,
    "ytick.color": MUTED,
    "ytick.labelsize": 8.5,
}
_WIDTH = 8.4
_SETTINGS_LOCK = threading.RLock()


class Drawing(Figure):
    """A figure that needs neither pyplot nor a display, and shows itself in a notebook."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def writer(self, kind: str) -> Writer:
        """For a file in an output folder: "png", "pdf" or "svg"."""
        return partial(self.savefig, format=kind, metadata={"Creator": SEALED_MARK})

    def inline_svg(self, name: str) -> str:
        """For a page that holds others too. Text stays text, set in the browser's fonts."""
        stream = io.StringIO()
        with _styled({"svg.fonttype": "none", "svg.hashsalt": name}):
            super().savefig(stream, format="svg", dpi=150)
        svg = stream.getvalue()
        unwanted = r'<metadata>.*?</metadata>|<style.*?</style>|(?<=<g) id="[^"]*"'
        return re.sub(unwanted, "", svg[svg.index("<svg") :], flags=re.DOTALL)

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
def drawing(height: float) -> Iterator[Drawing]:
    """All are equally wide, so that their text is equally large on a page. Inches."""
    with _styled():
        yield Drawing(figsize=(_WIDTH, height), layout="constrained")


class NothingToDraw(InputError):
    """The audit lacks the data for this figure."""


def if_drawable(draw: Callable[[], Drawing]) -> Drawing | None:
    try:
        return draw()
    except NothingToDraw:
        return None
