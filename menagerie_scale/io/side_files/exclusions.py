"""The subjects and samples that --exclude lists."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from menagerie_scale.errors import InputError, redact
from menagerie_scale.io.arrow import from_strings, one_array
from menagerie_scale.io.cells.ids import cell_texts
from menagerie_scale.io.cells.spelling import as_subjects
from menagerie_scale.io.columns import USUAL_NAMES, SideOptions, listed, simplified
from menagerie_scale.io.files import File
from menagerie_scale.io.formats.detection import open_file
from menagerie_scale.io.formats.parquet import ParquetTable
from menagerie_scale.io.inputs.listing import find_files
from menagerie_scale.io.side_files.id_lists import MOST_TITLES, PARQUET_OR_ZIP, text_rows
from menagerie_scale.io.side_files.tables import read_table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location

_HEADINGS = {
    "subject": USUAL_NAMES["subject"][0],
    "sample": frozenset().union(*USUAL_NAMES["sample"]),
    "either": USUAL_NAMES["subject"][-1] - {"y"} | {"exclude", "excluded"},
}


class Exclusion(NamedTuple):
    """A subject, a sample, one subject's sample, or an id that may be either. The rest are ""."""

    subject: str = ""
    sample: str = ""
    either: str = ""


def read_exclusions(given: Any, options: ReadOptions, scratch: Location) -> list[Exclusion]:
    """`given` is a file or folder, a tuple of ids, or a frame."""
    if isinstance(given, tuple):
        found = [Exclusion(either=each) for each in given]
    elif isinstance(given, str | os.PathLike):
        found = [
            each
            for file in find_files(given, scratch)
            for each in _in_rows(_rows(file, options, scratch), redact(file.name))
        ]
    else:
        table = read_table(given, options)
        found = _in_rows(
            [table.column_names, *_cells(list(map(one_array, table.columns)))],
            "The table of --exclude",
        )
    columns = (from_strings([each[at] for each in found]) for at in range(len(Exclusion._fields)))
    spelled = _cells([as_subjects(ids, loose=False) for ids in columns])
    return [Exclusion(*cells) for cells in spelled if any(cells)]


def _cells(columns: Sequence[pa.Array]) -> list[list[str]]:
    texts = (cell_texts(column, "a column").to_pylist() for column in columns)
    return [list(row) for row in zip(*texts, strict=True)]


def _rows(file: File, options: ReadOptions, scratch: Location) -> list[list[str]]:
    """Return the cells of every row, with any header."""
    if not file.size:
        raise InputError(f"{file.name}: the file is empty. List the ids, or leave out --exclude.")
    if not file.start(4).startswith(PARQUET_OR_ZIP):
        return text_rows(file, options.encoding)
    table = open_file(file, SideOptions(), scratch)
    by_chunk = table.read_all(range(len(table.names)), lambda chunk: _cells(chunk.fields))
    rows = [row for some in by_chunk for row in some]
    # A workbook's first cell may be an id, but the name of a Parquet column is none.
    is_only_a_name = isinstance(table, ParquetTable) and not _headed(list(table.names))
    return [list(table.names), *rows] if table.has_header and not is_only_a_name else rows


def _in_rows(rows: list[list[str]], name: str) -> list[Exclusion]:
    for at, row in enumerate(rows[: MOST_TITLES + 1]):
        if columns := _headed(row):
            return [
                Exclusion(**{kind: cells[c] for kind, c in columns.items() if c < len(cells)})
                for cells in rows[at + 1 :]
                if cells != row
            ]
    if len({at for row in rows for at, cell in enumerate(row) if cell}) > 1:
        raise InputError(
            f"{name}: has several columns, as in {listed(max(rows, key=len))}. Give one id a line, "
            "or add a header that calls a column 'subject' or 'sample'."
        )
    return [Exclusion(either="".join(row)) for row in rows]


def _headed(row: list[str]) -> dict[str, int]:
    """Return the column for each field of `Exclusion`, if the row is a header."""
    columns = {
        kind: at
        for kind, names in _HEADINGS.items()
        for at, cell in reversed(list(enumerate(row)))
        if simplified(cell) in names
    }
    if len(columns) > 1:
        columns.pop("either", None)
    return columns
