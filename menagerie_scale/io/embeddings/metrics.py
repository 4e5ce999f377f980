"""How vectors are made ready, and then compared."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.io.numbers import Floats

POLARITIES = {
    "cosine": "similarity",
    "dot": "similarity",
    "euclidean": "distance",
    "manhattan": "distance",
    "hamming": "distance",
}


class _SerialBlas:
    """Dask supplies the threads. BLAS has one setting a process: the last task out resets it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks = 0
        self._controller: Any = None
        self._limit: Any = None

    def __enter__(self) -> None:
        from threadpoolctl import ThreadpoolController

        with self._lock:
            self._controller = self._controller or ThreadpoolController()
            if not self._tasks:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._tasks += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._tasks -= 1
            if not self._tasks:
                self._limit.restore_original_limits()


_serial_blas = _SerialBlas()


def prepared(vectors: Floats, metric: str) -> Floats:
    """A vector that is zero or not finite becomes NaN, so that all its comparisons fail."""
    largest = np.abs(vectors).max(axis=1, keepdims=True)
    sound = np.isfinite(largest) & (largest > 0)
    if metric == "cosine":
        # Scaled by a power of two first, the squares neither overflow nor vanish.
        scaled = np.ldexp(np.where(sound, vectors, 1).astype(np.float64), -np.frexp(largest)[1])
        vectors = (scaled / np.linalg.norm(scaled, axis=1, keepdims=True)).astype(vectors.dtype)
    return np.where(sound, vectors, vectors.dtype.type("nan"))


def packed(codes: NDArray[np.uint8], masks: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Return each code in whole words, followed by its mask."""
    padding = [(0, 0), (0, -codes.shape[1] % 8)]
    return np.hstack([np.pad(codes, padding), np.pad(masks, padding)]).view(np.uint64)


def compare(metric: str, left: NDArray[Any], right: NDArray[Any]) -> Floats:
    from menagerie_scale.kernels import distances

    if metric == "hamming":
        return distances.hamming(left, right)
    if metric == "manhattan":
        return distances.manhattan(left, right)
    with _serial_blas, np.errstate(invalid="ignore", over="ignore"):
        scores: NDArray[Any] = left @ right.T
    if metric == "euclidean":
        squares = np.einsum("ij,ij->i", left, left), np.einsum("ij,ij->i", right, right)
        distances.finish_euclidean(scores, left, right, *squares)
    return scores
