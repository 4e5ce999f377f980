"""The impostor comparisons and false matches by group, for every column at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.groups.values import Membership
from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection
from menagerie_scale.kernels.jit import Array, kernel


class GroupTally(NamedTuple):
    matrix: Array
    """By the probe's group and the reference's."""
    inside: Array
    """By subject, in either role, with others of their own group."""


class GroupCounts(NamedTuple):
    comparisons: GroupTally
    false_matches: GroupTally


@dataclass
class CountByGroup(Aggregation[Sequence[GroupCounts]]):
    phase = "Counting by group"
    columns: Sequence[Membership]
    threshold: float
    dtype: type
    """It holds any subject's number of scores."""

    def selection(self) -> Selection:
        return Selection(("impostor",), ("pair",))

    def nbytes(self) -> int:
        width = np.dtype(self.dtype).itemsize
        return sum(
            2 * (len(each.codes) * width + 8 * len(each.names) ** 2) for each in self.columns
        )

    def empty(self) -> tuple[GroupCounts, ...]:
        def tally(column: Membership) -> GroupTally:
            matrix = np.zeros((len(column.names), len(column.names)), np.int64)
            return GroupTally(matrix, np.zeros(len(column.codes), self.dtype))

        return tuple(GroupCounts(tally(column), tally(column)) for column in self.columns)

    def chunk(self, tables: Sequence[GroupCounts], batch: RankedBatch) -> None:
        accepted = batch.impostor.accepted(self.threshold)
        for column, counts in zip(self.columns, tables, strict=True):
            # A cluster may hand over read-only codes, for which Numba would compile again.
            codes = np.require(column.codes, requirements="W")
            count_by_group(batch.impostor.pairs, codes, *counts.comparisons)
            count_by_group(accepted, codes, *counts.false_matches)


@kernel
def count_by_group(pairs: Array, groups: Array, matrix: Array, inside: Array) -> None:
    """Count each pair in `matrix`, and for both its subjects in `inside` if they share a group."""
    half = np.uint64(4 * pairs.itemsize)
    mask = (np.uint64(1) << half) - np.uint64(1)
    # Adding 0 costs less than a branch, unless the counts so far show that it is rarely taken.
    always_add = 16 * matrix.ravel()[:: len(matrix) + 1].sum() >= matrix.sum()
    for i in range(len(pairs)):
        probe, reference = pairs[i] >> half, pairs[i] & mask
        row, column = groups[probe], groups[reference]
        matrix[row, column] += 1
        if always_add | (row == column):
            inside[probe] += row == column
            inside[reference] += row == column
