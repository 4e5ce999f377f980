"""Subjects worked out from a list of genuine pairs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def first_linked(size: int, left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.intp]:
    """For each of `size` samples, the first sample to which a chain of the pairs links it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(left), np.bool_), (left, right)), shape=(size, size))
    _, groups = connected_components(links, directed=False)
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    first: NDArray[np.intp] = firsts[members]
    return first
