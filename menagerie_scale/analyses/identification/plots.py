"""The CMC, FNIR against FPIR, and FPIR against the size of the gallery."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import NullLocator

from menagerie_scale.analyses.identification.result import Identification, Projection
from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import (
    Drawing,
    NothingToDraw,
    as_percentages,
    drawing,
    side_by_side,
)
from menagerie_scale.report.plots.det import deviates, drawable, frame_det
from menagerie_scale.report.plots.methods import Plots
from menagerie_scale.stats.arrays import Floats

_MOST_RANKS_DRAWN = 400


class SearchPlots:
    """Each method returns a new Matplotlib figure."""

    def __init__(self, found: Identification | None) -> None:
        self._found = found

    def cmc(self) -> Drawing:
        """Draw the cumulative match characteristic."""
        if not (self._found and self._found.cmc):
            raise NothingToDraw("A CMC needs --identification, and probes of enrolled subjects.")
        return _draw_cmc(self._found)

    def open_set(self) -> Drawing:
        """Draw the FNIR against the FPIR."""
        if not (self._found and len(set(_open_set_rates(self._found)[0])) > 1):
            raise NothingToDraw(
                "An open-set curve needs --identification, searches of a whole gallery, and "
                "thresholds that give both kinds of error."
            )
        return _draw_open_set(self._found)

    def projection(self) -> Drawing:
        """Draw the FPIR, and the false candidates a search, against the size of the gallery."""
        if not (self._found and any(each.fpir for each in self._found.gallery_curve)):
            raise NothingToDraw(
                "A projection needs --identification, and false candidates from a whole gallery."
            )
        return _draw_projection(self._found.gallery_curve, self._found.gallery_size or 1)


class IdentificationPlots(Plots, SearchPlots):
    @property
    def _found(self) -> Identification | None:  # type: ignore[override]
        found: Identification | None = self.audit.analyses["identification"]
        return found


def _draw_cmc(found: Identification) -> Drawing:
    with drawing(3.2) as figure:
        axes = figure.add_subplot()
        # A list that ends says nothing of the later ranks.
        last = max(len(found.cmc), 5 if found.kind in ("whole", "partial") else 1)
        ranks = np.unique(np.geomspace(1, last, _MOST_RANKS_DRAWN).round().astype(int))
        shares = [found.cmc[min(rank, len(found.cmc)) - 1] for rank in ranks]
        marker = "o" if last <= 30 else None
        axes.plot(ranks, shares, color=palette.GENUINE, marker=marker)
        axes.set(xscale="log", xlabel="Rank", ylabel="Searches whose mate is within the rank")
        steps = range(1, 10) if last <= 10 else (1, 2, 5) if last <= 200 else (1,)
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
    with drawing(3.4) as figure:
        axes = figure.add_subplot()
        rates = _open_set_rates(found)
        axes.plot(*map(deviates, rates), color=palette.GENUINE, marker="o", markersize=2.5)
        if (given := found.at_threshold) and given.fpir and given.fnir:
            point = map(deviates, (given.fpir, given.fnir))
            axes.plot(*point, "D", color=palette.INK, label="The given threshold")
            figure.legend(loc="outside lower center")
        frame_det(axes, rates)
        axes.set_xlabel("False positive identification rate (FPIR)")
        axes.set_ylabel(f"False negative rate (FNIR) at rank {found.top}")
    return figure


def _draw_projection(curve: Sequence[Projection], trial_size: int) -> Drawing:
    sizes = np.array([each.gallery_size for each in curve])
    first_beyond = np.count_nonzero(sizes <= trial_size)
    with drawing(3.6, panels=2) as figure:
        left, right = side_by_side(figure)
        for axes, name, title in (
            (left, "fpir", "FPIR"),
            (right, "selectivity", "False candidates a search"),
        ):
            values = np.array([getattr(each, name) for each in curve], float)
            ends = np.array([getattr(each, f"{name}_interval") for each in curve]).T
            axes.fill_between(sizes, *ends, color=palette.IMPOSTOR, alpha=0.2, linewidth=0)
            axes.plot(
                sizes[:first_beyond],
                values[:first_beyond],
                "o-",
                color=palette.IMPOSTOR,
                label="Within the trial",
            )
            if first_beyond < len(sizes):
                beyond = slice(first_beyond - 1, None)
                axes.plot(
                    sizes[beyond], values[beyond], "--", color=palette.IMPOSTOR, label="Projected"
                )
            axes.set(xscale="log", yscale="log", xlabel="Subjects in the gallery", title=title)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(
                    lambda value, _: f"{value:g}" if value < 1e4 else f"1e{np.log10(value):.0f}"
                )
                axis.set_minor_locator(NullLocator())
            axes.grid(True)
        as_percentages(left.yaxis)
        left.legend(loc="lower right")
    return figure
