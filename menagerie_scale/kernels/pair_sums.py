"""Samples of the pairs of subjects, by their hashes. A table's size is a power of two."""

import numpy as np

from menagerie_scale.kernels.hashing import mix
from menagerie_scale.kernels.jit import Array, kernel
from menagerie_scale.kernels.keys import FAILED_KEY

PAIR_SUMS = np.dtype([("pair", "u8"), ("n", "i8"), ("sum", "f8"), ("squares", "f8")])
"""`pair` has the probe's code in its top 32 bits. A slot is vacant while `n` is 0."""


@kernel
def _slot(table: Array, pair: np.uint64, word: np.uint64) -> np.uint64:
    mask = np.uint64(len(table) - 1)
    slot = word & mask
    while table[slot].n and table[slot].pair != pair:
        slot = slot + np.uint64(1) & mask
    return slot


@kernel
def add_to_pairs(
    pairs: Array, ranks: Array, offset: int, pooled: bool, limit: np.uint64, room: int, table: Array
) -> tuple[int, int]:
    """Add the rows whose pair has a hash up to `limit`, until `room` more pairs are in the table.

    Return how many rows were read, and the room that is left.
    """
    half = np.uint64(4 * pairs.itemsize)
    mask = (np.uint64(1) << half) - np.uint64(1)
    for i in range(len(pairs)):
        probe, reference = pairs[i] >> half, pairs[i] & mask
        if pooled:
            probe, reference = min(probe, reference), max(probe, reference)
        pair = probe << np.uint64(32) | reference
        word = mix(pair)
        if word <= limit:
            sums, rank = table[_slot(table, pair, word)], np.float64(ranks[i] + offset)
            room -= sums.n == 0
            sums.pair = pair
            sums.n += 1
            sums.sum += rank
            sums.squares += rank * rank
            if room == 0:
                return i + 1, 0
    return len(pairs), room


@kernel
def merge_pairs(pairs: Array, table: Array) -> None:
    """Add records of `PAIR_SUMS` to the table, which must have room for them."""
    for i in range(len(pairs)):
        more = pairs[i]
        sums = table[_slot(table, more.pair, mix(more.pair))]
        sums.pair = more.pair
        sums.n += more.n
        sums.sum += more.sum
        sums.squares += more.squares


@kernel
def hash_pairs(pairs: Array, hashes: Array) -> None:
    for i in range(len(pairs)):
        hashes[i] = mix(pairs[i].pair)


@kernel
def rows_before(
    pairs: Array,
    keys: Array,
    subject_hashes: Array,
    genuine: bool,
    last_hash: np.uint64,
    last_key: np.uint64,
    places: Array,
    hashes: Array,
) -> int:
    """List the scored rows of one class that come before a limit, by pair's hash and then key."""
    half, found = np.uint64(4 * pairs.itemsize), 0
    mask = (np.uint64(1) << half) - np.uint64(1)
    for i in range(len(pairs)):
        probe, reference = pairs[i] >> half, pairs[i] & mask
        word = mix(subject_hashes[probe] + np.uint64(2) * subject_hashes[reference])
        if word > last_hash or (word == last_hash and keys[i] >= last_key):
            continue
        if (probe == reference) == genuine and keys[i] != FAILED_KEY:
            places[found], hashes[found] = i, word
            found += 1
    return found
