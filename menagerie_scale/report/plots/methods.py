"""The figures of an audit. Each is written once, for files, notebooks and the report alike."""

from collections.abc import Callable
from functools import cached_property

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import (
    Drawing,
    NothingToDraw,
    as_percentages,
    drawing,
    if_drawable,
)
from menagerie_scale.report.plots.det import det_rates, draw_det
from menagerie_scale.report.plots.distributions import draw_distributions
from menagerie_scale.report.plots.zoo import draw_zoo
from menagerie_scale.report.plots.zoo_layout import ZooLayout, zoo_layout
from menagerie_scale.report.view import PLOT_FILES, AuditData


class Plots:
    """`result.plot`. Each method returns a new Matplotlib figure. Analyses add theirs."""

    def __init__(self, audit: AuditData) -> None:
        self.audit = audit

    @cached_property
    def zoo_layout(self) -> ZooLayout:
        return zoo_layout(self.audit)

    def zoo(self) -> Drawing:
        """Draw each subject's genuine statistic against their impostor statistic."""
        return draw_zoo(self.zoo_layout)

    def distributions(self) -> Drawing:
        """Draw genuine and impostor scores, on a linear and a logarithmic scale."""
        return draw_distributions(self.audit)

    def det(self) -> Drawing:
        """Draw the FNMR against the FMR, with the operating points and their intervals."""
        if not det_rates(self.audit).size:
            raise NothingToDraw("There is no DET curve: no threshold gives both kinds of error.")
        return draw_det(self.audit)

    def concentration(self) -> Drawing:
        """Draw the share of errors that falls to the worst subjects, and would by chance."""
        concentration = self.audit.concentration
        if not (concentration.false_rejects or concentration.false_accepts):
            raise NothingToDraw("There are no errors at the system threshold.")
        with drawing(3.1) as figure:
            axes = figure.add_subplot()
            for name, curve, colour, line in (
                ("False rejects", concentration.false_rejects, palette.GENUINE, "-"),
                ("False accepts", concentration.false_accepts, palette.IMPOSTOR, "--"),
            ):
                if curve:
                    shares = curve.subject_shares, curve.error_shares
                    axes.plot(*shares, line, color=colour, label=name)
                if curve and curve.chance_shares:
                    shares = curve.subject_shares, curve.chance_shares
                    axes.plot(*shares, ":", color=colour, lw=1.2, label=f"{name}, by chance")
            axes.set(xlim=(0, 1), ylim=(0, 1.02))
            axes.set(xlabel="Share of subjects, worst first", ylabel="Share of errors")
            as_percentages(axes.xaxis)
            as_percentages(axes.yaxis)
            axes.grid(True)
            axes.legend(loc="lower right")
        return figure

    def all(self) -> dict[str, Drawing]:
        """Draw every figure that this audit has the data for, by the stem of its file."""
        return {stem: drawn for stem in self._by_file() if (drawn := self.if_drawable(stem))}

    def if_drawable(self, stem: str) -> Drawing | None:
        return if_drawable(self._by_file()[stem])

    def _by_file(self) -> dict[str, Callable[[], Drawing]]:
        stems = [*PLOT_FILES, *(stem for view in self.audit.views() for stem in view.plot_files)]
        return {stem: getattr(self, stem.replace("-", "_")) for stem in stems}
