"""A check that scores said to be stored once are not stored both ways."""

from collections.abc import Sequence

import numpy as np

from menagerie_scale.engine.exchange import IMPOSTOR, Block
from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import ByClass, Ordering, Step
from menagerie_scale.errors import InputError
from menagerie_scale.kernels.hashing import add_directions
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.progress import report_rows

_CELLS = 1 << 16
_SUBJECTS_FOR_A_SHARE = 20
"""With fewer, directions chosen at random too often come near to cancelling."""


def require_stored_once(job: Job, ranges: Sequence[Block], subjects: int, name: str) -> None:
    """Sum (rows one way - rows the other way) ** 2 over pairs of subjects.

    It is 0 if every row has its reverse, and about the number of rows or more if none has.
    """
    ordering = Ordering.of(job, ranges, ByClass((), (IMPOSTOR,)))
    cells = job.reduce("Checking symmetry", ordering.steps, _directions, added, 8 * _CELLS)
    unmatched_share = np.square(cells, dtype=float).sum() / ordering.totals.impostor
    if unmatched_share == 0 or (subjects >= _SUBJECTS_FOR_A_SHARE and unmatched_share < 0.5):
        raise InputError(
            f"{name}: --symmetric says that each pair is stored once, but the impostor pairs "
            "are stored in both directions, so each would count twice. Leave out --symmetric."
        )


def _directions(work: Sequence[Step]) -> Array:
    cells = np.zeros(_CELLS, np.int64)
    for step in work:
        add_directions(step.load("pair").impostor["pair"], cells)
        report_rows(step.rows())
    return cells
