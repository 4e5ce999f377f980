"""The remedies' gains, with their intervals."""

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing, drawing
from menagerie_scale.tools.improve.result import ImprovementFigures
from menagerie_scale.tools.improve.wording import TITLES, fnmr_at

_COLOURS = {"helps": palette.GOOD, "hurts": palette.BAD, "not shown": palette.ORDINARY}


def draw_gains(found: ImprovementFigures) -> Drawing:
    with drawing(2.6) as figure:
        axes = figure.add_subplot()
        for remedy in found.remedies:
            if remedy.gain is not None and remedy.interval:
                name, colour = TITLES[remedy.name], _COLOURS[remedy.verdict]
                axes.plot([100 * end for end in remedy.interval], [name, name], color=colour)
                axes.plot([100 * remedy.gain], [name], "o", color=colour)
        axes.axvline(0, color=palette.INK, linewidth=0.8)
        axes.margins(y=0.15)
        axes.invert_yaxis()
        axes.grid(True, axis="x")
        figure.supxlabel(f"Fall in the {fnmr_at(found.target_fmr)},\nin percentage points")
    return figure
