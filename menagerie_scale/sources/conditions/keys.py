"""A condition's cells as 32-bit keys, which rows can carry before all the values are known.

A key depends on its cell alone, so every task gives the same one. Texts have hashes. Dates and
numbers keep their order, so that they can be cut into ranges once the scan has seen them all.
"""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.io.arrow import (
    decoded,
    flags_of,
    from_numpy,
    from_strings,
    text_buffers,
    values_of,
)
from menagerie_scale.io.categories import MAYBE_THOUSANDS, MOST_GROUPS, NO_NUMBER, matches
from menagerie_scale.io.rows.where import cell_texts
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.kernels.keys import keys_of, scores_of

NO_KEY, FIRST_TEXT, FIRST_DATE, FIRST_NUMBER = 0, 1, 1 << 30, 1 << 31
EPOCH = FIRST_DATE + (1 << 29)
"""The key of 1970-01-01. Each day has the next."""

_LARGEST_NUMBER = 1 << 22
"""A key could not tell larger whole numbers apart, so they count as text, like serial numbers."""
_SAMPLED_VALUES = 1024
_SCRAMBLE = np.uint32(0x9E3779B1)
_NUMBER = r"^[+-]?((0|[1-9]\d*)([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?$"
_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$"


@dataclass
class Seen:
    """What a column holds, in bounded memory, and the same however its rows are divided."""

    texts: set[str] = field(default_factory=set)
    """All of them, or more than can be shown."""
    gaps: set[str] = field(default_factory=set)
    """Texts such as NA, which mean no value among numbers or dates."""
    keys: Array = field(default_factory=lambda: np.empty(0, np.uint32))
    counts: Array = field(default_factory=lambda: np.empty(0))
    """The dates and numbers with their numbers of rows: all, or those whose hashes are lowest."""
    recent: dict[str, int] = field(default_factory=dict)
    """The keys of some texts, which spares working them out for every batch."""

    def add_keys(self, keys: Array, counts: Array | None = None) -> None:
        is_wanted = keys >= FIRST_DATE
        if len(self.keys) == _SAMPLED_VALUES:
            is_wanted &= keys * _SCRAMBLE <= self.keys[-1:] * _SCRAMBLE
        if counts is None:
            keys, counts = np.unique(keys[is_wanted], return_counts=True)
        else:
            keys, counts = keys[is_wanted], counts[is_wanted]
        keys, places = np.unique(np.append(self.keys, keys), return_inverse=True)
        kept = np.argsort(keys * _SCRAMBLE)[:_SAMPLED_VALUES]
        self.keys, self.counts = (
            keys[kept],
            np.bincount(places, np.append(self.counts, counts))[kept],
        )

    def add_texts(self, texts: pa.Array) -> None:
        texts = texts.unique()
        is_gap = matches(texts, NO_NUMBER)
        self.gaps.update(texts.filter(from_numpy(is_gap)).to_pylist())
        if len(self.texts) <= MOST_GROUPS:
            self.texts.update(texts.filter(from_numpy(~is_gap))[: MOST_GROUPS + 1].to_pylist())

    def add(self, other: "Seen") -> None:
        self.add_texts(from_strings([*other.texts, *other.gaps]))
        self.add_keys(other.keys, other.counts)


def number_keys(numbers: Array) -> Array:
    """They hold about seven digits."""
    keys: Array = (keys_of(numbers.astype(np.float32, copy=False)) >> 1) | np.uint32(FIRST_NUMBER)
    return keys


def numbers_of(keys: Array) -> Array:
    return scores_of(keys << 1).astype(np.float64)


def text_keys(texts: pa.Array) -> Array:
    keys: Array = hashes_of(texts) % (FIRST_DATE - FIRST_TEXT) + FIRST_TEXT
    return keys.astype(np.uint32)


def cell_keys(cells: pa.Array, seen: Seen, title: str, decimal_comma: bool) -> Array:
    """Return the key of each cell, of any type, and note the values in `seen`."""
    if (numbers := _measurements(cells)) is not None:
        keys = number_keys(numbers)
        keys[np.isnan(numbers)] = NO_KEY
        seen.add_keys(keys)
        return keys
    if pa.types.is_nested(cells.type):
        cells = cell_texts(cells, title)  # It says that they have no text.
    places, distinct = _encoded(cells)
    counts = np.zeros(len(distinct), np.int64)
    _count(values_of(places), counts)
    # A dictionary may hold values that no row has.
    used, keys = np.flatnonzero(counts), np.zeros(len(counts), np.uint32)
    texts = cell_texts(distinct.take(from_numpy(used)), title)
    few = texts.to_pylist() if len(texts) <= MOST_GROUPS else []
    if few and all(text in seen.recent for text in few):
        keys[used] = [seen.recent[text] for text in few]
    else:
        keys[used] = _spelled_keys(texts, seen, decimal_comma)
        seen.recent = dict(zip(few, keys[used].tolist(), strict=False))
    seen.add_keys(keys[used], counts[used])
    return values_of(pc.take(from_numpy(keys), places, boundscheck=False))


def _encoded(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return each cell's place in a dictionary, as int32, and that dictionary."""
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.date32(), safe=False)
    if pa.types.is_integer(cells.type) and len(cells) and not cells.null_count:
        numbers = values_of(cells)
        if numbers.min() >= 0 and (most := int(numbers.max())) < len(cells):
            # Small whole numbers are their own places, which spares hashing them.
            return from_numpy(numbers.astype(np.int32)), from_numpy(np.arange(most + 1))
    if cells.null_count or not pa.types.is_dictionary(cells.type):
        cells = decoded(cells).dictionary_encode(null_encoding="encode")
    return cells.indices.cast(pa.int32()), cells.dictionary


@kernel
def _count(places: Array, counts: Array) -> None:
    for place in places:
        counts[np.uint32(place)] += 1


def _measurements(cells: pa.Array) -> Array | None:
    """Return cells that are plainly fractions as floats: they are too varied for a dictionary."""
    if pa.types.is_string(cells.type) and pc.match_substring(cells[:8], ".").true_count:
        ends, content = text_buffers(cells)
        first, second = (content.take(ends[:-1] + at, mode="clip") for at in (0, 1))
        if not ((first == ord("0")) & (second != ord(".")) & (np.diff(ends) > 1)).any():
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.float64())
    if not pa.types.is_floating(cells.type):
        return None
    numbers = values_of(cells)
    if cells.null_count:
        numbers = np.where(flags_of(cells.is_valid()), numbers, np.nan)
    return None if (np.abs(numbers) >= _LARGEST_NUMBER).any() else numbers


def _spelled_keys(texts: pa.Array, seen: Seen, decimal_comma: bool) -> Array:
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = from_strings([unicodedata.normalize("NFKC", text) for text in texts.to_pylist()])
    keys = text_keys(texts)
    keys[values_of(pc.binary_length(texts)) == 0] = NO_KEY

    is_number = matches(texts, _NUMBER)
    if not decimal_comma:
        is_number = is_number & ~matches(texts, MAYBE_THOUSANDS)
    written = pc.replace_substring(texts.filter(from_numpy(is_number)), ",", ".")
    numbers = values_of(written.cast(pa.float64()))
    is_small = np.abs(numbers) < _LARGEST_NUMBER
    keys[np.flatnonzero(is_number)[is_small]] = number_keys(numbers[is_small])

    is_date = matches(texts, _DATE)
    written = pc.utf8_slice_codeunits(texts.filter(from_numpy(is_date)), 0, 10)
    dates = pc.strptime(written, "%Y-%m-%d", "s", error_is_null=True).cast(pa.date32())
    is_valid = flags_of(dates.is_valid())
    keys[np.flatnonzero(is_date)[is_valid]] = values_of(dates.cast(pa.int32()))[is_valid] + EPOCH

    seen.add_texts(texts.filter(from_numpy((keys != NO_KEY) & (keys < FIRST_DATE))))
    return keys
