"""Excel workbooks. A sheet holds a million rows at most, and is read by way of text in scratch."""

import io
import re
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.csv

from menagerie_scale.errors import InputError
from menagerie_scale.io.columns import SideOptions
from menagerie_scale.io.files import File, spool
from menagerie_scale.io.table import Table
from menagerie_scale.io.text.dialect import is_number
from menagerie_scale.io.text.lines import TextFile
from menagerie_scale.io.text.table import open_text
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location

_HEAD_ROWS = 20
_WITH_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?")


def recognises(file: File, start: bytes) -> bool:
    """Whether it is a zip archive, or in the older format of Office."""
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
        sheet = _chosen_sheet(book, file.name, options)
        load = partial(book.load_sheet, sheet, header_row=None, skip_rows=0)
        text, numbers = load(dtypes="string").to_arrow(), load(dtypes="float").to_arrow()
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{file.name}: is not a sound Excel workbook ({str(error).splitlines()[0]}). If it is "
            "a zip archive, unpack it; otherwise save it again."
        ) from None
    columns = [
        list(map(_in_full, cells.to_pylist(), values.to_pylist()))
        for cells, values in zip(text.columns, numbers.columns, strict=True)
    ]
    if options.decimal == "comma":  # It speaks of numbers typed as text. The others have points.
        columns = [list(map(_with_point, cells)) for cells in columns]
        options = replace(options, decimal="point")
    stream = io.BytesIO()
    no_header = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.table(columns, text.column_names), stream, no_header)
    stream.seek(0)
    copy = spool(stream, f"{file.name}, sheet {sheet!r}", scratch)
    table = open_text(TextFile(copy, "utf-8", None, line_word="row"), options, ",")
    return replace(table, kind=table.kind.replace("comma-separated text", f"Excel sheet {sheet!r}"))


def _in_full(cell: str | None, number: float | None) -> str:
    """The reader rounds numbers that it gives as text, and would turn the text 007 into 7."""
    if number is not None and cell and is_number(cell) and float(cell) != number:
        return repr(number)
    return (cell or "").replace("\n", " ")


def _with_point(cell: str) -> str:
    return cell.replace(".", "").replace(",", ".") if _WITH_DECIMAL_COMMA.fullmatch(cell) else cell


def _chosen_sheet(book: Any, name: str, options: ReadOptions) -> str:
    names: list[str] = book.sheet_names
    remedy = "Choose with --sheet"
    if (given := options.sheet) is not None:
        numbered = [sheet for at, sheet in enumerate(names, 1) if given == str(at)]
        found = [sheet for sheet in names if sheet.casefold() == given.casefold()] or numbered
        problem = f"has no sheet {given!r}"
    else:
        heads = {sheet: _head(book, sheet) for sheet in names}
        found = [sheet for sheet, rows in heads.items() if len(rows) > 1 and len(rows[0]) > 1]
        if isinstance(options, SideOptions):  # --sheet is for the scores.
            found = [s for s in found if any(map(options.are_named_in, heads[s]))] or found
            remedy = "Give --by a column that only one has, or save one by itself. Its sheets"
        problem = f"has {len(found)} sheets with a table"
        found = found or names
    if len(found) != 1:
        raise InputError(f"{name}: {problem}. {remedy}: {', '.join(map(repr, names))}.")
    return found[0]


def _head(book: Any, sheet: str) -> list[list[str]]:
    cells = book.load_sheet(sheet, header_row=None, n_rows=_HEAD_ROWS, dtypes="string").to_arrow()
    return [[cell or "" for cell in row.values()] for row in cells.to_pylist()]
