"""From what the user named (files, folders, globs, URLs, standard input) to a list of files."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from glob import has_magic
from lzma import LZMAError
from typing import IO, Any
from urllib.parse import unquote
from uuid import uuid4

import pyarrow as pa

from menagerie_scale.errors import InputError, MenagerieError, RunError, redact
from menagerie_scale.io.folders import INCOMPLETE
from menagerie_scale.runtime.location import Location

MANIFEST = "_manifest.json"
_NOT_SCORES = re.compile(
    r"(?i)^(readme|license|licence)(\.\w+)?$|^thumbs\.db$|^~\$|_\$folder\$$"
    r"|\.(md|rst|json|ya?ml|toml|ini|html?|pdf|png|jpe?g|svg|log|crc|py|ipynb|sh)$"
)


@dataclass(frozen=True)
class File:
    location: Location
    size: int
    name: str
    """What messages call it. Standard input is not called by its place in scratch."""
    keys: dict[str, str | None] = field(default_factory=dict, compare=False)

    @property
    def identity(self) -> str:
        """A key that is the same for two names of one file."""
        location = self.location
        return os.path.realpath(location.path) if location.is_local else str(location)

    def open(self, *, sequential: bool = False) -> Any:
        """A binary stream that can seek. Only a sequential one reads ahead."""
        if self.location.is_local:
            return pa.OSFile(self.location.path)
        return self.location.open(
            block_size=8 << 20, cache_type="readahead" if sequential else "none"
        )

    def start(self, size: int) -> bytes:
        with reading(self.name), self.open() as stream:
            return bytes(stream.read(min(size, self.size)))


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the errors of file systems and decoders into the user's message."""
    try:
        yield
    except (MenagerieError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file or folder. Check the name.") from None
    except PermissionError as error:
        raise InputError(
            f"{name}: may not be read ({error.strerror or error}). Check permissions and keys."
        ) from None
    except (OSError, EOFError, LZMAError, pa.ArrowException) as error:
        raise InputError(
            f"{name}: cannot be read, and may be damaged or cut short "
            f"({' '.join(str(error).split())[:300]}). Copy or write it again."
        ) from None


def spool(stream: IO[bytes], name: str, scratch: Location) -> File:
    """Keep what can be read only once, since an audit reads more than once."""
    location = scratch / f"input-{uuid4().hex}"
    try:
        with location.open("wb") as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)
            return File(location, copy.tell(), name)
    except OSError as error:
        raise RunError(
            f"{name} could not be copied to {scratch}: {error.strerror or error}. Free some "
            "space, or name another place with --scratch."
        ) from None


def find_files(source: str | os.PathLike[str], scratch: Location) -> list[File]:
    source = os.fspath(source)
    if source == "-":
        return [spool(sys.stdin.buffer, "standard input", scratch)]
    if not source.strip():
        raise InputError("A source's name is empty. Give a file, folder, glob or URL.")
    location, name = Location.of(source), redact(source)
    if location.is_local and _is_pipe(location.path):
        with reading(name), open(location.path, "rb") as stream:
            return [spool(stream, name, scratch)]
    try:
        with reading(name):
            files = _listed(location, name)
    except MenagerieError:
        raise
    except Exception as error:  # Each remote file system has errors of its own.
        raise InputError(f"{name}: cannot be reached ({error}). Check the URL and keys.") from None
    if not files:
        raise InputError(f"{name}: holds no score files. Check the name.")
    _refuse_twins(files)
    return sorted(files, key=lambda file: _natural_order(file.location.path))


def _refuse_twins(files: list[File]) -> None:
    names = {file.name for file in files}
    for file in files:
        stem, suffix = os.path.splitext(file.name)
        if suffix in (".gz", ".bz2", ".zst", ".xz") and stem in names:
            raise InputError(
                f"{file.name}: seems to be a compressed copy of {stem}, so each score would count "
                "twice. Name one of them or, if they differ, each by itself."
            )


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _natural_order(path: str) -> list[str | int]:
    """Put part.2 before part.10: the rows of a matrix are matched to its ids by position."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d+)", path))]


def _listed(location: Location, name: str) -> list[File]:
    fs, path = location.fs, location.path
    if not has_magic(path) or fs.exists(path):
        info = fs.info(path)
        if info["type"] == "directory":
            return list(_in_folder(location))
        files = [_file(location, info, name)]
    else:
        named_folder = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        files = []
        for match, info in fs.glob(path, detail=True).items():
            if _is_hidden(match[len(named_folder) :]):
                continue
            if info["type"] == "directory" or (location.is_local and os.path.isdir(match)):
                files += _in_folder(Location(fs, match))
            elif not _NOT_SCORES.search(match.rpartition("/")[2]) or not path.endswith("*"):
                files.append(_file(Location(fs, match), info))
    if "http" not in fs.protocol:
        for folder in {file.location.parent.path for file in files}:
            if fs.isfile(f"{folder}/{INCOMPLETE}"):
                raise _unfinished(Location(fs, folder))
    return files


def _in_folder(folder: Location) -> Iterator[File]:
    found = dict(_walk(folder))
    # By default an audit is written to the current folder, which may be the one audited.
    audits = {path.rpartition("/")[0] for path in found if path.endswith("/audit.json")}
    for path, info in found.items():
        parent, _, name = path.rpartition("/")
        if parent in audits - {folder.path} or _is_hidden(parent[len(folder.path) :]):
            continue
        if name == INCOMPLETE:
            raise _unfinished(Location(folder.fs, parent))
        if name == MANIFEST:
            inside = (other[len(parent) :] for other in found if other.startswith(f"{parent}/"))
            if all(map(_is_hidden, inside)):
                raise InputError(
                    f"{Location(folder.fs, parent)}: the dataset has lost all its parts. Import "
                    "the scores again, or copy the whole folder again."
                )
        if name and not _is_hidden(name) and not _NOT_SCORES.search(name):
            yield _file(Location(folder.fs, path), info)


def _walk(folder: Location) -> Iterator[tuple[str, dict[str, Any]]]:
    if not folder.is_local:
        yield from folder.fs.find(folder.path, detail=True).items()
        return
    # fsspec would pass over linked folders and those that it may not read, and so lose scores.
    with os.scandir(folder.path) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield (folder / entry.name).path, {}
            elif not _is_hidden(entry.name):
                yield from _walk(folder / entry.name)


def _is_hidden(relative_path: str) -> bool:
    return any(part.startswith(("_", ".")) and "=" not in part for part in relative_path.split("/"))


def _unfinished(folder: Location) -> InputError:
    return InputError(
        f"{folder}: is incomplete, since the command that writes it was interrupted or is still "
        "running. Let it finish, or run it again."
    )


def _file(location: Location, info: dict[str, Any], name: str | None = None) -> File:
    name = name or str(location)
    with reading(name):
        size = os.path.getsize(location.path) if location.is_local else info["size"]
    if size is None:
        raise InputError(f"{name}: the server does not tell its size. Download it first.")
    folders = [part.partition("=") for part in location.path.split("/")[:-1] if "=" in part]
    keys = {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, _, value in folders
    }
    return File(location, size, name, keys)
