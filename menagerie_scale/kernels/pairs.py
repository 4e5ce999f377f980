"""A comparison's two subject codes in one word: the probe's above the reference's."""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel

MOST_NARROW_SUBJECTS = 1 << 16


def pair_type(subjects: int) -> np.dtype[Any]:
    return np.dtype(np.uint32 if subjects <= MOST_NARROW_SUBJECTS else np.uint64)


def probes_of(pairs: Array) -> Array:
    return pairs >> (4 * pairs.itemsize)


def references_of(pairs: Array) -> Array:
    return pairs & ((1 << 4 * pairs.itemsize) - 1)


def reversed_pairs(pairs: Array) -> Array:
    swapped: Array = references_of(pairs) << (4 * pairs.itemsize) | probes_of(pairs)
    return swapped


@kernel
def pack_pairs(probes: Array, references: Array, pairs: Array, is_genuine: Array) -> None:
    half = np.uint64(4 * pairs.itemsize)
    for i in range(len(pairs)):
        pairs[i] = np.uint64(probes[i]) << half | np.uint64(references[i])
        is_genuine[i] = probes[i] == references[i]


@kernel
def recode_pairs(pairs: Array, new_codes: Array, recoded: Array) -> None:
    half, new_half = np.uint64(4 * pairs.itemsize), np.uint64(4 * recoded.itemsize)
    mask = (np.uint64(1) << half) - np.uint64(1)
    for i in range(len(pairs)):
        probe, reference = new_codes[pairs[i] >> half], new_codes[pairs[i] & mask]
        recoded[i] = np.uint64(probe) << new_half | np.uint64(reference)
