"""A check that scores said to be stored once are not stored both ways."""

import numpy as np

from menagerie_scale.engine.batches import RankedBatch
from menagerie_scale.engine.groupby import Aggregation, Selection, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.errors import InputError
from menagerie_scale.kernels.hashing import add_directions
from menagerie_scale.kernels.jit import Array

_CLASSES = ("impostor", "failed_impostor")
_CELLS = 1 << 16
_SUBJECTS_FOR_A_SHARE = 20
"""With fewer, directions chosen at random too often come near to cancelling."""


def require_stored_once(job: Job, scores: RankedScores, subjects: int, name: str) -> None:
    """Sum (rows one way - rows the other way) ** 2 over pairs of subjects.

    It is 0 if every row has its reverse, and about the number of rows or more if none has.
    """
    cells = groupby(job, scores, _Directions())
    unmatched_share = np.square(cells, dtype=float).sum() / scores.count(*_CLASSES)
    if unmatched_share == 0 or (subjects >= _SUBJECTS_FOR_A_SHARE and unmatched_share < 0.5):
        raise InputError(
            f"{name}: --symmetric says that each pair is stored once, but the impostor pairs "
            "are stored in both directions, so each would count twice. Leave out --symmetric."
        )


class _Directions(Aggregation[Array]):
    phase = "Checking symmetry"

    def selection(self) -> Selection:
        return Selection(_CLASSES, ("pair",))

    def empty(self) -> Array:
        return np.zeros(_CELLS, np.int64)

    def chunk(self, cells: Array, batch: RankedBatch) -> None:
        add_directions(batch.impostor.pairs, cells)
        add_directions(batch.failed_impostor.pairs, cells)
