"""Reading the subject table without pandas, which PyArrow's own conversions import."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrow import flags_of, from_numpy, from_strings, values_of

GROUP_PREFIX = "group_"

_ROWS_AT_ONCE = 1 << 16


class Leaders:
    """The rows with the highest values so far: highest first, and the earlier among equals."""

    def __init__(self, most: int) -> None:
        self._most = most
        self.rows: NDArray[np.intp] = np.empty(0, np.intp)
        self.values: NDArray[np.float64] = np.empty(0)

    def offer(self, rows: NDArray[np.intp], values: NDArray[np.float64]) -> None:
        """A value of minus infinity is no offer."""
        better = values > (self.values[-1] if len(self.rows) == self._most else -np.inf)
        values = np.concatenate([self.values, values[better]])
        order = np.argsort(-values, kind="stable")[: self._most]
        self.rows, self.values = np.concatenate([self.rows, rows[better]])[order], values[order]


def slices(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Each with the number of its first row."""
    return ((at, table.slice(at, _ROWS_AT_ONCE)) for at in range(0, len(table), _ROWS_AT_ONCE))


def as_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    """Numbers or booleans, with NaN for a null float. It may share the column's memory."""
    chunks = column.chunks or [pa.nulls(0, column.type)]
    if pa.types.is_boolean(column.type):
        return np.concatenate([flags_of(chunk) for chunk in chunks])
    if len(chunks) == 1 and not column.null_count:
        return values_of(chunks[0])
    values: NDArray[Any] = np.concatenate([values_of(chunk) for chunk in chunks])
    if column.null_count:
        values[as_numpy(column.is_null())] = np.nan
    return values


def shared_places(first: pa.Array, second: pa.Array) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the places of the ids that both have: among the first, and among the second."""
    if first.equals(second):
        return np.arange(len(first)), np.arange(len(first))
    places = pc.index_in(first, second)
    shared = np.flatnonzero(flags_of(places.is_valid()))
    return shared, values_of(places)[shared]


def rows_of(subjects: pa.Table, ids: list[str]) -> NDArray[np.intp]:
    """Return the rows of the subjects with these ids, ascending."""
    wanted = from_strings(ids)
    found = [
        start + np.flatnonzero(as_numpy(pc.is_in(part["subject_id"], wanted)))
        for start, part in slices(subjects)
    ]
    return np.concatenate(found)


def take(table: pa.Table, rows: NDArray[np.integer[Any]]) -> pa.Table:
    """Ascending rows. Arrow's own `take` would first join each column's chunks, copying all."""
    batches, start = [], 0
    for batch in table.to_batches():
        low, high = np.searchsorted(rows, [start, start + len(batch)])
        batches.append(batch.take(from_numpy(rows[low:high] - start)))
        start += len(batch)
    return pa.Table.from_batches(batches, table.schema)
