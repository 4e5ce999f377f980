"""Hashes of ids, and the tables that turn ids into codes.

Text comes as Arrow holds it: int64 offsets into UTF-8 bytes. A table's size is a power of two.
"""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel, prefetch, word_at

UNKNOWN = -1
_LOOK_AHEAD = 16


@kernel
def mix(word: Any) -> Any:
    """The finalizer of SplitMix64: one to one, and each bit depends on all."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@kernel
def mix_in(hashes: Array, words: Array) -> None:
    for i in range(len(hashes)):
        hashes[i] = mix(hashes[i] + mix(np.uint64(words[i]) + np.uint64(1)))


@kernel
def hash_texts(offsets: Array, data: Array, hashes: Array) -> None:
    for i in range(len(hashes)):
        place, end = offsets[i], offsets[i + 1]
        state, word = np.uint64(end - place) * np.uint64(0x9E3779B97F4A7C15), np.uint64(0)
        if end - place >= 8:
            word = word_at(data, end - 8)
            while place < end - 8:
                state, place = mix(state ^ word_at(data, place)), place + 8
        else:
            while place < end:
                word, place = word << np.uint64(8) | np.uint64(data[np.uint64(place)]), place + 1
        hashes[i] = mix(state ^ word)


@kernel
def hash_short_numbers(numbers: Array, hashes: Array) -> None:
    """Give whole numbers of up to seven digits the hashes of their texts, without writing those."""
    ten, zero = np.uint32(10), np.uint64(ord("0"))
    for i in range(len(hashes)):
        rest, word, digits = np.uint64(numbers[i]), np.uint64(0), np.uint64(0)
        while rest or not digits:
            word |= (rest % ten + zero) << (np.uint64(8) * digits)
            rest, digits = rest // ten, digits + np.uint64(1)
        hashes[i] = mix(digits * np.uint64(0x9E3779B97F4A7C15) ^ word)


@kernel
def place_hashes(hashes: Array, slots: Array) -> None:
    """Fill empty slots. Each holds the top half of a hash above one more than its code."""
    mask = np.uint64(len(slots) - 1)
    for code in range(len(hashes)):
        prefetch(slots, hashes[min(code + _LOOK_AHEAD, len(hashes) - 1)] & mask)
        slot = hashes[code] & mask
        while slots[slot]:
            slot = slot + np.uint64(1) & mask
        slots[slot] = hashes[code] >> np.uint64(32) << np.uint64(32) | np.uint64(code + 1)


@kernel
def _differences(data: Array, start: int, other_data: Array, other_start: int, length: int) -> Any:
    """Zero if the two texts of this length are the same."""
    bits = np.uint64(0)
    if length < 8:
        for at in range(length):
            bits |= np.uint64(data[np.uint64(start + at)] ^ other_data[np.uint64(other_start + at)])
        return bits
    # By words, from the end. The last may overlap another.
    while length > 0:
        length = max(length - 8, 0)
        bits |= word_at(data, start + length) ^ word_at(other_data, other_start + length)
    return bits


@kernel
def guess_codes(hashes: Array, slots: Array, known: int, codes: Array) -> None:
    """Find a code under `known` for each hash, or `UNKNOWN`. Another thread may be adding more."""
    mask, half, last = np.uint64(len(slots) - 1), np.uint64(32), len(hashes) - 1
    for i in range(len(hashes)):
        prefetch(slots, hashes[np.uint64(min(i + 2 * _LOOK_AHEAD, last))] & mask)
        slot = hashes[i] & mask
        entry = slots[slot]
        while entry and entry >> half != hashes[i] >> half:
            slot = slot + np.uint64(1) & mask
            entry = slots[slot]
        code = np.int64(entry & np.uint64(0xFFFFFFFF)) - 1
        codes[i] = code if code < known else UNKNOWN


@kernel
def _place_of(code: Any, offsets: Array, length: int) -> tuple[int, int]:
    """Where a text starts and ends. Ids of one length, the usual kind, spare a wait for memory."""
    if length:
        return code * length, (code + 1) * length
    return offsets[np.uint64(code)], offsets[np.uint64(code + 1)]


@kernel
def check_codes(
    offsets: Array, data: Array, codes: Array, known_offsets: Array, known_data: Array, length: int
) -> None:
    """Make `UNKNOWN` each code that is another text's, so that no collision merges two ids.

    `length` is that of every known text, or 0 if they differ.
    """
    last = len(codes) - 1
    for i in range(len(codes)):
        if not length:
            # A text's offsets must be in the cache before its bytes can be asked for.
            prefetch(known_offsets, codes[np.uint64(min(i + 3 * _LOOK_AHEAD, last))])
        coming = max(codes[np.uint64(min(i + _LOOK_AHEAD, last))], 0)
        start, end = _place_of(coming, known_offsets, length)
        prefetch(known_data, start)
        prefetch(known_data, end - 1)
        if codes[i] == UNKNOWN:
            continue
        start, end = _place_of(codes[i], known_offsets, length)
        is_as_long = offsets[i + 1] - offsets[i] == end - start
        if not is_as_long or _differences(data, offsets[i], known_data, start, end - start):
            codes[i] = UNKNOWN


@kernel
def add_texts(
    rows: Array,
    offsets: Array,
    data: Array,
    hashes: Array,
    codes: Array,
    slots: Array,
    known_offsets: Array,
    known_data: Array,
    known_hashes: Array,
    known: int,
) -> tuple[int, int]:
    """Code rows, adding new texts while there is room. Returns how many are done, and known."""
    mask, half, last = np.uint64(len(slots) - 1), np.uint64(32), len(rows) - 1
    for done in range(len(rows)):
        prefetch(slots, hashes[rows[min(done + _LOOK_AHEAD, last)]] & mask)
        i = np.uint64(rows[done])
        start, length, slot = offsets[i], offsets[rows[done] + 1] - offsets[i], hashes[i] & mask
        while slots[slot]:
            if slots[slot] >> half == hashes[i] >> half:
                code = np.int64(slots[slot] & np.uint64(0xFFFFFFFF)) - 1
                other = known_offsets[code]
                is_as_long = known_offsets[code + 1] - other == length
                if is_as_long and not _differences(data, start, known_data, other, length):
                    codes[i] = code
                    break
            slot = slot + np.uint64(1) & mask
        else:
            end = known_offsets[known]
            if known == len(known_hashes) or end + length > len(known_data):
                return done, known
            for place in range(length):
                known_data[np.uint64(end + place)] = data[np.uint64(start + place)]
            known_hashes[known], codes[i] = hashes[i], known
            known += 1
            known_offsets[known] = end + length
            slots[slot] = hashes[i] >> half << half | np.uint64(known)
    return len(rows), known


@kernel
def mark(codes: Array, flags: Array) -> None:
    """Set the flag of each code that has one."""
    for code in codes:
        if code < len(flags):
            flags[np.uint64(code)] = True


@kernel
def _integer_slot(number: Any, known: Array, known_codes: Array) -> Any:
    """The slot that holds the number, or the empty one where it belongs.

    Consecutive numbers take consecutive slots, which keeps the usual ids in cache and apart.
    """
    mask, word = np.uint64(len(known) - 1), np.uint64(number)
    slot = word & mask
    while known[slot] != number and known_codes[slot] != UNKNOWN:
        slot = slot + (mix(word) | np.uint64(1)) & mask
    return slot


@kernel
def look_up_integers(numbers: Array, known: Array, known_codes: Array, codes: Array) -> bool:
    """Returns whether any number is `UNKNOWN`."""
    signs, mask, last = 0, np.uint64(len(known) - 1), len(numbers) - 1
    for i in range(len(numbers)):
        coming = np.uint64(numbers[np.uint64(min(i + _LOOK_AHEAD, last))]) & mask
        prefetch(known, coming)
        prefetch(known_codes, coming)
        number = np.int64(numbers[i])
        slot = np.uint64(number) & mask
        if known[slot] != number:
            slot = _integer_slot(number, known, known_codes)
        codes[i] = code = known_codes[slot]
        signs |= code
    return signs < 0


@kernel
def look_up_by_low_bits(numbers: Array, table: Array, mask: Any, codes: Array) -> bool:
    """For numbers that no others share the masked bits with. Returns whether any is `UNKNOWN`."""
    signs = np.int32(0)
    for i in range(len(numbers)):
        codes[i] = code = table[np.uint64(numbers[i]) & mask]
        signs |= code
    return bool(signs < 0)


@kernel
def place_integers(numbers: Array, codes: Array, known: Array, known_codes: Array) -> None:
    for i in range(len(numbers)):
        slot = _integer_slot(numbers[i], known, known_codes)
        known[slot], known_codes[slot] = numbers[i], codes[i]


@kernel
def add_directions(pairs: Array, cells: Array) -> None:
    """Add each row to its unordered pair's cell, so that the two directions cancel.

    Pairs that share a cell get signs at random, which makes the cells' sum of squares an
    unbiased estimate of the pairs' (Alon, Matias and Szegedy).
    """
    half, cell_mask = np.uint64(4 * pairs.itemsize), np.uint64(len(cells) - 1)
    mask = (np.uint64(1) << half) - np.uint64(1)
    for i in range(len(pairs)):
        probe, reference = pairs[i] >> half, pairs[i] & mask
        word = mix(min(probe, reference) << np.uint64(32) | max(probe, reference))
        cells[word & cell_mask] += 1 if (probe < reference) == bool(word >> np.uint64(63)) else -1
