"""Delimited text. A plain file is parsed in ranges of bytes, side by side."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import is_list
from menagerie_scale.io.cells.numbers import DecimalMark, Marker, parse_lists
from menagerie_scale.io.files import File
from menagerie_scale.io.model import Partition
from menagerie_scale.io.table import WINDOW_ROWS, Chunk, Column, Table, converted
from menagerie_scale.io.text.dialect import DELIMITERS, Dialect, is_number, sniff
from menagerie_scale.io.text.lfw import open_pairs
from menagerie_scale.io.text.lines import TextFile
from menagerie_scale.io.text.parsing import Parser
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location

MOST_COLUMNS = 2_000_000
RANGE_BYTES = 16 << 20
_BLOCK_BYTES = 2 << 20
_HEAD_LINES = 120
_HEAD_BYTES = 1 << 20
_KEPT_CELLS = 256
_USUAL_COMPRESSION = 5
_PERHAPS_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(kw_only=True)
class TextTable(Table):
    is_text = True
    text: TextFile
    options: ReadOptions
    dialect: Dialect
    start: int
    """The offset of the first row."""
    row_bytes: float

    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        text, dialect, size = self.text, self.dialect, self.text.file.size
        if not dialect.rows:
            return []
        if len(numbers) == 1 and is_list(self.types[numbers[0]]):
            as_lists = partial(converted, partial(_with_lists, self.options.missing_score))
            return [part.through(as_lists) for part in self.stored_slices([*fields, *numbers], [])]
        parser = Parser(
            text,
            dialect.delimiter,
            len(self.names),
            (dialect.header or [])[:16],
            list(fields),
            np.array(numbers, np.int32),
            self._decimal_mark(numbers),
            self.options.missing_score,
        )
        read = partial(_read, parser, self.row_bytes, dialect.has_line_breaks_in_cells)
        if not text.can_seek or dialect.has_line_breaks_in_cells:
            unpacked = size * (_USUAL_COMPRESSION if text.compression else 1)
            rows = 1 + int(unpacked / self.row_bytes)
            return [Partition(partial(read, self.start, None), rows, is_exact=False)]
        count = math.ceil((size - self.start) / max(RANGE_BYTES, int(4 * self.row_bytes)))
        windows = int((size - self.start) / (WINDOW_ROWS * self.row_bytes))
        step = math.ceil((size - self.start) / max(count, min(windows, self.least_slices)))
        rows = 1 + int(step / self.row_bytes)
        starts = range(self.start, size, step)
        return [
            Partition(partial(read, start, start + step), rows, is_exact=False) for start in starts
        ]

    def peek(self, fields: Sequence[Column], rows: int = 4096) -> list[list[str]]:
        kept = self.dialect.rows[:rows]
        places = [at for at in fields if isinstance(at, int)]
        is_at_hand = len(kept) == rows and all(len(row) == len(self.names) for row in kept)
        if is_at_hand and len(places) == len(fields):
            return [[row[at].strip() for row in kept] for at in places]
        return super().peek(fields, rows)

    def _decimal_mark(self, numbers: Sequence[int]) -> DecimalMark:
        if self.options.decimal != "auto":
            return DecimalMark("." if self.options.decimal == "point" else ",", is_stated=True)
        cells = (
            row[at] for row in self.dialect.rows for at in numbers[:_KEPT_CELLS] if at < len(row)
        )
        marked = [cell for cell in cells if ("." in cell or "," in cell) and is_number(cell)]
        usual = "," if self.dialect.delimiter == ";" else "."
        for cell in marked:
            if not _PERHAPS_GROUPED.fullmatch(cell):
                mark = max(".,", key=cell.rfind)
                if cell.count(mark) > 1:  # It parts thousands, so the other is the decimal mark.
                    return DecimalMark("," if mark == "." else ".", is_stated=True)
                return DecimalMark(mark)
        for cell in marked:
            if usual not in cell:
                raise InputError(
                    f"{self.name}: the number {cell} may have a decimal mark or a thousands "
                    "separator. Name the decimal mark: --decimal point or --decimal comma."
                )
        return DecimalMark(usual)


def _read(
    parser: Parser,
    row_bytes: float,
    keep_quotes_whole: bool,
    start: int,
    stop: int | None,
    *,
    batch_rows: int,
) -> Iterator[Chunk]:
    size = int(min(max(0.9 * batch_rows * row_bytes, 4096), _BLOCK_BYTES))
    blocks = parser.text.blocks(size, start, stop, keep_quotes_whole=keep_quotes_whole)
    with closing(blocks):
        for offset, block in blocks:
            chunk = parser.parse(offset, block)
            yield from (chunk.slice(top, batch_rows) for top in range(0, chunk.rows, batch_rows))


def _with_lists(missing: Marker, chunk: Chunk) -> Chunk:
    return Chunk(chunk.fields[:-1], [parse_lists(chunk.fields[-1], missing)], chunk.place)


def _head(text: TextFile) -> list[str]:
    """The first lines with their ends, passing over any number of blank ones and comments."""
    lines: list[str] = []
    filled = size = 0
    with closing(text.blocks(32 << 10)) as blocks:
        for offset, block in blocks:
            for at, line in enumerate(io.StringIO(block.decode(), newline="")):
                if len(line) > MOST_COLUMNS and _cells_in(line) > MOST_COLUMNS:
                    raise InputError(
                        f"{text.place(offset, at)}: the row has more than the limit of "
                        f"{MOST_COLUMNS:,} columns. Check its line ends, or use Parquet or .npy."
                    )
                lines.append(line)
                if line.strip(' \t\r\n,;"')[:1] not in ("", "#") or len(lines) > 100_000:
                    filled += 1
                size += len(line)
                if filled >= _HEAD_LINES or (size > _HEAD_BYTES and filled >= 4):
                    return lines
    return lines


def _cells_in(line: str) -> int:
    return 1 + (max(map(line.count, "\t;,|")) or len(line.split(None, MOST_COLUMNS)) - 1)


def recognises(file: File, start: bytes) -> bool:
    return True


def open_table(file: File, options: ReadOptions, scratch: Location) -> Table:
    table = open_text(TextFile.of(file, options.encoding), options)
    if table.dialect.rows and options.format == "auto":
        last_row, delimiter = table.dialect.rows[-1], table.dialect.delimiter
        return open_pairs(table.text, delimiter, last_row, options.missing_score) or table
    return table


def open_text(text: TextFile, options: ReadOptions, delimiter: str | None = None) -> TextTable:
    lines = _head(text)
    unmarked = [line.removeprefix("\ufeff") for line in lines]
    dialect = sniff(unmarked, options, delimiter)
    if dialect is None:
        raise InputError(f"{text.file.name}: holds no rows. Write it again, or leave it out.")
    width = len(dialect.types)
    row_lines = lines[dialect.first_line :]
    kind = f"{DELIMITERS[dialect.delimiter]}-separated text"
    if not dialect.header:
        kind += " without a header"
    if dialect.titles:
        kind += f" below {dialect.titles} line(s) of title"
    kept = [row[:_KEPT_CELLS] for row in dialect.rows[: max(4, _KEPT_CELLS // width)]]
    return TextTable(
        name=text.file.name,
        kind=kind,
        names=tuple(dialect.header or [""] * width),
        types=dialect.types,
        has_header=dialect.header is not None,
        first_row=dialect.rows[0] if dialect.rows else (),
        text=text,
        options=options,
        dialect=replace(dialect, rows=kept),
        start=len("".join(lines[: dialect.first_line]).encode()),
        row_bytes=max(1, sum(map(len, row_lines)) / max(1, len(row_lines))),
    )
