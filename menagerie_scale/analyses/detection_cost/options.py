"""The options of this analysis."""

from collections.abc import Sequence
from dataclasses import dataclass

from menagerie_scale.option_values import proportion
from menagerie_scale.options import Options, option


@dataclass(frozen=True)
class CostOptions(Options):
    dcf: tuple[float, ...] = option(
        (),
        "Add minDCF at this prior of a genuine trial, with unit costs, and minCllr. Repeatable.",
        parse=proportion,
        metavar="PRIOR",
        accepts=float | Sequence[float],
        shareable=True,
    )
