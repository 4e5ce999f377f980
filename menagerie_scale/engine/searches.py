"""Each probe as a search of the gallery. Its rows may be anywhere, so they are exchanged again."""

from collections.abc import Sequence

import numpy as np

from menagerie_scale.engine.cuts import even_cuts
from menagerie_scale.engine.exchange import IMPOSTOR, Block, Columns, Run, Spill, ranges_of
from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import ByClass, Ordering, Step
from menagerie_scale.engine.refine import files_of, refined
from menagerie_scale.kernels import searches
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, scores_of
from menagerie_scale.kernels.pairs import probes_of, reversed_pairs
from menagerie_scale.kernels.searches import SearchSums
from menagerie_scale.kernels.sort import sort_rows
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.scratch import require_space
from menagerie_scale.stats.measurements import ProbeSums


def measure_searches(
    job: Job,
    ordering: Ordering,
    failures: Sequence[Block],
    subjects: int,
    symmetric: bool,
    top: int,
    thresholds: Array,
) -> ProbeSums:
    # A probe whose mate failed must not pass for a probe that has none.
    failed_mates = Ordering.of(job, failures, ByClass(ordering.steps[0].kinds.genuine, ()))
    steps, layout = ordering.steps + failed_mates.steps, ordering.steps[0].block.layout
    rows = sum(step.rows() for step in steps) * (2 if symmetric else 1)
    width = 8 + layout["pair"].itemsize + layout["key"].itemsize
    require_space(job.scratch, rows * width * min(job.plan.levels(rows, width), 2))
    cuts, capacity = even_cuts(job.plan.fan_out(rows, width)), job.plan.block_rows(width)
    keywords = {"cuts": cuts, "capacity": max(1, min(rows, capacity // 2)), "symmetric": symmetric}
    runs = job.reduce("Grouping by probe", steps, _file_by_probe, added, 0, **keywords)

    blocks = refined(job, ranges_of(job.scratch, runs, cuts))
    table_bytes = 8 * subjects * (searches.SUBJECT_COLUMNS + 3)
    keywords = {"subjects": subjects, "top": top, "thresholds": thresholds, "rows": capacity // 4}
    sums = job.reduce("Searching", blocks, _search, added, table_bytes, **keywords)
    job.discard(files_of(blocks))
    return _finalize(sums, thresholds)


def _file_by_probe(work: Sequence[Step], cuts: Array, capacity: int, symmetric: bool) -> list[Run]:
    spill = Spill(work[0].block.folder, cuts, capacity)
    for step in work:
        # Slice by slice, which leaves the memory to the spill.
        for _, columns in step.block.parts(step.kinds.genuine + step.kinds.impostor):
            scores = ~columns["key"] if step.mirrored else columns["key"]
            directions = [(columns["pair"], "probe_sample")]
            if symmetric:
                directions.append((reversed_pairs(columns["pair"]), "reference_sample"))
            for pairs, sample in directions:
                has_ids = sample in columns
                keys = columns[sample].copy() if has_ids else np.zeros(len(pairs), np.uint64)
                mix_in(keys, probes_of(pairs))
                spill.add({"key": keys, "pair": pairs, "score": scores}, IMPOSTOR)
        report_rows(step.rows())
    return spill.finish()


def _extremes(columns: Columns) -> Columns:
    """Of rows with one key, those that matter: each pair's lowest and highest, and a failure."""
    order = np.lexsort((columns["score"], columns["pair"]))
    pairs, failed = columns["pair"][order], columns["score"][order] == FAILED_KEY
    changes = (pairs[1:] != pairs[:-1]) | (failed[1:] != failed[:-1])
    kept = order[np.append(True, changes) | np.append(changes, True)]
    return {name: column[kept] for name, column in columns.items()}


def _search(
    work: Sequence[Block], subjects: int, top: int, thresholds: Array, rows: int
) -> SearchSums:
    sums = SearchSums(
        by_subject=np.zeros((subjects, searches.SUBJECT_COLUMNS)),
        mate_ranks=np.zeros(subjects, np.int64),
        outcomes=np.zeros(2, np.int64),
        unmated_by_level=np.zeros(len(thresholds) + 1, np.int64),
        found_by_level=np.zeros(len(thresholds) + 1, np.int64),
    )
    best, others = np.full(subjects, -np.inf), np.empty(subjects, np.uint32)
    for block in work:
        columns = block.load_collapsed(_extremes, rows)
        keys = columns.pop("key")
        order = np.arange(len(keys), dtype=np.uint32)
        sort_rows(keys, order)
        pairs, scores = columns.pop("pair")[order], scores_of(columns.pop("score")[order])
        searches.add_searches(keys, pairs, scores, top, thresholds, best, others, sums)
        report_rows(block.rows())
    return sums


def _finalize(sums: SearchSums, thresholds: Array) -> ProbeSums:
    def share(total: int, count: int) -> Array:
        with np.errstate(invalid="ignore"):
            shares: Array = sums.by_subject[:, total] / sums.by_subject[:, count]
        return shares

    def reaching(by_level: Array) -> Array:
        return np.cumsum(by_level[::-1])[::-1][1:]

    return ProbeSums(
        extreme=(
            share(searches.WORST_GENUINE, searches.MATED),
            share(searches.BEST_IMPOSTOR, searches.CONTESTED),
        ),
        rank=(
            share(searches.MATE_IN_TOP, searches.MATED),
            share(searches.RETURNED, searches.SEARCHED),
        ),
        mate_ranks=np.trim_zeros(sums.mate_ranks, "b"),
        unmated_probes=int(sums.outcomes[searches.UNMATED]),
        failed_probes=int(sums.outcomes[searches.FAILED]),
        thresholds=thresholds,
        false_positives=reaching(sums.unmated_by_level),
        false_negatives=sums.mate_ranks.sum() - reaching(sums.found_by_level),
    )
