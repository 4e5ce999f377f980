"""Errors by group: counting them, their rates, and single numbers for how those differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.groups.result import Disparity, Fairness, GroupMatrix, GroupRates
from menagerie_scale.analyses.groups.values import Membership
from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.stats.arrays import Counts
from menagerie_scale.stats.intervals import Rate, Tally
from menagerie_scale.stats.part_rates import rate_fields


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
    """An integer type that holds any subject's number of scores."""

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


def group_rates(
    genuine: Tally, inside: Tally, failures: Counts, system: tuple[Rate, Rate], missing: bool
) -> GroupRates:
    """`inside` tallies the members' scores with each other. `system` is everyone's FNMR and FMR."""
    fields = rate_fields(genuine, inside, failures, system, missing)
    return GroupRates(subjects=len(failures), **fields)


def group_matrix(names: Sequence[str], counted: GroupCounts, pooled: bool) -> GroupMatrix:
    def cells(counts: Counts) -> tuple[tuple[int, ...], ...]:
        if pooled:
            counts = counts + counts.T - np.diag(counts.diagonal())
        return tuple(map(tuple, counts.tolist()))

    totals, errors = cells(counted.comparisons.matrix), cells(counted.false_matches.matrix)
    fmr = tuple(
        tuple(wrong / total if total else None for wrong, total in zip(*row, strict=True))
        for row in zip(errors, totals, strict=True)
    )
    return GroupMatrix(tuple(names), totals, errors, fmr)


def fairness(groups: Mapping[str, GroupRates]) -> Fairness:
    fmr = _disparity({name: g.fmr for name, g in groups.items() if g.fmr is not None})
    fnmr = _disparity({name: g.fnmr for name, g in groups.items() if g.fnmr is not None})
    return Fairness(
        fmr,
        fnmr,
        garbe=None if fmr.gini is None or fnmr.gini is None else (fmr.gini + fnmr.gini) / 2,
        fdr=None if fmr.gap is None or fnmr.gap is None else 1 - (fmr.gap + fnmr.gap) / 2,
    )


def _disparity(rates: Mapping[str, float]) -> Disparity:
    n = len(rates)
    if n < 2:
        return Disparity(
            n, None, None, None, None, None, None, "Fewer than two groups have this rate."
        )
    x = np.array(list(rates.values()))
    high, low = float(x.max()), float(x.min())
    reason = None
    if low == 0:
        who = "No group has any error" if high == 0 else "A group has no errors"
        reason = f"{who} of this kind, so a ratio would divide by zero."
    return Disparity(
        groups=n,
        highest=max(rates, key=rates.__getitem__),
        lowest=min(rates, key=rates.__getitem__),
        gap=high - low,
        max_over_min=high / low if low else None,
        max_over_geometric_mean=high / math.exp(np.log(x).mean()) if low else None,
        gini=float(np.abs(x[:, None] - x).sum() / (2 * (n - 1) * x.sum())) if high else None,
        reason=reason,
    )
