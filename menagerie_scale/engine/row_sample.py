"""A sample of one class's rows that keeps each pair of subjects together. It shares the scan.

The rows are ordered by a hash of their two subjects, then by score, and the first are kept. So the
sample is the same however the rows are shared out, and one huge pair cannot overfill it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.coding import CodedBatch
from menagerie_scale.engine.groupby import Aggregation
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.runs import IMPOSTOR
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, key_type, scores_of
from menagerie_scale.kernels.pair_sums import list_sampled
from menagerie_scale.kernels.pairs import probes_of, references_of
from menagerie_scale.stats.repeats import SampledRows

SAMPLED_ROWS = 1 << 14
_ROW = np.dtype([("pair", "u8"), ("key", "u8"), ("samples", "u8")])


class _Limit(NamedTuple):
    """The sample ends before the rows that have this hash and this score."""

    pair: np.uint64
    key: np.uint64


_NO_LIMIT = _Limit(np.uint64(2**64 - 1), np.uint64(2**64 - 1))


@dataclass
class _Table:
    parts: list[Array]
    limit: _Limit


@dataclass
class SampleRows(Aggregation[SampledRows]):
    genuine: bool
    score_type: type
    wanted: bool = True
    """If not, the sample stays empty."""

    def empty(self) -> _Table:
        return _Table([np.empty(0, _ROW)], _NO_LIMIT)

    def is_complete(self, table: _Table) -> bool:
        return not self.wanted

    def chunk(self, table: _Table, batch: CodedBatch) -> None:
        pairs, keys, hashes = batch.columns["pair"], batch.columns["key"], batch.subject_hashes
        of_class = pairs[batch.genuine] if self.genuine else pairs
        places = np.empty(len(of_class), np.int64)
        places = places[: list_sampled(of_class, hashes, table.limit.pair, places)]
        if self.genuine:
            places = batch.genuine[places]
        else:
            places = places[batch.columns["kind"][places] == IMPOSTOR]
        places = places[keys[places] != FAILED_KEY]
        if len(places) == 0:
            return
        rows, pairs = np.zeros(len(places), _ROW), pairs[places]
        rows["pair"] = hashes.take(probes_of(pairs)) + 2 * hashes.take(references_of(pairs))
        rows["key"] = keys[places]
        table.limit = min(table.limit, _limit_of(rows))
        kept = np.flatnonzero(_is_before(rows, table.limit))
        rows = rows.take(kept)
        rows["samples"] = _sample_hashes(batch, places[kept])
        table.parts.append(rows)
        if sum(map(len, table.parts)) > 2 * SAMPLED_ROWS:
            trimmed = self.combine(table)
            table.parts, table.limit = trimmed.parts, trimmed.limit

    def close(self, table: _Table) -> _Table:
        return self.combine(table)

    def combine(self, *tables: _Table) -> _Table:
        rows = np.concatenate([part for table in tables for part in table.parts])
        limit = min(_limit_of(rows), *(table.limit for table in tables))
        return _Table([rows.take(np.flatnonzero(_is_before(rows, limit)))], limit)

    def finalize(self, table: _Table) -> SampledRows:
        (rows,) = table.parts
        scores = scores_of(rows["key"].astype(key_type(self.score_type))).astype(np.float64)
        return SampledRows(rows["pair"].copy(), rows["samples"].copy(), scores)


def _limit_of(rows: Array) -> _Limit:
    if len(rows) <= SAMPLED_ROWS:
        return _NO_LIMIT
    pair = np.partition(rows["pair"], SAMPLED_ROWS)[SAMPLED_ROWS]
    room = SAMPLED_ROWS - np.count_nonzero(rows["pair"] < pair)
    return _Limit(pair, np.partition(rows["key"][rows["pair"] == pair], room)[room])


def _is_before(rows: Array, limit: _Limit) -> Array:
    flags: Array = rows["pair"] < limit.pair
    flags |= (rows["pair"] == limit.pair) & (rows["key"] < limit.key)
    return flags


def _sample_hashes(batch: CodedBatch, places: Array) -> Array:
    hashes = np.zeros(len(places), np.uint64)
    for samples in (batch.source.probe_sample, batch.source.reference_sample):
        if samples is not None and len(places):
            mix_in(hashes, hashes_of(samples.take(from_numpy(places))))
    return hashes
