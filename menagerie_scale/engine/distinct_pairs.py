"""The genuine scores ranked again, with a pair that is stored twice counted once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from menagerie_scale.engine.exchange import GENUINE, Block, Columns, Run, Spill, ranges_of
from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import ByClass, Ordering, Step
from menagerie_scale.engine.rank import rank, rank_moments
from menagerie_scale.engine.refine import refined
from menagerie_scale.kernels.genuine_pairs import choose_by_ids, choose_by_scores
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import scores_of
from menagerie_scale.kernels.pairs import references_of
from menagerie_scale.kernels.ranks import signed_rank_sums
from menagerie_scale.kernels.sort import sort_rows
from menagerie_scale.runtime.bundles import bundles
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.tasks import task
from menagerie_scale.stats.measurements import DistinctPairs

_AGREEMENT_IN_SD = 0.001
_PHASE = "Finding repeated pairs"


def by_sample_ids(
    job: Job, ordering: Ordering, sample_pairs: list[Block], subjects: int
) -> DistinctPairs | None:
    cuts, capacity = _genuine_cuts(job, ordering)
    blocks = refined(job, sample_pairs)
    keywords = {"cuts": cuts, "capacity": capacity, "rows": job.block_rows(blocks[0].layout) // 2}
    runs = job.reduce(_PHASE, blocks, _keep_by_ids, added, 0, **keywords)
    if sum(run.sizes.sum() for run in runs) == ordering.totals.genuine:
        return None
    return _ranked(job, ranges_of(job.scratch, runs, cuts), ordering, subjects, "sample ids")


def by_scores(
    job: Job, ordering: Ordering, scores_by_subject: Array, variance: float
) -> DistinctPairs | None:
    """Without ids, a pair stored both ways shows as two all but equal scores of one subject."""
    if (scores_by_subject % 2).any():
        return None
    cuts, capacity = _genuine_cuts(job, ordering)
    steps = [
        replace(s, kinds=ByClass(s.kinds.genuine, ())) for s in ordering.steps if s.within.genuine
    ]
    waiting = np.full(len(scores_by_subject), np.nan)
    runs: list[Run] = []
    keywords = {"cuts": cuts, "capacity": capacity, "tolerance": _AGREEMENT_IN_SD * variance**0.5}
    # One task after another, since each needs what the last left unmatched. Scores that are not
    # in couples show it at once, in the sparse low tail.
    for work in bundles(steps, 8 * capacity, Step.rows, lambda step: step.files.tolist()):
        keep = task(_keep_by_scores, work=work, waiting=waiting, **keywords)
        (kept,) = job.runtime.compute(_PHASE, [keep], rows=sum(map(Step.rows, work)))
        if kept is None:
            return None
        waiting, runs = kept[0], runs + kept[1]
    return _ranked(job, ranges_of(job.scratch, runs, cuts), ordering, len(waiting), "scores")


def _genuine_cuts(job: Job, ordering: Ordering) -> tuple[Array, int]:
    """Some of the existing cuts, which share out the genuine rows, and the rows for a run."""
    total, layout = ordering.totals.genuine, ordering.steps[0].block.layout
    width = layout["key"].itemsize + layout["pair"].itemsize
    share = total / job.plan.fan_out(total, width)
    cuts = set()
    for step in ordering.ranges:
        if step.below.genuine // share < (step.below.genuine + step.within.genuine) // share:
            cuts |= {step.block.low, min(step.block.high + 1, np.iinfo(layout["key"]).max)}
    return np.array(sorted(cuts - {0}), layout["key"]), max(
        1, min(total, job.plan.block_rows(width) // 3)
    )


def _one_row_a_pair(columns: Columns) -> Columns:
    rows = np.arange(len(columns["key"]), dtype=np.uint32)
    keys, chosen = columns["key"].copy(), np.zeros(len(rows), np.bool_)
    sort_rows(keys, rows)
    choose_by_ids(keys, rows, columns["check"], columns["score"], chosen)
    return {name: column[chosen] for name, column in columns.items()}


def _keep_by_ids(work: Sequence[Block], cuts: Array, capacity: int, rows: int) -> list[Run]:
    spill = Spill(work[0].folder, cuts, capacity)
    for block in work:
        kept = _one_row_a_pair(block.load_collapsed(_one_row_a_pair, rows))
        spill.add({"key": kept["score"], "pair": kept["pair"]}, GENUINE)
        report_rows(block.rows())
    return spill.finish()


def _keep_by_scores(
    work: Sequence[Step], waiting: Array, tolerance: float, cuts: Array, capacity: int
) -> tuple[Array, list[Run]] | None:
    spill, waiting = Spill(work[0].block.folder, cuts, capacity), waiting.copy()
    for step in work:
        keys, pairs = step.load("key", "pair").genuine.values()
        sort_rows(keys, pairs)
        chosen = np.empty(len(keys), np.bool_)
        if not choose_by_scores(scores_of(keys), references_of(pairs), tolerance, waiting, chosen):
            return None
        stored_keys = ~keys if step.mirrored else keys
        spill.add({"key": stored_keys[chosen], "pair": pairs[chosen]}, GENUINE)
        report_rows(len(keys))
    return waiting, spill.finish()


def _ranked(
    job: Job,
    ranges: list[Block],
    whole: Ordering,
    subjects: int,
    told_by: Literal["sample ids", "scores"],
) -> DistinctPairs:
    mirrored = whole.steps[0].mirrored
    ordering = Ordering.of(job, refined(job, ranges), ByClass((GENUINE,), ()), mirrored)
    ranked = rank(job, ordering, subjects, ByClass((), ()))
    table, moments = ranked.tables[0], rank_moments(ranked.stretches.genuine)
    rank_sum = signed_rank_sums(table) / (2 * moments.n)
    return DistinctPairs(told_by, table["scores"].copy(), rank_sum, moments)
