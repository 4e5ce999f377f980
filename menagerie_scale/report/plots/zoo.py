"""The zoo plot (Yager and Dunstone, figure 1)."""

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing, as_percentages, drawing
from menagerie_scale.report.plots.zoo_layout import Corner, Series, ZooLayout
from menagerie_scale.text import clipped

_MOST_VECTOR_POINTS = 2_000


def draw_zoo(layout: ZooLayout, by: str | None = None) -> Drawing:
    with drawing(5.9, panels=2) as figure:
        axes = figure.add_subplot()
        for corner in layout.corners:
            _corner(axes, corner)
        if layout.density is not None:
            cells = to_rgba_array(palette.DENSITY, layout.opacity.ravel())
            axes.imshow(
                cells.reshape(*layout.density.shape, 4),
                extent=(*layout.across.ends, *layout.up.ends),
                origin="lower",
                aspect="auto",
                interpolation="none",
                zorder=1,
            )
        keys = {}
        for series in layout.series(by):
            dots = _points(axes, layout, series)
            # The corners name their own colours.
            if by is not None or series.label not in palette.ANIMALS:
                keys[dots] = clipped(series.label)
        _frame(axes, layout)
        axes.set_title(layout.note, fontsize=8.5, fontweight="normal", color=palette.MUTED)
        if len(keys) > 1 or (keys and by is not None):
            legend = figure.legend(
                handles=list(keys),
                labels=list(keys.values()),
                loc="outside lower center",
                ncols=5 if max(map(len, keys.values())) < 18 else 3,
                title=clipped(by) if by else by,
                handletextpad=0.1,
            )
            for line in legend.get_lines():
                line.set_markersize(6.5)
    return figure


def _corner(axes: Axes, corner: Corner) -> None:
    if corner.box:
        x0, x1, y0, y1 = corner.box
        tint = Rectangle((x0, y0), x1 - x0, y1 - y0, color=corner.colour, alpha=0.07, lw=0)
        axes.add_patch(tint).set_zorder(0)
    right, above = corner.sides
    axes.text(
        0.988 if right else 0.012,
        0.98 if above else 0.02,
        corner.label,
        transform=axes.transAxes,
        ha="right" if right else "left",
        va="top" if above else "bottom",
        color=corner.colour,
        fontsize=11,
        fontweight="bold",
    )


def _points(axes: Axes, layout: ZooLayout, series: Series) -> Line2D:
    outline = series.marker != "o"
    (dots,) = axes.plot(
        layout.x[series.members].clip(*layout.across.reach),
        layout.y[series.members].clip(*layout.up.reach),
        linestyle="none",
        marker=series.marker,
        markersize=layout.dot_size * 1.5 + 1.5 if outline else layout.dot_size,
        markerfacecolor="none" if outline else series.colour,
        markeredgecolor=series.colour,
        markeredgewidth=min(1, layout.dot_size / 5) if outline else 0,
        alpha=0.8,
        rasterized=len(layout.x) > _MOST_VECTOR_POINTS,
    )
    return dots


def _frame(axes: Axes, layout: ZooLayout) -> None:
    across, up = layout.across, layout.up
    for axis, ticks, rule in ((across, axes.xaxis, axes.axvline), (up, axes.yaxis, axes.axhline)):
        for cut in axis.cuts:
            if cut is not None:
                rule(cut, color=palette.MUTED, linewidth=0.7, dashes=(5, 4))
        if axis.is_rate:
            as_percentages(ticks)
    axes.set(xlim=across.ends, ylim=up.ends, xlabel=across.title, ylabel=up.title)
