"""Each probe as a search of the gallery. Its rows may be anywhere, so they are shuffled again."""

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
from menagerie_scale.kernels.searches import SearchSums
from menagerie_scale.kernels.sort import sorting_order
from menagerie_scale.stats.measurements import ProbeSums

# A probe whose mate failed must not pass for a probe that has none.
_CLASSES = ("genuine", "impostor", "failed_genuine")


def searching_sides(source: Source) -> set[str]:
    """Return the sides whose samples search. With symmetric scores, a reference is a probe too."""
    return {"probe", "reference"} if source.symmetric else {"probe"}


def search_gallery(job: Job, trial: Trial, top: int, thresholds: Array) -> ProbeSums:
    """`top` is the length of the candidate list. `thresholds` ascend."""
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
    sums = groupby(job, by_probe, Searches(trial.subjects, top, thresholds))
    by_probe.discard(job)
    return sums


def _by_probe(batch: RankedBatch, symmetric: bool) -> Iterator[Columns]:
    for whole in (batch.genuine, batch.impostor, batch.failed_genuine):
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
    sums: SearchSums
    best: Array
    others: Array
    """These two are the kernel's working space."""


@dataclass
class Searches(Aggregation[ProbeSums]):
    phase = "Searching"
    subjects: int
    top: int
    thresholds: Array

    def nbytes(self) -> int:
        return 8 * self.subjects * (searches.SUBJECT_COLUMNS + 3)

    def empty(self) -> _Searching:
        sums = SearchSums(
            by_subject=np.zeros((self.subjects, searches.SUBJECT_COLUMNS)),
            mate_ranks=np.zeros(self.subjects, np.int64),
            outcomes=np.zeros(2, np.int64),
            unmated_by_level=np.zeros(len(self.thresholds) + 1, np.int64),
            found_by_level=np.zeros(len(self.thresholds) + 1, np.int64),
        )
        return _Searching(sums, np.full(self.subjects, -np.inf), np.empty(self.subjects, np.uint32))

    def chunk(self, table: _Searching, groups: KeyGroups) -> None:
        columns = groups.load_reduced(_extremes)
        keys = columns.pop("key")
        order = sorting_order(keys)
        pairs, scores = columns.pop("pair")[order], scores_of(columns.pop("score")[order])
        searches.add_searches(
            keys, pairs, scores, self.top, self.thresholds, table.best, table.others, table.sums
        )

    def close(self, table: _Searching) -> SearchSums:
        return table.sums

    def finalize(self, sums: SearchSums) -> ProbeSums:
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
            mated=sums.by_subject[:, searches.MATED].astype(np.int64),
            contested=sums.by_subject[:, searches.CONTESTED].astype(np.int64),
            searched=sums.by_subject[:, searches.SEARCHED].astype(np.int64),
            mate_ranks=np.trim_zeros(sums.mate_ranks, "b"),
            unmated_probes=int(sums.outcomes[searches.UNMATED]),
            failed_probes=int(sums.outcomes[searches.FAILED]),
            thresholds=self.thresholds,
            false_positives=reaching(sums.unmated_by_level),
            false_negatives=sums.mate_ranks.sum() - reaching(sums.found_by_level),
        )


def _extremes(columns: Columns) -> Columns:
    """Of one search's rows, keep each pair's lowest and highest score, and a failure."""
    order = np.lexsort((columns["score"], columns["pair"]))
    pairs, failed = columns["pair"][order], np.isnan(scores_of(columns["score"][order]))
    changes = (pairs[1:] != pairs[:-1]) | (failed[1:] != failed[:-1])
    kept = order[np.append(True, changes) | np.append(changes, True)]
    return {name: column[kept] for name, column in columns.items()}
