"""Cumulative curves: of errors over subjects, and of mates over ranks."""

import numpy as np
from matplotlib.ticker import NullLocator, PercentFormatter

from menagerie_scale.figures import Concentration, Identification
from menagerie_scale.plots import palette
from menagerie_scale.plots.canvas import Drawing, drawing

_MOST_RANKS_DRAWN = 400


def draw_concentration(concentration: Concentration) -> Drawing:
    with drawing(3.9) as figure:
        axes = figure.add_subplot()
        for name, curve, colour, line in (
            ("False rejects", concentration.false_rejects, palette.GENUINE, "-"),
            ("False accepts", concentration.false_accepts, palette.IMPOSTOR, "--"),
        ):
            if curve:
                axes.plot(curve.subject_shares, curve.error_shares, line, color=colour, label=name)
        axes.plot([0, 1], [0, 1], ":", color=palette.MUTED, lw=1, label="If all had equally many")
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        axes.set(xlabel="Share of subjects, worst first", ylabel="Share of errors")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(True)
        axes.legend(loc="lower right")
    return figure


def draw_cmc(found: Identification) -> Drawing:
    with drawing(3.6) as figure:
        axes = figure.add_subplot()
        last = max(len(found.cmc), 5)
        ranks = np.unique(np.geomspace(1, last, _MOST_RANKS_DRAWN).round().astype(int))
        shares = [found.cmc[min(rank, len(found.cmc)) - 1] for rank in ranks]
        marker = "o" if last <= 30 else None
        axes.plot(ranks, shares, color=palette.GENUINE, drawstyle="steps-post", marker=marker)
        axes.set(xscale="log", xlabel="Rank", ylabel="Probes whose mate is within the rank")
        steps = (1, 2, 3, 5) if last <= 30 else (1, 2, 5) if last <= 2000 else (1,)
        ticks = [
            tick for power in range(10) for step in steps if (tick := step * 10**power) <= last
        ]
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        low = min(shares[0], 0.99)
        axes.set_ylim(low - (1 - low) / 20, 1 + (1 - low) / 20)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(True)
    return figure
