"""Subject ids to consecutive codes."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.io.arrow import from_numpy, text_buffers, values_of
from menagerie_scale.kernels import hashing
from menagerie_scale.kernels.hashing import UNKNOWN
from menagerie_scale.kernels.jit import Array

CODER_BYTES_PER_SUBJECT = 128
_FIRST_NEW_ROWS = 1 << 14
_ALL_BITS = np.uint64(2**64 - 1)


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 1).bit_length()


def _grown(array: Array, size: int) -> Array:
    grown = np.zeros(size, array.dtype)
    grown[: len(array)] = array
    return grown


class _IntegerCodes:
    """Remembers the codes of integer ids, to spare writing each row's as text."""

    def __init__(self) -> None:
        self._numbers: Array = np.zeros(1 << 10, np.int64)
        self._codes: Array = np.full(1 << 10, UNKNOWN, np.int32)
        self.filled = 0
        self._lowest, self._highest = math.inf, -math.inf

    @property
    def nbytes(self) -> int:
        return self._numbers.nbytes + self._codes.nbytes

    def look_up(self, numbers: Array, codes: Array) -> bool:
        """Returns whether any is unknown."""
        self._lowest = min(self._lowest, int(numbers.min()))
        self._highest = max(self._highest, int(numbers.max()))
        # The usual case: numbers this close together never meet in a slot.
        if self._highest - self._lowest < len(self._codes):
            mask = np.uint64(len(self._codes) - 1)
            return hashing.look_up_by_low_bits(numbers, self._codes, mask, codes)
        return hashing.look_up_integers(numbers, self._numbers, self._codes, codes)

    def add(self, numbers: Array, codes: Array) -> None:
        """The numbers are new, and have been looked up. They may repeat."""
        self.filled += len(numbers)
        if 2 * self.filled > len(self._codes):
            is_used = self._codes != UNKNOWN
            old = self._numbers[is_used], self._codes[is_used]
            self.filled = len(old[0]) + len(numbers)
            self._numbers = np.zeros(_power_of_two(2 * self.filled), np.int64)
            self._codes = np.full(len(self._numbers), UNKNOWN, np.int32)
            hashing.place_integers(*old, self._numbers, self._codes)
        hashing.place_integers(numbers.astype(np.int64), codes, self._numbers, self._codes)


class SubjectCoder:
    """Gives each id the next free code when a row first uses it. The seed's ids come first."""

    def __init__(self, seed: pa.Array | None = None) -> None:
        self.size = 0
        self._slots: Array = np.zeros(2, np.uint64)
        self._hashes: Array = np.zeros(0, np.uint64)
        self._offsets: Array = np.zeros(2, np.int64)
        self._data: Array = np.zeros(0, np.uint8)
        self._integers: dict[Any, _IntegerCodes] = {}
        self._dictionaries: list[tuple[pa.Array, Array]] = []
        self.is_seed_used = np.zeros(0, np.bool_)
        if seed is not None:
            self.codes(seed)
            self.is_seed_used = np.zeros(self.size, np.bool_)

    @property
    def nbytes(self) -> int:
        arrays = [self._slots, self._hashes, self._offsets, self._data]
        return sum(a.nbytes for a in arrays) + sum(c.nbytes for c in self._integers.values())

    @property
    def used(self) -> int:
        """How many ids have been met in rows."""
        return self.size - len(self.is_seed_used) + int(np.count_nonzero(self.is_seed_used))

    @property
    def bytes_per_id(self) -> float:
        """With its offset."""
        return self._offsets.itemsize + int(self._offsets[self.size]) / max(self.size, 1)

    @property
    def hashes(self) -> Array:
        return self._hashes[: self.size]

    def ids(self) -> pa.Array:
        offsets = self._offsets[: self.size + 1]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._data[: offsets[-1]])]
        return pa.Array.from_buffers(pa.large_string(), self.size, buffers)

    def codes(self, column: pa.Array) -> Array:
        codes = np.empty(len(column), np.int32)
        if len(column) == 0:
            return codes
        if pa.types.is_dictionary(column.type):
            self._code_dictionary(column, codes)
        elif pa.types.is_integer(column.type):
            self._code_integers(values_of(column), codes)
        else:
            self._code_texts(as_text(column), codes)
            # Every id comes this way at least once.
            hashing.mark(codes, self.is_seed_used)
        return codes

    def _code_dictionary(self, column: pa.Array, codes: Array) -> None:
        indices, table = values_of(column.indices), self._table_for(column.dictionary)
        is_fresh = table[indices[0]] == UNKNOWN
        if is_fresh or hashing.look_up_by_low_bits(indices, table, _ALL_BITS, codes):
            # Only values that rows use: a dictionary may list subjects who are not in the data.
            is_used = np.zeros(len(table), np.bool_)
            hashing.mark(indices, is_used)
            new = np.flatnonzero(is_used & (table == UNKNOWN))
            table[new] = self.codes(column.dictionary.take(from_numpy(new)))
            hashing.look_up_by_low_bits(indices, table, _ALL_BITS, codes)

    def _table_for(self, dictionary: pa.Array) -> Array:
        """The batches of a row group repeat its two dictionaries."""
        for known, table in self._dictionaries:
            if known.equals(dictionary):
                return table
        table = np.full(len(dictionary), UNKNOWN, np.int32)
        self._dictionaries = [(dictionary, table), *self._dictionaries[:1]]
        return table

    def _code_integers(self, numbers: Array, codes: Array) -> None:
        # A large unsigned number and a negative one have the same bits.
        if numbers.dtype.kind not in self._integers:
            self._integers[numbers.dtype.kind] = _IntegerCodes()
        known = self._integers[numbers.dtype.kind]
        while known.look_up(numbers, codes):
            unknown = np.flatnonzero(codes == UNKNOWN)
            # Some at a time, since the rest may only repeat them.
            rows = unknown[: max(_FIRST_NEW_ROWS, 2 * known.filled)]
            codes[rows] = new_codes = self.codes(as_text(from_numpy(numbers[rows])))
            known.add(numbers[rows], new_codes)
            if len(rows) == len(unknown):
                return

    def _code_texts(self, texts: pa.Array, codes: Array) -> None:
        (offsets, data), hashes, done = text_buffers(texts), hashes_of(texts), 0
        while True:
            rest = (offsets[done:], data, hashes[done:], codes[done:])
            table = (self._slots, self._offsets, self._data, self._hashes)
            coded, self.size = hashing.code_texts(*rest, *table, self.size)
            done += coded
            if done == len(texts):
                return
            self._make_room(int(offsets[done + 1] - offsets[done]))

    def _make_room(self, text_bytes: int) -> None:
        if (end := int(self._offsets[self.size]) + text_bytes) > len(self._data):
            self._data = _grown(self._data, max(2 * end, 1 << 12))
        if self.size == len(self._hashes):
            capacity = max(2 * self.size, 1 << 10)
            self._hashes = _grown(self._hashes, capacity)
            self._offsets = _grown(self._offsets, capacity + 2)
            self._slots = np.zeros(2 * capacity, np.uint64)
            hashing.place_hashes(self.hashes, self._slots)
