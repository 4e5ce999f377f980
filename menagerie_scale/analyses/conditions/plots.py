"""Error rates by condition."""

from collections.abc import Callable
from functools import partial

from menagerie_scale.analyses.conditions.view import ConditionsView, shown_rates
from menagerie_scale.report.plots.canvas import Drawing, NothingToDraw
from menagerie_scale.report.plots.methods import Plots
from menagerie_scale.report.plots.part_rates import MOST_ROWS, chosen_column, draw_rates
from menagerie_scale.text import clipped


class ConditionPlots(Plots):
    def condition_rates(self, by: str | None = None) -> Drawing:
        """Draw the FMR and FNMR under each value of a condition: by default the first."""
        if not (conditions := self.audit.analyses["conditions"]):
            raise NothingToDraw("This audit has no conditions. Run it with --by COLUMN.")
        column = chosen_column(list(conditions), by, "conditions")
        condition, caption = conditions[column], f"By {clipped(column)}"
        if condition.rates_by != "value":
            caption += f" ({condition.rates_by})"
        if len(condition.rates) > MOST_ROWS:
            caption += f", {MOST_ROWS} of {len(condition.rates)} values"
        return draw_rates(shown_rates(condition, MOST_ROWS), self.audit.system_threshold, caption)

    def _by_file(self) -> dict[str, Callable[[], Drawing]]:
        makers, conditions = super()._by_file(), self.audit.analyses["conditions"]
        makers.pop("condition-rates", None)  # It is drawn once for each column.
        stems = ConditionsView(conditions, self.audit).plot_stems()
        for column, stem in zip(conditions, stems, strict=True):
            makers[stem] = partial(self.condition_rates, column)
        return makers
