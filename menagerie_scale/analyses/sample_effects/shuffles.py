"""The keys by which ranked rows are shuffled, so that those of one sample come together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from menagerie_scale.engine.batches import RankedBatch, Rows
from menagerie_scale.engine.runs import Columns
from menagerie_scale.engine.scan import SIDES
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.pairs import reversed_pairs

COLUMNS = ("score", "pair", "rank", "probe_sample", "reference_sample")
_SLICE_ROWS = 1 << 16


@dataclass(frozen=True)
class SampleKeys:
    """How a subject and a sample id make the 64-bit key of a sample."""

    sides: tuple[str, ...]
    """Those with sample ids. On another side, a subject has one sample."""
    shared: bool
    """Whether an id means the same sample on both sides."""

    def of(self, side: str, subjects: Array, id_hashes: Array) -> Array:
        keys = id_hashes.copy()
        is_apart = side == "reference" and not self.shared
        mix_in(keys, 2 * subjects.astype(np.uint64) + is_apart)
        return keys

    def of_rows(self, side: str, rows: Rows) -> Array:
        subjects = rows.probes if side == "probe" else rows.references
        has_ids = side in self.sides
        hashes = rows.columns[f"{side}_sample"] if has_ids else np.zeros(rows.n, np.uint64)
        return self.of(side, subjects, hashes)


def _selected_rows(batch: RankedBatch) -> Iterator[Rows]:
    for rows in (batch.genuine, batch.impostor, batch.failed_genuine, batch.failed_impostor):
        yield from rows.slices()


def by_sample(batch: RankedBatch, keys: SampleKeys, sides: Sequence[str]) -> Iterator[Columns]:
    """Give each row once for each side, with that side's subject first in its pair."""
    for rows in _selected_rows(batch):
        probes, references = (keys.of_rows(side, rows) for side in SIDES)
        values = {"rank": rows.ranks, "score": rows.scores}
        if "probe" in sides:
            yield {"key": probes, "pair": rows.pairs, **values, "other": references}
        if "reference" in sides:
            yield {"key": references, "pair": reversed_pairs(rows.pairs), **values, "other": probes}


def by_sample_pair(batch: RankedBatch, keys: SampleKeys) -> Iterator[Columns]:
    for rows in _selected_rows(batch):
        one, other = (keys.of_rows(side, rows) for side in SIDES)
        joint = np.minimum(one, other)
        mix_in(joint, np.maximum(one, other))
        yield {"key": joint, "pair": rows.pairs, "rank": rows.ranks}


def by_other_sample(residuals: Columns) -> Iterator[Columns]:
    for rows, kept in _for_the_other_side(residuals):
        yield {"key": rows["other"], **kept}


def by_subject_pair(residuals: Columns) -> Iterator[Columns]:
    for _, kept in _for_the_other_side(residuals):
        keys = np.zeros(len(kept["pair"]), np.uint64)
        mix_in(keys, kept["pair"])
        yield {"key": keys, **kept}


def _for_the_other_side(residuals: Columns) -> Iterator[tuple[Columns, Columns]]:
    """Yield the scored rows a few at a time, and what their other subject needs of them."""
    for start in range(0, len(residuals["pair"]), _SLICE_ROWS):
        rows = {name: column[start : start + _SLICE_ROWS] for name, column in residuals.items()}
        scored = ~np.isnan(rows["score"])
        if not scored.all():
            rows = {name: column[scored] for name, column in rows.items()}
        pairs = reversed_pairs(rows["pair"])
        yield rows, {"rank": rows["rank"], "residual": rows["residual"], "pair": pairs}
