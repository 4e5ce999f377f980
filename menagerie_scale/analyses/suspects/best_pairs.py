"""The worst genuine rows, and the best impostor pairs, which only the top ranges can hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from menagerie_scale.analyses.suspects.kernels import count_listed_pairs, keep_best_pairs
from menagerie_scale.analyses.suspects.result import LISTED
from menagerie_scale.checks.trial import Reading
from menagerie_scale.engine.exchange import EQUAL_IDS
from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import ByClass, Ordering, Step
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import least_keys_reaching, scores_of
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.stats.measurements import BestPairs, GenuineRow

_PHASE = "Listing suspects"
_GROWTH = 8


def impostor_steps(ordering: Ordering) -> list[Step]:
    """Steps that neither count nor load their genuine rows."""
    steps = (replace(step, kinds=ByClass((), step.kinds.impostor)) for step in ordering.steps)
    return [step for step in steps if step.rows()]


def least_key(step: Step, threshold: float) -> Any:
    return least_keys_reaching(np.array([threshold]), step.block.layout["key"])[0]


def worst_genuine(scanned: Scanned, reading: Reading) -> list[GenuineRow]:
    rows = scanned.genuine_ends.worst(
        mirrored=reading.polarity == "distance", with_equal_ids=EQUAL_IDS in reading.kinds.genuine
    )
    # A sample column that holds one value throughout is a filler.
    if len(scanned.probe_samples) < 2:
        rows = [row._replace(probe_sample_id="") for row in rows]
    if len(scanned.reference_samples) < 2:
        rows = [row._replace(reference_sample_id="") for row in rows]
    return rows


def best_pairs(job: Job, ordering: Ordering, subjects: int, threshold: float) -> BestPairs:
    steps, best = impostor_steps(ordering), _no_pairs()
    for wave in _waves(steps):
        best = _merged(best, job.reduce(_PHASE, wave, _best_of, _merged, 0))
        if np.count_nonzero(best[0]) >= min(LISTED, subjects * (subjects - 1) // 2):
            break
    keys, pairs = (column[best[0] > 0] for column in best)

    accepted, listed = [step for step in steps if step.bounds[1] >= threshold], np.sort(pairs)
    counts = job.reduce(_PHASE, accepted, _count, added, 0, listed=listed, threshold=threshold)
    return BestPairs(
        first=(pairs >> 32).astype(np.int64),
        second=(pairs & 0xFFFF_FFFF).astype(np.int64),
        scores=scores_of(keys.astype(steps[0].block.layout["key"])).astype(np.float64),
        false_matches=counts[listed.searchsorted(pairs)],
    )


def _waves(steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    """Ever more rows from the top down. Equal scores are never parted, since their ids decide."""
    stop, rows, wanted = len(steps), 0, _GROWTH * LISTED
    for start in reversed(range(len(steps))):
        rows += steps[start].rows()
        if start == 0 or (rows >= wanted and steps[start - 1].below != steps[start].below):
            yield steps[start:stop]
            stop, wanted = start, _GROWTH * rows


def _no_pairs() -> tuple[Array, Array]:
    return np.zeros(LISTED, np.uint64), np.zeros(LISTED, np.uint64)


def _best_of(work: Sequence[Step]) -> tuple[Array, Array]:
    best = _no_pairs()
    for step in reversed(work):
        rows = step.load("key", "pair").impostor
        keep_best_pairs(rows["key"], rows["pair"], *best)
        report_rows(step.rows())
    return best


def _merged(*parts: tuple[Array, Array]) -> tuple[Array, Array]:
    keys, pairs = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((pairs, ~keys))
    _, firsts = np.unique(pairs[order], return_index=True)
    kept = order[np.sort(firsts)[:LISTED]]
    return keys[kept], pairs[kept]


def _count(work: Sequence[Step], listed: Array, threshold: float) -> Array:
    counts, pairs = np.zeros(len(listed), np.int64), listed.copy()
    for step in work:
        rows = step.load("key", "pair").impostor
        count_listed_pairs(rows["key"], rows["pair"], least_key(step, threshold), pairs, counts)
        report_rows(step.rows())
    return counts
