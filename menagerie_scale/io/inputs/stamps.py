"""One digest of all the files that a command reads, which shows later whether any has changed."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from menagerie_scale.io.files import File
from menagerie_scale.runtime.location import Location

_HASHED_BYTES = 8 << 20
"""Local files that are larger in all go by their times of writing, since hashing would be slow."""
_noted: ContextVar[list[File] | None] = ContextVar("noted", default=None)


@contextmanager
def noting_files() -> Iterator[list[File]]:
    """Collect the files that are found within the block: the scores, and every side file."""
    files: list[File] = []
    token = _noted.set(files)
    try:
        yield files
    finally:
        _noted.reset(token)


def noted(file: File) -> File:
    if (files := _noted.get()) is not None:
        files.append(file)
    return file


def stamp_of(files: Sequence[File], scratch: Location) -> str | None:
    """Return a digest that ignores the files' names, so that they can move, or None for none."""
    files = [file for file in files if not file.location.path.startswith(f"{scratch.path}/")]
    is_small = sum(file.size for file in files) <= _HASHED_BYTES
    digest = hashlib.sha256()
    for file in files:
        if not file.location.is_local:
            digest.update(repr(file.version).encode())
        elif is_small:
            digest.update(file.start(file.size))
        else:
            digest.update(repr((file.size, os.stat(file.location.path).st_mtime_ns)).encode())
    return digest.hexdigest()[:32] if files else None
