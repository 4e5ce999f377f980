"""Small pieces of work, gathered into tasks."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

MOST_FILES = 900
"""That one task opens. Each is a request on an object store."""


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
