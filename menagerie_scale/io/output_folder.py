"""A folder of Parquet parts that appears whole or not at all.

An object store cannot rename a folder, so parts are written in place under new names, behind a
marker that readers refuse. An earlier dataset's parts are removed last.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from uuid import uuid4

from menagerie_scale.errors import InputError, RunError
from menagerie_scale.runtime.location import Location

INCOMPLETE = "_incomplete"
PART_NAME = re.compile(r"part-\d{6,}-[0-9a-f]{8}\.parquet")
_PART_OR_DRAFT = re.compile(PART_NAME.pattern + r"|_draft-[0-9a-f]{8}-[0-9a-f]{32}")

Content: TypeAlias = bytes | Callable[[Any], None]
"""A file's bytes, or a function that writes them to a stream."""


@dataclass(frozen=True)
class OutputFolder:
    """One job's claim on a folder. Tasks may carry it to other machines."""

    location: Location
    token: str = field(default_factory=lambda: uuid4().hex[:8])
    _last_files: dict[str, Content] = field(default_factory=dict, repr=False)

    @property
    def marker(self) -> Location:
        return self.location / INCOMPLETE

    def part_name(self, number: int) -> str:
        return f"part-{number:06d}-{self.token}.parquet"

    @contextmanager
    def writing_part(self, number: int) -> Iterator[Any]:
        """In a task: a binary stream that becomes a part if the block ends well.

        The task may run twice, even at once, and may outlive its job.
        """
        part = self.location / self.part_name(number)
        # An upload appears only when it is committed; a local file needs another name until then.
        draft = self._new_draft() if part.is_local else part
        with _explained(self.location):
            stream = draft.open("wb", autocommit=part.is_local)
            try:
                with stream:
                    yield stream
            except BaseException:
                if part.is_local:
                    _remove([draft])
                else:
                    stream.discard()
                raise
            if part.is_local:
                os.replace(draft.path, part.path)
            else:
                stream.commit()
            self._require_claim()

    def finish_with(self, files: Mapping[str, Content]) -> None:
        """Give the side files, which are written once all else has gone well."""
        self._last_files.update(files)

    def _new_draft(self) -> Location:
        return self.location / f"_draft-{self.token}-{uuid4().hex}"

    def _draft_last_files(self) -> dict[str, Location]:
        """Under other names, so that an earlier dataset outlives a failure here too."""
        drafts = {name: self._new_draft() for name in self._last_files}
        for name, content in self._last_files.items():
            with drafts[name].open("wb") as stream:
                if callable(content):
                    content(stream)
                else:
                    stream.write(content)
        return drafts

    def _is_claimed(self) -> bool:
        try:
            return bool(self.marker.fs.cat_file(self.marker.path) == self.token.encode())
        except FileNotFoundError:
            return False

    def _require_claim(self) -> None:
        if not self._is_claimed():
            _remove(self._parts(own=True))
            raise RunError(f"{self.location}: another job began to write here. Let it finish.")

    def _parts(self, *, own: bool) -> list[Location]:
        return [
            self.location / name
            for name in _names(self.location)
            if _PART_OR_DRAFT.fullmatch(name) and (f"-{self.token}" in name) == own
        ]


@contextmanager
def output_folder(url: str | os.PathLike[str], side_files: Sequence[str]) -> Iterator[OutputFolder]:
    """Claim a new or empty folder, or one that the same command wrote.

    `side_files` names all that the command writes beside its parts. After an error, the folder
    is as it was.
    """
    folder = OutputFolder(location := Location.of(url))
    with _explained(location, InputError):
        existed = location.fs.exists(location.path)
        earlier = _replaceable_names(location, side_files)
    was_whole = INCOMPLETE not in earlier
    try:
        with _explained(location, InputError):
            if location.is_local:
                os.makedirs(location.path, mode=0o700, exist_ok=True)
            location.fs.pipe_file(folder.marker.path, folder.token.encode())
        yield folder
        with _explained(location):
            drafts = folder._draft_last_files()
            folder._require_claim()
    except BaseException:
        with suppress(OSError):
            _withdraw(folder, was_whole, existed)
        raise
    with _explained(location):
        for name, draft in drafts.items():
            location.fs.mv(draft.path, (location / name).path)
        _remove([*folder._parts(own=False), folder.marker])


def _withdraw(folder: OutputFolder, unmark: bool, existed: bool) -> None:
    """Remove what this job wrote. A task that ends later sees no claim, and removes its part."""
    _remove(folder._parts(own=True))  # First, since the disk may be full.
    if folder._is_claimed():
        folder.marker.fs.pipe_file(folder.marker.path, b"")
        _remove([*folder._parts(own=True), *([folder.marker] if unmark else [])])
    if folder.location.is_local and not existed:
        os.rmdir(folder.location.path)


def _replaceable_names(folder: Location, side_files: Sequence[str]) -> list[str]:
    if folder.fs.isfile(folder.path):
        raise InputError(f"{folder}: this is a file. Name a new or empty folder with -o.")
    names = _names(folder)
    is_ours = INCOMPLETE in names or set(side_files) <= set(names)
    for name in names:
        if not (is_ours and (name in (INCOMPLETE, *side_files) or _PART_OR_DRAFT.fullmatch(name))):
            raise InputError(
                f"{folder}: it holds files that this command did not write, such as {name}. "
                "Name a new or empty folder with -o."
            )
    return names


def _names(folder: Location) -> list[str]:
    try:
        paths = folder.fs.ls(folder.path, detail=False)
    except FileNotFoundError:
        return []
    # An object store may list the folder itself, as an empty object.
    inside = (path for path in paths if path.rstrip("/") != folder.path.rstrip("/"))
    return sorted(Location(folder.fs, path).name for path in inside)


def _remove(files: Sequence[Location]) -> None:
    for file in files:
        with suppress(FileNotFoundError):
            file.fs.rm_file(file.path)


@contextmanager
def _explained(folder: Location, kind: type[InputError | RunError] = RunError) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise kind(
            f"{folder}: files cannot be written here: {error.strerror or error}. "
            "Check the space and permissions, or name another place with -o."
        ) from None
