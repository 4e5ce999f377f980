"""Error rates by group, and the FMR between groups."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from menagerie_scale.analyses.groups.result import Grouping, GroupRates
from menagerie_scale.analyses.groups.view import GroupsView, file_endings
from menagerie_scale.analyses.groups.wording import largest
from menagerie_scale.io.columns import simplified
from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing, NothingToDraw, as_percentages, drawing
from menagerie_scale.report.plots.methods import Plots
from menagerie_scale.report.plots.zoo import draw_zoo
from menagerie_scale.report.wording.numbers import share
from menagerie_scale.stats.rates import ErrorRates
from menagerie_scale.text import clipped

_MOST_ROWS, _MOST_IN_MATRIX, _MOST_ANNOTATED = 30, 24, 12
_WIDEST_LINEAR_RATIO = 20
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
        return _draw_group_rates(self._groupings[column], self.audit.system_threshold, column)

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
        if by in columns:
            return by
        for column in columns:
            if by is None or simplified(column) == simplified(by):
                return column
        raise NothingToDraw(f"This audit has no groups by {by!r}. Choose from {columns}.")

    def _by_file(self) -> dict[str, Callable[[], Drawing]]:
        makers = super()._by_file()
        # These are drawn once for each column.
        makers = {stem: draw for stem, draw in makers.items() if stem not in GroupsView.plot_files}
        for column, ending in file_endings(list(self._groupings)).items():
            makers[f"zoo{ending}"] = partial(self.zoo, column)
            makers[f"group-rates{ending}"] = partial(self.group_rates, column)
            makers[f"fmr-matrix{ending}"] = partial(self.fmr_matrix, column)
        return makers


def _draw_group_rates(grouping: Grouping, system: ErrorRates, column: str) -> Drawing:
    names = largest(grouping, _MOST_ROWS)
    groups = [grouping.rates[name] for name in names]
    with drawing(1.35 + 0.24 * len(names)) as figure:
        left, right = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.06})
        _rates(left, groups, "fmr", system.fmr, palette.IMPOSTOR)
        _rates(right, groups, "fnmr", system.fnmr, palette.GENUINE)
        for axes, title in ((left, "False accepts (FMR)"), (right, "False rejects (FNMR)")):
            axes.set_title(f"{title}, log scale" if axes.get_xscale() == "log" else title)
        left.set_yticks(range(len(names)), map(clipped, names))
        left.set_ylim(len(names) - 0.4, -0.6)
        figure.supxlabel(
            f"By {clipped(column)}{_which(names, grouping)}, with 95% intervals. "
            "Dashed: the whole system. Hollow: thin evidence.",
            fontsize=8.5,
            color=palette.MUTED,
        )
    return figure


def _which(names: list[str], grouping: Grouping) -> str:
    total = len(grouping.rates)
    return f" (the largest {len(names)} of {total} groups)" if len(names) < total else ""


def _rates(axes: Axes, groups: list[GroupRates], kind: str, overall: float, colour: str) -> None:
    known = [(row, group) for row, group in enumerate(groups) if getattr(group, kind) is not None]
    rows = np.array([row for row, _ in known])
    values = np.array([getattr(group, kind) for _, group in known])
    low, high = np.reshape([getattr(g, f"{kind}_interval") for _, g in known], (-1, 2)).T
    hollow = np.array([g.thin or getattr(g, f"{kind}_thin") for _, g in known], dtype=bool)
    marks = np.concatenate([values, high, [overall]])
    marks = marks[marks > 0] if marks.any() else np.ones(1)
    if marks.max() > _WIDEST_LINEAR_RATIO * marks.min():
        start = marks.min() / 3
        axes.set(xscale="log", xlim=(start, min(1, marks.max() * 1.3)))
        steps = (1, 2, 5) if marks.max() < 200 * start else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=6))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        start = 0
        axes.set_xlim(0, marks.max() * 1.05)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    as_percentages(axes.xaxis)
    if overall > 0:
        axes.axvline(overall, color=palette.MUTED, linewidth=0.9, dashes=(5, 4))
    axes.hlines(rows, low.clip(start), high, color=colour, linewidth=1.3)
    # A logarithmic axis has no place for a rate of zero, which keeps only its interval.
    for chosen, face in ((~hollow, colour), (hollow, "white")):
        drawn = chosen & (values >= start)
        (dots,) = axes.plot(values[drawn], rows[drawn], "o", color=colour, mfc=face, ms=5.5)
        dots.set(clip_on=False, in_layout=False)
    axes.tick_params(axis="y", length=0, labelcolor=palette.INK, labelsize=9)
    axes.grid(True, axis="x")


def _draw_fmr_matrix(grouping: Grouping, column: str) -> Drawing:
    names, matrix = largest(grouping, _MOST_IN_MATRIX), grouping.matrix
    places = [matrix.groups.index(name) for name in names]
    fmr = np.array(matrix.fmr, dtype=float)[np.ix_(places, places)]
    rates = fmr[fmr > 0] if (fmr > 0).any() else np.ones(1)
    # At least a decade, so that a trifling difference does not run from pale to dark.
    room = max(1, np.sqrt(10 * rates.min() / rates.max()))
    norm = LogNorm(rates.min() / room, min(1, rates.max() * room))
    labels = [clipped(name, 18) for name in names]
    slanted = max(map(len, labels)) * len(names) > 60
    with drawing(1.3 + (0.6 if slanted else 0) + min(0.36 * len(names), 4.8)) as figure:
        axes = figure.add_subplot()
        cells = np.arange(len(names) + 1) - 0.5
        colours = _SHADES.with_extremes(bad="white", under="#f5f6f8")
        shown = np.where(fmr == 0, (norm.vmin or 1) / 2, fmr)
        mesh = axes.pcolormesh(cells, cells, shown, cmap=colours, norm=norm, ec="white", lw=1)
        if len(names) <= _MOST_ANNOTATED:
            for row, at in np.argwhere(~np.isnan(fmr)):
                ink = "white" if norm(shown[row, at]) > 0.62 else palette.INK
                size = 9 if len(names) <= 7 else 7.5
                axes.text(at, row, share(fmr[row, at]), c=ink, size=size, ha="center", va="center")
        else:
            bar = figure.colorbar(mesh, ticks=LogLocator(subs=(1, 3)), aspect=30, pad=0.02)
            bar.ax.yaxis.set_minor_locator(NullLocator())
            as_percentages(bar.ax.yaxis)
        axes.set_xticks(range(len(names)), labels)
        if slanted:
            axes.set_xticklabels(labels, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), labels)
        axes.set(xlabel="Reference's group", ylabel="Probe's group", ylim=cells[[-1, 0]])
        axes.tick_params(length=0, labelcolor=palette.INK)
        axes.spines[:].set(visible=True, color=palette.RULE)
        axes.set_title(f"FMR by {clipped(column)}{_which(names, grouping)}")
        if np.isnan(fmr).any():
            axes.set_title("Blank: no comparisons", loc="right", size=8.5, weight="normal")
    return figure
