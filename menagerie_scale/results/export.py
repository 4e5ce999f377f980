"""The subject table as CSV."""

from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from menagerie_scale.io.folders import publish
from menagerie_scale.runtime.location import Location

# Apostrophes that are already there get one more, so that no two ids become one.
_FORMULA = r"^('*[=+\-@\t\r\n])"


def export_csv(subjects: pa.Table, file: Location) -> None:
    publish(file.parent, {file.name: partial(_write, subjects)})


def _write(subjects: pa.Table, stream: BinaryIO) -> None:
    columns = [_as_text(column) for column in subjects.columns]
    csv.write_csv(pa.Table.from_arrays(columns, subjects.column_names), stream)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if pa.types.is_primitive(column.type):
        return column
    return pc.replace_substring_regex(column.cast(pa.large_string()), _FORMULA, r"'\1")
