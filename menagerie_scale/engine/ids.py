"""Arrow id columns, as the kernels take them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.io.arrow import decoded, from_numpy, text_buffers, values_of
from menagerie_scale.kernels.hashing import hash_short_numbers, hash_texts
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.sort import leading_words, sorting_order


def as_text(column: pa.Array) -> pa.Array:
    return decoded(column).cast(pa.large_string())


def bytes_per_id(column: pa.Array | None) -> int:
    """Return the mean length of ids that are text, rounded down. Numbers count as nothing."""
    if column is not None and pa.types.is_dictionary(column.type):
        column = column.dictionary
    if column is None or pa.types.is_integer(column.type) or not len(column):
        return 0
    offsets, _ = text_buffers(as_text(column))
    return int(offsets[-1] - offsets[0]) // len(column)


def hashes_of(column: pa.Array) -> Array:
    """Of each id as text, so that integer 7 and "7" agree."""
    if pa.types.is_dictionary(column.type) and len(column.dictionary) < len(column):
        hashes: Array = hashes_of(column.dictionary)[values_of(column.indices)]
        return hashes
    hashes = np.empty(len(column), np.uint64)
    if len(column) and pa.types.is_integer(column.type):
        numbers = values_of(column)
        if numbers.min() >= 0 and numbers.max() < 10**7:
            hash_short_numbers(numbers.astype(np.uint32), hashes)
            return hashes
    if len(column):
        hash_texts(*text_buffers(as_text(column)), hashes)
    return hashes


def in_order(texts: pa.Array) -> pa.Array:
    """Distinct large_string ids, ascending."""
    return texts.take(from_numpy(order_of(texts)))


def order_of(texts: pa.Array) -> Array:
    """The places of distinct ids, lowest first. Arrow's sort is slow, so it only breaks ties."""
    if len(texts) < 2:
        return np.arange(len(texts), dtype=np.uint32)
    first, last = (end.as_buffer().to_pybytes() for end in pc.min_max(texts).values())
    shared = next((at for at, byte in enumerate(first) if byte != last[at]), len(first))
    words = np.empty(len(texts), np.uint64)
    leading_words(*text_buffers(texts), shared, words)
    order = sorting_order(words)
    if (words[1:] == words[:-1]).any():
        order = order[values_of(pc.sort_indices(texts.take(from_numpy(order))))]
    return order
