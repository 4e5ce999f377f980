"""Partitions in other sizes: small ones in bundles, and a bounded sample of large ones."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby, islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from menagerie_scale.io.arrow import decoded
from menagerie_scale.io.model import Partition
from menagerie_scale.io.table import SMALL_ROWS, WINDOW_ROWS, Chunk, Column, Table
from menagerie_scale.runtime.tasks import Task, task

Item = TypeVar("Item")

MOST_FILES = 900
"""The most files that one task opens. Each is a request on an object store."""


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """Choose at most so many, at equal steps from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(len(items), most), dtype=int)
    return [items[place] for place in places]


def bundles(
    items: Iterable[Item],
    target_rows: float,
    rows: Callable[[Item], int],
    files: Callable[[Item], Iterable[object]],
    most_files: int = MOST_FILES,
) -> Iterator[list[Item]]:
    """Consecutive items, each bundle of about the target and within the limit on files."""
    bundle: list[Item] = []
    opened: set[object] = set()
    rows_so_far, boundary = 0, target_rows
    for item in items:
        wanted = set(files(item))
        is_full = rows_so_far + rows(item) / 2 > boundary
        if bundle and (is_full or len(opened) + len(wanted - opened) > most_files):
            yield bundle
            bundle, opened = [], set()
            boundary = (boundary if is_full else rows_so_far) + target_rows
            boundary = max(boundary, rows_so_far + target_rows / 2)
        bundle.append(item)
        opened |= wanted
        rows_so_far += rows(item)
    if bundle:
        yield bundle


_MOST_PARTS = 256
"""The most partitions in a bundle. Each may open a file or two."""
_FILES_A_CHUNK = 32


def _chained(
    reads: Sequence[tuple[Callable[..., Iterator[Any]], int]], *inputs: Any, batch_rows: int
) -> Iterator[Any]:
    remaining = iter(inputs)
    for read, count in reads:
        yield from read(*islice(remaining, count), batch_rows=batch_rows)


def chained(parts: Sequence[Partition]) -> tuple[Callable[..., Iterator[Any]], list[Task]]:
    """Return one `read` that goes through the parts in turn, and the inputs that it takes."""
    read = partial(_chained, [(part.read, len(part.inputs)) for part in parts])
    return read, [value for part in parts for value in part.inputs]


def reading_task(function: Callable[..., Any], parts: Sequence[Partition], **keywords: Any) -> Task:
    """Call `function(*inputs, read=...)`, where `read` goes through the parts in turn."""
    read, inputs = chained(parts)
    return task(function, *inputs, read=read, **keywords)


def bundled(
    parts: Sequence[Partition], rows: float, most: int = _MOST_PARTS
) -> list[list[Partition]]:
    """Gather neighbours into bundles of about so many rows."""
    if any(part.inputs for part in parts):
        # A task holds all its inputs at once, and those that Dask computes may be of any size.
        most = 1
    return list(bundles(parts, rows, lambda part: part.rows, lambda part: [id(part)], most))


def slices_of(
    tables: Sequence[Table], fields: Sequence[Column], numbers: Sequence[int]
) -> list[Partition]:
    """Tiny local files share their chunks, since a chunk has a price however few its rows.

    Remote ones stay apart, to be fetched side by side.
    """
    slices = [part for table in tables for part in table.slices(fields, numbers)]
    if len(tables) < _FILES_A_CHUNK or not all(table.is_local_file for table in tables):
        return slices
    return [
        replace(run[0], read=partial(_joined, run), rows=sum(p.rows for p in run), is_exact=False)
        if len(run) > 1
        else run[0]
        for is_small, parts in groupby(slices, lambda part: part.rows < SMALL_ROWS)
        for run in bundled(list(parts), 4 * SMALL_ROWS, _FILES_A_CHUNK if is_small else 1)
    ]


def _joined(parts: Sequence[Partition], *, batch_rows: int) -> Iterator[Chunk]:
    waiting: list[Chunk] = []
    rows = 0
    for part in parts:
        for chunk in part.read(batch_rows=batch_rows):
            if waiting and rows + chunk.rows > batch_rows:
                yield _end_to_end(waiting)
                waiting, rows = [], 0
            waiting.append(chunk)
            rows += chunk.rows
    if waiting:
        yield _end_to_end(waiting)


def _end_to_end(chunks: list[Chunk]) -> Chunk:
    starts = [0, *accumulate(chunk.rows for chunk in chunks)]

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return chunks[at].place(row - starts[at])

    def joined(columns: Iterable[list[pa.Array]]) -> list[pa.Array]:
        return [pa.concat_arrays(list(map(decoded, c))) for c in zip(*columns, strict=True)]

    return Chunk(joined(c.fields for c in chunks), joined(c.numbers for c in chunks), place)


_READ_PER_ROW_KEPT = 32
_PARSED_PER_ROW_KEPT = 8
"""A slice is read from its start, and passing over text costs more than over binary rows."""


def sampled_slices(
    table: Table, fields: Sequence[Column], numbers: Sequence[int], rows: int
) -> list[Partition]:
    """Plan to read about so many rows, in windows at equal steps through a table."""
    table = replace(table, least_slices=max(1, rows // WINDOW_ROWS))
    return windows(table.slices(fields, numbers), rows)


def windows(slices: Sequence[Partition], rows: int) -> list[Partition]:
    """Plan to read about so many rows. Of a slice too long to read through, they are the first."""
    if any(part.inputs for part in slices):
        return [replace(part, read=partial(_computed, part.read, rows)) for part in slices]
    chosen = evenly(slices, max(1, rows // WINDOW_ROWS))
    planned = []
    for part in chosen:
        share = rows // len(chosen)
        most_steps = _READ_PER_ROW_KEPT if part.is_exact else _PARSED_PER_ROW_KEPT
        step = math.ceil(part.rows / share)
        read = partial(_stepping, part.read, share, step if 0 < step <= most_steps else 1)
        planned.append(replace(part, read=read, rows=min(part.rows, share)))
    return planned


def _computed(read: Callable[..., Any], rows: int, frame: Any, *, batch_rows: int) -> Iterator[Any]:
    """A partition of a Dask DataFrame is in memory by now, and its length is known."""
    step = max(1, math.ceil(len(frame) / rows))
    in_windows = np.arange(len(frame)) // WINDOW_ROWS % step == 0
    yield from read(frame.iloc[in_windows], batch_rows=rows)


def _stepping(read: Callable[..., Any], rows: int, step: int, *, batch_rows: int) -> Iterator[Any]:
    """The size of a window is fixed, so that the sample does not follow the threads or memory."""
    last = (rows - 1) // WINDOW_ROWS * step
    with closing(read(batch_rows=WINDOW_ROWS)) as chunks:
        yield from islice(chunks, 0, last + 1, step)
