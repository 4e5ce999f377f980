"""A condition's cells as 32-bit keys, which rows can carry before all the values are known.

A key depends on its cell alone, so every task gives the same one. Texts have hashes of their lower
case. Dates and numbers keep their order, so that they can be cut into ranges after the scan.
"""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.io.arrow import from_numpy, from_strings
from menagerie_scale.io.cells.categories import MOST_GROUPS, NO_NUMBER, matches
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import keys_of, scores_of

NO_KEY, FIRST_TEXT, FIRST_DATE, FIRST_NUMBER = 0, 1, 1 << 30, 1 << 31
EPOCH = FIRST_DATE + (1 << 29)
"""The key of 1970-01-01. Each day has the next."""

_SAMPLED_VALUES = 1024
_SCRAMBLE = np.uint32(0x9E3779B1)


@dataclass
class Seen:
    """What a column holds, in bounded memory, and the same however its rows are divided."""

    texts: dict[str, set[str]] = field(default_factory=dict)
    """The spellings of each text in lower case: of all, or of more than can be shown."""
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
        self.counts = np.bincount(places, np.append(self.counts, counts))[kept]
        self.keys = keys[kept]

    def add_texts(self, texts: pa.Array) -> None:
        texts = texts.unique()
        is_gap = matches(texts, NO_NUMBER)
        self.gaps.update(texts.filter(from_numpy(is_gap)).to_pylist())
        if len(self.texts) > MOST_GROUPS:
            return
        words = texts.filter(from_numpy(~is_gap))
        for lower, word in zip(pc.utf8_lower(words).to_pylist(), words.to_pylist(), strict=True):
            self.texts.setdefault(lower, set()).add(word)
            if len(self.texts) > MOST_GROUPS:
                break

    def add(self, other: "Seen") -> None:
        self.add_texts(from_strings(list(other.gaps.union(*other.texts.values()))))
        self.add_keys(other.keys, other.counts)


def number_keys(numbers: Array) -> Array:
    """Return keys in the order of the numbers. A key holds about seven digits."""
    keys: Array = (keys_of(numbers.astype(np.float32, copy=False)) >> 1) | np.uint32(FIRST_NUMBER)
    return keys


def numbers_of(keys: Array) -> Array:
    return scores_of(keys << 1).astype(np.float64)


def text_keys(texts: pa.Array) -> Array:
    keys: Array = hashes_of(pc.utf8_lower(texts)) % (FIRST_DATE - FIRST_TEXT) + FIRST_TEXT
    return keys.astype(np.uint32)
