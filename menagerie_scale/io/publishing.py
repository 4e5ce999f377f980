"""An output folder: written whole or not at all, and never at the cost of someone else's file."""

import itertools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import BinaryIO
from uuid import uuid4

from menagerie_scale.errors import InputError, MenagerieError, RunError
from menagerie_scale.runtime.location import Location

Writer = Callable[[BinaryIO], object]

MARK = "menagerie-scale/audit"
"""Every file that we write holds this near one of its ends, which tells it from a user's file."""
_CSV_START = b'"subject_id","genuine_count",'
"""A CSV file has no room for the mark. A spreadsheet that saves it again drops these quotes."""
_END_BYTES = 1 << 16
_STAGE_PREFIX = ".menagerie-unfinished-"


def check_writable(folder: Location, names: list[str]) -> None:
    """Refuse a folder that could not take these files, and leave no trace in it."""
    with _explained(folder, InputError):
        if folder.fs.isfile(folder.path):
            raise InputError(f"{folder}: this is a file. Name a folder with -o.")
        for file in (folder / name for name in names):
            if file.fs.exists(file.path) and not _is_ours(file):
                raise InputError(
                    f"{file}: menagerie did not write this, and will not replace it. "
                    "Move it, or name another place with -o."
                )
        with _stage(folder) as stage:
            stage.fs.pipe_file((stage / "trial").path, b"")


def publish(
    folder: Location, files: Mapping[str, Writer], superseded: re.Pattern[str] | None = None
) -> None:
    """Write the files, and remove our earlier ones whose names match `superseded`.

    The last file is the first to go and the last to come, so it never stands beside files that
    belong to another run.
    """
    check_writable(folder, list(files))
    with _explained(folder, RunError), _stage(folder) as stage:
        present = _names(folder) if folder.fs.exists(folder.path) else set()
        for name, write in files.items():
            _write(stage / name, write, replaces=name in present)
        old = [name for name in reversed(list(files)) if name in present]
        if superseded:
            others = filter(superseded.fullmatch, present - files.keys())
            old += [name for name in others if _is_ours(folder / name)]
        _move_all(
            [(folder / name, stage / f"old-{name}") for name in old]
            + [(stage / name, folder / name) for name in files]
        )
        # What a killed run left behind may hold ids that this one was told to hide.
        for name in present - {stage.name}:
            if superseded and name.startswith(_STAGE_PREFIX):
                _discard(folder / name)


@contextmanager
def first_free(stem: str) -> Iterator[Location]:
    """Claim `stem`, or `stem-2` and so on, even against another run. Left empty, it is removed."""
    for name in itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2))):
        with _explained(Location.of(name), InputError), suppress(FileExistsError):
            os.mkdir(name, 0o700)
            break
    try:
        yield Location.of(name)
    finally:
        with suppress(OSError):
            os.rmdir(name)


@contextmanager
def _explained(folder: Location, kind: type[MenagerieError]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The clients of object stores raise classes of their own.
        if isinstance(error, MenagerieError) or (
            folder.is_local and not isinstance(error, OSError)
        ):
            raise
        raise kind(
            f"{folder}: cannot be written: {getattr(error, 'strerror', None) or error}. "
            "Nothing there was changed. Mend that, or name another folder with -o."
        ) from None


@contextmanager
def _stage(folder: Location) -> Iterator[Location]:
    """A private place inside the folder. Folders made for it go again if they end up empty."""
    stage = folder / f"{_STAGE_PREFIX}{uuid4().hex}"
    missing = list(_missing_folders(folder.path)) if folder.is_local else []
    try:
        if folder.is_local:
            os.makedirs(folder.path, 0o700, exist_ok=True)
            os.mkdir(stage.path, 0o700)
        yield stage
    finally:
        _discard(stage)
        for path in missing:
            with suppress(OSError):
                os.rmdir(path)


def _missing_folders(path: str) -> Iterator[str]:
    while not os.path.lexists(path):
        yield path
        path = os.path.dirname(path)


def _discard(stage: Location) -> None:
    with suppress(OSError):
        # One by one, since on an object store fs.rm reads brackets in a name as a glob.
        for path in stage.fs.find(stage.path):
            stage.fs.rm_file(path)
        if stage.is_local:
            os.rmdir(stage.path)


def _names(folder: Location) -> set[str]:
    return {Location(folder.fs, path).name for path in folder.fs.ls(folder.path, detail=False)}


def _is_ours(file: Location) -> bool:
    if not file.fs.isfile(file.path):
        return False
    with file.open() as stream:
        head = stream.read(_END_BYTES)
        stream.seek(max(0, file.fs.size(file.path) - _END_BYTES))
        return head.startswith(_CSV_START) or MARK.encode() in head + stream.read()


def _write(file: Location, write: Writer, *, replaces: bool) -> None:
    with file.open("wb") as stream:
        if file.is_local:
            os.chmod(file.path, 0o600)
        write(stream)
        # Or a power cut could take both the old file and the new.
        if file.is_local and replaces:
            stream.flush()
            os.fsync(stream.fileno())


def _move_all(moves: list[tuple[Location, Location]]) -> None:
    """Make all the moves or, after an error or a signal, undo those that were made."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            _move(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if target.fs.exists(target.path):
                _move(target, source)
        raise


def _move(source: Location, target: Location) -> None:
    if source.is_local:
        os.replace(source.path, target.path)
    else:
        # Not fs.mv, which reads brackets in a name as a glob.
        source.fs.cp_file(source.path, target.path)
        source.fs.rm_file(source.path)
