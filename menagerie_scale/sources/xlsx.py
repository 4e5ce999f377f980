"""Excel workbooks. A sheet holds a million rows at most, and is read by way of text in scratch."""

import io
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.csv

from menagerie_scale.arrow import from_strings
from menagerie_scale.errors import InputError
from menagerie_scale.options import ReadOptions
from menagerie_scale.sources.dialect import is_number
from menagerie_scale.sources.files import File, spool
from menagerie_scale.sources.lines import TextFile
from menagerie_scale.sources.table import Table
from menagerie_scale.sources.text import open_text
from menagerie_scale.storage import Location


def recognises(file: File, start: bytes) -> bool:
    """A zip archive, or the older format of Office."""
    return start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def open_table(file: File, options: ReadOptions, scratch: Location) -> Table:
    try:
        import fastexcel
    except ImportError:
        raise InputError(
            f"{file.name}: reading a workbook needs the xlsx extra. Run pip install "
            "'menagerie-scale[xlsx]', or save the sheet as CSV."
        ) from None
    try:
        book = fastexcel.read_excel(file.start(file.size))
        sheet = _chosen_sheet(book, file.name, options.sheet)
        text, numbers = (
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_arrow()
            for dtype in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{file.name}: is not a sound Excel workbook ({str(error).splitlines()[0]}). If it is "
            "a zip archive, unpack it; otherwise save it again."
        ) from None
    columns = list(map(_in_full, text.columns, numbers.columns))
    stream = io.BytesIO()
    no_header = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.Table.from_arrays(columns, text.column_names), stream, no_header)
    stream.seek(0)
    copy = spool(stream, f"{file.name}, sheet {sheet!r}", scratch)
    table = open_text(TextFile(copy, "utf-8", None, line_word="row"), options, ",")
    return replace(table, kind=table.kind.replace("comma-separated text", f"Excel sheet {sheet!r}"))


def _in_full(text: pa.Array, numbers: pa.Array) -> pa.Array:
    """The reader rounds numbers that it gives as text, and would turn the text 007 into 7."""
    return from_strings(
        [
            repr(number)
            if number is not None and cell and is_number(cell) and float(cell) != number
            else (cell or "").replace("\n", " ")
            for cell, number in zip(text.to_pylist(), numbers.to_pylist(), strict=True)
        ]
    )


def _chosen_sheet(book: Any, name: str, given: str | None) -> str:
    names: list[str] = book.sheet_names
    if given is not None:
        numbered = [sheet for at, sheet in enumerate(names, 1) if given == str(at)]
        found = [sheet for sheet in names if sheet.casefold() == given.casefold()] or numbered
        problem = f"has no sheet {given!r}"
    else:
        sheets = {sheet: book.load_sheet(sheet, header_row=None) for sheet in names}
        found = [sheet for sheet, cells in sheets.items() if cells.width > 1 < cells.height]
        problem = f"has {len(found)} sheets with a table"
    if len(found) != 1:
        raise InputError(f"{name}: {problem}. Choose with --sheet: {', '.join(map(repr, names))}.")
    return found[0]
