"""The options of this analysis."""

from dataclasses import dataclass
from typing import Any

from menagerie_scale.options import Options, option, unchanged


def _quantile_count(value: Any) -> int:
    if (number := float(value)) not in (0, *range(2, 251)):
        raise ValueError("give 0, or a whole number from 2 to 250")
    return int(number)


@dataclass(frozen=True)
class GroupOptions(Options):
    groups: Any = option(
        None, "A table of subjects and their groups.", parse=unchanged, metavar="FILE"
    )
    by: tuple[str, ...] = option(
        (), "A column of --groups. Repeatable.", metavar="COLUMN", shareable=True
    )
    quantiles: int = option(
        4,
        "Ranges into which a numeric --by column is cut; 0 keeps each value as a group.",
        parse=_quantile_count,
        metavar="N",
    )

    @property
    def is_on(self) -> bool:
        return self.groups is not None or bool(self.by)
