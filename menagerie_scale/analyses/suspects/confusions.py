"""The few people with whom each subject on the watch list has the most false matches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.suspects.result import CONFUSED
from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.cross_match.grid import Grid, TileRows
from menagerie_scale.engine.groupby import Aggregation, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.trial import Trial
from menagerie_scale.io.arrow import from_numpy, values_of
from menagerie_scale.io.model import Strip
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import scores_of
from menagerie_scale.stats.measurements import Measurements
from menagerie_scale.stats.watch_list import watched_subjects

MOST_PAIRS = 1 << 21
"""The subjects lowest on the watch list are left out if they could have more partners in all."""
_BYTES_PER_PAIR = 96
_WAITING_ROWS = 1 << 16
LEAST_VECTORS, _VECTOR_SHARE = 1024, 0.02
"""A large cross-match compares again about this many vectors or this share, whichever is more."""


class Pairs(NamedTuple):
    """False matches by pair: a watched subject's code times 2**32, plus the other's."""

    pairs: Array
    counts: Array
    best_scores: Array

    @classmethod
    def of(cls, watched: Array, others: Array, scores: Array) -> "Pairs":
        pairs = watched.astype(np.int64) << 32 | others.astype(np.int64)
        return cls(pairs, np.ones(len(pairs), np.int64), scores.astype(np.float64))

    @classmethod
    def summed(cls, parts: list["Pairs"]) -> "Pairs":
        pairs, counts, scores = map(np.concatenate, zip(*parts, strict=True))
        coded = from_numpy(pairs).dictionary_encode()
        places, size = values_of(coded.indices), len(coded.dictionary)
        total = cls(values_of(coded.dictionary), np.zeros(size, np.int64), np.full(size, -np.inf))
        np.add.at(total.counts, places, counts)
        np.maximum.at(total.best_scores, places, scores)
        return total

    def most_frequent(self) -> Iterator[tuple[int, int, int, float]]:
        """Yield each watched subject's first few: the two codes, the count and the best score.

        Those who tie for the last place are all left out, since only their ids could choose.
        """
        order = np.lexsort((self.pairs, -self.best_scores, -self.counts, self.pairs >> 32))
        watched, others = np.divmod(self.pairs[order], 1 << 32)
        counts, scores = self.counts[order], self.best_scores[order]
        for code in np.unique(watched).tolist():
            start, stop = watched.searchsorted([code, code + 1]).tolist()
            cut = start + CONFUSED
            for at in range(start, min(stop, cut)):
                if stop <= cut or (counts[at], scores[at]) != (counts[cut], scores[cut]):
                    yield code, int(others[at]), int(counts[at]), float(scores[at])


@dataclass
class CountConfusions(Aggregation[Pairs]):
    """A table is a list of `Pairs`, of which all but the first wait to be summed."""

    phase = "Listing suspects"
    is_watched: Array
    most_pairs: int
    threshold: float

    def selection(self) -> Selection:
        return Selection(("impostor",), least_score=self.threshold)

    def nbytes(self) -> int:
        return _BYTES_PER_PAIR * self.most_pairs

    def empty(self) -> list[Pairs]:
        return [Pairs.of(*np.empty((3, 0)))]

    def chunk(self, parts: list[Pairs], batch: RankedBatch) -> None:
        for rows in batch.impostor.slices():
            probes, references = rows.probes, rows.references
            is_accepted = rows.reaches(self.threshold)
            for own, other in ((probes, references), (references, probes)):
                at = np.flatnonzero(self.is_watched.take(own) & is_accepted)
                _add(parts, Pairs.of(own[at], other[at], scores_of(rows.keys[at])))

    def close(self, parts: list[Pairs]) -> Pairs:
        return Pairs.summed(parts)

    def combine(self, *tables: Pairs) -> Pairs:
        return Pairs.summed(list(tables))


def _add(parts: list[Pairs], new: Pairs) -> None:
    if len(new.pairs):
        parts.append(new)
    waiting = sum(len(part.pairs) for part in parts[1:])
    if waiting > max(len(parts[0].pairs), _WAITING_ROWS) or len(parts) > 256:
        parts[:] = [Pairs.summed(parts)]


@dataclass
class _CountInStrips(CountConfusions):
    grid: Grid

    def chunk(self, parts: list[Pairs], strip: Strip) -> None:  # type: ignore[override]
        own, other = self.grid.probes, self.grid.references
        if strip.is_of_references:
            own, other = other, own
        scores = self.grid.sign * strip.scores
        rows, columns = np.nonzero(scores >= np.float64(self.threshold))
        watched, others = own[strip.places[rows]], other[strip.left + columns]
        at = watched != others
        _add(parts, Pairs.of(watched[at], others[at], scores[rows[at], columns[at]]))


def count_confusions(job: Job, trial: Trial, measured: Measurements) -> CountConfusions | Pairs:
    """Return the aggregation for the shared pass, or its result if that would cost more.

    A large cross-match has kept too few scores, so the watched vectors alone are compared again.
    """
    threshold, tiles = measured.threshold.threshold, trial.scores.tiles
    by_place = chain.from_iterable(zip_longest(*watched_subjects(measured)))
    watched = np.array([code for code in dict.fromkeys(by_place) if code is not None], np.intp)
    errors = measured.as_probe.errors[watched] + measured.as_reference.errors[watched]
    watched, partners = watched[errors > 0], np.minimum(errors[errors > 0], trial.subjects)
    fits = partners.cumsum() <= MOST_PAIRS
    is_watched = np.zeros(trial.subjects, np.bool_)
    is_watched[watched[fits]] = True
    most_pairs = int(partners[fits].sum())
    if tiles is None or tiles.has_kept((threshold, math.inf)):
        return CountConfusions(is_watched, most_pairs, threshold)

    grid, match = tiles.counted.grid, trial.source.cross_match
    assert match
    sides = [grid.probes] if grid.is_triangle else [grid.probes, grid.references]
    for codes in sides:
        vectors = np.bincount(codes, minlength=trial.subjects)[watched].cumsum()
        is_watched[watched[vectors > max(LEAST_VECTORS, _VECTOR_SHARE * len(codes))]] = False
    strips = match.strips(*(np.flatnonzero(is_watched[codes]) for codes in sides))
    return groupby(job, TileRows(strips), _CountInStrips(is_watched, most_pairs, threshold, grid))
