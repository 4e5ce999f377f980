"""The searches of a cross-match. A block of probes meets the whole gallery, and no tile is stored.

A mate's rank can be counted in one pass only if its score is known beforehand. So the mates are
compared first, in products of their own. Those may round otherwise than the tiles do, so the few
cells near such a score are set aside until a tile has given the score itself.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.candidates import (
    Candidates,
    Found,
    Ids,
    Reading,
    Searching,
    id_hashes,
    joined,
    search_keys,
)
from menagerie_scale.engine.cross_match.grid import TileRows
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.errors import RunError
from menagerie_scale.io.model import Partition, Source, TileBlock
from menagerie_scale.kernels.candidates import Searches, search_tile
from menagerie_scale.kernels.jit import Array

_ROUNDING_STEPS = 16
"""Two products of the same vectors differ by fewer steps of the grid than this."""


class _Side(NamedTuple):
    """A block, as it is or, in a triangle, with its columns searching its rows."""

    block: TileBlock
    is_mirrored: bool

    @property
    def axes(self) -> tuple[range, range]:
        """The places of those who search, and of those whom they meet."""
        block = self.block
        return (block.columns, block.rows) if self.is_mirrored else (block.rows, block.columns)

    def compare(self, probes: Array, references: Array) -> Array:
        if self.is_mirrored:
            return self.block.compare(references, probes).T
        return self.block.compare(probes, references)

    def tiles(self) -> Iterator[tuple[Array, int, int]]:
        for tile in self.block.read_tiles(batch_rows=0):
            if tile.is_diagonal:
                tile.scores[np.tri(*tile.scores.shape, dtype=np.bool_)] = np.nan
            if self.is_mirrored:
                yield np.ascontiguousarray(tile.scores.T), tile.left, tile.top
            else:
                yield tile.scores, tile.top, tile.left


def _read_sides(sides: Sequence[_Side], *, batch_rows: int) -> Iterator[Sequence[_Side]]:
    yield sides


@dataclass
class _SearchTiles(Searching):
    steps: int
    score_type: type
    keys: Array
    probes: Array
    references: Array
    samples: tuple[Array, Array] | None
    """Of the probes and the references, where equal ones are one sample."""
    flag_of: Array
    """By reference, the bit of a subject who has several, or else -1."""
    height: int

    @property
    def _flag_bytes(self) -> int:
        return int(self.flag_of.max()) // 8 + 1

    def nbytes(self) -> int:
        return self.height * (1 + len(self.reading.thresholds)) * self._flag_bytes

    def _steps_of(self, scores: Array) -> Array:
        steps = np.rint(scores * scores.dtype.type(self.reading.sign * self.steps))
        within: Array = steps.clip(-self.steps, self.steps).astype(float)
        within[np.isnan(within)] = -np.inf
        return within

    def _scores_of(self, steps: Array | float) -> Array:
        scores: Array = np.divide(steps, self.steps).astype(self.score_type).astype(float)
        return scores

    def _least_steps(self, scores: Sequence[float]) -> Array:
        """Return the least steps that reach some scores."""
        steps: Array = np.ceil(np.clip(scores, -2, 2) * self.steps) - 1
        for _ in range(2):
            steps += self._scores_of(steps) < scores
        return steps

    def chunk(self, found: Found, sides: Sequence[_Side]) -> None:
        span, thresholds = sides[0].axes[0], self._least_steps(self.reading.thresholds)
        some = slice(span.start, span.stop)
        searches = Searches.of(self.keys[some], self.probes[some], len(thresholds))
        genuine = [self._genuine_cells(side) for side in sides]
        guess = np.full(len(span), -np.inf)
        for side, (rows, columns, is_own) in zip(sides, genuine, strict=True):
            if len(rows):
                probes, down = np.unique(rows, return_inverse=True)
                references, across = np.unique(columns, return_inverse=True)
                steps = self._steps_of(side.compare(probes, references)[down, across])
                np.maximum.at(guess, rows[~is_own] - span.start, steps[~is_own])
                searches.has_mate[rows[~is_own] - span.start] = True
        slack = 0 if sides[0].block.is_exact else _ROUNDING_STEPS
        sure = np.where(guess > -np.inf, guess + slack, np.inf)
        unsure = sure - 2 * slack
        cutoffs = np.column_stack([sure, np.tile(thresholds, (len(span), 1))])
        counts = np.zeros(cutoffs.shape, np.int32)
        flags = np.zeros((*cutoffs.shape, self._flag_bytes), np.uint8)
        near, may_repeat = [], flags.size > 0

        for side, cells in zip(sides, genuine, strict=True):
            for scores, top, left in side.tiles():
                self._take_genuine(scores, top, left, cells, searches, span.start)
                first, places = top - span.start, np.empty(scores.size, np.int32)
                strip = slice(first, first + len(scores))
                listed = search_tile(
                    scores,
                    scores.dtype.type(self.reading.sign * self.steps),
                    float(np.rint(found.bar * self.steps)),
                    unsure[strip],
                    cutoffs[strip],
                    self.flag_of[left : left + scores.shape[1]].copy(),
                    flags[strip],
                    counts[strip],
                    searches.best[strip],
                    places,
                )
                rows, columns = np.divmod(places[:listed].astype(np.int64), scores.shape[1])
                hits = Candidates(
                    rows + first, columns + left, self._steps_of(scores[rows, columns])
                )
                is_near = (hits.score >= unsure[hits.search]) & (hits.score < sure[hits.search])
                near.append(hits.take(np.flatnonzero(is_near)))
                references, values = self.references[hits.reference], self._scores_of(hits.score)
                candidates = Candidates(hits.search, references, values)
                found.add_candidates(candidates, self.reading.kept, may_repeat=may_repeat)
            if not side.is_mirrored:
                found.rows_by_origin[side.block.origin] += side.block.pairs

        is_off = (searches.mate > -np.inf) & ((searches.mate < unsure) | (searches.mate > sure))
        if is_off.any():
            raise RunError(
                "The scores of the same vectors differed too much when they were computed again. "
                "Store the scores with `import`, and give those."
            )
        searches.as_good[:] = counts[:, 0] + self._settled(joined(near), searches.mate, flags[:, 0])
        searches.reaching[:] = counts[:, 1:]
        for steps in (searches.mate, searches.own, searches.best):
            steps[:] = self._scores_of(steps)
        found.trim(math.inf, may_repeat=may_repeat)
        found.add_searches(searches)

    def _genuine_cells(self, side: _Side) -> tuple[Array, Array, Array]:
        """Return their rows and columns among all, and which compare a sample with itself."""
        down, across = side.axes
        probes = self.probes[down.start : down.stop]
        references = self.references[across.start : across.stop]
        shared = np.intersect1d(probes, references)
        rows, columns = (np.flatnonzero(np.isin(ids, shared)) for ids in (probes, references))
        row_places, column_places = np.nonzero(probes[rows, None] == references[columns])
        rows, columns = rows[row_places] + down.start, columns[column_places] + across.start
        if self.reading.is_symmetric:
            rows, columns = rows[rows != columns], columns[rows != columns]
        if self.samples is None:
            return rows, columns, np.zeros(len(rows), np.bool_)
        return rows, columns, self.samples[0][rows] == self.samples[1][columns]

    def _take_genuine(
        self,
        scores: Array,
        top: int,
        left: int,
        cells: tuple[Array, Array, Array],
        searches: Searches,
        start: int,
    ) -> None:
        """Move a tile's genuine scores to the searches, in steps."""
        rows, columns, is_own = cells[0] - top, cells[1] - left, cells[2]
        inside = (rows >= 0) & (rows < len(scores)) & (columns >= 0) & (columns < scores.shape[1])
        for best, chosen in ((searches.mate, inside & ~is_own), (searches.own, inside & is_own)):
            if chosen.any():
                places = rows[chosen], columns[chosen]
                np.maximum.at(best, places[0] + top - start, self._steps_of(scores[places]))
                scores[places] = np.nan

    def _settled(self, near: Candidates, mates: Array, flags: Array) -> Array:
        """Count the further rivals as good as the mate, among the cells that were set aside."""
        near = near.take(np.flatnonzero(near.score >= mates[near.search]))
        bits = self.flag_of[near.reference]
        rows, shared = np.unique(np.stack([near.search, bits])[:, bits >= 0], axis=1)
        is_new = flags[rows, shared >> 3] >> (shared & 7) & 1 == 0
        return np.bincount(np.append(near.search[bits < 0], rows[is_new]), minlength=len(mates))


def search_tiles(job: Job, source: Source, reading: Reading) -> Found:
    match = source.cross_match
    assert match
    by_probes = defaultdict(list)
    for block in match.blocks:
        by_probes[block.rows].append(_Side(block, is_mirrored=False))
        if match.is_triangle:
            by_probes[block.columns].append(_Side(block, is_mirrored=True))
    probes, references = map(Ids.of, match.subjects)
    _, owners, vectors = np.unique(references.hashes, return_inverse=True, return_counts=True)
    samples = match.samples["probe_sample"], match.samples["reference_sample"]
    searching = _SearchTiles(
        reading,
        job.runtime.budget,
        match.steps,
        source.score_type,
        search_keys(probes.hashes, samples[0]),
        probes.hashes,
        references.hashes,
        (id_hashes(samples[0]), id_hashes(samples[1])) if reading.shares_samples else None,
        np.where(vectors > 1, np.cumsum(vectors > 1) - 1, -1)[owners],
        max(map(len, by_probes)),
    )
    searching.require_room(len(probes.hashes))
    job.runtime.budget.require(searching.nbytes(), "searching subjects who have several references")
    partitions = [
        Partition(partial(_read_sides, sides), sum(side.block.pairs for side in sides))
        for sides in by_probes.values()
    ]
    found = searching.whole(groupby(job, TileRows(partitions), searching))
    found.probes, found.references = [probes], [references]
    return found
