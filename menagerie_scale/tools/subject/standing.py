"""Where a subject stands among the others, from one pass over a few columns."""

from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.report.subject_columns import as_numpy
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.stats.arrays import TIE_TOLERANCE
from menagerie_scale.tools.subject.result import Standing

ROLES = ("genuine", "as_reference", "as_probe", "impostor")
_COPIED = ("count", "failures", "mean", "sd", "min", "max", "mean_percentile", "errors")


def standing(audit: FinishedAudit, row: dict[str, Any], role: str) -> Standing:
    figures = audit.figures
    system = figures.system_threshold
    if role == "genuine":
        population_mean = figures.distributions.genuine.mean
        all_errors, population_error_rate = system.false_non_matches, system.fnmr
    else:
        population_mean = figures.distributions.impostor.mean
        all_errors, population_error_rate = system.false_matches, system.fmr
        if role == "impostor" or figures.existence.pooled:
            all_errors *= 2  # Each false accept is counted for both of its subjects.

    own = {name: row[f"{role}_{name}"] for name in _COPIED}
    scored, lower, higher = _count_around(audit, f"{role}_mean", own["mean"])
    less, more = (lower, higher) if figures.polarity == "similarity" else (higher, lower)
    has_scores = own["count"] > 0
    return Standing(
        **own,
        population_mean=population_mean,
        others=scored - 1 if has_scores else scored,
        others_less_alike=less if has_scores else None,
        others_more_alike=more if has_scores else None,
        error_rate=own["errors"] / own["count"] if has_scores else None,
        population_error_rate=population_error_rate,
        error_share=own["errors"] / all_errors if all_errors else None,
    )


def _count_around(audit: FinishedAudit, column: str, mean: float | None) -> tuple[int, int, int]:
    """Count the subjects who have a value in the column, and those below and above `mean`."""
    centre = np.nan if mean is None else mean
    tie = TIE_TOLERANCE * abs(centre)
    scored = lower = higher = 0
    for batch in audit.batches([column]):
        values = as_numpy(pa.chunked_array(batch.columns))
        scored += len(values) - batch[column].null_count
        lower += int(np.count_nonzero(values < centre - tie))
        higher += int(np.count_nonzero(values > centre + tie))
    return scored, lower, higher
