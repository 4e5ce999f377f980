"""A private folder for temporary files. They hold biometric data, so it never outlives its job."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from uuid import uuid4

import psutil
from dask.utils import format_bytes

from menagerie_scale.errors import InputError, RunError, reason
from menagerie_scale.runtime.deleting import delete_files, empty_folder, list_versions
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import raise_if_outage, retried
from menagerie_scale.runtime.progress import notify

MARKER = "in-use"
"""A file that exists for as long as the job does."""

Target = tuple[int, memoryview]
"""An offset in a file, and the bytes to fill from there."""

_MARKER_TEXT = b"menagerie"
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
    folder = Location.of(parent or _default_parent()) / f"menagerie-scratch-{uuid4().hex}"
    is_refused = False
    try:
        try:
            _create(folder)
        except Exception:
            is_refused = True
            raise
        yield folder
    finally:
        if is_refused:
            # It holds no score, so it is worth neither a wait nor a second message.
            with suppress(Exception):
                _remove(folder)
        else:
            _remove_or_tell(folder)


@retried
def _create(folder: Location) -> None:
    """Make the folder, and try all that a job will do there before any score is written."""
    marker = folder / MARKER
    with _required(folder, "written", "Name a writable folder with --scratch."):
        if folder.is_local:
            os.makedirs(folder.path, mode=0o700, exist_ok=True)
        elif not folder.is_s3:  # There, this would make a bucket.
            folder.fs.makedirs(folder.path, exist_ok=True)
        reply = folder.fs.pipe_file(marker.path, _MARKER_TEXT)
    with _required(folder, "read back", "Name another place with --scratch."):
        read_scratch(folder, [(MARKER, [(1, memoryview(bytearray(2)))])])
    remedy = "Name another place with --scratch, or grant the right to delete"
    is_versioned = folder.is_s3 and reply.get("VersionId", "null") != "null"
    if is_versioned:
        remedy += " versions (s3:ListBucketVersions and s3:DeleteObjectVersion)"
    with _required(folder, "deleted", f"{remedy}. No score was written."):
        if is_versioned:
            list_versions(folder)
        empty_folder(folder)
        if marker.exists():
            raise OSError("a deleted file is still there")
    with _required(folder, "written", "Name a writable folder with --scratch."):
        folder.fs.pipe_file(marker.path, _MARKER_TEXT)


@contextmanager
def _required(folder: Location, action: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each file system has errors of its own.
        raise_if_outage(folder.parent, error)
        cause = reason(error) or type(error).__name__
        raise InputError(
            f"{folder.parent}: scratch files cannot be {action} here: {cause}. {remedy}"
        ) from None


def _remove_or_tell(folder: Location) -> None:
    """The job's result, or the error that ended it, must not be lost to an error here."""
    try:
        retried(_remove)(folder)
    except Exception as error:
        notify(
            f"{folder} may hold scores and could not be deleted. Delete it yourself. "
            f"The cause: {reason(error)}"
        )


def _remove(folder: Location) -> None:
    # The marker goes first: see `write_scratch`.
    delete_files(folder, [MARKER])
    if folder.is_local:
        # On a cluster, a task may add a file between the listing and the removal.
        for _ in range(3):
            shutil.rmtree(folder.path, ignore_errors=True)
        if os.path.exists(folder.path):
            shutil.rmtree(folder.path)
    else:
        empty_folder(folder)
        # Some stores have real folders.
        if not folder.is_s3:
            with suppress(OSError):
                folder.fs.rmdir(folder.path)


@retried
def discard_scratch(folder: Location, names: Collection[str]) -> None:
    """Free the space of files that are no longer needed."""
    try:
        delete_files(folder, names)
    except OSError as error:
        raise_if_outage(folder, error)
        raise RunError(
            f"{folder}: a scratch file could not be deleted: {reason(error)}. Check the "
            "permissions, or name another place with --scratch."
        ) from None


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
        raise_if_outage(folder, error)
        raise RunError(
            f"{folder}: a scratch file could not be written: {error.strerror or error}. "
            "Free some space, or name another place with --scratch."
        ) from None
    # A worker finishes its task even when the job has ended, and an object store has no folder
    # whose absence would stop it.
    if not folder.is_local and not folder.fs.exists((folder / MARKER).path):
        empty_folder(folder)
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
