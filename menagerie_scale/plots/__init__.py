"""The figures of an audit. Each is written once, for files, notebooks and the report alike."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from menagerie_scale.errors import InputError
from menagerie_scale.plots.canvas import Drawing
from menagerie_scale.plots.curves import draw_cmc, draw_concentration
from menagerie_scale.plots.det import det_rates, draw_det, draw_open_set, open_set_rates
from menagerie_scale.plots.distributions import draw_distributions
from menagerie_scale.plots.zoo import draw_zoo
from menagerie_scale.plots.zoo_layout import ZooLayout, zoo_layout
from menagerie_scale.result import AuditResult


class NothingToDraw(InputError):
    """The audit lacks the data for this figure."""


class Plots:
    """`result.plot`. Each method returns a new Matplotlib figure."""

    def __init__(self, result: AuditResult) -> None:
        self._result = result

    @cached_property
    def zoo_layout(self) -> ZooLayout:
        return zoo_layout(self._result)

    def zoo(self, by: str = "animal") -> Drawing:
        """Each subject's genuine statistic against their impostor statistic.

        `by` chooses the colours: "animal", or a column that was given to `--by`.
        """
        if by not in (choices := self.zoo_layout.colourings):
            raise NothingToDraw(f"There is no {by!r} to colour by. Choose from {choices}.")
        return draw_zoo(self.zoo_layout, by)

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
        drawings = {}
        for name, make in makers.items():
            with suppress(NothingToDraw):
                drawings[name] = make()
        return drawings
