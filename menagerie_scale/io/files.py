"""A file as it was when it was listed, and the errors of reading one."""

import os
import platform
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from lzma import LZMAError
from typing import IO, Any
from urllib.parse import unquote
from uuid import uuid4

import pyarrow as pa

from menagerie_scale.errors import InputError, MenagerieError, RunError
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import naming_outages

MANIFEST = "_manifest.json"
# What Hive, DuckDB, Trino and Dask call the folder of the rows that lack a value.
_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL", "null", "nan", "<NA>")
_VERSION_MARKS = ("size", "ETag", "etag", "generation", "mtime")


@dataclass(frozen=True)
class File:
    location: Location
    size: int
    name: str
    """What messages call it. Standard input is not called by its place in scratch."""
    keys: dict[str, str | None] = field(default_factory=dict, compare=False)
    version: dict[str, Any] = field(default_factory=dict, compare=False)
    """Marks that change when the file does. Our own copies in scratch need none."""
    origin: int = field(default=0, compare=False)
    """Which of the things that the user named led to it."""

    @classmethod
    def at(
        cls, location: Location, info: Mapping[str, Any] | None = None, name: str | None = None
    ) -> "File":
        """`info` is what a listing has already told of a remote file."""
        name = name or str(location)
        with reading(name):
            version = _version(location, info)
        if "size" not in version:
            raise InputError(f"{name}: the server does not tell its size. Download it first.")
        folders = [part.partition("=") for part in location.path.split("/")[:-1] if "=" in part]
        keys = {
            unquote(key): None if value in _NO_VALUE else unquote(value)
            for key, _, value in folders
        }
        return cls(location, version["size"], name, keys, version)

    @property
    def identity(self) -> str:
        """A key that is the same for two names of one file."""
        location = self.location
        return os.path.realpath(location.path) if location.is_local else str(location)

    @contextmanager
    def open(self, *, sequential: bool = False) -> Iterator[Any]:
        """A binary stream that can seek. Only a sequential one reads ahead.

        It is an error if the file has changed since it was listed. A reader that is closed early
        is not checked, since Python may close it at a moment when nobody can catch an error.
        """
        try:
            if self.location.is_local:
                stream = pa.OSFile(self.location.path)
            else:
                cache_type = "readahead" if sequential else "none"
                stream = self.location.open(block_size=8 << 20, cache_type=cache_type)
            with stream:
                # S3 serves a stream only the version that it opened, which saves asking again.
                if is_pinned := "ETag" in getattr(stream, "details", ()):
                    self.require_unchanged(stream.details)
                yield stream
        except Exception:
            self.require_unchanged()  # A change would explain the error.
            raise
        if not is_pinned:
            self.require_unchanged()

    def require_unchanged(self, info: Mapping[str, Any] | None = None) -> None:
        if not self.version:
            return
        with reading(self.name):
            now = _version(self.location, info)
        if any(now.get(mark, value) != value for mark, value in self.version.items()):
            raise InputError(
                f"{self.name}: changed while it was being read, so the figures would mix two "
                "versions. Run again once nothing writes to it."
            )

    def start(self, size: int) -> bytes:
        with reading(self.name), self.open() as stream:
            return bytes(stream.read(min(size, self.size)))


def _version(location: Location, info: Mapping[str, Any] | None) -> dict[str, Any]:
    if location.is_local:
        status = os.stat(location.path)
        # Another machine may have a copy, which can keep the time of writing but not of creation.
        own_mark = f"ctime on {platform.node()}"
        return {"size": status.st_size, "mtime": int(status.st_mtime), own_mark: status.st_ctime_ns}
    info = info or location.fs.info(location.path)
    return {mark: info[mark] for mark in _VERSION_MARKS if info.get(mark) is not None}


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the errors of file systems and decoders into the user's message."""
    try:
        with naming_outages(name):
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


def spool(stream: IO[bytes], name: str, scratch: Location, stored_as: str | None = None) -> File:
    """Keep what can be read only once, since an audit reads more than once."""
    location = scratch / (stored_as or f"input-{uuid4().hex}")
    try:
        with location.open("wb") as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)
            return File(location, copy.tell(), name)
    except OSError as error:
        raise RunError(
            f"{name} could not be copied to {scratch}: {error.strerror or error}. Free some "
            "space, or name another place with --scratch."
        ) from None
