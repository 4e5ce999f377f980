"""Splitting again each range that is too large for one task."""

from collections.abc import Iterable, Sequence

import numpy as np

from menagerie_scale.engine.cuts import SAMPLE_ROWS_PER_RANGE, cuts_from
from menagerie_scale.engine.exchange import Block, Run, Spill, ranges_of, row_bytes
from menagerie_scale.engine.job import Job
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.scratch import require_space
from menagerie_scale.runtime.tasks import task

_SAMPLED_SLICES = 64


def refined(job: Job, ranges: list[Block]) -> list[Block]:
    """Ranges that each fit a task, or hold one key."""
    while large := [r for r in ranges if not (r.is_constant or r.fits(job.block_rows(r.layout)))]:
        finer = dict(zip((r.low for r in large), _split(job, large), strict=True))
        earlier_files = files_of(large)
        ranges = [part for r in ranges for part in finer.get(r.low, [r])]
        job.discard(earlier_files - files_of(ranges))
    return ranges


def files_of(blocks: Iterable[Block]) -> set[str]:
    return {file.decode() for block in blocks for file in block.files.tolist()}


def _split(job: Job, large: Sequence[Block]) -> list[list[Block]]:
    rows, width = sum(block.rows() for block in large), row_bytes(large[0].layout)
    capacity = job.block_rows(large[0].layout)
    require_space(job.scratch, rows * width)
    cuts = job.runtime.compute(
        "Choosing finer ranges",
        [task(_cut, block=b, ranges=max(2, job.plan.fan_out(b.rows(), width))) for b in large],
    )
    moves = [
        [task(_move, piece=piece, cuts=at) for piece in block.pieces(capacity)]
        for block, at in zip(large, cuts, strict=True)
    ]
    tasks = [move for of_block in moves for move in of_block]
    runs = iter(job.runtime.compute("Splitting ranges", tasks, rows=rows))
    return [
        ranges_of(job.scratch, [next(runs) for _ in of_block], at, within=block)
        for block, at, of_block in zip(large, cuts, moves, strict=True)
    ]


def _cut(block: Block, ranges: int) -> Array:
    sampled = block.part(slice(None, None, -(-len(block.files) // _SAMPLED_SLICES)))
    stride = max(1, sampled.rows() // (SAMPLE_ROWS_PER_RANGE * ranges))
    sample = np.concatenate([columns["key"][::stride].copy() for _, columns in sampled.parts()])
    return cuts_from(sample, ranges, block.low, block.high)


def _move(piece: Block, cuts: Array) -> Run:
    spill = Spill(piece.folder, cuts, piece.rows())
    for kind, columns in piece.parts():
        spill.add(columns, kind)
        report_rows(len(columns["key"]))
    (run,) = spill.finish()
    return run
