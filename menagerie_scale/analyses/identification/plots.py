"""The CMC, and FNIR against FPIR."""

import numpy as np
from matplotlib.ticker import NullLocator

from menagerie_scale.analyses.identification.result import Identification
from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing, NothingToDraw, as_percentages, drawing
from menagerie_scale.report.plots.det import deviates, drawable, frame_det
from menagerie_scale.report.plots.methods import Plots
from menagerie_scale.stats.arrays import Floats

_MOST_RANKS_DRAWN = 400


class IdentificationPlots(Plots):
    def cmc(self) -> Drawing:
        """Draw the cumulative match characteristic."""
        found = self.audit.analyses["identification"]
        if not (found and found.cmc):
            raise NothingToDraw("A CMC needs --identification, and probes of enrolled subjects.")
        return _draw_cmc(found)

    def open_set(self) -> Drawing:
        """Draw the FNIR against the FPIR."""
        found = self.audit.analyses["identification"]
        if not (found and len(set(_open_set_rates(found)[0])) > 1):
            raise NothingToDraw(
                "An open-set curve needs --identification, probes of subjects who are not "
                "enrolled, and thresholds that give both kinds of error."
            )
        return _draw_open_set(found)


def _draw_cmc(found: Identification) -> Drawing:
    with drawing(3.2) as figure:
        axes = figure.add_subplot()
        last = max(len(found.cmc), 5)
        ranks = np.unique(np.geomspace(1, last, _MOST_RANKS_DRAWN).round().astype(int))
        shares = [found.cmc[min(rank, len(found.cmc)) - 1] for rank in ranks]
        marker = "o" if last <= 30 else None
        axes.plot(ranks, shares, color=palette.GENUINE, marker=marker)
        axes.set(xscale="log", xlabel="Rank", ylabel="Probes whose mate is within the rank")
        steps = range(1, 10) if last <= 10 else (1, 2, 5) if last <= 2000 else (1,)
        ticks = [
            tick for power in range(10) for step in steps if (tick := step * 10**power) <= last
        ]
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        low = min(shares[0], 0.99)
        axes.set_ylim(low - (1 - low) / 20, 1 + (1 - low) / 20)
        as_percentages(axes.yaxis)
        axes.grid(True)
    return figure


def _open_set_rates(found: Identification) -> Floats:
    points = [(point.fpir or 0.0, point.fnir or 0.0) for point in found.open_set]
    return drawable(np.array(points).reshape(-1, 2).T)


def _draw_open_set(found: Identification) -> Drawing:
    with drawing(3.8) as figure:
        axes = figure.add_subplot()
        rates = _open_set_rates(found)
        axes.plot(*map(deviates, rates), color=palette.GENUINE, marker="o", markersize=2.5)
        frame_det(axes, rates)
        axes.set_xlabel("False positive identification rate (FPIR)")
        axes.set_ylabel(f"False negative rate (FNIR) at rank {found.top}")
    return figure
