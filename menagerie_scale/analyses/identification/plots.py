"""The CMC, and FNIR against FPIR."""

import numpy as np
from matplotlib.ticker import NullLocator

from menagerie_scale.analyses.identification.result import Identification
from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing, as_percentages, drawing

_MOST_RANKS_DRAWN = 400


def draw_cmc(found: Identification) -> Drawing:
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
