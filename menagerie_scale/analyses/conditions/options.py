"""The options of this analysis, which it shares with the groups."""

from dataclasses import dataclass
from typing import Any

from menagerie_scale.analyses.by_options import ByOptions


@dataclass(frozen=True)
class ConditionOptions(ByOptions):
    """`by` holds the columns that the table of groups does not have."""

    @property
    def is_on(self) -> bool:
        return bool(self.by)

    def given(self) -> dict[str, Any]:
        """With a table of groups, that analysis records the options, and every column."""
        return super().given() if self.groups is None else {}
