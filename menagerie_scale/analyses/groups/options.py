"""The options of this analysis."""

from dataclasses import dataclass

from menagerie_scale.analyses.by_options import ByOptions


@dataclass(frozen=True)
class GroupOptions(ByOptions):
    @property
    def is_on(self) -> bool:
        return self.groups is not None
