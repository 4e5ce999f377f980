"""From a condition's keys to the values that are shown: each by itself, or ranges of them."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from menagerie_scale.io.arrow import from_strings
from menagerie_scale.io.cells.categories import MISSING, MOST_CODES, MOST_GROUPS, unused_name
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.sources.conditions.keys import (
    EPOCH,
    FIRST_DATE,
    FIRST_NUMBER,
    FIRST_TEXT,
    NO_KEY,
    Seen,
    number_keys,
    numbers_of,
    text_keys,
)

Kind = Literal["each", "hidden", "ranges", "fractions", "time between", "any"]
"""Each value by its name or pseudonym; ranges of whole numbers or dates, of fractions, or of the
time between two dates; or only whether there is a value."""

_MOST_IN_PAIRS = 16
_MOST_STRAYS = 3
_BLOCK = 2048
_TIMES_BETWEEN = {
    0: "same day",
    1: "1 to 6 days",
    7: "7 to 29 days",
    30: "1 to 6 months",
    183: "6 to 12 months",
    365: "1 to 2 years",
    730: "2 to 5 years",
    1826: "5 to 10 years",
    3652: "10 years or more",
}
"""By the least number of days."""


class Values(NamedTuple):
    """A value's code is its place in `names`. The last stands for no value."""

    names: list[str]
    starts: Array
    codes: Array
    """The keys from each of the ascending `starts`, up to the next, have that code."""
    kind: Kind
    is_respelled: bool = False
    """Whether some value is written in more than one letter case."""

    @classmethod
    def of(cls, names: Mapping[int, str | None], kind: Kind) -> "Values":
        """`names` are in their order, by the first key that has each. None is no value."""
        known = list(dict.fromkeys(filter(None, names.values())))
        names = {NO_KEY: None, **names}
        codes = [[*known, None].index(names[start]) for start in sorted(names)]
        return cls(
            [*known, unused_name(MISSING, known)],
            np.array(sorted(names), np.uint32),
            np.array(codes, np.uint16),
            kind,
        )

    @property
    def has_pairs(self) -> bool:
        """Whether they are few enough to show each probe's against each reference's."""
        return self.kind != "any" and len(self.names) - 1 <= _MOST_IN_PAIRS

    def codes_of(self, keys: Array) -> Array:
        found = np.empty(len(keys), np.uint16)
        # A cluster may hand over read-only arrays, for which Numba would compile again.
        _look_up(keys, self.starts.copy(), self.codes.copy(), found)
        return found


@kernel
def _look_up(keys: Array, starts: Array, codes: Array, found: Array) -> None:
    """A binary search of a block of keys at a time, which vectorises, unlike NumPy's."""
    places = np.empty(_BLOCK, np.uint32)
    for first in range(0, len(keys), _BLOCK):
        block, size = keys[first : first + _BLOCK], len(starts)
        places[:] = 0
        while size > 1:
            half = np.uint32(size // 2)
            for i in range(len(block)):
                places[i] += half * np.uint32(starts[np.uint32(places[i] + half)] <= block[i])
            size -= size // 2
        for i in range(len(block)):
            found[np.uint64(first + i)] = codes[places[i]]


def has_too_many(seen: Seen, quantiles: int) -> bool:
    """Once this holds, it holds whatever else is seen."""
    return len(seen.texts) + (0 if quantiles else len(seen.keys)) > MOST_GROUPS


def values_for(seen: Seen, quantiles: int, is_paired: bool = False) -> Values:
    """Choose how to show a column, or a probe's and a reference's that `is_paired`."""
    dates = int(np.count_nonzero(seen.keys < FIRST_NUMBER))
    # Among dates, a few other cells, such as 0 or "pending", stand for no date.
    strays = len(seen.keys) - dates + len(seen.texts)
    if is_paired and strays < min(dates, _MOST_STRAYS + 1):
        return Values.of({days + 1: name for days, name in _TIMES_BETWEEN.items()}, "time between")
    gaps = text_keys(from_strings(list(seen.gaps))).tolist()
    if has_too_many(seen, quantiles):
        after = dict.fromkeys([FIRST_TEXT, *(key + 1 for key in gaps)], "any")
        return Values.of({**after, **dict.fromkeys(gaps)}, "any")

    names: dict[int, str | None] = {}
    kind: Kind = "each"
    order = np.argsort(seen.keys)
    keys, counts = seen.keys[order], seen.counts[order]
    for first, is_own in ((FIRST_NUMBER, keys >= FIRST_NUMBER), (FIRST_DATE, keys < FIRST_NUMBER)):
        written = {key: _written(key) for key in keys[is_own][: MOST_GROUPS + 1].tolist()}
        if quantiles and len(written) > MOST_CODES:
            names |= _ranges(first, keys[is_own], counts[is_own], quantiles)
            kind = "fractions" if any("." in text for text in written.values()) else "ranges"
        else:
            names |= written
    spellings = set[str]().union(*seen.texts.values())
    if not len(keys):
        spellings |= seen.gaps  # Among words, NA is a name.
    # Of a text's spellings the last is shown, which has the fewest capitals.
    texts = sorted({text.lower(): text for text in sorted(spellings)}.values())
    for key, text in zip(text_keys(from_strings(texts)).tolist(), texts, strict=True):
        # Two texts with one hash are very rare, and are then shown as what they have become.
        names[key] = f"{names[key]} or {text}" if key in names else text
    values = Values.of(names | {key: None for key in gaps if key not in names}, kind)
    return values._replace(is_respelled=len(texts) < len(spellings))


def days_apart(probes: Array, references: Array) -> Array:
    """Return the keys of the time between two dates."""
    first, last = np.minimum(probes, references), np.maximum(probes, references)
    return np.where((first >= FIRST_DATE) & (last < FIRST_NUMBER), last - first + 1, NO_KEY)


def _edges(keys: Array, counts: Array, quantiles: int) -> list[int]:
    """Return the keys of the roundest values that lie near the quantiles of the rows."""
    shares = np.cumsum(counts) / counts.sum()
    edges = set()
    for cut in range(1, quantiles):
        # Each edge may move by a quarter of a range's rows, and leaves no range empty.
        below, above = shares.searchsorted((cut + np.array([-0.25, 0.25])) / quantiles)
        below = min(below, len(keys) - 2)
        edges.add(_roundest(int(keys[below]), int(keys[max(above, below + 1)])))
    return sorted(edges)


def _roundest(low: int, high: int) -> int:
    """Return a key that is above `low`, and at most `high`."""
    if low < FIRST_NUMBER:
        day = np.datetime64(high - EPOCH, "D")
        starts = [day.astype(f"M8[{unit}]").astype("M8[D]") for unit in "YM"]
        candidates = np.array(starts).astype(np.int64) + EPOCH
    else:
        # The next key's number is a little too large, and so safe to round down.
        most = numbers_of(np.array([high + 1], np.uint32))[0]
        steps = [unit * 10.0**power for power in range(7, -13, -1) for unit in (1, 0.5)]
        candidates = number_keys(np.array([math.floor(most / step) * step for step in steps]))
    return next((key for key in candidates.tolist() if low < key <= high), high)


def _ranges(first: int, keys: Array, counts: Array, quantiles: int) -> dict[int, str | None]:
    under, more = ("under", "or more") if first == FIRST_NUMBER else ("before", "or later")
    names: dict[int, str | None] = {}
    zero = int(number_keys(np.zeros(1))[0])
    if first == FIRST_NUMBER and keys[0] < zero <= keys[1]:
        # A lone negative number marks a failure to measure, and is no low measurement.
        names = {first: "under 0"}
        first, keys, counts = zero, keys[1:], counts[1:]
    edges = _edges(keys, counts, quantiles)
    lowest = f"{under} {_written(edges[0])}"
    names[first] = f"0 to {lowest}" if names else lowest
    for low, high in pairwise(edges):
        names[low] = f"{_written(low)} to {under} {_written(high)}"
    return names | {edges[-1]: f"{_written(edges[-1])} {more}"}


def _written(key: int) -> str:
    """Return the shortest spelling that has this key."""
    if key < FIRST_NUMBER:
        return str(np.datetime64(key - EPOCH, "D"))
    number = numbers_of(np.array([key], np.uint32))[0]
    rounded = np.array([float(f"{number:.{digits}g}") for digits in range(1, 10)])
    return f"{rounded[number_keys(rounded) == key][0]:.9g}"
