"""Reading the subject table without pandas, which PyArrow's own conversions import."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.sources.arrow import flags_of, from_numpy, values_of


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


def take(table: pa.Table, rows: NDArray[np.integer[Any]]) -> pa.Table:
    """Ascending rows. Arrow's own `take` would first join each column's chunks, copying all."""
    batches, start = [], 0
    for batch in table.to_batches():
        low, high = np.searchsorted(rows, [start, start + len(batch)])
        batches.append(batch.take(from_numpy(rows[low:high] - start)))
        start += len(batch)
    return pa.Table.from_batches(batches, table.schema)
