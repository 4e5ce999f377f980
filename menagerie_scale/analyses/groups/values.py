"""From the cells of one column to groups: one for each value, or ranges of numbers."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import from_numpy, from_strings, values_of
from menagerie_scale.io.cells.categories import (
    MAYBE_THOUSANDS,
    MISSING,
    MOST_CODES,
    MOST_GROUPS,
    NO_NUMBER,
    matches,
    unused_name,
)
from menagerie_scale.io.columns import listed
from menagerie_scale.stats.arrays import Counts, Floats

NO_VALUE = -1

# Leading zeros mark a code, and so do more digits than a float can hold.
_NUMBER = r"^[+-]?((0|[1-9]\d{0,14})([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?$"


class Membership(NamedTuple):
    """The subjects' groups in one column. No group is empty."""

    column: str
    names: tuple[str, ...]
    codes: NDArray[np.uint8]
    """By subject, a place in `names`."""
    has_missing: bool
    """Whether the last group is that of the subjects without a value."""
    quantiles: bool
    is_pooled: bool = False
    """Whether the last group also holds those that were too small to show under pseudonyms."""
    title_holds_id: bool = False
    names_hold_ids: bool = False
    """Whether the column's title, or a group's name, holds an id. Known only under pseudonyms."""
    people: Counts | None = None
    """With --instance, a code for each subject's person."""

    def members(self) -> Iterator[tuple[str, NDArray[np.intp]]]:
        """Yield each group's name, and the codes of its subjects."""
        order, sizes = np.argsort(self.codes, kind="stable"), np.bincount(self.codes)
        yield from zip(self.names, np.split(order, np.cumsum(sizes)[:-1]), strict=True)


class Values(NamedTuple):
    title: str
    distinct: list[str] | Floats
    """In order: the names of the groups, or the numbers that are to be cut into ranges."""
    by_row: NDArray[np.int32]
    """Places in `distinct`, or `NO_VALUE`."""


def _one_spelling(encoded: pa.DictionaryArray) -> pa.DictionaryArray:
    """Texts that look the same are one group: a no-break space, or an accent stored apart."""
    if pc.all(pc.string_is_ascii(encoded.dictionary), min_count=0).as_py():
        return encoded
    # Arrow's own function leaves accents apart, up to version 25 at least.
    texts = [unicodedata.normalize("NFKC", text) for text in encoded.dictionary.to_pylist()]
    return from_strings(texts).take(encoded.indices).dictionary_encode()


def read_values(cells: pa.Array, title: str, table_name: str, quantiles: int) -> Values:
    encoded = _one_spelling(cells.dictionary_encode())
    texts = encoded.dictionary
    is_number, is_gap = matches(texts, _NUMBER), matches(texts, NO_NUMBER)
    is_numeric = (is_number | is_gap).all()
    numbers = _numbers(texts.filter(from_numpy(is_number))) if is_numeric else None
    has_value = is_number if numbers is not None else values_of(pc.binary_length(texts)) > 0
    named, places = texts.filter(from_numpy(has_value)), np.full(len(texts), NO_VALUE, np.int32)

    words = texts.filter(from_numpy(~is_number & ~is_gap))[:3].to_pylist()
    if words and quantiles and is_number.sum() > max(MOST_CODES, len(texts) / 2):
        raise InputError(
            f"{table_name}: column {title!r} holds numbers, but also cells such as "
            f"{listed(words)}. Correct or empty those to have it cut into ranges, or give "
            "--quantiles 0 to make each value a group."
        )

    distinct: list[str] | Floats
    if numbers is not None and quantiles and len(numbers) > MOST_CODES:
        distinct, places[has_value] = np.unique(numbers, return_inverse=True)
    elif len(named) <= MOST_GROUPS:
        names = named.to_pylist()
        keys = names if numbers is None else list(zip(numbers, names, strict=True))
        order = sorted(range(len(names)), key=keys.__getitem__)
        distinct, places[has_value] = [names[at] for at in order], np.argsort(order)
    else:
        raise InputError(
            f"{table_name}: column {title!r} has {len(named):,} different values, and the limit "
            f"is {MOST_GROUPS} groups. Merge some of them, or give --by another column."
        )
    return Values(title, distinct, places[values_of(encoded.indices)])


def _numbers(texts: pa.Array) -> Floats | None:
    """Return None if there are none, or if their commas could part thousands or decimals."""
    commas = texts.filter(pc.match_substring(texts, ","))
    if not len(texts) or (len(commas) and matches(commas, MAYBE_THOUSANDS).all()):
        return None
    return values_of(pc.replace_substring(texts, ",", ".").cast(pa.float64()))


def membership(values: Values, by_subject: NDArray[np.int32], quantiles: int) -> Membership:
    """Only groups that hold a subject of the audit are made."""
    sizes = np.bincount(by_subject + 1, minlength=len(values.distinct) + 1)
    has_missing, held = bool(sizes[0]), np.flatnonzero(sizes[1:])
    if isinstance(values.distinct, list):
        groups, names = np.arange(len(held)), [values.distinct[at] for at in held]
    else:
        groups, names = _ranges(values.distinct[held], sizes[1:][held], quantiles)
    codes = np.full(len(sizes), len(names), np.uint8)
    codes[held + 1] = groups
    return Membership(
        column=values.title,
        names=(*names, unused_name(MISSING, names)) if has_missing else tuple(names),
        codes=codes[by_subject + 1],
        has_missing=has_missing,
        quantiles=not isinstance(values.distinct, list),
    )


def _ranges(
    numbers: Floats, sizes: NDArray[np.intp], quantiles: int
) -> tuple[NDArray[np.intp], list[str]]:
    """Each number's range, by its mid-rank among the subjects, and the ranges' names."""
    quantile = quantiles * (2 * np.cumsum(sizes) - sizes) // (2 * sizes.sum())
    starts = np.diff(quantile, prepend=-1) > 0
    lows, highs = numbers[starts].tolist(), numbers[np.roll(starts, -1)].tolist()
    written = _written_apart({*lows, *highs})
    names = [
        written[low] if low == high else f"{written[low]} to {written[high]}"
        for low, high in zip(lows, highs, strict=True)
    ]
    return np.cumsum(starts) - 1, names


def _written_apart(numbers: set[float]) -> dict[float, str]:
    """Write the numbers with six digits, or as many more as tell them apart."""
    for digits in range(6, 18):
        written = {x: str(int(x)) if x.is_integer() else f"{x:.{digits}g}" for x in numbers}
        if len(set(written.values())) == len(written):
            break
    return written
