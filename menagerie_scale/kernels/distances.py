"""Distances between vectors, for the metrics that BLAS does not give whole."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from menagerie_scale.kernels.jit import kernel

_CANCELLATION = 1e-4
_COLUMNS_IN_CACHE = 128


def _count_bits(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


_bits_in: Callable[[Any], int] = intrinsic(_count_bits)


@kernel
def finish_euclidean(
    products: NDArray[np.float64],
    left: NDArray[np.float64],
    right: NDArray[np.float64],
    left_squares: NDArray[np.float64],
    right_squares: NDArray[np.float64],
) -> None:
    """Turn dot products into distances. Where the expansion cancels, sum the differences."""
    for i in range(len(left)):
        row = products[i]
        for j in range(len(right)):
            size = left_squares[i] + right_squares[j]
            square = size - 2.0 * row[j]
            if square < _CANCELLATION * size:
                square = 0.0
                for k in range(left.shape[1]):
                    square += (left[i, k] - right[j, k]) ** 2
            row[j] = square
        for j in range(len(right)):
            row[j] = np.sqrt(row[j])


@kernel
def manhattan(left: NDArray[np.float64], right: NDArray[np.float64]) -> NDArray[np.float64]:
    distances = np.zeros((len(left), len(right)))
    for start in range(0, len(right), _COLUMNS_IN_CACHE):
        # Transposed, the inner loop is over pairs: it vectorises, and each sum keeps its order.
        across = right[start : start + _COLUMNS_IN_CACHE].T.copy()
        for i in range(len(left)):
            sums = distances[i, start : start + across.shape[1]]
            for k in range(len(across)):
                value, others = left[i, k], across[k]
                for j in range(len(others)):
                    sums[j] += abs(value - others[j])
    return distances


@kernel
def hamming(left: NDArray[np.uint64], right: NDArray[np.uint64]) -> NDArray[np.float64]:
    """The share of jointly valid bits that differ. Each row is a code, then its mask."""
    distances = np.empty((len(left), len(right)))
    words = left.shape[1] // 2
    for start in range(0, len(right), _COLUMNS_IN_CACHE):
        for i in range(len(left)):
            code, mask = left[i, :words], left[i, words:]
            for j in range(start, min(start + _COLUMNS_IN_CACHE, len(right))):
                other, other_mask = right[j, :words], right[j, words:]
                differing = valid = 0
                for k in range(words):
                    both = mask[k] & other_mask[k]
                    valid += _bits_in(both)
                    differing += _bits_in((code[k] ^ other[k]) & both)
                distances[i, j] = differing / valid if valid else np.nan
    return distances
