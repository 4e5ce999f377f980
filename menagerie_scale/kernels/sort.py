"""A radix sort for the rows of one key range.

Keys in a narrow range are spread almost evenly, so two passes over their leading bits leave
hardly any out of place. Where they crowd, the crowd is sorted again by its own leading bits.
NumPy's own sort is not used, because its AVX-512 version is slow on some AMD processors.
"""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import CACHE_LINE, Array, kernel, prefetch

_MOST_DIGIT_BITS = 12
_INSERTION_ROWS = 32


def sort_rows(keys: Array, payload: Array) -> None:
    """Sort both by key, in place."""
    spare_keys, spare_payload = np.empty_like(keys), np.empty_like(payload)
    places = np.empty((2, 1 << _MOST_DIGIT_BITS), np.uint32)
    _sort(keys, payload, spare_keys, spare_payload, places)


def sorting_order(keys: Array) -> Array:
    """Sort the keys in place, and return where each came from."""
    order = np.arange(len(keys), dtype=np.uint32)
    sort_rows(keys, order)
    return order


@kernel
def leading_words(offsets: Array, data: Array, skipped: int, words: Array) -> None:
    """Keys for texts: eight bytes of each, after the first `skipped`, padded with zeros."""
    for i in range(len(words)):
        word = np.uint64(0)
        for place in range(offsets[i] + skipped, offsets[i] + skipped + 8):
            word = word << np.uint64(8) | np.uint64(data[place] if place < offsets[i + 1] else 0)
        words[i] = word


@kernel
def _sort(
    keys: Array, payload: Array, spare_keys: Array, spare_payload: Array, places: Array
) -> None:
    unsorted = [(0, len(keys))]
    while unsorted:
        start, stop = unsorted.pop()
        part, carried = keys[start:stop], payload[start:stop]
        lowest, highest, shared_low_bits = extent(part)
        varying_bits = _bit_length((highest - lowest) >> np.uint64(shared_low_bits))
        if varying_bits == 0:
            continue
        bits = min(varying_bits, _bit_length(np.uint64(len(part))) + 2, 2 * _MOST_DIGIT_BITS)
        shift, digit = np.uint64(shared_low_bits + varying_bits - bits), np.uint64((bits + 1) // 2)
        _place_digits(part, lowest, shift, digit, places)
        moved, moved_along = spare_keys[: len(part)], spare_payload[: len(part)]
        _move(part, carried, lowest, shift, digit, places[0], moved, moved_along)
        _move(moved, moved_along, lowest, shift + digit, digit, places[1], part, carried)
        if bits < varying_bits:
            _finish(part, carried, lowest, shift, start, unsorted)


@kernel
def _bit_length(value: Any) -> int:
    length = 0
    while value:
        value >>= np.uint64(1)
        length += 1
    return length


@kernel
def extent(keys: Array) -> tuple[Any, Any, int]:
    """The lowest key, the highest, and the number of low bits that all share."""
    if len(keys) == 0:
        return np.uint64(0), np.uint64(0), 0
    lowest = highest = keys[0]
    differing = np.uint64(0)
    for i in range(len(keys)):
        lowest, highest = min(lowest, keys[i]), max(highest, keys[i])
        differing |= np.uint64(keys[i] ^ keys[0])
    # Whole numbers stored as floats all end in zeros.
    shared_low_bits = max(_bit_length(differing & (~differing + np.uint64(1))) - 1, 0)
    return np.uint64(lowest), np.uint64(highest), shared_low_bits


@kernel
def _place_digits(keys: Array, lowest: Any, shift: Any, digit: Any, places: Array) -> None:
    """For each of the two digits, where the rows with each of its values will start."""
    mask = (np.uint64(1) << digit) - np.uint64(1)
    low_places, high_places = places[0], places[1]
    for value in range(np.int64(mask) + 1):
        low_places[value] = high_places[value] = 0
    for i in range(len(keys)):
        leading = (keys[i] - lowest) >> shift
        low_places[leading & mask] += np.uint32(1)
        high_places[leading >> digit] += np.uint32(1)
    for which in range(2):
        before = 0
        for value in range(np.int64(mask) + 1):
            places[which, value], before = before, before + places[which, value]


@kernel
def _move(
    keys: Array,
    payload: Array,
    lowest: Any,
    shift: Any,
    digit: Any,
    places: Array,
    moved_keys: Array,
    moved_payload: Array,
) -> None:
    mask = (np.uint64(1) << digit) - np.uint64(1)
    for i in range(len(keys)):
        value = (keys[i] - lowest) >> shift & mask
        place = places[value]
        places[value] = place + np.uint32(1)
        moved_keys[place], moved_payload[place] = keys[i], payload[i]
        prefetch(moved_keys, place + np.uint32(CACHE_LINE // keys.itemsize))
        prefetch(moved_payload, place + np.uint32(CACHE_LINE // payload.itemsize))


@kernel
def _finish(
    keys: Array,
    payload: Array,
    lowest: Any,
    shift: Any,
    offset: int,
    unsorted: list[tuple[int, int]],
) -> None:
    """Order the rows that share their leading bits: a few here, a crowd later."""
    i = 1
    while i < len(keys):
        if keys[i - 1] <= keys[i]:
            i += 1
            continue
        leading, start, stop = (keys[i] - lowest) >> shift, i - 1, i + 1
        while start > 0 and (keys[start - 1] - lowest) >> shift == leading:
            start -= 1
        while stop < len(keys) and (keys[stop] - lowest) >> shift == leading:
            stop += 1
        if stop - start > _INSERTION_ROWS:
            unsorted.append((offset + start, offset + stop))
        else:
            for row in range(i, stop):
                key, carried, place = keys[row], payload[row], row
                while place > start and keys[place - 1] > key:
                    keys[place], payload[place] = keys[place - 1], payload[place - 1]
                    place -= 1
                keys[place], payload[place] = key, carried
        i = stop
