"""Error rates by group, and the FMR between groups."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.ticker import LogLocator, NullLocator

from menagerie_scale.analyses.groups.result import Grouping
from menagerie_scale.analyses.groups.view import GroupsView
from menagerie_scale.analyses.groups.wording import largest
from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing, NothingToDraw, as_percentages, drawing
from menagerie_scale.report.plots.methods import Plots
from menagerie_scale.report.plots.part_rates import MOST_ROWS, chosen_column, draw_rates
from menagerie_scale.report.plots.zoo import draw_zoo
from menagerie_scale.report.view import file_endings
from menagerie_scale.report.wording.numbers import share
from menagerie_scale.text import clipped

_MOST_IN_MATRIX, _MOST_ANNOTATED = 24, 12
_SHADES = LinearSegmentedColormap.from_list("fmr", ["#e9e6f6", "#9488d0", palette.GENUINE])


class GroupPlots(Plots):
    def zoo(self, by: str | None = None) -> Drawing:
        """Draw the zoo plot, coloured by animal or, with `by`, by the groups in that column."""
        column = None if by is None else self._column(by)
        if column is not None and column not in self.audit.colourings():
            raise NothingToDraw(f"Pseudonyms withhold each subject's group by {column}.")
        return draw_zoo(self.zoo_layout, column)

    def group_rates(self, by: str | None = None) -> Drawing:
        """Draw each group's FMR and FNMR, with intervals, for a column: by default the first."""
        column = self._column(by)
        grouping = self._groupings[column]
        names = largest(grouping, MOST_ROWS)
        caption = f"By {clipped(column)}{_which(names, grouping)}"
        rates = {name: grouping.rates[name] for name in names}
        return draw_rates(rates, self.audit.system_threshold, caption)

    def fmr_matrix(self, by: str | None = None) -> Drawing:
        """Draw the FMR of each group's probes against each group's references."""
        column = self._column(by)
        return _draw_fmr_matrix(self._groupings[column], column)

    @property
    def _groupings(self) -> dict[str, Grouping]:
        return dict(self.audit.analyses["groups"])

    def _column(self, by: str | None) -> str:
        if not (columns := list(self._groupings)):
            raise NothingToDraw("This audit has no groups. Run it with --groups FILE --by COLUMN.")
        return chosen_column(columns, by, "groups")

    def _by_file(self) -> dict[str, Callable[[], Drawing]]:
        makers = super()._by_file()
        # These are drawn once for each column.
        makers = {stem: draw for stem, draw in makers.items() if stem not in GroupsView.plot_files}
        for column, ending in file_endings(list(self._groupings)).items():
            makers[f"zoo{ending}"] = partial(self.zoo, column)
            makers[f"group-rates{ending}"] = partial(self.group_rates, column)
            makers[f"fmr-matrix{ending}"] = partial(self.fmr_matrix, column)
        return makers


def _which(names: list[str], grouping: Grouping) -> str:
    total = len(grouping.rates)
    return f" (the largest {len(names)} of {total} groups)" if len(names) < total else ""


def _draw_fmr_matrix(grouping: Grouping, column: str) -> Drawing:
    names, matrix = largest(grouping, _MOST_IN_MATRIX), grouping.matrix
    places = [matrix.groups.index(name) for name in names]
    fmr = np.array(matrix.fmr, dtype=float)[np.ix_(places, places)]
    rates = fmr[fmr > 0] if (fmr > 0).any() else np.ones(1)
    # At least a decade, so that a trifling difference does not run from pale to dark.
    room = max(1, np.sqrt(10 * rates.min() / rates.max()))
    norm = LogNorm(rates.min() / room, min(1, rates.max() * room))
    labels = [clipped(name, 18) for name in names]
    panels = np.clip(0.4 + 0.15 * len(names), 1, 2)
    slanted = max(map(len, labels)) * len(names) > 50 * panels - 22
    with drawing((2.2 if slanted else 1.4) + min(0.36 * len(names), 4.8), panels) as figure:
        axes = figure.add_subplot()
        cells = np.arange(len(names) + 1) - 0.5
        colours = _SHADES.with_extremes(bad="white", under="#f5f6f8")
        shown = np.where(fmr == 0, (norm.vmin or 1) / 2, fmr)
        mesh = axes.pcolormesh(cells, cells, shown, cmap=colours, norm=norm, ec="white", lw=1)
        if len(names) <= _MOST_ANNOTATED:
            for row, at in np.argwhere(~np.isnan(fmr)):
                ink = "white" if norm(shown[row, at]) > 0.62 else palette.INK
                axes.text(at, row, share(fmr[row, at]), c=ink, size=8.5, ha="center", va="center")
        else:
            bar = figure.colorbar(mesh, ticks=LogLocator(subs=(1, 3)), aspect=30, pad=0.02)
            bar.ax.yaxis.set_minor_locator(NullLocator())
            as_percentages(bar.ax.yaxis)
        axes.set_xticks(range(len(names)), labels)
        if slanted:
            axes.set_xticklabels(labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), labels)
        axes.set(xlabel="Reference's group", ylabel="Probe's group", ylim=cells[[-1, 0]])
        axes.tick_params(length=0, labelcolor=palette.INK)
        axes.spines[:].set(visible=True, color=palette.RULE)
        figure.suptitle(f"FMR by {clipped(column)}{_which(names, grouping)}")
        if np.isnan(fmr).any():
            figure.supxlabel("Blank: no comparisons", color=palette.MUTED)
    return figure
