"""The genuine rows at both ends of the score range, with their ids.

The scan alone sees sample ids as text, and it knows neither the polarity nor whether rows with
equal sample ids will count. So it keeps four short lists, of which the audit later merges two.
"""

import math
from bisect import insort
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.analyses.suspects.result import LISTED
from menagerie_scale.engine.coding import CodedBatch
from menagerie_scale.engine.groupby import Aggregation
from menagerie_scale.engine.ids import as_text
from menagerie_scale.engine.runs import EQUAL_IDS
from menagerie_scale.io.arrow import flags_of, from_numpy, from_strings, values_of
from menagerie_scale.io.model import Batch
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.measurements import Design

_SORTED_ROWS = 16 * LISTED
_ROWS_AT_ONCE = 4 * LISTED


class GenuineRow(NamedTuple):
    """A score, signed so that the lowest is wanted, then the ids that break its ties."""

    score: float
    subject_id: str
    probe_sample_id: str
    reference_sample_id: str


Shortlists = dict[tuple[int, bool], "Shortlist"]
"""By the sign of the scores, and by whether the rows have equal sample ids."""


class GenuineEnds(Aggregation[Shortlists]):
    def empty(self) -> Shortlists:
        return {(sign, equal): Shortlist(sign) for sign in (1, -1) for equal in (False, True)}

    def chunk(self, shortlists: Shortlists, batch: CodedBatch) -> None:
        has_equal_ids = batch.columns["kind"][batch.genuine] == EQUAL_IDS
        by_equality = {False: batch.genuine}
        if has_equal_ids.any():
            by_equality = {False: batch.genuine[~has_equal_ids], True: batch.genuine[has_equal_ids]}
        for equal, rows in by_equality.items():
            scores = batch.source.score.take(rows)
            for sign in (1, -1):
                shortlists[sign, equal].add(batch.source, rows, scores)

    def combine(self, *tables: Shortlists) -> Shortlists:
        total = self.empty()
        for shortlists in tables:
            for which, shortlist in shortlists.items():
                total[which].admit(shortlist.entries)
        return total


def worst_rows(shortlists: Shortlists, design: Design) -> list[GenuineRow]:
    rows = list(shortlists[design.sign, False].entries)
    if design.sample_ids != "shared":
        rows += shortlists[design.sign, True].entries
    return sorted(rows)[:LISTED]


class Shortlist:
    """The rows with the lowest scores, once those are multiplied by a sign."""

    def __init__(self, sign: int) -> None:
        self._sign = sign
        self.entries: list[GenuineRow] = []

    def admit(self, entries: list[GenuineRow]) -> None:
        for entry in entries:
            insort(self.entries, entry)
        del self.entries[LISTED:]

    def add(self, batch: Batch, rows: Array, scores: Array) -> None:
        bar = self.entries[-1][0] if len(self.entries) == LISTED else math.inf
        places = np.flatnonzero(scores <= bar if self._sign > 0 else scores >= -bar)
        if len(places) == 0:
            return
        places = places[np.isfinite(scores[places])]
        rows, values = _lowest(rows[places], self._sign * scores[places])
        columns = [batch.probe, batch.probe_sample, batch.reference_sample]
        # Where very many tie, each evenly spread sample of them rules out most of the rest.
        while len(rows) > _ROWS_AT_ONCE:
            if len(self.entries) == LISTED:
                ahead = self._ahead_of_last(columns, rows, values)
                rows, values = rows[ahead], values[ahead]
            sample = slice(None, None, 1 + len(rows) // _ROWS_AT_ONCE)
            self.admit(_entries(columns, rows[sample], values[sample]))
            rows, values = np.delete(rows, sample), np.delete(values, sample)
        self.admit(_entries(columns, rows, values))

    def _ahead_of_last(self, columns: list[pa.Array | None], rows: Array, values: Array) -> Array:
        last_value, *last_ids = self.entries[-1]
        ahead: Array = values < last_value
        tied = np.flatnonzero(values == last_value)
        for column, last_id in zip(columns, last_ids, strict=True):
            before, equal = _compared(column, rows[tied], last_id)
            ahead[tied[before]] = True
            tied = tied[equal]
        return ahead


def _entries(columns: list[pa.Array | None], rows: Array, values: Array) -> list[GenuineRow]:
    texts = [
        [""] * len(rows) if ids is None else map(str, ids.take(from_numpy(rows)).to_pylist())
        for ids in columns
    ]
    return list(map(GenuineRow, values.tolist(), *texts))


def _lowest(rows: Array, values: Array) -> tuple[Array, Array]:
    """Drop the rows whose value is above that of `LISTED` others."""
    while len(values) > LISTED:
        sample = np.sort(values[:: math.ceil(len(values) / _SORTED_ROWS)])
        kept = np.flatnonzero(values <= sample[LISTED - 1])
        has_halved = 2 * len(kept) <= len(values)
        rows, values = rows[kept], values[kept]
        if not has_halved:
            break
    return rows, values


def _compared(column: pa.Array | None, rows: Array, other: str) -> tuple[Array, Array]:
    """Which rows' ids come before the other as text, and which equal it."""
    if column is None or len(rows) == 0:
        return np.full(len(rows), other != ""), np.full(len(rows), other == "")
    ids = column.take(from_numpy(rows))
    if pa.types.is_dictionary(ids.type) and len(ids.dictionary) > len(ids):
        ids = as_text(ids)
    ids = ids.dictionary_encode()
    texts, codes = as_text(ids.dictionary), values_of(ids.indices)
    bar = from_strings([other]).cast(texts.type)[0]
    return flags_of(pc.less(texts, bar)).take(codes), flags_of(pc.equal(texts, bar)).take(codes)
