"""A source's batch as the engine keeps it: scores as keys, and subjects as codes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.coder import SubjectCoder
from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.engine.runs import EQUAL_IDS, GENUINE, Columns
from menagerie_scale.io.arrow import flags_of, from_numpy
from menagerie_scale.io.model import Batch
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, keys_of
from menagerie_scale.kernels.pairs import pack_pairs, pair_type, probes_of


class CodedBatch(NamedTuple):
    """What an aggregation that shares the scan is handed. The polarity is not yet known."""

    source: Batch
    columns: Columns
    """`key`, `pair`, `kind`, and the hashes of the sample ids that later passes need.

    An aggregation with `carried_bytes` adds columns of its own, which later passes can select.
    """
    genuine: Array
    """The places of the genuine rows, failures included."""
    genuine_samples: tuple[pa.Array, pa.Array] | None
    """Their probe and reference sample ids as text, where the source has both."""
    subject_hashes: Array
    """By code. Codes differ from task to task until the scan is over, but these do not."""


def code_batch(batch: Batch, coder: SubjectCoder, sample_columns: Sequence[str]) -> CodedBatch:
    rows = len(batch.score)
    probes = coder.codes(batch.probe)
    references = probes if batch.reference is batch.probe else coder.codes(batch.reference)
    pairs, kinds = np.empty(rows, pair_type(coder.size)), np.empty(rows, np.uint8)
    pack_pairs(probes, references, pairs, kinds)
    genuine = np.flatnonzero(kinds.view(np.bool_))
    genuine_samples = None
    if batch.probe_sample is not None and batch.reference_sample is not None and len(genuine):
        genuine_samples = (
            as_text(batch.probe_sample.take(from_numpy(genuine))),
            as_text(batch.reference_sample.take(from_numpy(genuine))),
        )
        kinds[genuine[flags_of(pc.equal(*genuine_samples))]] = EQUAL_IDS
    columns = {"key": keys_of(batch.score), "pair": pairs, "kind": kinds}
    for name in sample_columns:
        samples = getattr(batch, name)
        columns[name] = np.zeros(rows, np.uint64) if samples is None else hashes_of(samples)
    return CodedBatch(batch, columns, genuine, genuine_samples, coder.hashes)


def by_score(batch: CodedBatch) -> Iterator[Columns]:
    yield batch.columns


def by_sample_pair(batch: CodedBatch) -> Iterator[Columns]:
    """Key the genuine rows by their subject and their two samples, in either order."""
    if batch.genuine_samples is None:
        return
    pairs, scores = batch.columns["pair"][batch.genuine], batch.columns["key"][batch.genuine]
    one, other = map(hashes_of, batch.genuine_samples)
    low, high = np.minimum(one, other), np.maximum(one, other)
    # Two hashes of the same three things, so that 127 bits tell one pair from another.
    key, check = batch.subject_hashes[probes_of(pairs)], high.copy()
    for hashes, words in ((check, key), (check, low), (key, low), (key, high)):
        mix_in(hashes, words)
    direction = flags_of(pc.greater(*batch.genuine_samples))
    rows = {"key": key, "pair": pairs, "score": scores, "check": check << 1 | direction}
    is_kept = (batch.columns["kind"][batch.genuine] == GENUINE) & (scores != FAILED_KEY)
    yield {name: column[is_kept] for name, column in rows.items()}
