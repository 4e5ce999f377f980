"""--self-scores: a source without the genuine rows whose scores show a sample meeting itself."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.io.arrow import decoded, flags_of, from_numpy
from menagerie_scale.io.model import Batch, Source


def without_self_scores(source: Source, condition: str) -> Source:
    """The condition is ">=" or "<=", and a number."""
    compare = np.greater_equal if condition.startswith(">") else np.less_equal
    step = partial(_filtered, compare, np.float64(condition[2:]))
    partitions = [each.through(step) for each in source.partitions]
    return replace(source, partitions=partitions, subjects=None, cross_match=None)


def _filtered(compare: np.ufunc, bound: np.float64, batches: Iterator[Batch]) -> Iterator[Batch]:
    for batch in batches:
        rows = np.flatnonzero(compare(batch.score, bound) & np.isfinite(batch.score))
        probes, references = (
            decoded(ids.take(from_numpy(rows))).cast(pa.string())
            for ids in (batch.probe, batch.reference)
        )
        is_kept = np.ones(len(batch.score), np.bool_)
        is_kept[rows[flags_of(pc.equal(probes, references))]] = False
        left_out = int(np.count_nonzero(~is_kept))
        yield batch.filter(is_kept)._replace(self_comparisons=batch.self_comparisons + left_out)
