"""Rows with their exact ranks, exchanged again so that those of one sample come together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

import numpy as np

from menagerie_scale.engine.cuts import even_cuts
from menagerie_scale.engine.exchange import (
    ALL_KINDS,
    IMPOSTOR,
    Block,
    Columns,
    Run,
    Spill,
    ranges_of,
)
from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import ByClass, Ordering, Step
from menagerie_scale.engine.refine import refined
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import scores_of
from menagerie_scale.kernels.levels import rank_rows
from menagerie_scale.kernels.pairs import probes_of, references_of, reversed_pairs
from menagerie_scale.kernels.sort import sort_rows
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.scratch import require_space

PROBE: Final = "probe"
REFERENCE: Final = "reference"
SIDES = (PROBE, REFERENCE)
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
        mix_in(keys, 2 * subjects.astype(np.uint64) + (side == REFERENCE and not self.shared))
        return keys

    def of_rows(self, side: str, rows: Columns) -> Array:
        subjects = (probes_of if side == PROBE else references_of)(rows["pair"])
        hashes = rows[f"{side}_sample"] if side in self.sides else np.zeros(len(subjects), "u8")
        return self.of(side, subjects, hashes)


class Exchange(NamedTuple):
    """The shape of one exchange by hashed key."""

    folder: Location
    cuts: Array
    capacity: int

    @classmethod
    def planned(cls, job: Job, rows: int, width: int, copies: int = 1) -> "Exchange":
        """For `copies` exchanges of this shape, filled at once by tasks that also hold a block."""
        require_space(job.scratch, rows * width * (copies + (job.plan.levels(rows, width) > 1)))
        capacity = max(1, min(rows, job.plan.block_rows(width) // (2 + copies)))
        return cls(job.scratch, even_cuts(job.plan.fan_out(rows, width)), capacity)

    def spill(self) -> Spill:
        return Spill(self.folder, self.cuts, self.capacity)

    def blocks(self, job: Job, runs: Sequence[Run]) -> list[Block]:
        return refined(job, ranges_of(self.folder, runs, self.cuts))


Rekey = Callable[[Columns], Iterator[Columns]]
"""From ranked rows, those to file."""


def by_sample(rows: Columns, keys: SampleKeys, sides: Sequence[str]) -> Iterator[Columns]:
    """Once for each side, credited to that side's subject, with the key of the other sample."""
    samples = {side: keys.of_rows(side, rows) for side in SIDES}
    for side in sides:
        yield {
            "key": samples[side],
            "pair": rows["pair"] if side == PROBE else reversed_pairs(rows["pair"]),
            "rank": rows["rank"],
            "score": rows["score"],
            "other": samples[REFERENCE if side == PROBE else PROBE],
        }


def by_sample_pair(rows: Columns, keys: SampleKeys) -> Iterator[Columns]:
    one, other = (keys.of_rows(side, rows) for side in SIDES)
    joint = np.minimum(one, other)
    mix_in(joint, np.maximum(one, other))
    yield {"key": joint, "pair": rows["pair"], "rank": rows["rank"]}


def steps_of(ordering: Ordering, genuine: bool) -> list[Step]:
    """Steps that load one class only."""
    steps = []
    for step in ordering.steps:
        kinds = ByClass(step.kinds.genuine, ()) if genuine else ByClass((), step.kinds.impostor)
        steps.append(replace(step, kinds=kinds))
    return [step for step in steps if step.rows()]


def file_ranked(
    job: Job, steps: Sequence[Step], scores: int, rekey: Rekey, exchange: Exchange
) -> list[Block]:
    """`scores` is the size of the steps' class. Failures may be among the steps."""
    keywords = {"scores": scores, "rekey": rekey, "exchange": exchange}
    return exchange.blocks(
        job, job.reduce("Grouping by sample", steps, _file, added, 0, **keywords)
    )


def _file(work: Sequence[Step], scores: int, rekey: Rekey, exchange: Exchange) -> list[Run]:
    spill = exchange.spill()
    for step in work:
        for rows in slices(_ranked(step, scores)):
            rows["score"] = scores_of(rows.pop("key"))
            for filed in rekey(rows):
                spill.add(filed, IMPOSTOR)
        report_rows(step.rows())
    return spill.finish()


def _ranked(step: Step, scores: int) -> Columns:
    which = 0 if step.kinds.genuine else 1
    rows = step.load(*step.block.layout)[which]
    keys = rows["key"].copy()
    order = np.arange(len(keys), dtype=np.uint32)
    _, ranks = rank_rows(keys, order)
    rows["rank"] = np.empty(len(keys))
    rows["rank"][order] = ranks
    rows["rank"] += 2 * step.below[which] + step.within[which] - scores
    return rows


def _sorted_places(keys: Array) -> Array:
    """Sorts the keys in place, and says where each came from."""
    order = np.arange(len(keys), dtype=np.uint32)
    sort_rows(keys, order)
    return order


def slices(rows: Columns) -> Iterator[Columns]:
    """So that what is computed from the rows takes little memory."""
    for start in range(0, len(rows["pair"]), _SLICE_ROWS):
        yield {name: column[start : start + _SLICE_ROWS] for name, column in rows.items()}


def pieces_of(block: Block, rows: int) -> list[Block]:
    """The block, or if it is one key with more than `rows`, pieces of it."""
    return list(block.pieces(rows)) if block.is_constant else [block]


def load_grouped(piece: Block) -> tuple[Array, Array, Columns]:
    """The sorted keys, where each one's row is, and the other columns."""
    (rows,) = piece.load(ALL_KINDS)
    keys = rows.pop("key")
    return keys, _sorted_places(keys), rows
