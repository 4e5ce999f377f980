"""Sums over the pairs of a subject's scores that share nothing, without forming the pairs.

A group's squared sum is the sum of products over its ordered pairs. So take all pairs, less those
that share one thing, less those that share another, plus those that share both.
"""

from collections.abc import Sequence

import numpy as np

from menagerie_scale.analyses.sample_effects import kernels as samples
from menagerie_scale.analyses.sample_effects.kernels import (
    GROUPS,
    LARGEST_GROUP,
    N_BY_N,
    N_BY_S,
    ROWS,
    S_BY_S,
    TOTAL,
)
from menagerie_scale.analyses.sample_effects.shuffles import load_grouped, pieces_of
from menagerie_scale.analyses.sample_effects.sums import DisjointPairs, PairAverages
from menagerie_scale.engine.exchange import Block
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.refine import files_of
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.progress import report_rows

_SQUARES = slice(N_BY_N, TOTAL)


def genuine_pairs(
    job: Job, by_sample: list[Block], by_pair: list[Block], subjects: int, scores: int
) -> DisjointPairs:
    """`by_sample` holds each row twice, and `by_pair` groups them by both their samples."""
    each = _group_sums(job, by_sample, subjects)
    both = _group_sums(job, by_pair, subjects)
    independent = np.minimum(both[:, ROWS] / each[:, LARGEST_GROUP].clip(1), each[:, GROUPS] // 2)
    each[:, _SQUARES] -= both[:, _SQUARES]
    return DisjointPairs((_averages(both, each, 0, scores),), independent)


def impostor_pairs(
    job: Job, by_sample: list[Block], by_pair: list[Block], subjects: int, scores: int
) -> DisjointPairs:
    """The rows are grouped by the subject's own sample, and by the two subjects."""
    own = _group_sums(job, by_sample, subjects, less_cells=True)
    met = _group_sums(job, by_pair, subjects)
    independent = own[:, ROWS] / np.maximum(own[:, LARGEST_GROUP], met[:, LARGEST_GROUP]).clip(1)
    met[:, _SQUARES] += own[:, _SQUARES]
    return DisjointPairs(tuple(_averages(own, met, i, scores) for i in (0, 1)), independent)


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


def _group_sums(job: Job, blocks: list[Block], subjects: int, less_cells: bool = False) -> Array:
    """The table of `samples.add_squares`. The blocks are used up."""
    table = job.reduce(
        "Summing by sample",
        blocks,
        _sum_groups,
        _merge,
        8 * subjects * (samples.SUBJECT_COLUMNS + 4),
        subjects=subjects,
        less_cells=less_cells,
        most_rows=job.block_rows(blocks[0].layout),
    )
    job.discard(files_of(blocks))
    return table


def _sum_groups(work: Sequence[Block], subjects: int, less_cells: bool, most_rows: int) -> Array:
    table = np.zeros((subjects, samples.SUBJECT_COLUMNS))
    cells, partners = np.zeros((subjects, 3)), np.empty(subjects, np.uint32)
    for block in work:
        pieces, open_cells = pieces_of(block, most_rows), 0
        for piece in pieces:
            keys, order, rows = load_grouped(piece)
            # Genuine rows have no partner to allow for.
            values = rows["rank"], rows.get("residual", rows["rank"])
            group = keys, order, rows["pair"], *values, piece is pieces[-1]
            open_cells = samples.add_squares(*group, less_cells, cells, partners, open_cells, table)
            del keys, order, rows, values, group
        report_rows(block.rows())
    return table


def _merge(*parts: Array) -> Array:
    merged = parts[0].copy()
    for part in parts[1:]:
        merged[:, :LARGEST_GROUP] += part[:, :LARGEST_GROUP]
        np.maximum(merged[:, LARGEST_GROUP], part[:, LARGEST_GROUP], out=merged[:, LARGEST_GROUP])
    return merged
