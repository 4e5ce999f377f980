"""Paths and URLs as fsspec sees them."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem

from menagerie_scale.errors import InputError, redact
from menagerie_scale.runtime.outages import raise_if_outage


@dataclass(frozen=True)
class Location:
    """A file or folder on any file system. Printing one never shows credentials."""

    fs: Any = field(repr=False)
    path: str

    @classmethod
    def of(cls, url: str | os.PathLike[str]) -> "Location":
        url = os.fspath(url)
        protocol, _, rest = url.partition("://")
        login = {}
        # s3fs takes the key and secret of s3://key:secret@bucket only as keywords.
        if protocol in ("s3", "s3a") and redact(url) != url:
            address = redact(url).partition("://")[2]
            values = map(unquote, rest.removesuffix(f"@{address}").split(":", 1))
            login = dict(zip(("key", "secret"), values, strict=False))
            url = f"{protocol}://{address}"
        try:
            # Listings are not cached, because other processes write where we read.
            fs, path = fsspec.core.url_to_fs(url, use_listings_cache=False, **login)
        except (ImportError, ValueError) as error:
            raise InputError(
                f"{url}: cannot be reached: {error}. Check the URL; for S3, install the s3 extra."
            ) from None
        return cls(fs, path)

    @property
    def is_local(self) -> bool:
        # A cache in front of a remote store claims `local_file` too.
        return isinstance(self.fs, LocalFileSystem)

    @property
    def is_s3(self) -> bool:
        return "s3" in self.fs.protocol

    @property
    def name(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(self.fs, self.path.rstrip("/").rpartition("/")[0] or "/")

    def exists(self) -> bool:
        return bool(self.fs.exists(self.path))

    def is_file(self) -> bool:
        """Unlike `fs.isfile`, this does not take an outage for the file's absence."""
        if self.is_local:
            return bool(self.fs.isfile(self.path))
        try:
            return bool(self.fs.info(self.path)["type"] == "file")
        except Exception as error:  # Each file system has errors of its own.
            raise_if_outage(self, error)
            return False

    def open(self, mode: str = "rb", **options: Any) -> Any:
        return self.fs.open(self.path, mode, **options)

    def __truediv__(self, name: str) -> "Location":
        return Location(self.fs, f"{self.path.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return self.path if self.is_local else redact(self.fs.unstrip_protocol(self.path))
