"""Samples of the pairs of subjects, by their hashes. A table's size is a power of two."""

from typing import Any

import numpy as np

from menagerie_scale.kernels.hashing import mix
from menagerie_scale.kernels.jit import Array, kernel

PAIR_SUMS = np.dtype([("pair", "u8"), ("n", "i8"), ("sum", "f8"), ("squares", "f8")])
"""`pair` has the probe's code in its top 32 bits. A slot is vacant while `n` is 0."""


@kernel
def _slot(table: Array, pair: np.uint64) -> np.uint64:
    mask = np.uint64(len(table) - 1)
    slot: np.uint64 = mix(pair) & mask
    while table[slot].n and table[slot].pair != pair:
        slot = slot + np.uint64(1) & mask
    return slot


@kernel
def _factor(code: Any) -> Any:
    """An odd 32-bit hash of a subject's code, by the finalizer of MurmurHash3."""
    word = np.uint32(np.uint32(code) + np.uint32(0x9E3779B9))
    word = np.uint32(np.uint32(word ^ word >> np.uint32(16)) * np.uint32(0x85EBCA6B))
    word = np.uint32(np.uint32(word ^ word >> np.uint32(13)) * np.uint32(0xC2B2AE35))
    return np.uint32(word ^ word >> np.uint32(16) | np.uint32(1))


@kernel
def _role_bits(pooled: bool) -> Any:
    """What to flip in a reference's code, so that a pair differs from its reverse."""
    return np.uint32(0 if pooled else 0xFFFFFFFF)


@kernel
def _top_half(probe: np.uint32, reference: np.uint32) -> Any:
    """A product, since many such are found at once by vector instructions."""
    return np.uint32(_factor(probe) * _factor(reference))


@kernel
def _hash(pair: Any, pooled: bool) -> Any:
    half = np.uint64(32)
    top = _top_half(np.uint32(pair >> half), np.uint32(np.uint32(pair) ^ _role_bits(pooled)))
    return np.uint64(top) << half | mix(pair) >> half


@kernel
def _widened(pair: Any, half: np.uint64, pooled: bool) -> Any:
    probe, reference = pair >> half, pair & (np.uint64(1) << half) - np.uint64(1)
    if pooled:
        probe, reference = min(probe, reference), max(probe, reference)
    return probe << np.uint64(32) | reference


@kernel
def flag_sampled(pairs: Array, pooled: bool, limit: np.uint64, flags: Array) -> None:
    """Flag the rows that `add_to_pairs` would take, and very few others. This sees every row."""
    half = np.uint64(4 * pairs.itemsize)
    mask, top_limit = (np.uint64(1) << half) - np.uint64(1), np.uint32(limit >> np.uint64(32))
    role = _role_bits(pooled)
    for i in range(len(pairs)):
        reference = np.uint32(np.uint32(pairs[i] & mask) ^ role)
        flags[i] = _top_half(np.uint32(pairs[i] >> half), reference) <= top_limit


@kernel
def find_factors(pooled: bool, as_probe: Array, as_reference: Array) -> None:
    """Fill in each subject's factors. The top half of a pair's hash is the product of its two."""
    for code in range(len(as_probe)):
        as_probe[code] = _factor(np.uint32(code))
        as_reference[code] = _factor(np.uint32(np.uint32(code) ^ _role_bits(pooled)))


@kernel
def add_to_pairs(
    pairs: Array, ranks: Array, offset: int, pooled: bool, limit: np.uint64, room: int, table: Array
) -> tuple[int, int]:
    """Add the rows whose pair has a hash up to `limit`, until `room` more pairs are in the table.

    Return how many rows were read, and the room that is left.
    """
    half = np.uint64(4 * pairs.itemsize)
    for i in range(len(pairs)):
        pair = _widened(pairs[i], half, pooled)
        if _hash(pair, pooled) <= limit:
            sums, rank = table[_slot(table, pair)], np.float64(ranks[i] + offset)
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
        sums = table[_slot(table, more.pair)]
        sums.pair = more.pair
        sums.n += more.n
        sums.sum += more.sum
        sums.squares += more.squares


@kernel
def hash_pairs(pairs: Array, pooled: bool, hashes: Array) -> None:
    for i in range(len(pairs)):
        hashes[i] = _hash(pairs[i].pair, pooled)


@kernel
def list_sampled(pairs: Array, subject_hashes: Array, limit: np.uint64, places: Array) -> int:
    """List the rows whose subjects' hashes, the reference's twice, add up to at most `limit`."""
    half, found = np.uint64(4 * pairs.itemsize), 0
    mask = (np.uint64(1) << half) - np.uint64(1)
    for i in range(len(pairs)):
        probe, reference = subject_hashes[pairs[i] >> half], subject_hashes[pairs[i] & mask]
        if probe + np.uint64(2) * reference <= limit:
            places[found] = i
            found += 1
    return found
