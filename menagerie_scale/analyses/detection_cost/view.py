"""The least detection costs, and how they are shown."""

from dataclasses import dataclass
from typing import Any

from menagerie_scale.report.terminal import tabulated
from menagerie_scale.report.view import Section, View
from menagerie_scale.report.wording.numbers import rate, threshold
from menagerie_scale.report.wording.table import Cell, Row, Table, figure
from menagerie_scale.text import listing


@dataclass(frozen=True)
class DetectionCost:
    """The least cost that any threshold gives. As in the EER, failed comparisons are left out.

    Attributes
    ----------
    prior, min_dcf
        The least (prior FNMR + (1 - prior) FMR) / min(prior, 1 - prior).
    threshold, fmr, fnmr
        Where it is reached, in the input's units, and the rates there.
    min_cllr
        The cost in bits, over all priors, of the scores as ideally calibrated likelihood ratios.
    """

    prior: float
    min_dcf: float
    threshold: float
    fmr: float
    fnmr: float
    min_cllr: float


class CostView(View[tuple[DetectionCost, ...]]):
    place = "rates"

    def conclusion(self) -> list[str]:
        costs = [f"{each.min_dcf:.4f} at a prior of {each.prior:g}" for each in self.own]
        return [f"minDCF is {listing(costs)}, and minCllr {self.own[0].min_cllr:.4f}."]

    def summary(self) -> list[str]:
        return [tabulated(self._table())]

    def sections(self, plots: Any) -> list[Section]:
        lead = (
            "The cost of the errors at the best threshold for each share of genuine trials (the "
            "prior), if both kinds of error cost alike. A system that ignores its scores costs 1. "
            "minCllr is the cost over all priors."
        )
        return [Section("Detection cost", lead, [self._table()])]

    def _table(self) -> Table:
        rows: list[Row] = [
            {
                "Prior": figure(each.prior, "{:g}".format),
                "minDCF": figure(each.min_dcf, "{:.4f}".format),
                "Threshold": Cell(threshold(each.threshold, self.figures), "number"),
                "FMR": figure(each.fmr, rate),
                "FNMR": figure(each.fnmr, rate),
            }
            for each in self.own
        ]
        return Table("Least detection cost", rows, [f"minCllr is {self.own[0].min_cllr:.4f}."])
