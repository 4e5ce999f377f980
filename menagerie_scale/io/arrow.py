"""Conversions between Arrow and NumPy for the path of a default audit.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes a quarter of a second, and DLPack
refuses nulls and booleans. Code that a default audit does not run should call PyArrow instead.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())


def values_of(array: pa.Array) -> NDArray[Any]:
    """A view of an integer or float array. What stands in the place of a null is arbitrary."""
    kind = "f" if pa.types.is_floating(array.type) else str(array.type)[0]
    dtype = np.dtype(f"{kind}{array.type.byte_width}")
    if not len(array):
        return _read_only(np.empty(0, dtype))
    start = array.offset * dtype.itemsize
    return _read_only(np.frombuffer(array.buffers()[1], dtype, len(array), start))


def flags_of(array: pa.Array) -> NDArray[np.bool_]:
    """A boolean array, with False for null."""
    flags: NDArray[np.bool_] = values_of(array.cast(pa.uint8())).view(np.bool_)
    return flags & flags_of(array.is_valid()) if array.null_count else flags


def text_buffers(array: pa.Array) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """A string or large_string array's offsets, and the bytes into which they point."""
    _, offsets, data = array.buffers()
    dtype = np.dtype(np.int64 if array.type == pa.large_string() else np.int32)
    ends = np.frombuffer(offsets, dtype, len(array) + 1, dtype.itemsize * array.offset)
    return _read_only(ends), _read_only(np.frombuffer(data or b"", np.uint8))


def text_bytes(array: pa.Array) -> NDArray[np.uint8]:
    """The strings end to end."""
    ends, data = text_buffers(array)
    return data[ends[0] : ends[-1]]


def _read_only(view: NDArray[Any]) -> NDArray[Any]:
    """Arrow's buffers are sometimes writable, and Numba would compile a kernel for each case."""
    view.flags.writeable = False
    return view


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """An array of numbers or booleans, sharing memory where it can."""
    if values.dtype == np.bool_:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    arrow_type = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(arrow_type, len(values), [None, pa.py_buffer(values)])


def from_bytes(values: Sequence[bytes]) -> pa.Array:
    """A string array of values that are known to be UTF-8."""
    ends = np.cumsum(np.fromiter([0, *map(len, values)], np.int32), dtype=np.int32)
    data = pa.py_buffer(b"".join(values))
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(ends), data)


def from_strings(values: Sequence[str]) -> pa.Array:
    return from_bytes(list(map(str.encode, values)))


def coded(codes: NDArray[np.int32], dictionary: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(from_numpy(codes), dictionary, safe=False)


def decoded(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def as_strings(array: pa.Array) -> pa.Array:
    return decoded(array).cast(pa.string())


def map_strings(function: Callable[[str], str], array: pa.Array) -> pa.Array:
    """Apply a function of Python to each string, once for each distinct one."""
    codes = array.dictionary_encode()
    distinct = from_strings([function(text) for text in codes.dictionary.to_pylist()])
    return distinct.take(codes.indices).cast(array.type)


def places_in(values: pa.Array, array: pa.Array) -> NDArray[Any]:
    """The place among `values` of each element, or -1."""
    found = pc.index_in(array, values)
    return np.where(flags_of(found.is_valid()), values_of(found), -1)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS)


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def is_binary(kind: pa.DataType) -> bool:
    return kind in _BINARIES or pa.types.is_fixed_size_binary(kind)


def item_type(kind: pa.DataType) -> pa.DataType:
    """The type of the numbers in a cell: the values of a list, or the bytes of a binary value."""
    if is_binary(kind):
        return pa.uint8()
    return kind.value_type if is_list(kind) else kind


def bytes_as_lists(array: pa.Array) -> pa.Array:
    """Binary values as lists of uint8, which Arrow has no cast for. Other arrays stay the same."""
    if not is_binary(array.type):
        return array
    text = array.cast(pa.large_binary()).view(pa.large_string())
    ends, data = text_buffers(text)
    return pa.LargeListArray.from_arrays(from_numpy(ends), from_numpy(data), mask=array.is_null())


def one_array(column: pa.ChunkedArray) -> pa.Array:
    """The chunks as one array. `combine_chunks` would copy even a lone chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def compact(array: pa.Array) -> pa.Array:
    """A copy of a slice, which is pickled without the rest of its array."""
    return pa.concat_arrays([decoded(array)])
