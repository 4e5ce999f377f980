"""Subject ids to consecutive codes."""

import math
import threading
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.io.arrow import from_numpy, text_buffers, values_of
from menagerie_scale.kernels import hashing
from menagerie_scale.kernels.hashing import UNKNOWN
from menagerie_scale.kernels.jit import Array

TEXT_BYTES_PER_SUBJECT = 80
"""In the table of short ids, which threads share."""
INTEGER_BYTES_PER_SUBJECT = 48
"""More in each thread, if the ids are integers."""
CODER_BYTES_PER_SUBJECT = TEXT_BYTES_PER_SUBJECT + INTEGER_BYTES_PER_SUBJECT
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


class _Known(NamedTuple):
    """The first `size` ids never change, so they can be read while more are added."""

    slots: Array
    offsets: Array
    data: Array
    hashes: Array
    size: int
    length: int = 0
    """That of every id, or 0 if they differ."""

    def grown_to(self, size: int) -> "_Known":
        length = self.length if self.size else int(self.offsets[1])
        is_uniform = (np.diff(self.offsets[self.size : size + 1]) == length).all()
        return self._replace(size=size, length=length if is_uniform else 0)

    def with_capacity(self, ids: int) -> "_Known":
        slots = np.zeros(_power_of_two(2 * ids), np.uint64)
        hashing.place_hashes(self.hashes[: self.size], slots)
        capacity = len(slots) // 2
        offsets, hashes = _grown(self.offsets, capacity + 2), _grown(self.hashes, capacity)
        return self._replace(slots=slots, offsets=offsets, hashes=hashes)

    def with_room_for(self, text_bytes: int) -> "_Known":
        known = self.with_capacity(2 * self.size) if self.size == len(self.hashes) else self
        if (end := int(self.offsets[self.size]) + text_bytes) > len(self.data):
            return known._replace(data=_grown(self.data, max(2 * end, 1 << 12)))
        return known


class _TextCodes:
    """A hash table in which many threads look ids up at once. They take turns to add new ones."""

    def __init__(self, capacity: int) -> None:
        words, offsets = np.zeros(0, np.uint64), np.zeros(0, np.int64)
        self.known = _Known(words, offsets, np.zeros(0, np.uint8), words, 0).with_capacity(capacity)
        self._adding = threading.Lock()

    def code(self, texts: pa.Array, codes: Array) -> None:
        (offsets, data), hashes, known = text_buffers(texts), hashes_of(texts), self.known
        hashing.guess_codes(hashes, known.slots, known.size, codes)
        hashing.check_codes(offsets, data, codes, known.offsets, known.data, known.length)
        rows = np.flatnonzero(codes == UNKNOWN)
        while len(rows):
            with self._adding:
                known = self.known.with_room_for(int(offsets[rows[0] + 1] - offsets[rows[0]]))
                table = known.slots, known.offsets, known.data, known.hashes, known.size
                done, size = hashing.add_texts(rows, offsets, data, hashes, codes, *table)
                self.known = known.grown_to(size)
            rows = rows[done:]


class SubjectCoder:
    """Gives each id the next free code when a row first uses it. The seed's ids come first."""

    def __init__(self, seed: pa.Array | None = None, expected_subjects: int = 0) -> None:
        seeded = 0 if seed is None else len(seed)
        self.texts = _TextCodes(max(seeded, expected_subjects, 1 << 10))
        if seeded:
            self.texts.code(as_text(seed), np.empty(seeded, np.int32))
        self._start_afresh(self.size)

    def _start_afresh(self, seeded: int) -> None:
        self._integers: dict[Any, _IntegerCodes] = {}
        self._dictionaries: list[tuple[pa.Array, Array]] = []
        self.is_seed_used = np.zeros(seeded, np.bool_)

    def fork(self) -> "SubjectCoder":
        """Return a coder for another thread. The two agree on every id, old or new."""
        other = copy(self)
        other._start_afresh(len(self.is_seed_used))
        return other

    def nbytes(self, forks: int) -> int:
        """Return the size of so many forks like this one."""
        known = self.texts.known
        shared = sum(a.nbytes for a in (known.slots, known.offsets, known.data, known.hashes))
        return shared + forks * sum(codes.nbytes for codes in self._integers.values())

    @property
    def size(self) -> int:
        return self.texts.known.size

    @property
    def used(self) -> int:
        """At least so many ids have been met in rows."""
        return self.size - len(self.is_seed_used) + int(np.count_nonzero(self.is_seed_used))

    @property
    def bytes_per_id(self) -> float:
        """With its offset."""
        known = self.texts.known
        return known.offsets.itemsize + int(known.offsets[known.size]) / max(known.size, 1)

    @property
    def hashes(self) -> Array:
        known = self.texts.known
        return known.hashes[: known.size]

    def ids(self) -> pa.Array:
        known = self.texts.known
        offsets = known.offsets[: known.size + 1]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(known.data[: offsets[-1]])]
        return pa.Array.from_buffers(pa.large_string(), known.size, buffers)

    def codes(self, column: pa.Array) -> Array:
        codes = np.empty(len(column), np.int32)
        if len(column) == 0:
            return codes
        if pa.types.is_dictionary(column.type):
            self._code_dictionary(column, codes)
        elif pa.types.is_integer(column.type):
            self._code_integers(values_of(column), codes)
        else:
            self.texts.code(as_text(column), codes)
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
