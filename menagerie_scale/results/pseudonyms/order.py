"""Wherever the order of the real ids decided something, that of the pseudonyms decides again.

Ids are often consecutive numbers, so knowing who sorts first is close to knowing who they are.
"""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pyarrow as pa

from menagerie_scale.report.subject_columns import as_numpy
from menagerie_scale.stats.arrays import PERCENTILE_DECIMALS
from menagerie_scale.stats.watch_list import WatchedSubject, WatchList


def reordered_watch_list(watched: WatchList, subjects: pa.Table) -> WatchList:
    return WatchList(
        goats=_chosen_again(watched.goats, subjects, "genuine", "goat"),
        lambs=_chosen_again(watched.lambs, subjects, "as_reference", "lamb"),
        wolves=_chosen_again(watched.wolves, subjects, "as_probe", "wolf"),
    )


def _standing(subject: WatchedSubject) -> tuple[int, float | None]:
    if subject.mean_percentile is None:
        return subject.failures, None
    return subject.errors, float(np.round(subject.mean_percentile, PERCENTILE_DECIMALS))


def _chosen_again(
    listed: tuple[WatchedSubject, ...], subjects: pa.Table, role: str, animal: str
) -> tuple[WatchedSubject, ...]:
    """Each run of equals is refilled from the table, which holds those left off the list too."""
    errors, failures, percentiles = (
        as_numpy(subjects[f"{role}_{name}"]) for name in ("errors", "failures", "mean_percentile")
    )
    percentiles = percentiles.round(PERCENTILE_DECIMALS)
    chosen = []
    for (count, percentile), equals in groupby(listed, _standing):
        if percentile is None:
            tied = np.isnan(percentiles) & (failures == count)
        else:
            tied = (percentiles == percentile) & (errors == count)
        for entry, place in zip(equals, np.flatnonzero(tied), strict=False):
            (row,) = subjects.slice(place, 1).to_pylist()
            chosen.append(
                replace(
                    entry,
                    subject_id=row["subject_id"],
                    named=row[animal],
                    scores=row[f"{role}_count"],
                    failures=row[f"{role}_failures"],
                    mean=row[f"{role}_mean"],
                    mean_percentile=row[f"{role}_mean_percentile"],
                )
            )
    return tuple(chosen)
