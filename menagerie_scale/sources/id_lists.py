"""The ids of an array's rows or columns, from a file of their own."""

import pyarrow as pa

from menagerie_scale.arrow import from_strings
from menagerie_scale.errors import InputError
from menagerie_scale.sources import npy
from menagerie_scale.sources.arrays import to_arrow
from menagerie_scale.sources.columns import has_usual_name
from menagerie_scale.sources.files import File, find_files
from menagerie_scale.sources.ids import clean_ids
from menagerie_scale.sources.lines import TextFile
from menagerie_scale.sources.table import located_in
from menagerie_scale.storage import Location


def read_ids(path: str, count: int, what: str, encoding: str, scratch: Location) -> pa.Array:
    """Exactly `count` clean ids, one a line or in a .npy file. `what` says what they label."""
    file, *others = find_files(path, scratch)
    if others:
        raise InputError(f"{path}: matches several files. Name the one that holds the ids.")
    if file.start(len(npy.MAGIC)) == npy.MAGIC:
        array = npy.open_array(file)
        ids = to_arrow(array) if array is not None and len(array.shape) == 1 else from_strings([])
    else:
        ids = _lines(file, count, encoding)
    require_count(file.name, ids, count, what)
    with located_in(f"{file.name}, entry"):
        return clean_ids(ids, "the list")


def require_count(name: str, ids: pa.Array, count: int, what: str) -> None:
    if len(ids) != count:
        raise InputError(
            f"{name}: there are {len(ids):,} ids for the {count:,} {what}. Give one id for each, "
            "in the same order."
        )


def _lines(file: File, count: int, encoding: str) -> pa.Array:
    lines = (
        line.removeprefix("\ufeff").strip()
        for _, block in TextFile.of(file, encoding).blocks(1 << 20)
        for line in block.decode().split("\n")
    )
    ids = [_unquoted(line) for line in lines if line and not line.startswith("# ")]
    parts = ("subject", "sample", "probe", "reference")
    has_header = len(ids) == count + 1 and any(has_usual_name(ids[0], part) for part in parts)
    return from_strings(ids[has_header:])


def _unquoted(line: str) -> str:
    is_quoted = len(line) > 1 and line[0] == line[-1] == '"'
    return line[1:-1].replace('""', '"') if is_quoted else line
