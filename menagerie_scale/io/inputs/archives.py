"""Zip and tar archives, unpacked into scratch, where they are read like any folder."""

import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from types import SimpleNamespace
from typing import IO, Any
from uuid import NAMESPACE_URL, uuid5

from menagerie_scale.errors import InputError
from menagerie_scale.io.files import File, reading, spool
from menagerie_scale.io.text.lines import TAR, unpacked
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import retried
from menagerie_scale.runtime.scratch import require_space

ENDING = re.compile(r"(?i)\.(zip|tar(\.(gz|bz2|xz|zst))?|tgz|tbz2?|txz)(?=/|$)")
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}
"""Workbooks are zip files too, and have one of these."""
_PIECE_BYTES = 1 << 16

Members = Iterator[tuple[str, IO[bytes]]]


@retried
def unpack(file: File, scratch: Location) -> Location | None:
    """Return the folder that now holds an archive's files, or None for any other file."""
    with closing(unpacked(file, tarfile.BLOCKSIZE)) as pieces:
        start = next(pieces, b"")
    if re.match(TAR, start, re.DOTALL):
        members = _tar_members(file)
    elif start.startswith(b"PK\x03\x04") and _is_zip_archive(file):
        members = _zip_members(file, scratch)
    else:
        return None
    # An archive is unpacked once, so a side file within it is known not to be scores.
    folder = scratch / f"archive-{uuid5(NAMESPACE_URL, file.identity).hex}"
    mark_of_success = scratch / f"{folder.name}.whole"
    if mark_of_success.exists():
        return folder
    folder.fs.makedirs(folder.path, exist_ok=True)
    given_names: dict[str, str] = {}
    try:
        with reading(file.name):
            for given, stream in members:
                if given_names.setdefault(name := _inner_name(given), given) != given:
                    raise InputError(
                        f"{file.name}: {given!r} and {given_names[name]!r} would be one file. "
                        "Pack them under different names."
                    )
                location = folder / name
                folder.fs.makedirs(location.parent.path, exist_ok=True)
                spool(stream, f"{file.name}/{name}", location.parent, location.name)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file.name}: the archive is damaged or cut short ({error}). Copy or pack it again."
        ) from None
    mark_of_success.fs.pipe_file(mark_of_success.path, b"")
    return folder


def _inner_name(given: str) -> str:
    """Drop what could lead out of the folder: a root, and any `..` that is left."""
    return posixpath.normpath("/" + given.replace("\\", "/")).lstrip("/")


def _is_zip_archive(file: File) -> bool:
    try:
        with reading(file.name), file.open() as stream, zipfile.ZipFile(stream) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile:
        return bool(ENDING.search(file.location.name))  # Its own reader will name the damage.
    if any(name.endswith("/data.pkl") for name in names):
        raise InputError(
            f"{file.name}: is a PyTorch file, and unpickling it could run any code. Save its "
            "tensors with numpy.savez. Then move it out of the sources."
        )
    return _DOCUMENT_PARTS.isdisjoint(names) and not all(name.endswith(".npy") for name in names)


def _zip_members(file: File, scratch: Location) -> Members:
    with file.open(sequential=True) as stream, zipfile.ZipFile(stream) as archive:
        require_space(scratch, sum(member.file_size for member in archive.infolist()))
        links = {}
        for member in archive.infolist():
            try:
                contents = archive.open(member)
            except RuntimeError:
                raise InputError(
                    f"{file.name}: {member.filename!r} is encrypted, or packed by a rare method. "
                    "Unpack the archive, and name the folder."
                ) from None
            if stat.S_ISLNK(member.external_attr >> 16):
                links[member.filename] = contents.read(_PIECE_BYTES).decode(errors="replace")
            elif not member.filename.endswith(("/", "\\")):
                yield member.filename, contents
        _require_targets(file, links, archive.namelist())


def _tar_members(file: File) -> Members:
    with closing(unpacked(file, _PIECE_BYTES)) as pieces:
        stream: Any = SimpleNamespace(read=lambda size: next(pieces, b""))
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_PIECE_BYTES) as archive:
            for member in archive:
                if member.isfile() and (contents := archive.extractfile(member)):
                    yield member.name, contents
            # The library takes a damaged or missing header for the end, which is only zeros.
            rest = iter(partial(archive.fileobj.read, _PIECE_BYTES), b"")
            if {piece.strip(b"\0")[:1] for piece in rest} != {b""}:
                raise tarfile.ReadError("its end is missing")
            links = {member.name: member.linkname for member in archive if member.issym()}
            _require_targets(file, links, archive.getnames())


def _require_targets(file: File, links: dict[str, str], names: list[str]) -> None:
    """No link is ever made. What it leads to counts once anyway, if the archive holds that."""
    held = set(map(posixpath.normpath, names))
    for name, target in links.items():
        if posixpath.normpath(posixpath.join(posixpath.dirname(name), target)) not in held:
            raise InputError(
                f"{file.name}: {name!r} is a link to {target!r}, which the archive does not hold. "
                "Pack the file itself, as `tar -h` does, or leave the link out."
            )
