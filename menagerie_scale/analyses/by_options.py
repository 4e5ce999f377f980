"""The options that groups and conditions share."""

from dataclasses import dataclass
from typing import Any

from menagerie_scale.option_values import unchanged
from menagerie_scale.options import Options, option


def _quantile_count(value: Any) -> int:
    if (number := float(value)) not in (0, *range(2, 251)):
        raise ValueError("give 0, or a whole number from 2 to 250")
    return int(number)


@dataclass(frozen=True)
class ByOptions(Options):
    groups: Any = option(
        None, "A table of subjects and their groups.", parse=unchanged, metavar="FILE"
    )
    by: tuple[str, ...] = option(
        (),
        "Give the error rates by a column of --groups, of --samples or of the scores. Repeatable.",
        metavar="COLUMN",
        shareable=True,
    )
    quantiles: int = option(
        4,
        "Ranges into which a numeric --by column is cut; 0 keeps each value as a group.",
        parse=_quantile_count,
        metavar="N",
    )
