"""The genuine and impostor score distributions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from menagerie_scale.figures import Figures
from menagerie_scale.measurements import Floats
from menagerie_scale.plots import palette
from menagerie_scale.plots.canvas import Drawing, as_percentages, drawing
from menagerie_scale.wording.numbers import plural

_MOST_BINS = 100


def draw_distributions(figures: Figures) -> Drawing:
    with drawing(3.5) as figure:
        linear, logarithmic = figure.subplots(1, 2)
        edges, shares = _bins(figures)
        for axes in (linear, logarithmic):
            _classes(axes, figures, edges, shares)
        linear.set(title="Linear scale", ylabel="Share of the class in each bin")
        linear.set_ylim(bottom=0)
        drawn = shares[shares > 0]
        logarithmic.set(title="Logarithmic scale: the tails", yscale="log")
        logarithmic.set_ylim(min(drawn.min(initial=1) / 2, 0.005), drawn.max(initial=0.1) * 2)
        as_percentages(linear.yaxis)
        as_percentages(logarithmic.yaxis)
        logarithmic.yaxis.set_minor_locator(NullLocator())
        figure.legend(*linear.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _bins(figures: Figures) -> tuple[Floats, Floats]:
    """Edges, and each class's shares. Neighbouring bins are joined until the outline is calm."""
    histogram = figures.distributions.histogram
    edges = np.array(histogram.edges)
    counts = np.array([histogram.genuine, histogram.impostor])
    inside = counts[:, 1:-1]
    wanted = np.clip(np.sqrt(counts.sum(axis=1).min()), 30, _MOST_BINS)
    step = max(1, round(inside.shape[1] / wanted))
    starts = np.arange(0, inside.shape[1], step)
    shares = np.add.reduceat(inside, starts, axis=1) / counts.sum(axis=1, keepdims=True)
    return np.append(edges[starts], edges[-1]), shares


def _classes(axes: Axes, figures: Figures, edges: Floats, shares: Floats) -> None:
    names, colours = ("Genuine", "Impostor"), (palette.GENUINE, palette.IMPOSTOR)
    for name, colour, heights in zip(names, colours, shares, strict=True):
        steps = np.repeat(edges, 2), np.concatenate([[0], np.repeat(heights, 2), [0]])
        axes.fill(*steps, facecolor=(colour, 0.18), edgecolor=colour, linewidth=1.1, label=name)
    if figures.degrees_of_freedom and (fit := figures.degrees_of_freedom.fit):
        limits = axes.get_xlim()
        axes.plot(
            fit.scores,
            np.array(fit.density) * (edges[1] - edges[0]),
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
