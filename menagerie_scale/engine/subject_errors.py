"""Each subject's errors at a few thresholds, and their failures. Only rows that count are read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.exchange import Block, Columns, Kinds
from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import ByClass, Ordering, Step
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import least_keys_reaching
from menagerie_scale.kernels.tallies import count_within
from menagerie_scale.runtime import report_rows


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


def _empty_tally(subjects: int, count_type: type) -> Tally:
    return Tally(*(np.zeros(subjects, count_type) for _ in Tally._fields))


def count_errors(
    job: Job, ordering: Ordering, thresholds: Sequence[float], subjects: int, count_type: type
) -> Errors:
    lowest, highest = min(thresholds), max(thresholds)
    steps = []
    for step in ordering.steps:
        low, high = step.bounds
        wanted = step.narrowed(ByClass(low < highest, high >= lowest))
        steps += [wanted] if wanted.rows() else []
    table_bytes = subjects * np.dtype(count_type).itemsize * (2 * len(thresholds) + 1)
    keywords = {"thresholds": thresholds, "subjects": subjects, "count_type": count_type}
    return job.reduce("Counting errors", steps, _count_errors, added, table_bytes, **keywords)


def _count_errors(
    work: Sequence[Step], thresholds: Sequence[float], subjects: int, count_type: type
) -> Errors:
    shape = (len(thresholds) - 1, subjects)
    errors = Errors(
        _empty_tally(subjects, count_type), np.zeros(shape, count_type), np.zeros(shape, count_type)
    )
    pooled = zip(errors.false_non_matches, errors.false_matches, strict=True)
    tallies = [errors.by_role, *(Tally(genuine, both, both) for genuine, both in pooled)]
    for step in work:
        (genuine, impostor), (low, high) = step.load("key", "pair"), step.bounds
        dtype = step.block.layout["key"]
        keys = least_keys_reaching(np.array(thresholds), dtype).tolist()
        for threshold, accepted, tally in zip(thresholds, keys, tallies, strict=True):
            if low < threshold:
                _count(genuine, 0, accepted - 1, tally.genuine)
            if high >= threshold:
                _count(impostor, accepted, np.iinfo(dtype).max, tally.as_reference, tally.as_probe)
        report_rows(step.rows())
    return errors


def _count(rows: Columns, low: int, high: int, first: Array, second: Array | None = None) -> None:
    second = first[:0] if second is None else second
    count_within(rows["key"], rows["pair"], np.uint64(low), np.uint64(high), first, second)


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
        genuine, impostor = step.load("key", "pair")
        _count(genuine, step.block.low, step.block.high, tally.genuine)
        _count(impostor, step.block.low, step.block.high, tally.as_reference, tally.as_probe)
        report_rows(step.rows())
    return tally
