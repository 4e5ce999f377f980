"""Splitting rows by key range."""

from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.kernels.jit import CACHE_LINE, Array, kernel, prefetch


class Guide(NamedTuple):
    """Equal cells of key space, each with the number of cuts below it.

    Few cells hold more than one cut, so most keys find their range with no search.
    """

    last_keys: Array
    """Of each range."""
    origin: Any
    shift: Any
    cuts_below: Array


def guide_to(cuts: Array) -> Guide:
    """`cuts` are the lowest keys of all ranges but the first, and above 0."""
    cuts = cuts.astype(np.uint64)
    # The first cut may only fence off the failures, far below all scores.
    origin, end = (int(cuts[1]), int(cuts[-1])) if len(cuts) > 1 else (0, 0)
    # Cells as wide as the narrowest range, unless they would then crowd the cache.
    narrowest = int(np.diff(cuts).min()) if len(cuts) > 1 else 1
    cell_bits = min(len(cuts).bit_length() + 11, 18)
    shift = max((end - origin).bit_length() - cell_bits, narrowest.bit_length() - 1)
    cells = np.arange(((end - origin) >> shift) + 1, dtype=np.uint64)
    starts = np.uint64(origin) + (cells << np.uint64(shift))
    cuts_below = np.append(np.searchsorted(cuts, starts), len(cuts)).astype(np.uint16)
    cuts_below[0] = 0
    last_keys = np.append(cuts, np.uint64(0)) - np.uint64(1)
    return Guide(last_keys, np.uint64(origin), np.uint64(shift), cuts_below)


@kernel
def assign_buckets(keys: Array, kinds: Array, guide: Guide, buckets: Array, sizes: Array) -> None:
    """A row's bucket is its place in `sizes`, a table of ranges by kinds."""
    last_keys, origin, shift, cuts_below = guide
    one, last_cell = np.uint64(1), np.uint64(len(cuts_below) - 2)
    kinds_per_range = np.uint64(sizes.shape[1])
    for i in range(len(keys)):
        key = np.uint64(keys[i])
        cell = min((max(key, origin) - origin) >> shift, last_cell)
        low = np.uint64(cuts_below[cell])
        # One step needs no branch, and is nearly always the last.
        low += np.uint64(key > last_keys[low])
        if key > last_keys[low]:
            high = np.uint64(cuts_below[cell + one])
            while low < high:
                middle = (low + high) >> one
                passed = key > last_keys[middle]
                low = middle + one if passed else low
                high = high if passed else middle
        buckets[i] = low * kinds_per_range + np.uint64(kinds[i])
    # In the loop above, each row's counting would wait for the last row's search.
    counts = sizes.flat
    for i in range(len(keys)):
        counts[buckets[i]] += 1


@kernel
def scatter(column: Array, buckets: Array, next_place: Array, by_bucket: Array) -> None:
    for i in range(len(column)):
        bucket = buckets[i]
        place = next_place[bucket]
        next_place[bucket] = place + np.uint32(1)
        by_bucket[place] = column[i]
        prefetch(by_bucket, place + np.uint32(CACHE_LINE // column.itemsize))
