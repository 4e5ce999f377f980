"""A decimal threshold that is held against scores of another precision.

As a float32, 0.7 is 0.699999988 and 0.3 is 0.300000012. Coarse scores tie at such thresholds in
great numbers, and must be accepted in whichever type they or the threshold were stored.
"""

from collections.abc import Sequence

import numpy as np

from menagerie_scale.stats.arrays import Floats


def were_float32(scores: Sequence[float] | Floats) -> bool:
    """Whether some of these scores were rounded to float32, even if they were widened since."""
    scores = np.asarray(scores, np.float64)
    with np.errstate(over="ignore"):
        fitting = scores[scores.astype(np.float32) == scores]
    # Scores such as 0.5 and 30 fit either type.
    return any(_as_printed(score) != score for score in fitting.tolist())


def least_accepted(threshold: float, *, are_float32: bool) -> float:
    """Return the lowest similarity that counts as reaching the threshold."""
    if float(threshold).is_integer():
        return threshold
    # Any decimal of six digits can be told from its float32, such as an earlier audit's threshold.
    decimal = float(f"{threshold:.6g}")
    if threshold == float(np.float32(decimal)):
        return min(threshold, decimal)
    if are_float32 and threshold == _as_printed(threshold):
        return min(threshold, float(np.float32(threshold)))
    return threshold


def is_same_threshold(one: float, other: float) -> bool:
    return least_accepted(one, are_float32=True) == least_accepted(other, are_float32=True)


def _as_printed(number: float) -> float:
    """Return the shortest decimal that gives the same float32."""
    return float(str(np.float32(number)))
