"""The sizes of batches, runs, ranges and tasks. They never change an answer."""

import math
from dataclasses import dataclass, replace

from menagerie_scale.runtime.budget import MIB, Budget

ROW_SHARE = 0.45
"""Of a task's memory, for the rows in hand. The rest is for sums by subject."""
DICTIONARY_COPIES = 3
"""While a dictionary of ids doubles, it takes this many times its size."""

_MOST_ROW_BYTES = 768 * MIB
_MOST_LOCAL_ROW_BYTES = 256 * MIB
_FILL = 0.7
"""Ranges are cut from a sample, so they aim below what a task can hold."""
_BATCH_ROW_BYTES = 2048
"""Of a task's memory, for each row of a batch."""
_BATCH_ID_COPIES = 24
"""With long ids it is this many times theirs, since readers and their allocators keep copies."""
_CACHED_WIDE_ROWS = 1 << 17
_MOST_RANGES = 1024
_CHEAP_RANGES = 256
"""Splitting into this many costs little more than into two."""
_ROWS_TO_SET_UP = 32
"""A further round of tasks must do this many times the work of setting it up."""


@dataclass(frozen=True)
class Plan:
    slots: int
    """Tasks that can run at once."""
    batch_rows: int
    row_memory: int
    """Bytes for the rows that one task holds."""
    most_row_memory: int
    """The same, under any budget: more would be no faster."""
    dictionary_memory: int
    """Bytes for the subject ids that one scanning task has met."""
    slice_bytes: int
    """The smallest read that is worth a request."""
    cached_rows: int = 1 << 19
    """Rows that sort within the processor's cache, and the least that is worth a task."""
    rounds: int = 2
    """Tasks for each slot, so that a slow or lost one costs only a part of the time."""

    @classmethod
    def within(cls, budget: Budget) -> "Plan":
        most = _MOST_ROW_BYTES if budget.clustered else _MOST_LOCAL_ROW_BYTES
        row_memory = min(most, int(ROW_SHARE * budget.task_bytes))
        return cls(
            slots=budget.slots,
            batch_rows=min(1 << 18, budget.task_bytes // _BATCH_ROW_BYTES),
            row_memory=row_memory,
            most_row_memory=most,
            dictionary_memory=(budget.task_bytes - row_memory) // DICTIONARY_COPIES,
            slice_bytes=3 * MIB // 2 if budget.clustered else MIB // 16,
            rounds=4 if budget.clustered else 2,
        )

    def for_ids(self, id_bytes: int) -> "Plan":
        """Shrink the batches if one row's ids take so many bytes."""
        if _BATCH_ID_COPIES * id_bytes <= _BATCH_ROW_BYTES:
            return self
        memory = int(self.row_memory / ROW_SHARE)
        affordable = max(1, memory // (_BATCH_ID_COPIES * id_bytes))
        return replace(self, batch_rows=min(self.batch_rows, affordable))

    def task_rows(self, row_bytes: int) -> int:
        """Rows that a task may hold: as read, as sorted, and with their ranks or places."""
        return max(1, self.row_memory // (2 * row_bytes + 8))

    def _cached_rows_of(self, row_bytes: int) -> int:
        """A score and a pair take up to 16 bytes. Of wider rows, fewer fit the cache."""
        return self.cached_rows if row_bytes <= 16 else min(self.cached_rows, _CACHED_WIDE_ROWS)

    def fan_out(self, rows: int, row_bytes: int) -> int:
        """How many ranges to split rows into, at this level."""
        task_rows = self.task_rows(row_bytes)
        most = max(4, min(_MOST_RANGES, task_rows * row_bytes // self.slice_bytes))
        needed = math.ceil(rows / (_FILL * task_rows))
        if needed > most:
            levels = math.ceil(math.log(needed) / math.log(most))
            return math.ceil(math.pow(needed, 1 / levels))
        cached = math.ceil(rows / self._cached_rows_of(row_bytes))
        return max(needed, min(cached, _CHEAP_RANGES, most), 1)

    def run_rows(self, rows: int, row_bytes: int, ranges: int) -> int:
        """Rows to collect before writing: no more than make slices worth reading."""
        worthwhile = max(
            self._cached_rows_of(row_bytes), 4 * ranges * self.slice_bytes // row_bytes
        )
        return min(self.task_rows(row_bytes), worthwhile, max(rows, self.batch_rows))

    def levels(self, rows: int, row_bytes: int) -> int:
        """How many times the rows are expected to be written."""
        fan_out = self.fan_out(rows, row_bytes)
        if rows / fan_out <= self.task_rows(row_bytes):
            return 1
        return 1 + self.levels(math.ceil(rows / fan_out), row_bytes)

    def task_count(self, rows: int, set_up_rows: int = 0) -> int:
        """Whole rounds of tasks, or less than one. Setting one up costs as much as so many rows."""
        worthwhile = max(1, rows // max(set_up_rows, self.cached_rows))
        if worthwhile < self.slots:
            return worthwhile
        cheap = min(worthwhile, rows // max(_ROWS_TO_SET_UP * set_up_rows, 1))
        return max(1, min(self.rounds, cheap // self.slots)) * self.slots
