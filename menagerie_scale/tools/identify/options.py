"""The options of `identify`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from menagerie_scale.option_values import finite_number, positive_integer, probability, unchanged
from menagerie_scale.options import Options, option


@dataclass(frozen=True)
class IdentifyOptions(Options):
    enrolled: Any = option(
        None,
        "The gallery's subjects, one a line. A candidate list cannot show them.",
        parse=unchanged,
        metavar="FILE",
    )
    searches: Any = option(
        None,
        "Every search, also those that found nothing: its id, or its subject and its id.",
        parse=unchanged,
        metavar="FILE",
    )
    threshold: float | None = option(
        None, "The system's own threshold.", parse=finite_number, metavar="T"
    )
    top: int = option(
        1, "The rank within which a mate counts as found.", parse=positive_integer, metavar="N"
    )
    project: tuple[int, ...] = option(
        (),
        "A size of gallery to project the FPIR to, such as 5e7. Repeatable.",
        parse=positive_integer,
        metavar="N",
        accepts=float | Sequence[float],
        shareable=True,
    )
    withhold_mates: bool = option(
        False,
        "Take the FPIR from every search, with its mate left out. Default: if none is unmated.",
    )
    alpha: float = option(0.05, "False-alarm rate of each test.", parse=probability, metavar="A")
    require: tuple[str, ...] = option(
        (),
        "A condition to meet, such as 'fnir@1e-3<2%', 'fpir<1e-3' or 'rank1>95%'. Repeatable.",
        metavar="EXPR",
        shareable=True,
    )
