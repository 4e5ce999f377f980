"""One pass over the impostor pairs, which counts them by group for every column of --groups."""

from collections.abc import Sequence

import numpy as np

from menagerie_scale.analyses.suspects.best_pairs import impostor_steps, least_key
from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import Ordering, Step
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.stats.measurements import GroupCounts, GroupTally, Membership


def count_groups(
    job: Job, ordering: Ordering, memberships: Sequence[Membership], threshold: float, dtype: type
) -> tuple[GroupCounts, ...]:
    """`dtype` holds any subject's number of scores."""
    if not memberships:
        return ()
    table_bytes = sum(
        2 * (len(column.codes) * np.dtype(dtype).itemsize + 8 * len(column.names) ** 2)
        for column in memberships
    )
    shared, steps = job.shared(list(memberships)), impostor_steps(ordering)
    keywords = {"threshold": threshold, "dtype": dtype}
    tallies = job.reduce("Counting by group", steps, _count, added, table_bytes, shared, **keywords)
    return tuple(
        GroupCounts(column, *counted) for column, counted in zip(memberships, tallies, strict=True)
    )


def _count(
    memberships: Sequence[Membership], work: Sequence[Step], threshold: float, dtype: type
) -> tuple[tuple[GroupTally, GroupTally], ...]:
    def empty(column: Membership) -> GroupTally:
        groups = len(column.names)
        return GroupTally(np.zeros((groups, groups), np.int64), np.zeros(len(column.codes), dtype))

    def add(pairs: Array, tallies: Sequence[GroupTally]) -> None:
        for column, tally in zip(codes, tallies, strict=True):
            count_by_group(pairs, column, *tally)

    # Copies are writable wherever they came from, so the kernel is compiled once.
    codes = [column.codes.copy() for column in memberships]
    comparisons, false_matches = list(map(empty, memberships)), list(map(empty, memberships))
    for step in work:
        low, high = step.bounds
        straddles = low < threshold <= high
        rows = (step.load("key", "pair") if straddles else step.load("pair")).impostor
        add(rows["pair"], comparisons)
        if straddles:
            add(rows["pair"][rows["key"] >= least_key(step, threshold)], false_matches)
        elif threshold <= low:
            add(rows["pair"], false_matches)
        report_rows(step.rows())
    return tuple(zip(comparisons, false_matches, strict=True))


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
