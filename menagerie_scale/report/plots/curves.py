"""Cumulative curves: of errors over subjects, and of mates over ranks."""

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing, as_percentages, drawing
from menagerie_scale.stats.concentration import Concentration


def draw_concentration(concentration: Concentration) -> Drawing:
    with drawing(3.4) as figure:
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
        as_percentages(axes.xaxis)
        as_percentages(axes.yaxis)
        axes.grid(True)
        axes.legend(loc="lower right")
    return figure
