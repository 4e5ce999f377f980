"""The impostor ranks summed by pair of subjects, for a sample of the pairs.

The sample is the pairs with the lowest hashes. A pair that is among the lowest of all is among the
lowest in every task, so its sums are whole however the rows are shared out.
"""

from dataclasses import dataclass

import numpy as np

from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.pair_sums import (
    PAIR_SUMS,
    add_to_pairs,
    flag_sampled,
    hash_pairs,
    merge_pairs,
)
from menagerie_scale.kernels.pairs import probes_of, references_of
from menagerie_scale.stats.measurements import PairSums

SAMPLED_PAIRS = 1 << 14
_SLOTS = 4 * SAMPLED_PAIRS
_ENOUGH_ROWS = 1 << 18
_ENOUGH_PARTNERS = 16
_ANY_HASH = np.uint64(2**64 - 1)


@dataclass
class _Table:
    slots: Array
    limit: np.uint64
    """No pair with a higher hash can be in the sample."""
    room: int


@dataclass
class SamplePairs(Aggregation[PairSums]):
    subjects: int
    impostor_scores: int
    pooled: bool
    """If so, a pair is the same whichever of its subjects is the probe."""

    def selection(self) -> Selection:
        return Selection(("impostor",), ("pair", "rank"))

    def nbytes(self) -> int:
        return _SLOTS * PAIR_SUMS.itemsize

    def _largest_share(self) -> float:
        """Where a few pairs are huge, summing them all would slow the pass for no gain."""
        return min(
            1, max(_ENOUGH_ROWS / max(self.impostor_scores, 1), _ENOUGH_PARTNERS / self.subjects)
        )

    def empty(self) -> _Table:
        limit = np.uint64(min(int(self._largest_share() * 2**64), _ANY_HASH.item()))
        return _Table(np.zeros(_SLOTS, PAIR_SUMS), limit, 2 * SAMPLED_PAIRS)

    def chunk(self, table: _Table, batch: RankedBatch) -> None:
        rows, done = batch.impostor, 0
        if rows.n == 0:
            return
        flags = np.empty(rows.n, np.bool_)
        flag_sampled(rows.pairs, self.pooled, table.limit, flags)
        places = np.flatnonzero(flags)
        pairs, ranks = rows.pairs[places], rows.columns["rank"][places]
        while done < len(pairs):
            unread = pairs[done:], ranks[done:], rows.rank_offset
            read, table.room = add_to_pairs(
                *unread, self.pooled, table.limit, table.room, table.slots
            )
            done += read
            if table.room == 0:
                kept, table.limit = self._lowest(table.slots)
                table.slots, table.room = _table_of(kept), SAMPLED_PAIRS

    def close(self, table: _Table) -> Array:
        return self._lowest(table.slots)[0]

    def combine(self, *tables: Array) -> Array:
        total = tables[0]
        for table in tables[1:]:
            total = self._lowest(_table_of(np.concatenate([total, table])))[0]
        return total

    def finalize(self, table: Array) -> PairSums:
        share = min(self._largest_share(), float(self._lowest(table)[1]) / 2**64)
        table, scale = table[np.argsort(table["pair"])], 2.0 * self.impostor_scores
        return PairSums(
            subjects=references_of(table["pair"]).astype(np.int64),
            partners=probes_of(table["pair"]).astype(np.int64),
            n=table["n"].copy(),
            rank_sum=table["sum"] / scale,
            squares=table["squares"] / scale**2,
            share=share,
        )

    def _lowest(self, slots: Array) -> tuple[Array, np.uint64]:
        """Return the pairs that belong in the sample, and the highest hash that could."""
        pairs = slots.take(np.flatnonzero(slots["n"]))
        if len(pairs) < SAMPLED_PAIRS:
            return pairs, _ANY_HASH
        hashes = np.empty(len(pairs), np.uint64)
        hash_pairs(pairs, self.pooled, hashes)
        limit = np.partition(hashes, SAMPLED_PAIRS - 1)[SAMPLED_PAIRS - 1]
        return pairs.take(np.flatnonzero(hashes <= limit)), limit


def _table_of(pairs: Array) -> Array:
    slots = np.zeros(_SLOTS, PAIR_SUMS)
    merge_pairs(pairs, slots)
    return slots
