"""Between Arrow and NumPy by way of buffers, since PyArrow's own conversions import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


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
    ends = np.zeros(len(values) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, values), np.int32, len(values)), out=ends[1:])
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(values))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def from_strings(values: Sequence[str]) -> pa.Array:
    return from_bytes(list(map(str.encode, values)))


def coded(codes: NDArray[np.int32], dictionary: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(from_numpy(codes), dictionary, safe=False)


def decoded(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS)


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def is_binary(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_binary(kind)
        or pa.types.is_large_binary(kind)
        or pa.types.is_fixed_size_binary(kind)
        or pa.types.is_binary_view(kind)
    )


def bytes_as_lists(array: pa.Array) -> pa.Array:
    """Binary values as lists of uint8."""
    array = array.cast(pa.large_binary())
    validity, offsets, data = array.buffers()
    return pa.Array.from_buffers(
        pa.large_list(pa.uint8()),
        len(array),
        [validity, offsets],
        offset=array.offset,
        children=[from_numpy(np.frombuffer(data or b"", np.uint8))],
    )


def compact(array: pa.Array) -> pa.Array:
    """A copy of a slice, which is pickled without the rest of its array."""
    return pa.concat_arrays([decoded(array)])
