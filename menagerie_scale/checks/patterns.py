"""Which part of an id is the subject, where ids are file names. The scores decide."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.io.arrow import values_of
from menagerie_scale.io.ids import subjects_in
from menagerie_scale.io.table import BadCell
from menagerie_scale.kernels.jit import Array

_PATTERNS = (
    "([^/_-]+)[_-][^/]*$",  # The file's name up to its first separator,
    "([^/]+)[_-][^/_-]*$",  # or up to its last;
    "([^/]+)/[^/]*$",  # its folder,
    "^[^/]+",  # or the top folder;
    "([^/.]+)[.][^/]*$",  # its name up to a point,
    "([^/0-9]*[0-9]+)[^/]*$",  # or through its first number.
)
_GENUINE_LIKE = 0.4
"""A rank from -1 to 1, which a weak matcher's genuine scores reach on average."""


def pattern_advice(job: Job, scores: RankedScores, ids: pa.Array) -> str:
    """Advise the pattern whose subjects best gather the outlying impostor scores, if any does."""
    patterns = list(_PATTERNS)
    if "\\" in ids[0].as_py():
        patterns = [_with_backslash(pattern) for pattern in patterns]
    subjects = {}
    for pattern in patterns:
        try:
            coded = subjects_in(ids, pattern, "the ids").dictionary_encode()
        except BadCell:
            continue
        if 1 < len(coded.dictionary) < len(ids):
            subjects[pattern] = values_of(coded.indices)
    if not subjects:
        return ""
    rows, rank_sums = groupby(job, scores, RanksWithin(list(subjects.values())))
    rank_sums /= scores.totals.impostor
    # Three standard errors of a sum of ranks, each uniform and perhaps stored both ways.
    excess = np.abs(rank_sums) - np.maximum(
        _GENUINE_LIKE * rows, 3 * math.sqrt(2 / 3) * np.sqrt(rows)
    )
    if excess.max() <= 0:
        return ""
    pattern = list(subjects)[int(excess.argmax())]
    count = int(subjects[pattern].max()) + 1
    return (
        f"Give --subject-pattern '{pattern}', by which the {len(ids):,} ids are {count:,} subjects."
    )


def _with_backslash(pattern: str) -> str:
    return pattern.replace("[^/", r"[^/\\").replace(")/", r")[/\\]")


@dataclass
class RanksWithin(Aggregation[Array]):
    """For each way to group the ids, the impostor rows within a group, and their sum of ranks."""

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
