"""The pass over rows grouped by sample: which are worst, and what is left for their partners."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.analyses.sample_effects import kernels
from menagerie_scale.analyses.sample_effects.result import WORST_SAMPLES
from menagerie_scale.engine.groupby import Aggregation, Together
from menagerie_scale.engine.runs import Columns
from menagerie_scale.engine.shuffle import KeyGroups
from menagerie_scale.kernels.jit import Array


class Surveyed(NamedTuple):
    worst: Array
    """Records of `kernels.SAMPLE`, worst first."""
    onward: list[Any]
    """The tables of the onward shuffles, and in the end their runs."""


@dataclass
class Survey(Aggregation[Surveyed]):
    phase = "Surveying samples"
    threshold: float
    baselines: Array
    """For impostor rows, each subject's mean rank. For genuine rows it is empty."""
    onward: Together
    """Shuffles of the rows with their residuals."""

    def empty(self) -> Surveyed:
        worst = np.zeros(WORST_SAMPLES, kernels.SAMPLE)
        worst["minus_errors"] = kernels.VACANT
        return Surveyed(worst, self.onward.empty())

    def chunk(self, table: Surveyed, groups: KeyGroups) -> None:
        if len(groups.parts) == 1:
            self.onward.chunk(table.onward, self._survey(groups, table.worst))
            return
        for rows in self._survey_large_sample(groups, table.worst):
            self.onward.chunk(table.onward, rows)
            del rows  # Or it would stay in memory while the next part is read.

    def _survey(self, groups: KeyGroups, worst: Array) -> Columns:
        keys, order, rows = groups.load()
        columns = rows["pair"], rows["score"], rows["rank"]
        residuals, is_genuine = np.empty(len(keys)), len(self.baselines) == 0
        kernels.survey(
            keys, order, *columns, self.threshold, is_genuine, self.baselines, worst, residuals
        )
        return rows | {"residual": residuals}

    def _survey_large_sample(self, groups: KeyGroups, worst: Array) -> Iterator[Columns]:
        """Read more rows than fit twice: once for their mean, and again to subtract it."""
        sample = np.zeros(1, kernels.SAMPLE)[0]
        sample["key"] = groups.parts[0].low
        for part in groups.parts:
            rows = part.load_all()
            kernels.tally(sample, rows["pair"], rows["score"], rows["rank"], self.threshold)
        kernels.keep_if_worst(sample, len(self.baselines) == 0, worst)
        if self.onward.members:
            mean = kernels.baseline(sample, self.baselines[sample["subject"]])
            for part in groups.parts:
                rows = part.load_all()
                yield rows | {"residual": rows["rank"] - mean}

    def close(self, table: Surveyed) -> Surveyed:
        worst = table.worst[table.worst["minus_errors"] != kernels.VACANT]
        return Surveyed(worst, self.onward.close(table.onward))

    def combine(self, *tables: Surveyed) -> Surveyed:
        worst = np.sort(np.concatenate([table.worst for table in tables]))[:WORST_SAMPLES]
        return Surveyed(worst, self.onward.combine(*(table.onward for table in tables)))
