"""Scores as unsigned integers of the same width and in the same order."""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel

FAILED_KEY = 0
"""Of every score that is not finite. It is below the key of any that is."""


def key_type(score_type: Any) -> np.dtype[Any]:
    return np.dtype(f"u{np.dtype(score_type).itemsize}")


def keys_of(scores: Array) -> Array:
    keys = np.empty(len(scores), key_type(scores.dtype))
    infinity = np.array(np.inf, scores.dtype).view(keys.dtype)[()]
    bits = np.ascontiguousarray(scores).view(keys.dtype)
    bits.flags.writeable = False  # Or writable scores would have a kernel of their own compiled.
    _encode(bits, _sign_bit(keys), infinity, keys)
    return keys


def scores_of(keys: Array) -> Array:
    """The inverse of `keys_of`. The complement of a key gives the negated score."""
    bits = np.empty_like(keys)
    _decode(keys, _sign_bit(keys), bits)
    return bits.view(f"f{keys.itemsize}")


def least_keys_reaching(thresholds: Array, dtype: np.dtype[Any]) -> Array:
    """For each float64 threshold, a key that a score's reaches just if the score reaches it.

    This holds for the complemented keys of mirrored scores too, whose zero is -0.0.
    """
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(f"f{dtype.itemsize}")
        rounded = np.where(rounded < thresholds, np.nextafter(rounded, np.inf), rounded)
    keys = keys_of(np.maximum(rounded, np.finfo(rounded.dtype).min)) - (rounded == 0)
    return np.where(rounded == np.inf, np.iinfo(dtype).max, keys)


def _sign_bit(keys: Array) -> Any:
    return keys.dtype.type(1 << (8 * keys.itemsize - 1))


@kernel
def _encode(bits: Array, sign: Any, infinity: Any, keys: Array) -> None:
    for i in range(len(bits)):
        magnitude = bits[i] & ~sign
        # Only what is below zero is flipped, so that -0.0 gets the key of 0.0.
        key = ~bits[i] if bits[i] > sign else magnitude | sign
        keys[i] = key if magnitude < infinity else np.uint64(FAILED_KEY)


@kernel
def _decode(keys: Array, sign: Any, bits: Array) -> None:
    for i in range(len(keys)):
        bits[i] = keys[i] ^ sign if keys[i] >= sign else ~keys[i]
