"""Each subject's errors at a few thresholds, and their failures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.exchange import Block, Columns, Kinds
from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import ByClass, Ordering, Step
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, least_keys_reaching
from menagerie_scale.kernels.tallies import count_from
from menagerie_scale.runtime.progress import report_rows


class Tally(NamedTuple):
    """Counts by subject in each role."""

    genuine: Array
    as_reference: Array
    as_probe: Array


class Errors(NamedTuple):
    by_role: Tally
    """At the first threshold."""
    false_non_matches: Array
    false_matches: Array
    """By each other threshold and subject, with both impostor roles added."""


def _empty_tally(subjects: int, dtype: type) -> Tally:
    return Tally(*(np.zeros(subjects, dtype) for _ in Tally._fields))


def count_errors(
    job: Job, ordering: Ordering, thresholds: Sequence[float], genuine_scores: Array, dtype: type
) -> Errors:
    """Counts the accepted rows of both classes, so the many low ranges are never read."""
    subjects, lowest = len(genuine_scores), min(thresholds)
    steps = [step for step in ordering.steps if step.bounds[1] >= lowest]
    table_bytes = subjects * np.dtype(dtype).itemsize * (2 * len(thresholds) + 1)
    keywords = {"thresholds": thresholds, "subjects": subjects, "dtype": dtype}
    errors = job.reduce("Counting errors", steps, _count_accepted, added, table_bytes, **keywords)
    for accepted in (errors.by_role.genuine, errors.false_non_matches):
        np.subtract(genuine_scores, accepted, out=accepted, casting="same_kind")
    return errors


def _count_accepted(
    work: Sequence[Step], thresholds: Sequence[float], subjects: int, dtype: type
) -> Errors:
    shape = (len(thresholds) - 1, subjects)
    counts = Errors(_empty_tally(subjects, dtype), np.zeros(shape, dtype), np.zeros(shape, dtype))
    pooled = zip(counts.false_non_matches, counts.false_matches, strict=True)
    tallies = [counts.by_role, *(Tally(genuine, both, both) for genuine, both in pooled)]
    for step in work:
        rows = step.load("key", "pair")
        keys = least_keys_reaching(np.array(thresholds), step.block.layout["key"])
        for threshold, key, tally in zip(thresholds, keys.tolist(), tallies, strict=True):
            if step.bounds[1] >= threshold:
                _count(rows, key, tally)
        report_rows(step.rows())
    return counts


def _count(rows: ByClass[Columns], least_key: int, tally: Tally) -> None:
    roles = (tally.genuine, tally.genuine[:0]), (tally.as_reference, tally.as_probe)
    for columns, counts in zip(rows, roles, strict=True):
        count_from(columns["key"], columns["pair"], np.uint64(least_key), *counts)


def count_failures(
    job: Job, failures: Sequence[Block], kinds: ByClass[Kinds], subjects: int
) -> Tally:
    steps = Ordering.of(job, failures, kinds).steps
    return job.reduce(
        "Counting failures", steps, _count_failures, added, 24 * subjects, subjects=subjects
    )


def _count_failures(work: Sequence[Step], subjects: int) -> Tally:
    tally = _empty_tally(subjects, np.int64)
    for step in work:
        _count(step.load("key", "pair"), FAILED_KEY, tally)
        report_rows(step.rows())
    return tally
