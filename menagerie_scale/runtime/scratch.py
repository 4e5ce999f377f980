"""A private folder for temporary files. They hold biometric data, so it never outlives its job."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from uuid import uuid4

import psutil
from dask.utils import format_bytes

from menagerie_scale.errors import InputError, RunError
from menagerie_scale.runtime.location import Location

MARKER = "in-use"
"""A file that exists for as long as the job does."""

Target = tuple[int, memoryview]
"""An offset in a file, and the bytes to fill from there."""

_REQUESTS_AT_ONCE = 16
_WRITE_BYTES = 1 << 20


def _is_in_memory(folder: str) -> bool:
    folder = os.path.join(os.path.realpath(folder), "")
    mounts = [
        mount
        for mount in psutil.disk_partitions(all=True)
        if folder.startswith(os.path.join(mount.mountpoint, ""))
    ]
    innermost = max(mounts, key=lambda mount: len(mount.mountpoint), default=None)
    return innermost is not None and innermost.fstype in ("tmpfs", "ramfs")


def _default_parent() -> str:
    """The usual temporary folder, unless files there would be held in memory."""
    usual = tempfile.gettempdir()
    on_disk = (
        folder
        for folder in (usual, "/var/tmp", os.getcwd())
        if os.access(folder, os.W_OK) and not _is_in_memory(folder)
    )
    return next(on_disk, usual)


@contextmanager
def private_folder(parent: str | None) -> Iterator[Location]:
    base = Location.of(parent or _default_parent())
    folder = base / f"menagerie-scratch-{uuid4().hex}"
    try:
        try:
            if folder.is_local:
                os.makedirs(folder.path, mode=0o700)
            folder.fs.pipe_file((folder / MARKER).path, b"menagerie")
        except OSError as error:
            raise InputError(
                f"{base}: scratch files cannot be written here: {error.strerror or error}. "
                "Name a writable folder with --scratch."
            ) from None
        yield folder
    finally:
        _remove(folder)


def _remove(folder: Location) -> None:
    # The marker goes first: see `write_scratch`.
    with suppress(OSError):
        folder.fs.rm_file((folder / MARKER).path)
    if folder.is_local:
        # On a cluster, a task may add a file between the listing and the removal.
        for _ in range(3):
            shutil.rmtree(folder.path, ignore_errors=True)
    else:
        with suppress(FileNotFoundError, PermissionError):
            folder.fs.rm(folder.path, recursive=True)


def require_space(folder: Location, size: int) -> None:
    """Refuse before the work starts. An object store has no size to ask for."""
    if folder.is_local and size > (free := shutil.disk_usage(folder.path).free):
        raise RunError(
            f"{os.path.dirname(folder.path)}: this job needs about {format_bytes(size)} of "
            f"scratch space and {format_bytes(free)} is free. Free some, or name a larger disk "
            "with --scratch."
        )


def write_scratch(folder: Location, chunks: Iterable[memoryview]) -> str:
    """Write a new file and return its name. A task that runs twice writes two files."""
    file = folder / uuid4().hex
    try:
        # The page cache takes a few large writes at half the cost of many small ones.
        with open(file.path, "wb", _WRITE_BYTES) if folder.is_local else file.open("wb") as stream:
            for chunk in chunks:
                stream.write(chunk)
    except OSError as error:
        raise RunError(
            f"{folder}: a scratch file could not be written: {error.strerror or error}. "
            "Free some space, or name another place with --scratch."
        ) from None
    # A worker finishes its task even when the job has ended, and an object store has no folder
    # whose absence would stop it.
    if not folder.is_local and not folder.fs.exists((folder / MARKER).path):
        folder.fs.rm_file(file.path)
        raise RunError("The job has ended.")
    return file.name


def read_scratch(folder: Location, reads: Sequence[tuple[str, list[Target]]]) -> None:
    """Fill buffers from files. The targets in a file ascend, and lie close together."""
    if folder.is_local:
        for name, targets in reads:
            with open(f"{folder.path}/{name}", "rb", buffering=0) as stream:
                for offset, buffer in targets:
                    stream.seek(offset)
                    if stream.readinto(buffer) != len(buffer):
                        raise RunError(f"{folder}: a scratch file was cut short while in use.")
        return
    for first in range(0, len(reads), _REQUESTS_AT_ONCE):
        names, groups = zip(*reads[first : first + _REQUESTS_AT_ONCE], strict=True)
        starts = [targets[0][0] for targets in groups]
        ends = [targets[-1][0] + len(targets[-1][1]) for targets in groups]
        spans = folder.fs.cat_ranges([(folder / name).path for name in names], starts, ends)
        for span, start, targets in zip(spans, starts, groups, strict=True):
            if isinstance(span, Exception):
                raise span
            for offset, buffer in targets:
                buffer[:] = memoryview(span)[offset - start : offset - start + len(buffer)]
