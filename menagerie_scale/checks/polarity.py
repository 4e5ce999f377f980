"""Whether high or low scores mean more alike, told by ranks, which no outlier can sway."""

import math
from collections.abc import Sequence

import numpy as np

from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import Ordering, Step, by_class
from menagerie_scale.errors import InputError
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.stats.measurements import Polarity

_STANDARD_ERRORS = 3


def infer_polarity(job: Job, ordering: Ordering, name: str) -> Polarity:
    """By the AUC: the chance that a genuine score is above an impostor score, ties as halves."""
    genuine, impostor = ordering.totals
    pairs, scores = genuine * impostor, genuine + impostor
    untied_error = math.sqrt((scores + 1) / (12 * pairs))

    # The counts by range usually settle it, whatever the order inside each range.
    between = sum(step.within.genuine * step.below.impostor for step in ordering.ranges)
    inside = sum(step.within.genuine * step.within.impostor for step in ordering.ranges)
    auc, error = (between + inside / 2) / pairs, untied_error
    if abs(auc - 0.5) - inside / 2 / pairs <= _STANDARD_ERRORS * error:
        wins, tie_cubes = job.reduce("Telling the polarity", ordering.ranges, _compare, added, 0)
        auc = (between + wins) / pairs
        error *= math.sqrt(max(0.0, 1 - tie_cubes / (scores**3 - scores)))
    if abs(auc - 0.5) <= max(_STANDARD_ERRORS * error, 1e-12):
        raise InputError(
            f"{name}: the scores do not show whether higher or lower means more alike: a genuine "
            f"score is above an impostor score {auc:.1%} of the time ({genuine:,} genuine, "
            f"{impostor:,} impostor), which could be chance. Give --polarity similarity or "
            "--polarity distance, and check that the right columns were read."
        )
    return "similarity" if auc > 0.5 else "distance"


def _compare(work: Sequence[Step]) -> Array:
    """Within each range: the genuine scores' wins, and the sum of t**3 - t over ties."""
    sums = np.zeros(2)
    for step in work:
        section = step.section()
        (genuine, impostor), (_, impostors_below) = section.scores, section.rows_below
        counts = by_class(lambda below: np.diff(below).astype(float), section.rows_below)
        below, through = (
            impostors_below[np.searchsorted(impostor, genuine, side)].astype(float)
            for side in ("left", "right")
        )
        wins = counts.genuine @ (below + through) / 2
        # The expansion of (g + i) ** 3 for the scores that both classes have.
        tied = through - below
        shared_cubes = 3 * (counts.genuine * tied) @ (counts.genuine + tied)
        sums += wins, sum((own**3 - own).sum() for own in counts) + shared_cubes
        report_rows(step.rows())
    return sums
