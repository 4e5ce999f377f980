"""Arrow id columns, as the kernels take them."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.kernels.hashing import hash_texts
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.sort import leading_words, sort_rows


def _view(buffer: pa.Buffer | None, dtype: Any) -> Array:
    """Always read-only, since Numba would compile again for a writable array."""
    size = 0 if buffer is None else buffer.size // np.dtype(dtype).itemsize
    view = np.frombuffer(buffer or b"", dtype, size)
    view.flags.writeable = False
    return view


def integers_of(column: pa.Array) -> Array:
    kind = "i" if pa.types.is_signed_integer(column.type) else "u"
    values = _view(column.buffers()[1], f"{kind}{column.type.bit_width // 8}")
    return values[column.offset : column.offset + len(column)]


def flags_of(column: pa.Array) -> Array:
    return integers_of(column.cast(pa.uint8())).view(np.bool_)


def arrow_of(numbers: Array) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary.take(column.indices)
    return column.cast(pa.large_string())


def text_buffers(texts: pa.Array) -> tuple[Array, Array]:
    """The offsets and bytes of a large_string array."""
    _, offsets, data = texts.buffers()
    start = texts.offset
    return _view(offsets, np.int64)[start : start + len(texts) + 1], _view(data, np.uint8)


def hashes_of(column: pa.Array) -> Array:
    """Of each id as text, so that integer 7 and "7" agree."""
    if pa.types.is_dictionary(column.type) and len(column.dictionary) < len(column):
        hashes: Array = hashes_of(column.dictionary)[integers_of(column.indices)]
        return hashes
    hashes = np.empty(len(column), np.uint64)
    if len(column):
        hash_texts(*text_buffers(as_text(column)), hashes)
    return hashes


def in_order(texts: pa.Array) -> pa.Array:
    """Distinct large_string ids, ascending. Arrow's own sort is far slower, and only breaks ties."""
    if len(texts) < 2:
        return texts
    first, last = (end.as_buffer().to_pybytes() for end in pc.min_max(texts).values())
    shared = next((at for at, byte in enumerate(first) if byte != last[at]), len(first))
    words, order = np.empty(len(texts), np.uint64), np.arange(len(texts), dtype=np.uint32)
    leading_words(*text_buffers(texts), shared, words)
    sort_rows(words, order)
    texts = texts.take(arrow_of(order))
    return texts.take(pc.sort_indices(texts)) if (words[1:] == words[:-1]).any() else texts
