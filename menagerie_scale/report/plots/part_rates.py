"""The error rates of groups or conditions, with their intervals."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from menagerie_scale.io.columns import simplified
from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import (
    Drawing,
    NothingToDraw,
    as_percentages,
    drawing,
    side_by_side,
)
from menagerie_scale.stats.part_rates import Rates
from menagerie_scale.stats.rates import ErrorRates
from menagerie_scale.text import clipped

MOST_ROWS = 30
_WIDEST_LINEAR_RATIO = 20


def chosen_column(columns: list[str], by: str | None, what: str) -> str:
    if by in columns:
        return by
    for column in columns:
        if by is None or simplified(column) == simplified(by):
            return column
    raise NothingToDraw(f"This audit has no {what} by {by!r}. Choose from {columns}.")


def draw_rates(rates: Mapping[str, Rates], system: ErrorRates, caption: str) -> Drawing:
    names, groups = list(rates), list(rates.values())
    with drawing(1.35 + 0.24 * len(names), panels=2) as figure:
        left, right = side_by_side(figure)
        _rates(left, groups, "fmr", system.fmr, palette.IMPOSTOR)
        _rates(right, groups, "fnmr", system.fnmr, palette.GENUINE)
        for axes, title, note in (
            (left, "False accepts (FMR)", f"{caption},\nwith 95% intervals."),
            (right, "False rejects (FNMR)", "Dashed: the whole system.\nHollow: thin evidence."),
        ):
            axes.figure.suptitle(f"{title}, log scale" if axes.get_xscale() == "log" else title)
            axes.figure.supxlabel(note, color=palette.MUTED)
            axes.set_yticks(range(len(names)), [clipped(name, 21) for name in names])
            axes.set_ylim(len(names) - 0.4, -0.6)
    return figure


def _rates(axes: Axes, groups: list[Rates], kind: str, overall: float, colour: str) -> None:
    rows = np.flatnonzero([getattr(group, kind) is not None for group in groups])
    known = [groups[row] for row in rows]
    values = np.array([getattr(group, kind) for group in known])
    low, high = np.reshape([getattr(group, f"{kind}_interval") for group in known], (-1, 2)).T
    hollow = np.array([group.thin or getattr(group, f"{kind}_thin") for group in known], bool)
    marks = np.concatenate([values, high, [overall]])
    marks = marks[marks > 0] if marks.any() else np.ones(1)
    if marks.max() > _WIDEST_LINEAR_RATIO * marks.min():
        start = marks.min() / 3
        axes.set(xscale="log", xlim=(start, min(1, marks.max() * 1.3)))
        steps = (1, 3) if marks.max() < 100 * start else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=5))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        start = 0
        axes.set_xlim(0, marks.max() * 1.05)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    as_percentages(axes.xaxis)
    if overall > 0:
        axes.axvline(overall, color=palette.MUTED, linewidth=0.9, dashes=(5, 4))
    axes.hlines(rows, low.clip(start), high, color=colour, linewidth=1.3)
    # A logarithmic axis has no place for a rate of zero, which keeps only its interval.
    for chosen, face in ((~hollow, colour), (hollow, "white")):
        drawn = chosen & (values >= start)
        (dots,) = axes.plot(values[drawn], rows[drawn], "o", color=colour, mfc=face, ms=5.5)
        dots.set(clip_on=False, in_layout=False)
    axes.tick_params(axis="y", length=0, labelcolor=palette.INK)
    axes.grid(True, axis="x")
