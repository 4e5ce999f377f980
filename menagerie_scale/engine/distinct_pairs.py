"""The genuine scores ranked again, with a pair of samples that is stored twice counted once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from menagerie_scale.engine.batches import ByClass, RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores, ScoreRange
from menagerie_scale.engine.runs import ALL_KINDS, Columns, Run, RunWriter
from menagerie_scale.engine.shuffle import KeyGroups, Shuffle, Shuffled, shuffle
from menagerie_scale.engine.subjects import rank_by_subject
from menagerie_scale.engine.trial import Trial
from menagerie_scale.io.partitions import bundles
from menagerie_scale.kernels.genuine_pairs import choose_by_ids, choose_by_scores
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import scores_of
from menagerie_scale.kernels.pairs import references_of
from menagerie_scale.kernels.sort import sort_rows, sorting_order
from menagerie_scale.stats.measurements import DistinctPairs, RoleSums, Shape

_AGREEMENT_IN_SD = 0.001
_PHASE = "Finding repeated pairs"


def rank_distinct_pairs(
    job: Job, trial: Trial, genuine: RoleSums, shape: Shape
) -> DistinctPairs | None:
    """Return None where no pair is stored twice."""
    scores = trial.scores
    told_by: Literal["sample ids", "scores"]
    distinct: Shuffled | None
    if trial.design.sample_ids == "shared":
        told_by, distinct = "sample ids", _distinct_by_ids(job, trial)
    else:
        tolerance = _AGREEMENT_IN_SD * shape.central_moments[0] ** 0.5
        told_by, distinct = "scores", _distinct_by_scores(job, trial, genuine.n, tolerance)
    if distinct is None or sum(each.rows() for each in distinct.ranges) == scores.totals.genuine:
        return None
    ranked = RankedScores.of(job, distinct.ranges, ByClass(ALL_KINDS, ()), trial.design.sign < 0)
    roles, distribution, _ = rank_by_subject(job, ranked, trial.subjects)
    moments = distribution.genuine.rank_moments()
    return DistinctPairs(told_by, roles.genuine.n, roles.genuine.rank_sum, moments)


def _width(scores: RankedScores) -> int:
    return scores.key_type.itemsize + scores.pair_type.itemsize


def _genuine_cuts(job: Job, scores: RankedScores) -> Array:
    """Choose some of the scores' own cuts, which share out the genuine rows."""
    total = scores.totals.genuine
    share = total / job.plan.fan_out(total, _width(scores))
    cuts = set()
    for each in scores.ranges:
        if each.below.genuine // share < (each.below.genuine + each.within.genuine) // share:
            cuts |= {each.keys.low, min(each.keys.high + 1, np.iinfo(scores.key_type).max)}
    return np.array(sorted(cuts - {0}), scores.key_type)


def _distinct_by_ids(job: Job, trial: Trial) -> Shuffled:
    scores = trial.scores
    return shuffle(
        job,
        trial.sample_pairs,
        by=_one_score_a_pair,
        phase=_PHASE,
        count=scores.totals.genuine,
        width=_width(scores),
        cuts=_genuine_cuts(job, scores),
    )


def _one_score_a_pair(groups: KeyGroups) -> Iterator[Columns]:
    kept = _one_row_a_pair(groups.load_reduced(_one_row_a_pair))
    yield {"key": kept["score"], "pair": kept["pair"]}


def _one_row_a_pair(columns: Columns) -> Columns:
    keys = columns["key"].copy()
    chosen = np.zeros(len(keys), np.bool_)
    choose_by_ids(keys, sorting_order(keys), columns["check"], columns["score"], chosen)
    return {name: column[chosen] for name, column in columns.items()}


def _distinct_by_scores(job: Job, trial: Trial, counts: Array, tolerance: float) -> Shuffled | None:
    """Without ids, a pair stored both ways shows as two all but equal scores of one subject."""
    if (counts % 2).any():
        return None
    scores = trial.scores
    cuts = _genuine_cuts(job, scores)
    writing = Shuffle.planned(job, iter, scores.totals.genuine, _width(scores), cuts)
    waiting: Array | None = np.full(trial.subjects, np.nan)
    runs: list[Run] = []

    def rows_of(each: ScoreRange) -> int:
        return each.within.genuine

    # One task after another, since each needs what the last left unmatched. Scores that are not
    # twins show it at once, in the sparse low tail.
    ranges = [each for each in scores.ranges if rows_of(each)]
    for some in bundles(ranges, 8 * writing.run_rows, rows_of, lambda each: ()):
        if waiting is not None:
            pairing = _PairTwins(writing, waiting, tolerance, trial.design.sign < 0)
            waiting, written = groupby(job, replace(scores, ranges=some), pairing, in_turn=True)
            runs += written
    return None if waiting is None else writing.shuffled(job, runs)


@dataclass
class _Pairing:
    waiting: Array | None
    """By subject, the score that awaits its twin, or NaN. None once a score has shown no twin."""
    writer: RunWriter


@dataclass
class _PairTwins(Aggregation[tuple[Array | None, list[Run]]]):
    """Keeps each subject's first, third and so on score, for as long as the next is its twin."""

    phase = _PHASE
    writing: Shuffle
    waiting: Array
    tolerance: float
    mirrored: bool

    def selection(self) -> Selection:
        return Selection(classes=("genuine",))

    def empty(self) -> _Pairing:
        return _Pairing(self.waiting.copy(), self.writing.empty())

    def chunk(self, pairing: _Pairing, batch: RankedBatch) -> None:
        keys, pairs = batch.genuine.keys.copy(), batch.genuine.pairs.copy()
        sort_rows(keys, pairs)
        chosen = np.empty(len(keys), np.bool_)
        subjects = references_of(pairs)
        assert pairing.waiting is not None
        if choose_by_scores(scores_of(keys), subjects, self.tolerance, pairing.waiting, chosen):
            stored_keys = ~keys if self.mirrored else keys
            kept = {"key": stored_keys[chosen], "pair": pairs[chosen]}
            self.writing.chunk(pairing.writer, [kept])
        else:
            pairing.waiting = None

    def is_complete(self, pairing: _Pairing) -> bool:
        return pairing.waiting is None

    def close(self, pairing: _Pairing) -> tuple[Array | None, list[Run]]:
        return pairing.waiting, pairing.writer.finish()
