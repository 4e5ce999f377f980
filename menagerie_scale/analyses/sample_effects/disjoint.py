"""Sums over the pairs of a subject's scores that share nothing, without forming the pairs.

A group's squared sum is the sum of products over its ordered pairs. So take all pairs, less those
that share one thing, less those that share another, plus those that share both.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.analyses.sample_effects.kernels import (
    GROUPS,
    LARGEST_GROUP,
    N_BY_N,
    N_BY_S,
    ROWS,
    S_BY_S,
    SUBJECT_COLUMNS,
    TOTAL,
    add_squares,
)
from menagerie_scale.engine.groupby import Aggregation, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.shuffle import KeyGroups, Shuffled
from menagerie_scale.engine.trial import Trial
from menagerie_scale.kernels.jit import Array


class PairAverages(NamedTuple):
    """For each subject who has disjoint pairs, the averages over those pairs."""

    products: NDArray[np.float64]
    means: NDArray[np.float64]


class DisjointPairs(NamedTuple):
    """The ordered pairs of one subject's scores that share no sample and no partner."""

    versions: tuple[PairAverages, ...]
    """The averages of the ranks r and, for impostor scores, of their residuals.

    A residual is r less the mean r of the partner's sample, if that meets another subject too; or
    else of the partner, if they do.
    """
    independent_scores: NDArray[np.float64]
    """For every subject, how many of their scores can be had without using anything twice."""

    @property
    def subjects(self) -> int:
        return len(self.versions[0].means)


_SQUARES = slice(N_BY_N, TOTAL)


def genuine_pairs(job: Job, trial: Trial, by_sample: Shuffled, by_pair: Shuffled) -> DisjointPairs:
    """`by_sample` holds each row twice, and `by_pair` groups them by both their samples."""
    each = _group_sums(job, by_sample, GroupSquares(trial.subjects))
    both = _group_sums(job, by_pair, GroupSquares(trial.subjects))
    independent = np.minimum(both[:, ROWS] / each[:, LARGEST_GROUP].clip(1), each[:, GROUPS] // 2)
    each[:, _SQUARES] -= both[:, _SQUARES]
    return DisjointPairs((_averages(both, each, 0, trial.scores.totals.genuine),), independent)


def impostor_pairs(job: Job, trial: Trial, by_sample: Shuffled, by_pair: Shuffled) -> DisjointPairs:
    """The rows are grouped by the subject's own sample, and by the two subjects."""
    own = _group_sums(job, by_sample, GroupSquares(trial.subjects, less_cells=True))
    met = _group_sums(job, by_pair, GroupSquares(trial.subjects))
    independent = own[:, ROWS] / np.maximum(own[:, LARGEST_GROUP], met[:, LARGEST_GROUP]).clip(1)
    met[:, _SQUARES] += own[:, _SQUARES]
    n = trial.scores.totals.impostor
    return DisjointPairs((_averages(own, met, 0, n), _averages(own, met, 1, n)), independent)


def _averages(whole: Array, sharing: Array, version: int, scores: int) -> PairAverages:
    """`version` is 0 for the ranks and 1 for the residuals."""
    rows, total = whole[:, ROWS], whole[:, TOTAL + version]
    pairs = rows * rows - sharing[:, N_BY_N]
    # Past 2**53 the squared counts are rounded, and need not cancel to zero.
    tested = pairs > 1e-13 * rows * rows
    rows, total, pairs, scale = rows[tested], total[tested], pairs[tested], 2.0 * scores
    return PairAverages(
        products=(total * total - sharing[tested, S_BY_S + version]) / pairs / scale**2,
        means=(rows * total - sharing[tested, N_BY_S + version]) / pairs / scale,
    )


def _group_sums(job: Job, rows: Shuffled, squaring: "GroupSquares") -> Array:
    """Sum the rows, and free their scratch."""
    table = groupby(job, rows, squaring)
    rows.discard(job)
    return table


class _Squaring(NamedTuple):
    """The sums by subject, and two arrays of working space for the kernel."""

    sums: Array
    cells: Array
    partners: Array


@dataclass
class GroupSquares(Aggregation[Array]):
    """Adds the squares of each key's group to its subject, as `add_squares` describes."""

    phase = "Summing by sample"
    subjects: int
    less_cells: bool = False

    def nbytes(self) -> int:
        return 8 * self.subjects * (SUBJECT_COLUMNS + 4)

    def empty(self) -> _Squaring:
        n = self.subjects
        return _Squaring(np.zeros((n, SUBJECT_COLUMNS)), np.zeros((n, 3)), np.empty(n, np.uint32))

    def chunk(self, table: _Squaring, groups: KeyGroups) -> None:
        open_cells = 0
        for part in range(len(groups.parts)):
            open_cells = self._add_part(table, groups, part, open_cells)

    def _add_part(self, table: _Squaring, groups: KeyGroups, part: int, open_cells: int) -> int:
        keys, order, rows = groups.load(part)
        # Genuine rows have no partner to allow for.
        columns = rows["pair"], rows["rank"], rows.get("residual", rows["rank"])
        is_last = part == len(groups.parts) - 1
        space = table.cells, table.partners, open_cells
        return add_squares(keys, order, *columns, is_last, self.less_cells, *space, table.sums)

    def close(self, table: _Squaring) -> Array:
        return table.sums

    def combine(self, *tables: Array) -> Array:
        total = tables[0].copy()
        for table in tables[1:]:
            total[:, :LARGEST_GROUP] += table[:, :LARGEST_GROUP]
            total[:, LARGEST_GROUP] = np.maximum(total[:, LARGEST_GROUP], table[:, LARGEST_GROUP])
        return total
