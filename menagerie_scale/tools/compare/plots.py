"""The figures of a comparison."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import (
    Drawing,
    NothingToDraw,
    as_percentages,
    drawing,
    side_by_side,
)
from menagerie_scale.report.plots.det import deviates, drawable, frame_det, label_det, legend_below
from menagerie_scale.text import clipped
from menagerie_scale.tools.compare.result import ComparisonFigures, Pair, RankCorrelation
from menagerie_scale.tools.compare.tables import MEASURES, full_names, short_names

_HALF_STEP = 10 ** (1 / 40)
"""Half the way from one target FMR to the next."""
_LONGEST_LABEL = 44
_KEY = {1 / 8: "an eighth", 1 / 2: "half", 1: "same", 2: "twice", 8: "8 times"}
_SHADES = LinearSegmentedColormap.from_list("shades", [palette.ORDINARY, "white", palette.GENUINE])


class ComparisonPlots:
    """`comparison.plot`. Each method returns a new Matplotlib figure."""

    def __init__(self, comparison: ComparisonFigures) -> None:
        self._comparison = comparison

    def det(self) -> Drawing:
        """The DET curves with their 95% bands, under a strip that shows where one is best."""
        systems = self._comparison.systems
        rates = drawable(np.hstack([np.array([s.det.fmr, s.det.fnmr]) for s in systems]))
        if not rates.size:
            raise NothingToDraw("There is no DET curve: no threshold gives both kinds of error.")
        colours = dict(zip([system.name for system in systems], cycle(palette.SERIES)))
        with drawing(4.5 + 0.19 * len(systems)) as figure:
            strip, axes = figure.subplots(2, sharex=True, height_ratios=[1, 24])
            for system, line in zip(systems, cycle(["-", "--", "-."])):
                det = system.det
                colour = colours[system.name]
                x = deviates(det.target_fmr)
                ends = deviates(det.fnmr_low), deviates(det.fnmr_high)
                axes.fill_between(x, *ends, color=colour, alpha=0.15, linewidth=0)
                axes.plot(x, deviates(det.fnmr), line, color=colour)
            frame_det(axes, rates)
            label_det(axes)
            labels = [clipped(name, _LONGEST_LABEL) for name in full_names(self._comparison)]
            legend_below(figure, axes.lines, labels, "With 95% bands")
            self._strip(strip, colours)
        return figure

    def _strip(self, axes: Axes, colours: dict[str, str]) -> None:
        for each in self._comparison.ranges:
            ends = deviates([each.lowest_fmr / _HALF_STEP, each.highest_fmr * _HALF_STEP])
            colour = palette.RULE if each.better is None else colours[each.better]
            axes.axvspan(*ends, color=colour, linewidth=0)
        axes.set_axis_off()
        word = "better" if len(colours) == 2 else "best"
        title = f"The {word} system at each FMR;\ngrey where the scores do not show one"
        axes.set_title(title, fontsize=8.5, fontweight="normal", color=palette.MUTED)

    def ranks(self, pair: Pair | None = None) -> Drawing:
        """Subjects' ranks under one system against the other. Default: the first pair."""
        pair = pair or self._comparison.pairs[0]
        short = short_names(self._comparison)
        names = [
            n for n in ("genuine_mean", "impostor_mean") if pair.correlations[n].rho is not None
        ]
        if not names:
            raise NothingToDraw("Too few of the shared subjects differ in their mean scores.")
        with drawing(3.5, panels=len(names)) as figure:
            for axes, name in zip(side_by_side(figure), names, strict=True):
                found = pair.correlations[name]
                edges = np.linspace(0, 1, len(found.deciles) + 1)
                shades = axes.pcolormesh(
                    edges, edges, _against_chance(found).T, cmap=_SHADES, norm=LogNorm(1 / 8, 8)
                )
                axes.set_title(MEASURES[name])
                axes.set_xlabel(f"Rank under {short[pair.first]}")
                axes.set_ylabel(f"Rank under {short[pair.second]}")
                axes.set_aspect("equal")
                as_percentages(axes.xaxis)
                as_percentages(axes.yaxis)
                key = axes.figure.colorbar(shades, location="bottom", shrink=0.85, aspect=30)
                key.set_label("Subjects, against chance")
                key.set_ticks(list(_KEY), labels=list(_KEY.values()))
                key.minorticks_off()
        return figure


def _against_chance(found: RankCorrelation) -> np.ndarray:
    """One is added above and below, so that a cell with few subjects to expect stays pale."""
    counts = np.array(found.deciles, float)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / found.subjects
    return np.asarray((counts + 1) / (expected + 1))
