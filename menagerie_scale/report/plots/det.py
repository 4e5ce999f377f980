"""Detection error trade-off curves, on normal-deviate axes."""

from collections.abc import Callable, Iterable
from statistics import NormalDist

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from numpy.typing import ArrayLike

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing, drawing
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.stats.arrays import Floats
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.rates import ErrorRates

_DECADES = [10.0**-power for power in range(2, 15)]
_TICKS = [0.1, 0.5, *_DECADES, 0.9, 0.99, 0.999, 0.2, 0.05, 0.02, 0.005, 0.002, 0.8, 0.3]
"""By priority: one that would crowd an earlier one is left out."""
_NEAREST_TO_ZERO = 1e-15


def deviates(rates: ArrayLike) -> Floats:
    """Rates of 0 and 1 land far outside any frame."""
    inside = np.clip(np.atleast_1d(rates), _NEAREST_TO_ZERO, 1 - _NEAREST_TO_ZERO)
    return np.array([NormalDist().inv_cdf(float(value)) for value in inside])


def det_rates(figures: Figures) -> Floats:
    """Rows of FMR and FNMR, at the points that normal-deviate axes can hold."""
    det, counts = figures.det, figures.counts
    errors = np.array([det.false_matches, det.false_non_matches])
    return drawable(errors / [[counts.impostor], [counts.genuine]])


def drawable(rates: Floats) -> Floats:
    return rates[:, ((rates > 0) & (rates < 1)).all(axis=0)]


def draw_det(figures: Figures) -> Drawing:
    with drawing(4.5) as figure:
        axes = figure.add_subplot()
        rates, system = det_rates(figures), figures.system_threshold
        axes.plot(*map(deviates, rates), color=palette.GENUINE)
        points = [p for p in figures.operating_points if p.fmr > 0 and 0 < p.fnmr < 1]
        for point in points:
            thin = point.fmr_thin or point.fnmr_thin
            label = "Operating point, under 30 errors" if thin else "Operating point"
            _point(axes, point, label, "o", palette.GENUINE, hollow=thin)
        name = "Given threshold" if system.source == "given" else "Equal errors"
        if 0 < system.fmr < 1 and 0 < system.fnmr < 1:
            _point(axes, system, name, "D", palette.IMPOSTOR, hollow=False)
        ends = [(p.fmr_interval, p.fnmr_interval) for p in [*points, system]]
        framed = np.hstack([rates, *(drawable(np.array(pair)) for pair in ends)])
        # An interval on a few errors reaches almost to zero, and would squeeze the curve aside.
        frame_det(axes, framed.clip(rates.min(axis=1, keepdims=True) / 10))
        label_det(axes)
        handles, labels = axes.get_legend_handles_labels()
        if keys := dict(zip(labels, handles, strict=True)):
            legend_below(figure, keys.values(), keys, "With 95% intervals")
    return figure


def _point(
    axes: Axes, point: ErrorRates, label: str, marker: str, colour: str, *, hollow: bool
) -> None:
    x, y = deviates([point.fmr, point.fnmr])
    axes.plot(deviates(point.fmr_interval), [y, y], color=colour, linewidth=0.9)
    axes.plot([x, x], deviates(point.fnmr_interval), color=colour, linewidth=0.9)
    face = "white" if hollow else colour
    axes.plot(x, y, marker, color=colour, markerfacecolor=face, markersize=5.5, label=label)


def legend_below(
    figure: Drawing, lines: Iterable[Artist], labels: Iterable[str], title: str
) -> None:
    """Inside so narrow a frame, it would cover the curves."""
    figure.legend(lines, labels, title=title, alignment="left", loc="outside lower center")


def label_det(axes: Axes) -> None:
    axes.set_xlabel("False match rate (FMR): impostors accepted")
    axes.set_ylabel("False non-match rate (FNMR): genuine rejected")


def frame_det(axes: Axes, rates: Floats) -> None:
    """Rates over one half are of no interest, unless the curve lies there."""
    fmr, fnmr = rates if rates.size else np.array([[0.001, 0.5]] * 2)
    useful = fmr <= max(0.5, np.median(fmr))
    axes.set_xlim(*_ticks(axes.xaxis, fmr[useful], lambda label: (len(label) + 2) / 44))
    axes.set_ylim(*_ticks(axes.yaxis, fnmr[useful], lambda _: 1 / 14))
    axes.grid(True)


def _ticks(axis: Axis, rates: Floats, share: Callable[[str], float]) -> tuple[float, float]:
    """`share` gives the part of the axis's length that a label needs."""
    low, high = deviates([rates.min(), rates.max()])
    room = max(0.15, (1.3 - (high - low)) / 2)
    low, high = low - room, high + room
    chosen: dict[float, str] = {}
    for tick, place in zip(_TICKS, deviates(_TICKS), strict=True):
        label = rate(tick, 1)
        if low <= place <= high and all(
            abs(place - at) / (high - low) > (share(label) + share(other)) / 2
            for at, other in chosen.items()
        ):
            chosen[place] = label
    axis.set_ticks(list(chosen), list(chosen.values()))
    return low, high
