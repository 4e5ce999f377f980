"""Small operations on arrays by subject."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]
Members = dict[str, Flags]
"""By animal, which subjects are one."""

# Sums of floats vary with row order, so statistics this close (relatively) count as equal.
TIE_TOLERANCE = 1e-12
PERCENTILE_DECIMALS = 7
_CACHED_SUBJECTS = 1 << 15


def cached_slices(subjects: int) -> Iterator[slice]:
    """Cut arrays so that the steps of a formula stay in the cache, and need no new memory."""
    return (
        slice(start, start + _CACHED_SUBJECTS) for start in range(0, subjects, _CACHED_SUBJECTS)
    )


def per_score(sums: NDArray[Any], counts: Counts, overwrite: bool = False) -> Floats:
    """Divide, giving NaN where there are no scores."""
    quotient: Floats = sums.astype(np.float64, copy=not overwrite)
    quotient[counts <= 0] = np.nan
    quotient /= counts
    return quotient


def sum_of_products(a: NDArray[Any], b: NDArray[Any]) -> float:
    """In float64, as products of counts overflow int64; not in BLAS, which spawns threads."""
    return float(np.einsum("i,i", a, b, dtype=np.float64))


def distinct_counts(counts: NDArray[Any]) -> tuple[Counts, Counts]:
    """Return the counts above 0 that occur, ascending, and how many subjects have each."""
    # Counting is several times faster than sorting, unless the counts are large.
    if counts.max() > len(counts):
        return np.unique(counts[counts > 0], return_counts=True)
    subjects = np.bincount(counts)
    distinct = 1 + np.flatnonzero(subjects[1:])
    return distinct, subjects[distinct]


def median_count(counts: NDArray[np.integer[Any]]) -> float:
    """Of the counts above 0."""
    distinct, subjects = distinct_counts(counts)
    ends = subjects.cumsum()
    middle = (ends[-1] - 1) // 2, ends[-1] // 2
    return float(distinct[ends.searchsorted(middle, "right")].mean())


def largest(values: Floats | Counts, limit: int) -> NDArray[np.intp]:
    """The places of the largest values, largest first, and the earliest first among equals."""
    if len(values) <= limit:
        return np.argsort(-values, kind="stable")
    # Selecting is slow among ties, so the largest of a sample first rule most values out.
    sample = values[:: 1 + len(values) // max(limit, _CACHED_SUBJECTS) // 2]
    least = np.sort(sample)[-limit]
    cut = np.partition(np.append(values[values > least], np.full(limit, least)), -limit)[-limit]
    places = np.append(np.flatnonzero(values > cut), np.flatnonzero(values == cut)[:limit])[:limit]
    return places[np.argsort(-values[places], kind="stable")]


def in_units(similarity: float, sign: int) -> float:
    """Turn a similarity back into the input's units. Adding zero turns -0.0 into 0.0."""
    return float(sign * similarity + 0.0)


def mean_percentile(rank_sum: Floats, counts: Counts, overwrite: bool = False) -> Floats:
    percentile = per_score(rank_sum, counts, overwrite)
    percentile += 0.5
    percentile *= 100
    return percentile
