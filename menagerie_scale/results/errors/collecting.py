"""The pass that picks the errors out of the scores, and writes them to scratch in sorted runs."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from menagerie_scale.engine.groupby import Aggregation
from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.io.arrow import flags_of, from_numpy, from_strings, values_of
from menagerie_scale.io.dataset import ID_COLUMNS
from menagerie_scale.io.model import Batch
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import keys_of
from menagerie_scale.results.keys import namer
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.scratch import write_scratch

IMPOSTOR, GENUINE, SAME_SAMPLE = range(3)
"""The kinds of row. Whether the audit took the last for genuine shows only in its counts."""
RUN_ROWS, GROUP_ROWS = 1 << 17, 1 << 12
_BYTES_PER_ROW = 400
_SUBJECT_COLUMNS = ("probe_subject_id", "reference_subject_id")
_ORDER = np.dtype([("is_genuine", "u1"), ("score", ">u8"), ("ids", ">u8")])
"""As bytes, it sorts the worst first. A hash settles ties, so no order of real ids shows."""


class Collected(NamedTuple):
    """Each array is by kind of row."""

    scores: Array
    deviations: Array
    """The sum of the scores' differences from the audit's mean."""
    errors: Array
    subject_hashes: Array
    """The sum of the hashes of the errors' subjects."""
    kept: Array
    runs: list[str]
    group_starts: list[bytes]
    """The order of the first row in each row group of each run."""


@dataclass
class CollectErrors(Aggregation[Collected]):
    phase = "Finding errors"
    threshold: float
    """The lowest similarity that is accepted."""
    sign: int
    means: tuple[float, float]
    """The audit's mean impostor score, and its mean genuine score."""
    id_columns: list[str]
    subject_id: str | None
    key: bytes | None = field(repr=False)
    has_pseudonyms: bool
    """Whether the audit itself has pseudonyms. If not, a key renames only what is written."""
    folder: Location

    def nbytes(self) -> int:
        return RUN_ROWS * _BYTES_PER_ROW

    def empty(self) -> tuple[Collected, list[pa.Table]]:
        scores, errors, kept = np.zeros((3, 3), np.int64)
        return Collected(scores, np.zeros(3), errors, np.zeros(3, np.uint64), kept, [], []), []

    def chunk(self, table: tuple[Collected, list[pa.Table]], batch: Batch) -> None:
        total, waiting = table
        kinds, scores = _kinds(batch), batch.score.astype(np.float64)
        is_scored = np.isfinite(scores)
        for kind in (IMPOSTOR, GENUINE, SAME_SAMPLE):
            own = scores[is_scored & (kinds == kind)]
            total.scores[kind] += len(own)
            total.deviations[kind] += (own - self.means[kind != IMPOSTOR]).sum()
        is_accepted = self.sign * scores >= self.threshold
        at = np.flatnonzero(is_scored & (is_accepted == (kinds == IMPOSTOR)))
        if not len(at):
            return
        places = from_numpy(at)
        ids = {name: getattr(batch, ID_COLUMNS[name]).take(places) for name in self.id_columns}
        rows = pa.table({name: as_text(column) for name, column in ids.items()})
        rows = rows.append_column("score", from_numpy(batch.score[at]))
        rows = rows.append_column("kind", from_numpy(kinds[at]))
        if self.has_pseudonyms:
            rows = self._renamed(rows)
        total.errors[:] += np.bincount(kinds[at], minlength=3)
        for name in _SUBJECT_COLUMNS:
            np.add.at(total.subject_hashes, kinds[at], hashes_of(rows[name].combine_chunks()))
        if self.subject_id is not None:
            is_own = [pc.equal(rows[name], self.subject_id) for name in _SUBJECT_COLUMNS]
            rows = rows.filter(pc.or_(*is_own))
        if rows.num_rows:
            waiting.append(rows if self.has_pseudonyms else self._renamed(rows))
        if sum(map(len, waiting)) >= RUN_ROWS:
            self._write_run(total, waiting)

    def _renamed(self, rows: pa.Table) -> pa.Table:
        if self.key is None:
            return rows
        for at, name in enumerate(self.id_columns):
            pseudonym = namer(self.key, "subject" if name in _SUBJECT_COLUMNS else "sample")
            coded = rows[name].combine_chunks().dictionary_encode()
            names = from_strings([*map(pseudonym, coded.dictionary.to_pylist())])
            rows = rows.set_column(at, name, as_text(names.take(coded.indices)))
        return rows

    def _write_run(self, total: Collected, waiting: list[pa.Table]) -> None:
        rows = pa.concat_tables(waiting).combine_chunks()
        waiting.clear()
        kinds, scores = (values_of(rows[name].chunk(0)) for name in ("kind", "score"))
        hashes = np.zeros(len(rows), np.uint64)
        for name in self.id_columns:
            mix_in(hashes, hashes_of(rows[name].chunk(0)))
        order = np.empty(len(rows), _ORDER)
        order["is_genuine"], order["ids"] = kinds != IMPOSTOR, hashes
        order["score"] = keys_of(np.where(kinds == IMPOSTOR, -1.0, 1.0) * self.sign * scores)
        keys = pa.array(order.view(f"V{_ORDER.itemsize}").tolist(), pa.binary())
        rows = rows.append_column("order", keys).sort_by("order")
        sink = pa.BufferOutputStream()
        pq.write_table(rows, sink, GROUP_ROWS, use_dictionary=False, write_statistics=["order"])
        total.runs.append(write_scratch(self.folder, [memoryview(sink.getvalue())]))
        total.group_starts.extend(rows["order"][::GROUP_ROWS].to_pylist())
        total.kept[:] += np.bincount(kinds, minlength=3)

    def close(self, table: tuple[Collected, list[pa.Table]]) -> Collected:
        total, waiting = table
        if waiting:
            self._write_run(total, waiting)
        return total


def _kinds(batch: Batch) -> Array:
    kinds: Array = _are_equal(batch.probe, batch.reference).astype(np.uint8)
    if batch.probe_sample is not None and batch.reference_sample is not None:
        genuine = np.flatnonzero(kinds)
        places = from_numpy(genuine)
        is_same = _are_equal(batch.probe_sample.take(places), batch.reference_sample.take(places))
        kinds[genuine[is_same]] = SAME_SAMPLE
    return kinds


def _are_equal(one: pa.Array, other: pa.Array) -> Array:
    if one.type == other.type and not pa.types.is_dictionary(one.type):
        return flags_of(pc.equal(one, other))
    are_equal: Array = hashes_of(one) == hashes_of(other)
    return are_equal
