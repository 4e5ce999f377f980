"""From a condition's cells, of any type, to their keys."""

import unicodedata
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.io.arrow import (
    decoded,
    flags_of,
    from_numpy,
    from_strings,
    text_buffers,
    values_of,
)
from menagerie_scale.io.cells.categories import MAYBE_THOUSANDS, MOST_GROUPS, matches
from menagerie_scale.io.cells.dates import DATE, days_of_numbers, days_of_texts, names_a_time
from menagerie_scale.io.cells.ids import cell_texts
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.sources.conditions.keys import (
    EPOCH,
    FIRST_TEXT,
    NO_KEY,
    Seen,
    number_keys,
    text_keys,
)

_LARGEST_NUMBER = 1 << 22
"""A key could not tell larger whole numbers apart, so they are dates or serial numbers."""
_NUMBER = r"^[+-]?((0|[1-9]\d*)([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?$"


class Notation(NamedTuple):
    """How a column's cells are written, by its title and the reading options."""

    title: str
    decimal: str = "auto"
    date_format: str = "auto"

    def __str__(self) -> str:
        return f"the column {self.title!r} of --by"

    @property
    def has_times(self) -> bool:
        """Only its name or an option tells a Unix time from a serial number."""
        return self.date_format == "unix" or names_a_time(self.title)


def cell_keys(cells: pa.Array, seen: Seen, notation: Notation) -> Array:
    """Return the key of each cell, of any type, and note the values in `seen`."""
    keys = _direct_keys(cells, notation)
    if keys is not None and not (keys == FIRST_TEXT).any():
        seen.add_keys(keys)
        return keys
    if pa.types.is_nested(cells.type):
        cells = cell_texts(cells, str(notation))  # It says that they have no text.
    places, distinct = _encoded(_without_time_of_day(cells))
    counts = np.zeros(len(distinct), np.int64)
    _count(values_of(places), counts)
    # A dictionary may hold values that no row has.
    used, keys = np.flatnonzero(counts), np.zeros(len(counts), np.uint32)
    texts = cell_texts(distinct.take(from_numpy(used)), str(notation))
    few = texts.to_pylist() if len(texts) <= MOST_GROUPS else []
    if few and all(text in seen.recent for text in few):
        keys[used] = [seen.recent[text] for text in few]
    else:
        keys[used] = _spelled_keys(texts, seen, notation)
        seen.recent = dict(zip(few, keys[used].tolist(), strict=False))
    seen.add_keys(keys[used], counts[used])
    return values_of(pc.take(from_numpy(keys), places, boundscheck=False))


def _encoded(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return each cell's place in a dictionary, as int32, and that dictionary."""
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


def _bytes_at(texts: pa.Array, place: int) -> Array:
    """Return that byte of each text, or 0 if it is too short."""
    ends, content = text_buffers(texts)
    return np.where(np.diff(ends) > place, content.take(ends[:-1] + place, mode="clip"), 0)


def _without_time_of_day(cells: pa.Array) -> pa.Array:
    """Times are too varied for a dictionary. Those that are left here are only slower to read."""
    if cells.type == pa.string() and matches(cells[:8], r"^.{10}[T ]\d\d:").any():
        is_cut = np.diff(text_buffers(cells)[0]) > 10
        if (_bytes_at(cells, 13) == ord(":"))[is_cut].all():
            heads = pc.binary_slice(cells.view(pa.binary()), 0, 10).view(pa.string())
            heads = heads.dictionary_encode(null_encoding="encode")
            if matches(heads.dictionary, DATE)[values_of(heads.indices)][is_cut].all():
                return heads
    return cells


def _direct_keys(cells: pa.Array, notation: Notation) -> Array | None:
    """Return the keys of fractions and times, which are too varied for a dictionary, or None."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        days = values_of(cells.cast(pa.date32(), safe=False).view(pa.int32()))
        return np.where(flags_of(cells.is_valid()), days + EPOCH, NO_KEY).astype(np.uint32)
    if pa.types.is_duration(cells.type):
        seconds = cells.cast(pa.duration("s"), safe=False).cast(pa.int64())
        cells = pc.divide(
            seconds.cast(pa.float64(), safe=False), from_numpy(np.array([86_400.0]))[0]
        )
    varied = r"^(-?\d*\.\d+|\d{9,})$" if notation.has_times else r"^-?\d*\.\d+$"
    if cells.type == pa.string() and matches(cells[:8], varied).any():
        first, second = _bytes_at(cells, 0), _bytes_at(cells, 1)
        # A leading zero marks a code.
        if not ((first == ord("0")) & (second >= ord("0"))).any():
            with suppress(pa.ArrowInvalid):
                filled = pc.if_else(from_numpy(first > 0), cells, pa.nulls(len(cells), cells.type))
                cells = filled.cast(pa.float64())
    elif pa.types.is_integer(cells.type) and matches(cells[:8].cast(pa.string()), varied).any():
        cells = cells.cast(pa.float64(), safe=False)
    if not pa.types.is_floating(cells.type):
        return None
    numbers = values_of(cells)
    if cells.null_count:
        numbers = np.where(flags_of(cells.is_valid()), numbers, np.nan)
    return _numeric_keys(numbers, notation)


def _numeric_keys(numbers: Array, notation: Notation) -> Array:
    """A large number that is no date gets `FIRST_TEXT`, as it needs the key of its text."""
    with np.errstate(over="ignore"):
        keys = number_keys(numbers)
    keys[np.isnan(numbers)] = NO_KEY
    if (is_large := np.abs(numbers) >= _LARGEST_NUMBER).any():
        days = days_of_numbers(np.asarray(numbers, np.float64), are_times=notation.has_times)
        # `fmax` takes the second where the first is NaN.
        np.copyto(keys, np.fmax(days + EPOCH, FIRST_TEXT), casting="unsafe", where=is_large)
    return keys


def _spelled_keys(texts: pa.Array, seen: Seen, notation: Notation) -> Array:
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = from_strings([unicodedata.normalize("NFKC", text) for text in texts.to_pylist()])
    days = days_of_texts(texts, notation.date_format, str(notation))
    keys = np.where(np.isnan(days), FIRST_TEXT, days + EPOCH).astype(np.uint32)
    keys[values_of(pc.binary_length(texts)) == 0] = NO_KEY

    is_number = matches(texts, _NUMBER)
    if notation.decimal != "comma":
        is_number = is_number & ~matches(texts, MAYBE_THOUSANDS)
    written = pc.replace_substring(texts.filter(from_numpy(is_number)), ",", ".")
    keys[is_number] = _numeric_keys(values_of(written.cast(pa.float64())), notation)

    words = texts.filter(from_numpy(keys == FIRST_TEXT))
    keys[keys == FIRST_TEXT] = text_keys(words)
    seen.add_texts(words)
    return keys
