"""Searches know subjects by the hashes of their ids. These functions look such hashes up."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.candidates import Ids
from menagerie_scale.engine.ids import as_text
from menagerie_scale.io.arrow import from_numpy, values_of
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.arrays import Counts, Flags

_FILTER_BITS = 22


def among(hashes: Array, ordered: Array) -> Flags:
    """Flag the hashes that an ascending array has."""
    if not len(ordered):
        return np.zeros(len(hashes), np.bool_)
    is_there: Flags = ordered.take(ordered.searchsorted(hashes), mode="clip") == hashes
    return is_there


def names_of(hashes: Array, parts: Sequence[Ids]) -> pa.Array:
    """Return the id that has each hash."""
    shift, wanted = np.uint64(64 - _FILTER_BITS), np.sort(hashes)
    may_be_wanted = np.zeros(1 << _FILTER_BITS, np.bool_)
    may_be_wanted[wanted >> shift] = True
    ids, found = [], []
    for part in parts:
        places = np.flatnonzero(may_be_wanted.take((part.hashes >> shift).view(np.int64)))
        ids.append(as_text(part.ids.take(from_numpy(places))))
        found.append(part.hashes[places])
    distinct, firsts = np.unique(np.concatenate(found), return_index=True)
    return pa.concat_arrays(ids).take(from_numpy(firsts[distinct.searchsorted(hashes)]))


def kinds_of(ids: pa.Array) -> Counts:
    """Give each kind of finger or eye a code, from ids such as 17:L."""
    return values_of(pc.replace_substring_regex(ids, ".*:", "").dictionary_encode().indices)
