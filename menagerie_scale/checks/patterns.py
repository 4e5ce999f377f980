"""Whether the ids are file names, which a pattern would gather into subjects."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.errors import Advice
from menagerie_scale.kernels.jit import Array
from menagerie_scale.sources.patterns import best_by_ranks, groupings


def pattern_advice(job: Job, scores: RankedScores, ids: pa.Array) -> Advice | None:
    """Advise the pattern whose subjects best gather the outlying impostor scores, if any does."""
    if not (subjects := groupings(ids)):
        return None
    rows, rank_sums = ranks_within(job, scores, list(subjects.values()))
    if (pattern := best_by_ranks(list(subjects), rows, rank_sums, scores.totals.impostor)) is None:
        return None
    note = f"By it, the {len(ids):,} ids are {int(subjects[pattern].max()) + 1:,} subjects."
    return Advice({"subject_pattern": pattern}, [note])


def ranks_within(job: Job, scores: RankedScores, groupings: list[Array]) -> tuple[Array, Array]:
    """For each way to group the ids: the impostor rows within a group, and their sum of ranks."""
    rows, rank_sums = groupby(job, scores, _RanksWithin(groupings))
    return rows, rank_sums / scores.totals.impostor  # Each rank then lies from -1 to 1.


@dataclass
class _RanksWithin(Aggregation[Array]):
    phase = "Trying patterns"
    groupings: list[Array]

    def selection(self) -> Selection:
        return Selection(("impostor",), ("pair", "rank"))

    def empty(self) -> Array:
        return np.zeros((2, len(self.groupings)))

    def chunk(self, sums: Array, batch: RankedBatch) -> None:
        for rows in batch.impostor.slices():
            probes, references, ranks = rows.probes, rows.references, rows.ranks
            for place, groups in enumerate(self.groupings):
                within = ranks[groups[probes] == groups[references]]
                sums[:, place] += len(within), within.sum()
