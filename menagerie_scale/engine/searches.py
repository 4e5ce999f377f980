"""The statistics `extreme` and `rank`. A probe's rows may be anywhere, so they are shuffled."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.batches import RankedBatch, Rows
from menagerie_scale.engine.groupby import Aggregation, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Columns
from menagerie_scale.engine.shuffle import KeyGroups, shuffle
from menagerie_scale.engine.trial import Trial
from menagerie_scale.io.model import Source
from menagerie_scale.kernels import searches
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import scores_of
from menagerie_scale.kernels.pairs import probes_of, reversed_pairs
from menagerie_scale.kernels.sort import sorting_order
from menagerie_scale.stats.measurements import ProbeSums

_CLASSES = ("genuine", "impostor")


def searching_sides(source: Source) -> set[str]:
    """Return the sides whose samples search. With symmetric scores, a reference is a probe too."""
    return {"probe", "reference"} if source.symmetric else {"probe"}


def search_gallery(job: Job, trial: Trial, top: int) -> ProbeSums:
    """`top` is the length of the candidate list."""
    scores, symmetric = trial.scores, trial.design.symmetric
    by_probe = shuffle(
        job,
        scores,
        by=partial(_by_probe, symmetric=symmetric),
        phase="Grouping by probe",
        count=scores.count(*_CLASSES) * (2 if symmetric else 1),
        width=8 + scores.pair_type.itemsize + scores.key_type.itemsize,
        selection=Selection(_CLASSES, ("score", "pair", "probe_sample", "reference_sample")),
    )
    sums = groupby(job, by_probe, Searches(trial.subjects, top))
    by_probe.discard(job)
    return sums


def _by_probe(batch: RankedBatch, symmetric: bool) -> Iterator[Columns]:
    for whole in (batch.genuine, batch.impostor):
        for rows in whole.slices():
            yield _keyed(rows, rows.pairs, "probe_sample")
            if symmetric:
                yield _keyed(rows, reversed_pairs(rows.pairs), "reference_sample")


def _keyed(rows: Rows, pairs: Array, sample: str) -> Columns:
    """Without sample ids, all of a subject's rows are one search."""
    keys = rows.columns[sample].copy() if sample in rows.columns else np.zeros(rows.n, np.uint64)
    mix_in(keys, probes_of(pairs))
    return {"key": keys, "pair": pairs, "score": rows.keys}


class _Searching(NamedTuple):
    sums: Array
    best: Array
    others: Array
    """These two are the kernel's working space."""


@dataclass
class Searches(Aggregation[ProbeSums]):
    phase = "Searching"
    subjects: int
    top: int

    def nbytes(self) -> int:
        return 8 * self.subjects * (searches.SUBJECT_COLUMNS + 2)

    def empty(self) -> _Searching:
        sums = np.zeros((self.subjects, searches.SUBJECT_COLUMNS))
        return _Searching(sums, np.full(self.subjects, -np.inf), np.empty(self.subjects, np.uint32))

    def chunk(self, table: _Searching, groups: KeyGroups) -> None:
        columns = groups.load_reduced(extremes)
        keys = columns.pop("key")
        order = sorting_order(keys)
        pairs, scores = columns.pop("pair")[order], scores_of(columns.pop("score")[order])
        searches.add_searches(keys, pairs, scores, self.top, table.best, table.others, table.sums)

    def close(self, table: _Searching) -> Array:
        return table.sums

    def finalize(self, sums: Array) -> ProbeSums:
        def share(total: int, count: int) -> Array:
            with np.errstate(invalid="ignore"):
                shares: Array = sums[:, total] / sums[:, count]
            return shares

        return ProbeSums(
            extreme=(
                share(searches.WORST_GENUINE, searches.MATED),
                share(searches.BEST_IMPOSTOR, searches.CONTESTED),
            ),
            rank=(
                share(searches.MATE_IN_TOP, searches.MATED),
                share(searches.RETURNED, searches.SEARCHED),
            ),
            mated=sums[:, searches.MATED].astype(np.int64),
            contested=sums[:, searches.CONTESTED].astype(np.int64),
            searched=sums[:, searches.SEARCHED].astype(np.int64),
        )


def extremes(columns: Columns) -> Columns:
    """Of one search's rows, keep each pair's lowest and highest score, and a failure."""
    order = np.lexsort((columns["score"], columns["pair"]))
    pairs, failed = columns["pair"][order], np.isnan(scores_of(columns["score"][order]))
    changes = (pairs[1:] != pairs[:-1]) | (failed[1:] != failed[:-1])
    kept = order[np.append(True, changes) | np.append(changes, True)]
    return {name: column[kept] for name, column in columns.items()}
