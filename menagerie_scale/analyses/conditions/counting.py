"""Each subject's comparisons and errors under each value of a condition."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.batches import RankedBatch, Rows
from menagerie_scale.engine.groupby import Aggregation, Selection
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.sources.conditions.values import Values, days_apart

_MOST_COUNTS = 1 << 19


class Counted(NamedTuple):
    """By the probe's value, the reference's, whether the two are equal, and subject.

    Where values are too many for pairs, the reference only has one (0) or none (1).
    A comparison is counted for each of its two sides, so a genuine one twice for one subject.
    """

    rejected_genuine: Array
    accepted_genuine: Array
    rejected_impostor: Array
    accepted_impostor: Array
    failed_genuine: Array


@dataclass
class CountByCondition(Aggregation[Counted]):
    phase = "Counting by condition"
    names: Sequence[str]
    """The columns that hold the keys: one, or the probe's and the reference's."""
    values: Values
    subjects: int
    threshold: float

    @property
    def is_paired(self) -> bool:
        """Two dates count as one value, the time between them."""
        return len(self.names) == 2 and self.values.kind != "time between"

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """Where subjects are too many for the memory, several share a place.

        Such bundles are as independent as subjects, and there are still hundreds of them.
        """
        values = len(self.values.names)
        cells = values, 1, 1
        if self.is_paired:
            cells = values, values if self.values.has_pairs else 2, 2
        return *cells, min(self.subjects, 1 << int(math.log2(_MOST_COUNTS / math.prod(cells))))

    def selection(self) -> Selection:
        return Selection(("genuine", "impostor", "failed_genuine"), ("pair", *self.names))

    def nbytes(self) -> int:
        return 8 * len(Counted._fields) * math.prod(self.shape)

    def empty(self) -> Counted:
        return Counted(*np.zeros((len(Counted._fields), *self.shape), np.int64))

    def chunk(self, counted: Counted, batch: RankedBatch) -> None:
        self._count(batch.genuine, counted.rejected_genuine, counted.accepted_genuine)
        self._count(batch.impostor, counted.rejected_impostor, counted.accepted_impostor)
        self._add(batch.failed_genuine.pairs, self._cells(batch.failed_genuine), counted[-1])

    def _count(self, rows: Rows, rejected: Array, accepted: Array) -> None:
        cells, (low, high) = self._cells(rows), rows.bounds
        # Only the range that holds the threshold needs its scores read.
        if rows.n == 0 or high < self.threshold:
            self._add(rows.pairs, cells, rejected)
        elif low >= self.threshold:
            self._add(rows.pairs, cells, accepted)
        else:
            reaches = rows.reaches(self.threshold)
            self._add(rows.pairs[reaches], cells[reaches], accepted)
            self._add(rows.pairs[~reaches], cells[~reaches], rejected)

    def _cells(self, rows: Rows) -> Array:
        keys = [rows.columns[name] for name in self.names]
        if not self.is_paired:
            return self.values.codes_of(days_apart(*keys) if len(keys) == 2 else keys[0])
        probes, references = map(self.values.codes_of, keys)
        if not self.values.has_pairs:
            references = references == len(self.values.names) - 1
        cells: Array = (probes * self.shape[1] + references) * 2 + (keys[0] == keys[1])
        return cells

    def _add(self, pairs: Array, cells: Array, counts: Array) -> None:
        places = counts.shape[-1]
        mask = np.uint64((1 << (places - 1).bit_length()) - 1)
        _count_sides(pairs, cells, mask, counts.reshape(-1, places))


@kernel
def _count_sides(pairs: Array, cells: Array, mask: np.uint64, counts: Array) -> None:
    half = np.uint64(4 * pairs.itemsize)
    low_half = (np.uint64(1) << half) - np.uint64(1)
    for i in range(len(pairs)):
        counts[cells[i], (pairs[i] >> half) & mask] += 1
        counts[cells[i], pairs[i] & low_half & mask] += 1
