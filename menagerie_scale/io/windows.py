"""A bounded sample of a table: windows of consecutive rows, at equal steps through it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from menagerie_scale.io.bundles import evenly
from menagerie_scale.io.model import Partition
from menagerie_scale.io.table import WINDOW_ROWS

_READ_PER_ROW_KEPT = 32
_PARSED_PER_ROW_KEPT = 8
"""A slice is read from its start, and passing over text costs more than over binary rows."""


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
