"""The figures of an audit. Each is written once, for files, notebooks and the report alike."""

import re
from collections.abc import Callable
from functools import cached_property, partial

from menagerie_scale.analyses.groups.plots import draw_fmr_matrix, draw_group_rates
from menagerie_scale.analyses.identification.plots import draw_cmc
from menagerie_scale.errors import InputError
from menagerie_scale.io.columns import simplified
from menagerie_scale.report.plots.canvas import Drawing
from menagerie_scale.report.plots.curves import draw_concentration
from menagerie_scale.report.plots.det import det_rates, draw_det, draw_open_set, open_set_rates
from menagerie_scale.report.plots.distributions import draw_distributions
from menagerie_scale.report.plots.zoo import draw_zoo
from menagerie_scale.report.plots.zoo_layout import ZooLayout, zoo_layout
from menagerie_scale.results.audit import AuditResult


class NothingToDraw(InputError):
    """The audit lacks the data for this figure."""


def if_drawable(make: Callable[[], Drawing]) -> Drawing | None:
    try:
        return make()
    except NothingToDraw:
        return None


class Plots:
    """`result.plot`. Each method returns a new Matplotlib figure."""

    def __init__(self, result: AuditResult) -> None:
        self._result = result

    @cached_property
    def zoo_layout(self) -> ZooLayout:
        return zoo_layout(self._result)

    def zoo(self, by: str | None = None) -> Drawing:
        """Each subject's genuine statistic against their impostor statistic.

        It is coloured by animal or, with `by`, by the groups in that column.
        """
        return draw_zoo(self.zoo_layout, None if by is None else self._column(by))

    def distributions(self) -> Drawing:
        """Genuine and impostor scores, on a linear and a logarithmic scale."""
        return draw_distributions(self._result)

    def det(self) -> Drawing:
        """FNMR against FMR, with the operating points and their intervals."""
        if not det_rates(self._result).size:
            raise NothingToDraw("There is no DET curve: no threshold gives both kinds of error.")
        return draw_det(self._result)

    def concentration(self) -> Drawing:
        """The share of errors that falls to the worst subjects."""
        concentration = self._result.concentration
        if not (concentration.false_rejects or concentration.false_accepts):
            raise NothingToDraw("There are no errors at the system threshold.")
        return draw_concentration(concentration)

    def cmc(self) -> Drawing:
        """The cumulative match characteristic."""
        if not ((found := self._result.identification) and found.cmc):
            raise NothingToDraw("A CMC needs --identification, and probes of enrolled subjects.")
        return draw_cmc(found)

    def open_set(self) -> Drawing:
        """FNIR against FPIR."""
        if not ((found := self._result.identification) and len(set(open_set_rates(found)[0])) > 1):
            raise NothingToDraw(
                "An open-set curve needs --identification, probes of subjects who are not "
                "enrolled, and thresholds that give both kinds of error."
            )
        return draw_open_set(found)

    def group_rates(self, by: str | None = None) -> Drawing:
        """Each group's FMR and FNMR, with intervals. `by` is the column; by default the first."""
        return draw_group_rates(self._result, self._column(by))

    def fmr_matrix(self, by: str | None = None) -> Drawing:
        """The FMR of each group's probes against each group's references."""
        column = self._column(by)
        return draw_fmr_matrix(self._result.groups[column], column)

    def _column(self, by: str | None) -> str:
        if not (columns := list(self._result.groups)):
            raise NothingToDraw("This audit has no groups. Run it with --groups FILE --by COLUMN.")
        if by in columns:
            return by
        for column in columns:
            if by is None or simplified(column) == simplified(by):
                return column
        raise NothingToDraw(f"This audit has no groups by {by!r}. Choose from {columns}.")

    def all(self) -> dict[str, Drawing]:
        """Every figure that this audit has the data for, by the stem of its file."""
        makers: dict[str, Callable[[], Drawing]] = {
            "zoo": self.zoo,
            "distributions": self.distributions,
            "det": self.det,
            "concentration": self.concentration,
            "cmc": self.cmc,
            "open-set": self.open_set,
        }
        for column, ending in _file_endings(list(self._result.groups)).items():
            makers[f"zoo{ending}"] = partial(self.zoo, column)
            makers[f"group-rates{ending}"] = partial(self.group_rates, column)
            makers[f"fmr-matrix{ending}"] = partial(self.fmr_matrix, column)
        return {name: drawn for name, make in makers.items() if (drawn := if_drawable(make))}


def _file_endings(columns: list[str]) -> dict[str, str]:
    """Columns go by number where their names would not tell the files apart."""
    words = ["-".join(re.findall(r"\w+", column.lower()))[:40] for column in columns]
    if not all(words) or len(set(words)) < len(words):
        words = [str(number) for number in range(1, len(columns) + 1)]
    return {column: f"-by-{word}" for column, word in zip(columns, words, strict=True)}
