"""The genuine rows at both ends of the score range, with their ids."""

from menagerie_scale.kernels.jit import Array
from menagerie_scale.sources.model import Batch


class GenuineEnds:
    def add(self, batch: Batch, rows: Array, has_equal_ids: Array) -> None:
        """`rows` are the places of the batch's genuine rows, failures included."""

    def absorb(self, other: "GenuineEnds") -> None:
        pass
