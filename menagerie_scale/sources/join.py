"""The join: each wanted row gets the score of the offered row that has the same pair of ids.

Only hashes are shuffled. The scores end up in scratch in the order of the wanted rows, which are
then read again, in the same order, with their scores beside them. So they keep all their columns.
"""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.engine.groupby import Together, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.shuffle import Shuffle
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Batch, Source
from menagerie_scale.runtime.tasks import task
from menagerie_scale.sources.pair_matching import (
    ROW_BITS,
    Matching,
    in_place_order,
    keyed_by_pair,
    match_pairs,
)
from menagerie_scale.sources.stored_scores import (
    CountRows,
    NumberedRows,
    PairIds,
    StoredScores,
    by_partition,
    numbered,
    storing,
)

_HEAD_ROWS = 256


class TwoScores(InputError):
    pair: str


class Joined(NamedTuple):
    scores: list[StoredScores]
    """For each wanted partition."""
    rows: int
    unscored: int = 0
    """The wanted rows that found no score."""
    unused: int = 0
    """The offered rows that no row wanted."""
    shared: int = 0
    """The wanted rows that got the same offered row as another."""
    is_reversed: bool = False
    """Whether the offered rows have their two sides the other way round."""


def join_by_position(job: Job, wanted: Source, offered: Source) -> Joined:
    """Give the n-th wanted row the n-th score. No ids are read."""
    counts = groupby(job, NumberedRows(wanted.partitions), CountRows(None))
    files = groupby(job, NumberedRows(offered.partitions), storing(job, offered))
    rows, scores = counts.rows, sum(size for _, size in files)
    if rows != scores:
        raise InputError(
            f"{offered.name}: has {scores:,} scores, and {wanted.name} has {rows:,} trials. Scores "
            "without ids need one for each trial, in the same order, with NaN for a failure."
        )
    return Joined(by_partition(job, wanted, offered, counts, files), rows)


def join_scores(
    job: Job, wanted: Source, offered: Source, *, by_samples: bool = False, either_way: bool = True
) -> Joined:
    """Join by the subjects and, with `by_samples`, by the samples that both sources have.

    The offered rows may have their sides the other way round. With `either_way`, so may a single
    row, unless another row wants it as it stands and the scores are not symmetric. A pair with two
    different scores is an error, except where the rows of both sources are in the same order.
    """
    probe, reference = ["probe"], ["reference"]
    if by_samples and wanted.has_probe_samples and offered.has_probe_samples:
        probe.append("probe_sample")
    if by_samples and wanted.has_reference_samples and offered.has_reference_samples:
        reference.append("reference_sample")
    sides = PairIds(probe, reference)
    joined = _join_in_order(job, wanted, offered, sides)
    return joined or _join_by_shuffle(job, wanted, offered, sides, either_way)


def _join_in_order(job: Job, wanted: Source, offered: Source, sides: PairIds) -> Joined | None:
    """Scores are usually written in the order of their key, and then nothing need be shuffled."""
    heads = [first_batch(job, source) for source in (wanted, offered)]
    if heads[0] is None or heads[1] is None:
        return None
    shared = min(len(heads[0].score), len(heads[1].score))
    (keys, checks), (other_keys, other_checks) = sides.hashes(heads[0]), sides.hashes(heads[1])
    if not np.array_equal(keys[:shared], other_keys[:shared]):
        return None
    is_reversed = not np.array_equal(checks[:shared], other_checks[:shared])
    own = PairIds(sides.second, sides.first) if is_reversed else sides
    counts = groupby(job, NumberedRows(wanted.partitions), CountRows(sides))
    both = Together(CountRows(own), storing(job, offered))
    found, files = groupby(job, NumberedRows(offered.partitions), both)
    if (found.rows, found.digest) != (counts.rows, counts.digest):
        job.discard([name for name, _ in files])
        return None
    stored = by_partition(job, wanted, offered, counts, files)
    return Joined(stored, counts.rows, is_reversed=is_reversed)


def first_batch(job: Job, source: Source) -> Batch | None:
    if not source.partitions:
        return None
    part = source.partitions[0]
    if not part.inputs:
        return _head(read=part.read)
    reading = task(_head, *part.inputs, read=part.read)
    heads: list[Batch | None] = job.runtime.compute("Joining", [reading])
    return heads[0]


def _head(*inputs: Any, read: Callable[..., Any]) -> Batch | None:
    with closing(read(*inputs, batch_rows=_HEAD_ROWS)) as batches:
        head: Batch | None = next((batch for batch in batches if len(batch.score)), None)
    return head


def _join_by_shuffle(
    job: Job, wanted: Source, offered: Source, sides: PairIds, either_way: bool
) -> Joined:
    parts = [*wanted.partitions, *offered.partitions]
    keying = partial(keyed_by_pair, sides, len(wanted.partitions))
    writing = Shuffle.planned(job, keying, sum(part.rows for part in parts), width=24)
    tally = CountRows(sides if any(part.inputs for part in wanted.partitions) else None)
    counts, runs = groupby(job, NumberedRows(parts), Together(tally, writing))
    by_pair = writing.shuffled(job, runs)
    sizes = np.array([counts.rows_by_part[at] for at in range(len(wanted.partitions))], np.int64)
    rows, firsts = int(sizes.sum()), np.cumsum(sizes) - sizes
    matching = Matching(firsts, offered.name, offered.score_type, either_way, offered.symmetric)
    found, by_place = match_pairs(job, by_pair, matching, rows)
    is_reversed = found.only_reversed > found.only_as_is
    if is_reversed:
        by_place.discard(job)
        found, by_place = match_pairs(job, by_pair, matching._replace(is_reversed=True), rows)
    by_pair.discard(job)
    if found.contradicted:
        raise _contradiction(job, wanted, offered, sides, *min(found.contradicted))
    files = groupby(job, in_place_order(by_place), storing(job, offered))
    by_place.discard(job)
    stored = by_partition(job, wanted, offered, counts, files)
    return Joined(stored, rows, found.unscored, found.unused, found.shared, is_reversed)


def _contradiction(
    job: Job, wanted: Source, offered: Source, sides: PairIds, place: int, one: float, other: float
) -> InputError:
    part = wanted.partitions[place >> ROW_BITS]
    row = place % (1 << ROW_BITS)
    naming = task(_name_pair, *part.inputs, read=part.read, row=row, sides=sides)
    (pair,) = job.runtime.compute("Finding the pair", [naming])
    error = TwoScores(
        f"{offered.name}: the pair {pair} has two scores, {one!r} and {other!r}, so it is unclear "
        f"which belongs to its row in {wanted.name}. Keep one of them or, if a column tells "
        "several matchers apart, choose one with --where."
    )
    error.pair = pair
    return error


def _name_pair(*inputs: Any, read: Callable[..., Any], row: int, sides: PairIds) -> str:
    with closing(read(*inputs, batch_rows=1 << 16)) as batches:
        rows = next(r for r in numbered(0, batches) if row < r.first + len(r.score))
    probe, reference = (getattr(rows.batch, side[-1])[row - rows.first].as_py() for side in sides)
    return f"{str(reference)!r} and {str(probe)!r}"
