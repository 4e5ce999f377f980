"""The ids of an array's rows or columns, from a file of their own."""

import csv
import re

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import from_strings, is_list
from menagerie_scale.io.cells.ids import clean_ids
from menagerie_scale.io.columns import has_usual_name, listed, simplified
from menagerie_scale.io.files import File
from menagerie_scale.io.formats import hdf5, npy
from menagerie_scale.io.formats.arrays import arrow_type, to_arrow
from menagerie_scale.io.inputs.listing import find_files
from menagerie_scale.io.table import located_in
from menagerie_scale.io.text.dialect import split_rows
from menagerie_scale.io.text.lines import TextFile
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime

_PARTS = ("subject", "sample", "probe", "reference")
MOST_TITLES = 10
PARQUET_OR_ZIP = (b"PAR1", b"PK\x03\x04")
_SIGSET = re.compile(rb"<(\w+:)?biometric-signature")


def read_ids(
    path: str, count: int, what: str, options: ReadOptions, runtime: Runtime
) -> tuple[pa.Array, pa.Array | None]:
    """Read exactly `count` clean ids, and any samples beside them. `what` says what they label."""
    file, *others = find_files(path, runtime.scratch)
    if others:
        raise InputError(f"{path}: matches several files. Name the one that holds the ids.")
    start, samples = file.start(1 << 16), None
    if start.startswith(PARQUET_OR_ZIP) or hdf5.recognises(start):
        raise InputError(f"{file.name}: is neither text nor .npy. Save it with one id a line.")
    if start.startswith(npy.MAGIC):
        ids = _in_array(file)
    elif _SIGSET.search(start.replace(b"\0", b"")):
        ids, samples = _in_sigset(file)
    else:
        ids = _in_text(file, count, options.encoding)
    with located_in(f"{file.name}, entry"):
        ids = clean_ids(ids, "the list")
        samples = None if samples is None else clean_ids(samples, "its file-name")
    require_count(file.name, ids, count, what)
    return ids, samples


def require_count(name: str, ids: pa.Array, count: int, what: str) -> None:
    if len(ids) != count:
        first = f", starting with {listed(list(map(str, ids[:3].to_pylist())))}" if len(ids) else ""
        raise InputError(
            f"{name}: there are {len(ids):,} ids for the {count:,} {what}{first}. Give one id for "
            "each, in the same order."
        )


def _in_array(file: File) -> pa.Array:
    array = npy.open_array(file)
    if array is None or array.shape[1:] not in ((), (1,)):
        raise InputError(f"{file.name}: is no flat array of ids. Save them in one dimension.")
    is_column = is_list(arrow_type(array, file.name))
    return to_arrow(array).flatten() if is_column else to_arrow(array)


def _in_sigset(file: File) -> tuple[pa.Array, pa.Array]:
    """OpenBR gives a row or column to each presentation. Its signature's name is the subject."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(file.start(file.size))
    except ElementTree.ParseError as error:
        raise InputError(f"{file.name}: is no sound XML ({error}). Mend the sigset.") from None
    subjects, samples = [], []
    for signature in root:
        for presentation in signature.iterfind("{*}presentation"):
            subjects.append(signature.get("name", ""))
            samples.append(presentation.get("file-name") or presentation.get("name", ""))
    return from_strings(subjects), from_strings(samples)


def _in_text(file: File, count: int, encoding: str) -> pa.Array:
    rows = text_rows(file, encoding)
    above = len(rows) - count
    # An id may look like a name, so only the count shows a header, unless it is the plainest.
    is_plain = bool(rows) and any(simplified(cell) in ("subject", "subjectid") for cell in rows[0])
    header: list[str] = []
    if is_plain or 0 < above <= MOST_TITLES:
        at = 0 if is_plain else above - 1
        if any(has_usual_name(cell, part) for cell in rows[at] for part in _PARTS):
            header, rows = rows[at], rows[at + 1 :]
    filled = sorted({at for row in rows for at, cell in enumerate(row) if cell}) or [0]
    named = ([at for at, name in enumerate(header) if has_usual_name(name, p)] for p in _PARTS)
    best_named = next((columns for columns in named if columns), filled)
    column, *others = filled if len(filled) == 1 else best_named
    if others:
        raise InputError(
            f"{file.name}: has several columns, as in {listed(max(rows, key=len))}. Keep one, or "
            "add a header that calls one 'subject'. If this is one id, put each in double quotes."
        )
    return from_strings([row[column] if column < len(row) else "" for row in rows])


def text_rows(file: File, encoding: str) -> list[list[str]]:
    lines = ["" if line.startswith("# ") else line for line in TextFile.of(file, encoding).lines()]
    half = sum(map(bool, lines)) / 2
    # Blanks part nothing here, since names hold them.
    delimiter = next((d for d in "\t;," if sum(d in line for line in lines) > half), "\0")
    try:
        return [row.cells for row in split_rows(lines, delimiter, strict=True)]
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {error.args[0] + 1}: its quotes do not pair up, or it is too long "
            f"({error.args[1]}). Give one id a line."
        ) from None
