"""The ranking pass: rank each range, and add its scores and exact ranks to their subjects."""

from collections.abc import Sequence
from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.exchange import Columns
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ordering import ByClass, Landmarks, Ordering, Positions, Step, joined
from menagerie_scale.kernels import ranks
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import scores_of
from menagerie_scale.kernels.levels import Levels, power_sums, rank_rows
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.stats.measurements import RankMoments, RoleSums


class Stretch(NamedTuple):
    """One class within one step. Ranks are signed: scores below less scores above."""

    rows: int
    origin: float
    score_powers: tuple[float, ...]
    """Sums of the first four powers of score - origin."""
    rank_squares: float
    rank_fourth_powers: float
    first_rank: int
    last_rank: int
    largest_rank_step: int


class Ranked(NamedTuple):
    tables: list[Array]
    """Sums by subject: genuine, as reference and as probe."""
    stretches: ByClass[list[Stretch]]
    landmarks: Landmarks
    lowest_scores: list[float]
    """Of each range."""


def rank(job: Job, ordering: Ordering, subjects: int, positions: Positions) -> Ranked:
    """Also finds the landmarks at `positions`, while their ranges are sorted."""
    sizes = [subjects, *[subjects if ordering.totals.impostor else 0] * 2]
    return job.reduce(
        "Ranking",
        ordering.steps,
        _rank,
        _merge,
        sum(sizes) * ranks.SUBJECT_SUMS.itemsize,
        sizes=sizes,
        totals=ordering.totals,
        positions=positions,
    )


def _rank(
    work: Sequence[Step], sizes: Sequence[int], totals: ByClass[int], positions: Positions
) -> Ranked:
    genuine, as_reference, as_probe = tables = [ranks.empty_sums(size) for size in sizes]
    roles = ByClass((genuine, genuine[:0]), (as_reference, as_probe))
    stretches: ByClass[list[Stretch]] = ByClass([], [])
    landmarks, lowest_scores = [], []
    for step in work:
        levels = []
        for i, columns in enumerate(step.load("key", "pair")):
            above = totals[i] - step.below[i] - step.within[i]
            levels.append(_add_class(columns, step.below[i] - above, roles[i], stretches[i]))
        if step.leads:
            section = step.section(ByClass(*levels))
            landmarks.append(section.landmarks(positions))
            lowest_scores.append(section.lowest)
        report_rows(step.rows())
    return Ranked(tables, stretches, joined(landmarks), lowest_scores)


def _add_class(
    columns: Columns, offset: int, tables: tuple[Array, Array], stretches: list[Stretch]
) -> Levels:
    keys, pairs = columns.pop("key"), columns.pop("pair")
    levels, local_ranks = rank_rows(keys, pairs)
    if len(keys):
        ranks.add_scores(scores_of(keys), local_ranks, offset, pairs, *tables)
        stretches.append(_stretch(levels, offset))
    return levels


def _stretch(levels: Levels, offset: int) -> Stretch:
    scores, signed, rows = scores_of(levels.keys), levels.signed_ranks, int(levels.below[-1])
    origin = float(scores[np.searchsorted(levels.below, np.int32(rows // 2), "right") - 1])
    _, squares, _, fourth_powers = power_sums(signed, levels.below, float(-offset))
    return Stretch(
        rows,
        origin,
        power_sums(scores, levels.below, origin),
        squares,
        fourth_powers,
        first_rank=int(signed[0]) + offset,
        last_rank=int(signed[-1]) + offset,
        largest_rank_step=int(np.diff(signed).max(initial=0)),
    )


def _merge(*parts: Ranked) -> Ranked:
    tables = [table.copy() for table in parts[0].tables]
    for part in parts[1:]:
        for table, higher in zip(tables, part.tables, strict=True):
            ranks.merge_sums(table, higher)
    return Ranked(
        tables,
        ByClass(*([stretch for part in parts for stretch in part.stretches[i]] for i in (0, 1))),
        joined([part.landmarks for part in parts]),
        [score for part in parts for score in part.lowest_scores],
    )


def role_sums(table: Array, scores_in_class: int, failures: Array) -> RoleSums:
    """The errors are left at zero: their threshold is not yet known."""
    is_empty = table["scores"] == 0
    mean = np.minimum(table["minimum"] + table["mean_over_minimum"], table["maximum"])
    return RoleSums(
        n=table["scores"].copy(),
        mean=np.where(is_empty, np.nan, mean),
        squared_deviations=table["squared_deviations"].copy(),
        minimum=np.where(is_empty, np.nan, table["minimum"]),
        maximum=np.where(is_empty, np.nan, table["maximum"]),
        rank_sum=ranks.signed_rank_sums(table) / (2 * scores_in_class),
        partner_mask=table["partner_mask"].copy(),
        failures=failures,
        errors=np.zeros(len(table), np.int32),
    )


def rank_moments(stretches: Sequence[Stretch]) -> RankMoments:
    scores = sum(stretch.rows for stretch in stretches)
    steps = [stretch.largest_rank_step for stretch in stretches]
    steps += [higher.first_rank - lower.last_rank for lower, higher in pairwise(stretches)]
    scale = 2.0 * scores
    return RankMoments(
        scores,
        sum(stretch.rank_squares for stretch in stretches) / scale**2,
        sum(stretch.rank_fourth_powers for stretch in stretches) / scale**4,
        max(steps) / scale,
    )


def score_moments(stretches: Sequence[Stretch]) -> tuple[float, tuple[float, float, float]]:
    """The mean, and the second, third and fourth moments about it."""
    powers = np.array([(stretch.rows, *stretch.score_powers) for stretch in stretches]).T
    origins, scores = np.array([stretch.origin for stretch in stretches]), powers[0].sum()
    with np.errstate(over="ignore", invalid="ignore"):
        # From one of the scores, so that a large offset cancels before anything is rounded.
        base = origins[len(origins) // 2]
        mean_over_base = (powers[1] + powers[0] * (origins - base)).sum() / scores
        shifts = (origins - base) - mean_over_base
        second, third, fourth = (
            float(sum(comb(n, i) * powers[i] @ shifts ** (n - i) for i in range(n + 1)) / scores)
            for n in (2, 3, 4)
        )
    return float(base + mean_over_base), (second, third, fourth)
