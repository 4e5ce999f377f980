"""Whether high or low scores mean more alike, told by ranks, which no outlier can sway."""

import math

import numpy as np

from menagerie_scale.engine.batches import ScoreCounts
from menagerie_scale.engine.distribution import ByRange
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.errors import InputError
from menagerie_scale.stats.measurements import Polarity

_STANDARD_ERRORS = 3


def infer_polarity(job: Job, scores: RankedScores, name: str) -> Polarity:
    """Judge by the AUC: the chance that a genuine score is above an impostor's, ties as halves."""
    genuine, impostor = scores.totals
    pairs, n = genuine * impostor, genuine + impostor
    error = math.sqrt((n + 1) / (12 * pairs))

    # The counts by range usually settle it, whatever the order inside each range.
    between = sum(each.within.genuine * each.below.impostor for each in scores.ranges)
    inside = sum(each.within.genuine * each.within.impostor for each in scores.ranges)
    auc = (between + inside / 2) / pairs
    if abs(auc - 0.5) - inside / 2 / pairs <= _STANDARD_ERRORS * error:
        by_range = groupby(job, scores, ByRange(_wins_and_ties, "Telling the polarity"))
        wins, tie_cubes = np.sum(by_range, axis=0)
        auc = (between + wins) / pairs
        error *= math.sqrt(max(0.0, 1 - tie_cubes / (n**3 - n)))
    if abs(auc - 0.5) <= max(_STANDARD_ERRORS * error, 1e-12):
        raise InputError(
            f"{name}: the scores do not show whether higher or lower means more alike: a genuine "
            f"score is above an impostor score {auc:.1%} of the time ({genuine:,} genuine, "
            f"{impostor:,} impostor), which could be chance. Give --polarity similarity or "
            "--polarity distance, and check that the right columns were read."
        )
    return "similarity" if auc > 0.5 else "distance"


def _wins_and_ties(counts: ScoreCounts) -> tuple[float, float]:
    """Return the genuine scores' wins within the range, and the sum of t**3 - t over its ties."""
    genuine, impostor = (np.diff(own.cumulative).astype(float) for own in counts)
    scores, others = counts.genuine.scores, counts.impostor
    below = others.cumulative[others.scores.searchsorted(scores, "left")].astype(float)
    tied = others.cumulative[others.scores.searchsorted(scores, "right")] - below
    # This is the rest of (g + i) ** 3, for the scores that both classes have.
    shared_cubes = 3 * (genuine * tied) @ (genuine + tied)
    cubes = (genuine**3 - genuine).sum() + (impostor**3 - impostor).sum() + shared_cubes
    return genuine @ (below + tied / 2), cubes
