"""Folders that are written whole or not at all, and never at the cost of someone else's file.

Each file is first a draft inside the folder. When all are written, the old files move aside and
the drafts take their names. After an error or a signal, every step is undone.

The parts of a dataset are too large for that, since on an object store a move is a copy. Tasks
write them in place under new names, behind a marker that readers refuse, and an earlier dataset's
parts are removed last.
"""

import io
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from menagerie_scale.errors import InputError, MenagerieError, RunError, reason
from menagerie_scale.io.output.marks import is_marked, is_ours, sealed, takes_seal
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import raise_if_outage, retried

Writer = Callable[[BinaryIO], object]

INCOMPLETE = "_incomplete"
"""The marker in a dataset that is being written. It holds the token of the job that may finish."""
PART_NAME = re.compile(r"part-\d{6,}-[0-9a-f]{8}\.parquet")
_DRAFT_PREFIX = ".menagerie-unfinished-"
# A job of the first release that was killed may have left the second form.
_DRAFT_NAME = re.compile(rf"{re.escape(_DRAFT_PREFIX)}.+|_draft-[0-9a-f]{{8}}-[0-9a-f]{{32}}")
_PART_OR_DRAFT = re.compile(f"{PART_NAME.pattern}|{_DRAFT_NAME.pattern}")
_LEFT_INCOMPLETE = "The folder is left incomplete."


@dataclass(frozen=True)
class FolderWriter:
    """One job's writing in a folder. Tasks may carry it to other machines."""

    location: Location
    token: str = field(default_factory=lambda: uuid4().hex[:8])
    """The name of each of the job's drafts and parts holds it."""
    side_files: dict[str, Writer] = field(default_factory=dict, repr=False)
    """What a dataset holds beside its parts. These are written once all else has gone well."""

    @property
    def marker(self) -> Location:
        return self.location / INCOMPLETE

    def part_name(self, number: int) -> str:
        return f"part-{number:06d}-{self.token}.parquet"

    @contextmanager
    def writing_part(self, number: int) -> Iterator[BinaryIO]:
        """In a task: a stream that becomes a part if the block ends well.

        The task may run twice, even at once, and may outlive its job.
        """
        part = self.location / self.part_name(number)
        with _explained(self.location), ExitStack() as undo:
            # An upload appears only when it is committed. A local file needs a draft till then.
            if part.is_local:
                draft = self.new_draft()
                undo.callback(_remove, [draft])
                with draft.open("wb") as stream:
                    yield stream
                _move(draft, part)
            else:
                with part.open("wb", autocommit=False) as stream:
                    undo.callback(stream.discard)
                    yield stream
                stream.commit()
            undo.pop_all()
            self.require_claim()

    def new_draft(self) -> Location:
        return self.location / f"{_DRAFT_PREFIX}{self.token}-{uuid4().hex}"

    def stage(self, files: Mapping[str, Writer], *, private: bool) -> dict[str, Location]:
        """Write the files as drafts. Only its owner may read a private file."""
        drafts = {name: self.new_draft() for name in files}
        for name, draft in drafts.items():
            if draft.is_local and private:
                Path(draft.path).touch(0o600)
            with draft.open("wb") as stream:
                files[name](stream)
                # Without this, a power cut could take both the old file and the new.
                if draft.is_local and (self.location / name).exists():
                    stream.flush()
                    os.fsync(stream.fileno())
        return drafts

    def commit(
        self, drafts: Mapping[str, Location], undo: ExitStack, obsolete: Iterable[Location] = ()
    ) -> None:
        """Put the drafts in the place of the old files, and tell `undo` how to reverse that.

        The last file is the first to go and the last to come, so it never stands beside files
        that belong to another run.
        """
        targets = [self.location / name for name in drafts]
        old = [file for file in [*reversed(targets), *obsolete] if file.exists()]
        moves = [(file, self.new_draft()) for file in old]
        moves += zip(drafts.values(), targets, strict=True)
        for source, target in moves:
            undo.callback(_move_back, source, target)
            _move(source, target)

    def rehearse(self) -> None:
        """Write, move and delete a file as a job will, since a store may refuse any of these."""
        drafts = self.stage({"trial": lambda stream: stream.write(b"menagerie")}, private=True)
        moved = self.new_draft()
        _move(drafts["trial"], moved)
        _remove([moved])

    def own_files(self, kind: re.Pattern[str]) -> list[Location]:
        return [file for file in files_in(self.location, kind) if f"-{self.token}" in file.name]

    def has_claim(self) -> bool:
        try:
            return bool(self.marker.fs.cat_file(self.marker.path) == self.token.encode())
        except FileNotFoundError:
            return False

    def require_claim(self) -> None:
        if not self.has_claim():
            _remove(self.own_files(_PART_OR_DRAFT))
            raise RunError(f"{self.location}: another job began to write here. Let it finish.")

    def withdraw(self, *, keep_marker: bool) -> None:
        """Remove the job's parts. A task that ends later sees no claim, and removes its own."""
        # The error that ended the job matters more than any here.
        with suppress(Exception):
            _remove(self.own_files(_PART_OR_DRAFT))  # First, since the disk may be full.
            if self.has_claim():
                self.marker.fs.pipe_file(self.marker.path, b"")
                _remove(self.own_files(_PART_OR_DRAFT))
                if not keep_marker:
                    _remove([self.marker])


@retried
def check_writable(
    folder: Location, names: list[str], is_replaceable: Callable[[Location], bool] = is_ours
) -> None:
    """Refuse a folder that could not take these files, and leave no trace in it."""
    with _writing(folder) as writer, _explained(folder, InputError):
        for file in (folder / name for name in names):
            if file.exists() and not is_replaceable(file):
                raise InputError(
                    f"{file}: menagerie did not write this, or not as it is now or for this "
                    "purpose, and will not replace it. Move it, or name another place with -o."
                )
        writer.rehearse()


@retried
def publish(
    folder: Location,
    files: Mapping[str, Writer],
    is_outdated: Callable[[Location], bool] | None = None,
    is_replaceable: Callable[[Location], bool] = is_ours,
) -> None:
    """Write the files, and remove those others in the folder that they outdate."""
    check_writable(folder, list(files), is_replaceable)
    with _writing(folder) as writer, _explained(folder):
        with ExitStack() as undo:
            drafts = writer.stage(_with_seals(files), private=True)
            earlier = filter(is_outdated, files_in(folder)) if is_outdated else []
            obsolete = [file for file in earlier if file.name not in files]
            writer.commit(drafts, undo, obsolete)
            undo.pop_all()
        if is_outdated:
            # What a killed run left behind may hold ids that this one was told to hide.
            with suppress(OSError):
                _remove(files_in(folder, _DRAFT_NAME))


def marked_files(folder: Location) -> list[Location]:
    """List all that came from the product, with its users' copies and edits."""
    return [file for file in files_in(folder) if is_marked(file)]


def _with_seals(files: Mapping[str, Writer]) -> dict[str, Writer]:
    def write_sealed(name: str, stream: BinaryIO) -> None:
        files[name](contents := io.BytesIO())
        for piece in sealed(name, contents.getvalue()):
            stream.write(piece)

    return {
        name: partial(write_sealed, name) if takes_seal(name) else files[name] for name in files
    }


@contextmanager
def writing_dataset(
    url: str | os.PathLike[str], side_files: Sequence[str]
) -> Iterator[FolderWriter]:
    """Claim a new or empty folder for Parquet parts, or one that the same command wrote.

    `side_files` names all that the command writes beside its parts.
    """
    folder = Location.of(url)
    with _writing(folder) as writer:
        with ExitStack() as undo:
            with _explained(folder, InputError):
                _refuse_foreign_files(folder, side_files)
                writer.rehearse()
                if not folder.is_local:
                    _rehearse_upload(writer.new_draft())
                undo.callback(writer.withdraw, keep_marker=writer.marker.exists())
                folder.fs.pipe_file(writer.marker.path, writer.token.encode())
            yield writer
            with _explained(folder):
                drafts = writer.stage(writer.side_files, private=False)
                writer.require_claim()
                writer.commit(drafts, undo)
            undo.pop_all()
        with _explained(folder, outcome=_LEFT_INCOMPLETE):
            kept = {part.name for part in writer.own_files(PART_NAME)}
            _remove(file for file in files_in(folder, _PART_OR_DRAFT) if file.name not in kept)
            _remove([writer.marker])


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
def _writing(folder: Location) -> Iterator[FolderWriter]:
    """Make the folder. At the end the drafts go, and so do new folders that are still empty."""
    writer = FolderWriter(folder)
    new_folders = []
    try:
        with _explained(folder, InputError):
            if folder.is_file():
                raise InputError(f"{folder}: this is a file. Name a folder with -o.")
            if folder.is_local:
                path = Path(folder.path)
                new_folders = [each for each in (path, *path.parents) if not os.path.lexists(each)]
                os.makedirs(path, 0o700, exist_ok=True)
        yield writer
    finally:
        with suppress(Exception):
            _remove(writer.own_files(_DRAFT_NAME))
        for path in new_folders:
            with suppress(OSError):
                path.rmdir()


@contextmanager
def _explained(
    folder: Location,
    kind: type[MenagerieError] = RunError,
    outcome: str = "Nothing there was changed.",
) -> Iterator[None]:
    try:
        yield
    except MenagerieError:
        raise
    except Exception as error:
        raise_if_outage(folder, error)
        # The clients of object stores raise classes of their own.
        if folder.is_local and not isinstance(error, OSError):
            raise
        raise kind(
            f"{folder}: cannot be written: {reason(error) or type(error).__name__}. {outcome} "
            "Check the space and permissions, or name another place with -o."
        ) from None


def _rehearse_upload(draft: Location) -> None:
    """Write a draft in the way of a part. Some stores have no uploads that wait for a commit."""
    with draft.open("wb", autocommit=False) as stream:
        stream.write(b"menagerie")
    stream.commit()
    _remove([draft])


def _refuse_foreign_files(folder: Location, side_files: Sequence[str]) -> None:
    names = [file.name for file in files_in(folder)]
    is_dataset = INCOMPLETE in names or set(side_files) <= set(names)
    for name in names:
        belongs = name in (INCOMPLETE, *side_files) or _PART_OR_DRAFT.fullmatch(name)
        if not (is_dataset and belongs):
            raise InputError(
                f"{folder}: it holds files that this command did not write, such as {name}. "
                "Name a new or empty folder with -o."
            )


def files_in(folder: Location, kind: re.Pattern[str] | None = None) -> list[Location]:
    """List the folder, or only the names of one kind."""
    try:
        paths = folder.fs.ls(folder.path, detail=False)
    except FileNotFoundError:
        return []
    # An object store may list the folder itself, as an empty object.
    inside = {path.rstrip("/") for path in paths} - {folder.path.rstrip("/")}
    files = [Location(folder.fs, path) for path in sorted(inside)]
    return [file for file in files if kind is None or kind.fullmatch(file.name)]


def _remove(files: Iterable[Location]) -> None:
    """Go one by one, since `fs.rm` reads brackets in a name as a glob."""
    for file in files:
        with suppress(FileNotFoundError):
            # The first release kept its drafts in a folder.
            if file.name.startswith(_DRAFT_PREFIX) and file.fs.isdir(file.path):
                _remove(files_in(file))
                if file.is_local:
                    os.rmdir(file.path)
            else:
                file.fs.rm_file(file.path)


def _move(source: Location, target: Location) -> None:
    if source.is_local:
        os.replace(source.path, target.path)
    else:
        # `fs.mv` would read brackets in a name as a glob.
        source.fs.cp_file(source.path, target.path)
        source.fs.rm_file(source.path)


def _move_back(source: Location, target: Location) -> None:
    with _explained(source.parent, outcome=_LEFT_INCOMPLETE):
        if target.exists():
            _move(target, source)
