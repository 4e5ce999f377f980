"""How the product tells the files that it wrote from its users' files, copies and edits.

A figure or a page carries a seal: a hash of its name and its contents. The other files carry only
a mark of their kind.
"""

import hashlib
import re
import zlib
from pathlib import PurePosixPath

from menagerie_scale.runtime.location import Location

MARK = "menagerie-scale/audit"
SEALED_MARK = f"{MARK} sealed"
"""A file that holds this needs a true seal. Those of the first release have only the mark."""
ERRORS_MARK = f"{MARK}-errors"
FUSION_MARK = f"{MARK}-fusion"
FORMATS = {
    "audit.json": MARK,
    "comparison.json": f"{MARK}-comparison",
    "identification.json": f"{MARK}-identification",
    "improvements.json": f"{MARK}-improvements",
}
"""The JSON file that each kind of result folder holds, and the format that it states."""

_END_BYTES = 1 << 16
_CSV_START = b'"subject_id","genuine_count",'
_ERRORS_START = b'"error","probe_subject_id",'
_SEAL_BEFORE = {
    ".png": b"\0\0\0\0IEND",
    ".pdf": b"startxref",
    ".svg": b"</svg>",
    ".html": b"</html>",
}
_DIGEST = re.compile(rf"{SEALED_MARK} ([0-9a-f]{{64}})".encode())


def takes_seal(name: str) -> bool:
    return PurePosixPath(name).suffix in _SEAL_BEFORE


def sealed(name: str, contents: bytes) -> list[bytes | memoryview]:
    """Return the contents in pieces, with a comment near the end that no viewer shows."""
    suffix = PurePosixPath(name).suffix
    digest = hashlib.sha256(name.encode() + b"\0")
    digest.update(contents)
    at, view = contents.rfind(_SEAL_BEFORE[suffix]), memoryview(contents)
    return [view[:at], _comment(suffix, digest.hexdigest().encode()), view[at:]]


def _comment(suffix: str, digest: bytes) -> bytes:
    text = SEALED_MARK.encode() + b" " + digest
    if suffix == ".png":
        chunk = b"tEXtComment\0" + text
        return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return b"%" + text + b"\n" if suffix == ".pdf" else b"<!-- " + text + b" -->"


def has_true_seal(file: Location) -> bool:
    """Whether the file has the name and the contents with which it was written."""
    if not (takes_seal(file.name) and (found := _DIGEST.search(_ends(file)))):
        return False
    contents: bytes = file.fs.cat_file(file.path)
    comment = _comment(PurePosixPath(file.name).suffix, found[1])
    return comment in contents and sealed(file.name, contents.replace(comment, b""))[1] == comment


def is_marked(file: Location) -> bool:
    """Whether the file came from the product, though it may since have been copied or changed."""
    ends = _ends(file)
    return ends.startswith((_CSV_START, _ERRORS_START)) or MARK.encode() in ends


def is_export(file: Location) -> bool:
    """A CSV file has no room for a mark. A spreadsheet that saves it again drops these quotes."""
    return _ends(file).startswith(_CSV_START)


def is_error_list(file: Location) -> bool:
    ends = _ends(file)
    return ends.startswith(_ERRORS_START) or ERRORS_MARK.encode() in ends


def is_ours(file: Location) -> bool:
    """Whether a file of a result folder is, as far as it shows, just as it was written."""
    ends = _ends(file)
    if file.name in FORMATS:
        return f'"{FORMATS[file.name]}"'.encode() in ends
    if takes_seal(file.name) and SEALED_MARK.encode() in ends:
        return has_true_seal(file)
    return MARK.encode() in ends


def _ends(file: Location) -> bytes:
    if not file.is_file():
        return b""
    with file.open() as stream:
        head: bytes = stream.read(_END_BYTES)
        stream.seek(max(0, file.fs.size(file.path) - _END_BYTES))
        tail: bytes = stream.read()
    return head + tail
