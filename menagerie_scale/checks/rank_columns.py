"""A column of ranks, which shows that the rows are only the best candidates of each search."""

from collections.abc import Iterator

import numpy as np

from menagerie_scale.checks.cut_lists import REMEDY
from menagerie_scale.checks.sample import Sample
from menagerie_scale.findings import Finding
from menagerie_scale.kernels.jit import Array

_FEWEST_ROWS = 100


def short_ranks(sample: Sample) -> Iterator[Finding]:
    if sample.was_sorted.any() and not sample.has_whole_files:
        return
    for name, ranks in sample.ranks.items():
        rows = np.flatnonzero(~sample.genuine & np.isfinite(ranks))
        if len(rows) < _FEWEST_ROWS or ranks[rows].min() > 2:
            continue
        last, references = ranks[rows].max(), len(np.unique(sample.reference))
        steps = np.diff(ranks[rows])
        # A band or a percentile follows the score across all the probes.
        if 3 * last > references or (steps >= 0).all() or (steps <= 0).all():
            continue
        search = np.unique((sample.probe ^ (sample.probe_sample >> 1))[rows], return_inverse=True)[
            1
        ]
        direction = _direction(search, ranks[rows], is_named="rank" in name.lower())
        has_later_mates = np.count_nonzero(ranks[sample.genuine] > last + 1) >= 3
        if direction and (has_later_mates or _may_be_tails(search, direction * sample.score[rows])):
            yield Finding(
                "cut_lists",
                f"The rows seem to be only each probe's best candidates: the column {name!r} "
                f"ranks its scores, and among impostors ends at {last:g}, though there are at "
                f"least {references:,} references. {REMEDY}",
                changes_answer=True,
            )


def _direction(search: Array, ranks: Array, is_named: bool) -> int:
    """1 if the first ranks go to each search's highest scores, -1 if to its lowest, or else 0."""
    order = np.argsort(search, kind="stable")
    steps = np.diff(ranks[order])[np.diff(search[order]) == 0]
    if len(steps) >= _FEWEST_ROWS and abs(trend := np.sign(steps).mean()) > 0.9:
        return -int(np.sign(trend))
    # Tied scores, or several searches under one id, leave only a correlation.
    if is_named and abs(trend := np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > 0.3:
        return -int(np.sign(trend))
    return 0


def _may_be_tails(search: Array, scores: Array) -> bool:
    """Impostors that were drawn at random can be ranked too, but do not crowd at a list's end."""
    counts = np.bincount(search)
    deviations = (scores - (np.bincount(search, scores) / counts)[search])[counts[search] >= 3]
    if not len(deviations):
        return True
    least_skewness = max(0.4, 3 * np.sqrt(6 / len(deviations)))
    return bool(np.mean(deviations**3) > least_skewness * deviations.std() ** 3)
