"""Small pieces of work, gathered into tasks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from menagerie_scale.runtime import Task, task
from menagerie_scale.sources.model import Partition
from menagerie_scale.sources.table import Slice

Part = TypeVar("Part", Slice, Partition)

_MOST_PARTS = 256
"""Each may open a file or two."""


def _chained(
    reads: Sequence[tuple[Callable[..., Iterator[Any]], int]], *inputs: Any, batch_rows: int
) -> Iterator[Any]:
    remaining = iter(inputs)
    for read, count in reads:
        yield from read(*islice(remaining, count), batch_rows=batch_rows)


def reading_task(function: Callable[..., Any], parts: Sequence[Part], **keywords: Any) -> Task:
    """Call `function(*inputs, read=...)`, where `read` goes through the parts in turn."""
    read = partial(_chained, [(part.read, len(part.inputs)) for part in parts])
    inputs = (value for part in parts for value in part.inputs)
    return task(function, *inputs, read=read, **keywords)


def bundled(parts: Iterable[Part], rows: int) -> list[list[Part]]:
    """Runs of neighbours that have about so many rows."""
    bundles: list[list[Part]] = []
    room = 0
    for part in parts:
        if room <= 0 or len(bundles[-1]) == _MOST_PARTS:
            bundles.append([])
            room = rows
        bundles[-1].append(part)
        room -= part.rows
    return bundles
