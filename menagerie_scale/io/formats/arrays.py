"""NumPy and Dask arrays as a table. A two-dimensional array is a column of lists."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import compact, from_bytes, from_numpy, from_strings
from menagerie_scale.io.formats.frames import from_series
from menagerie_scale.io.model import Partition
from menagerie_scale.io.table import SLICE_ROWS, Chunk, Table, row_place


def _is_dask(array: Any) -> bool:
    return hasattr(array, "to_delayed")


def to_arrow(array: Any) -> pa.Array:
    if isinstance(array, pa.Array):
        return array
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)
    values = np.asarray(array)
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(to_arrow(values.reshape(-1)), values.shape[1])
    if values.dtype.kind == "S":  # Cleaning the ids shows whether the bytes are UTF-8.
        return from_bytes(values.tolist())
    return from_strings(values.tolist()) if values.dtype.kind == "U" else from_numpy(values)


def id_array(ids: Any, what: str) -> pa.Array:
    """Convert any sequence of ids, without checking them yet."""
    ids = ids.compute() if _is_dask(ids) else ids
    if isinstance(ids, pa.Array | pa.ChunkedArray):
        return ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids
    if isinstance(ids, str | bytes) or np.ndim(ids) != 1:
        raise InputError(f"The {what} must be a flat sequence of ids, such as a list or an array.")
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iufU":
        return to_arrow(ids)
    import pandas as pd

    return id_array(from_series(pd.Series(ids, dtype=object)), what)


def number_array(array: Any, what: str) -> Any:
    """A two-dimensional array of numbers. A Dask array stays lazy, in chunks of whole rows."""
    if _is_dask(array):
        array = array.to_dask_array(lengths=True) if hasattr(array, "columns") else array
        if np.isnan(array.shape).any():
            array = array.copy().compute_chunk_sizes()
    elif not isinstance(array, np.ndarray):
        try:
            array = np.asarray(array)
        except ValueError:
            raise InputError(f"The rows of the {what} differ in length. Make them equal.") from None
    if array.dtype == object and array.ndim == 2:
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The {what} must be numbers, or NaN for a failure: {error}."
            ) from None
    if array.ndim != 2 or 0 in array.shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"The {what} are an array of {array.dtype} with shape {array.shape}. Give a "
            "two-dimensional array of numbers."
        )
    if _is_dask(array) and array.numblocks[1] > 1:
        return array.rechunk({0: "auto", 1: -1}, block_size_limit=32 << 20)
    return array


def _read(
    name: str, first_row: int, fields: int, columns: list[Any], *blocks: Any, batch_rows: int
) -> Iterator[Chunk]:
    computed = iter(blocks)
    columns = [next(computed) if column is None else column for column in columns]
    for start in range(0, len(columns[0]), batch_rows):
        arrays = [to_arrow(column[start : start + batch_rows]) for column in columns]
        yield Chunk(arrays[:fields], arrays[fields:], partial(row_place, name, first_row + start))


@dataclass(kw_only=True, repr=False)
class ArrayTable(Table):
    arrays: Mapping[str, Any]
    """The columns by name. Each can be sliced by rows, and the slice turned into a NumPy array."""
    names: Sequence[str] = field(init=False)
    types: Sequence[pa.DataType] = field(init=False)

    def __post_init__(self) -> None:
        if len(set(map(len, self.arrays.values()))) != 1:
            lengths = ", ".join(f"{len(array):,} in {key!r}" for key, array in self.arrays.items())
            raise InputError(
                f"{self.name}: the arrays differ in their number of rows: "
                f"{lengths or 'there are none'}. Give one id for each row."
            )
        self.names = tuple(self.arrays)
        self.types = [arrow_type(self.arrays[key], f"{self.name}: {key!r}") for key in self.names]

    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        columns = [self.arrays[self.names[at]] for at in (*fields, *numbers)]
        rows = len(self.arrays[self.names[0]])
        lazy = [array for array in self.arrays.values() if _is_dask(array)]
        step = max(1, SLICE_ROWS // max(getattr(kind, "list_size", 1) for kind in self.types))
        bounds = [0, *accumulate(lazy[0].chunks[0])] if lazy else [*range(0, rows, step), rows]
        blocks = [c.rechunk({0: lazy[0].chunks[0]}).to_delayed() for c in columns if _is_dask(c)]
        slices = []
        for index, (start, stop) in enumerate(pairwise(bounds)):
            parts = [_rows(column, start, stop) for column in columns]
            read = partial(_read, self.name, start, len(fields), parts)
            slices.append(Partition(read, stop - start, tuple(block[index, 0] for block in blocks)))
        return slices


def _rows(array: Any, start: int, stop: int) -> Any:
    if isinstance(array, pa.Array):
        return compact(array[start:stop])
    return None if _is_dask(array) else array[start:stop]


def arrow_type(array: Any, title: str) -> pa.DataType:
    if isinstance(array, pa.Array):
        return array.type
    dtype, shape = array.dtype, array.shape
    is_too_precise = dtype.kind == "f" and dtype.itemsize > 8
    if len(shape) > 2 or 0 in shape[1:] or dtype.kind not in "biufUS" or is_too_precise:
        raise InputError(
            f"{title} holds {dtype} in shape {shape}. Save ids in one dimension, and ordinary "
            "numbers in one or two."
        )
    kind = pa.string() if dtype.kind in "US" else pa.from_numpy_dtype(dtype.newbyteorder("="))
    return pa.list_(kind, shape[1]) if len(shape) == 2 else kind
