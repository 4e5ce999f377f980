"""The genuine and impostor score distributions."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing, drawing, side_by_side
from menagerie_scale.stats.arrays import Floats
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import plural

_MOST_BINS = 90


class _Outline(NamedTuple):
    edges: Floats
    density: Floats


def draw_distributions(figures: Figures) -> Drawing:
    histogram = figures.distributions.histogram
    outlines = [_outline(histogram.edges, c) for c in (histogram.genuine, histogram.impostor)]
    heights = np.concatenate([outline.density[outline.density > 0] for outline in outlines])
    fitted = figures.degrees_of_freedom and figures.degrees_of_freedom.fit
    with drawing(3.5, panels=2) as figure:
        linear, logarithmic = side_by_side(figure)
        for axes in (linear, logarithmic):
            _classes(axes, figures, outlines)
            axes.figure.legend(loc="outside lower center", ncols=2 if fitted else 3)
        linear.set(title="Linear scale", ylabel="Density", ylim=(0, None))
        logarithmic.set(title="Logarithmic scale: the tails", yscale="log")
        if heights.size:
            logarithmic.set_ylim(min(heights.min() / 2, heights.max() / 100), heights.max() * 2)
        logarithmic.yaxis.set_major_formatter("{x:g}")
        logarithmic.yaxis.set_minor_locator(NullLocator())
    return figure


def _outline(edges: tuple[float, ...], counts: tuple[int, ...]) -> _Outline:
    """Over the bins that this class occupies, joined so that most hold several scores."""
    inside = np.array(counts[1:-1])
    if not len(occupied := np.flatnonzero(inside)):
        return _Outline(np.array(edges[:1]), np.empty(0))
    first, stop = occupied[0], occupied[-1] + 1
    wanted = np.clip(np.sqrt(sum(counts)), 10, _MOST_BINS)
    starts = np.arange(first, stop, max(1, round((stop - first) / wanted)))
    joined = np.array(edges)[[*starts, stop]]
    shares = np.add.reduceat(inside[:stop], starts) / sum(counts)
    return _Outline(joined, shares / np.diff(joined))


def _classes(axes: Axes, figures: Figures, outlines: list[_Outline]) -> None:
    names, colours = ("Genuine", "Impostor"), (palette.GENUINE, palette.IMPOSTOR)
    for name, colour, (edges, density) in zip(names, colours, outlines, strict=True):
        steps = np.repeat(edges, 2), np.concatenate([[0], np.repeat(density, 2), [0]])
        axes.fill(*steps, facecolor=(colour, 0.18), edgecolor=colour, linewidth=1.1, label=name)
    if figures.degrees_of_freedom and (fit := figures.degrees_of_freedom.fit):
        limits = axes.get_xlim()
        axes.plot(
            fit.scores,
            fit.density,
            color=palette.INK,
            linewidth=1,
            linestyle=":",
            label=f"Binomial fit, {plural(fit.trials, 'trial')}",
        )
        axes.set_xlim(limits)
    threshold = figures.system_threshold.threshold
    axes.axvline(threshold, color=palette.MUTED, linewidth=0.9, dashes=(5, 4), label="Threshold")
    similarity = figures.polarity == "similarity"
    axes.set_xlabel("Score  (more alike →)" if similarity else "Distance  (← more alike)")
