"""A block of delimited lines as columns.

Arrow parses the blocks. One that it refuses is gone through line by line with Python's `csv`, which
either finds the bad line or shows that the block was only untidy.
"""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import (
    from_bytes,
    from_numpy,
    from_strings,
    is_list,
    one_array,
    text_buffers,
    values_of,
)
from menagerie_scale.io.cells.ids import as_text
from menagerie_scale.io.cells.numbers import DecimalMark, Marker, failure_words, parse_numbers
from menagerie_scale.io.table import BadCell, Chunk, located_by
from menagerie_scale.io.text.dialect import BLANKS, DELIMITERS, Row, is_word, split_rows
from menagerie_scale.io.text.lines import TextFile

_WIDE = 256
"""Beyond this many columns, the cost of each to Arrow's CSV reader exceeds that of its cells."""
_DOS_END_OF_FILE = "\x1a"
_NO_TEMPLATE = re.compile(rb"(?m)^(\S+ \d+ \S+ 0)  (\S+)")
_TAB_AS_BLANK = bytes.maketrans(b"\t", b" ")

_Columns: TypeAlias = tuple[list[pa.Array], list[pa.Array]]
"""The `fields` and the `numbers` of a chunk."""


@dataclass(frozen=True)
class Parser:
    text: TextFile
    delimiter: str
    width: int
    header_start: list[str]
    """The first names of the header, which files that were joined end to end repeat."""
    fields: list[int]
    numbers: NDArray[np.int32]
    decimal_mark: DecimalMark
    missing: Marker

    def parse(self, offset: int, block: bytes) -> Chunk:
        block = block.removeprefix(codecs.BOM_UTF8)
        if self.delimiter == BLANKS and self.header_start[3:5] == ["isAssigned", "templateId"]:
            # NIST's 1:N driver may write no id at all in a row that holds no candidate.
            block = _NO_TEMPLATE.sub(rb"\1 NA \2", block) if b" 0  " in block else block
        place = partial(self._place, offset, block)
        # A spreadsheet pads a note with empty cells, which Arrow would take for failures.
        empty_cell = 2 * self.delimiter.encode()
        may_hold_notes = b"#" in block and (empty_cell in block or b'""' in block)
        columns = None if may_hold_notes else self._by_arrow(block)
        if columns is None:
            columns = self._by_arrow(self._without_notes(block))
        if columns is None:
            with located_by(place):
                columns = self._line_by_line(offset, block)
        return Chunk(*columns, place)

    def _by_arrow(self, block: bytes) -> _Columns | None:
        """Return None unless every line is a sound row."""
        with suppress(pa.ArrowInvalid, BadCell):
            if self.delimiter == BLANKS:
                block = _with_single_blanks(block)
            columns = self._split_wide(block) if self.width > _WIDE else self._read_csv(block)
            if block and self._has_only_rows(*columns):
                return columns
        return None

    def _without_notes(self, block: bytes) -> bytes:
        """Drop blank rows, notes and repeated headers, so that the rest can be read quickly."""

        def unless_passed_over(line: re.Match[bytes]) -> bytes:
            with suppress(csv.Error):
                rows = split_rows([line[0][1:].decode()], self.delimiter, strict=True)
                if all(self._is_passed_over(row.cells) for row in rows):
                    return b""
            return line[0]

        starts = [b"#", *(re.escape(name.encode()) for name in self.header_start[:1] if name)]
        empty = rb'[ \t\r"%b]*(?=\n)' % re.escape(self.delimiter.encode())
        unusual = rb'\n(?:%b|"?(?:%b)[^\n]*)' % (empty, b"|".join(starts))
        return re.sub(unusual, unless_passed_over, b"\n" + block)[1:]

    def _read_csv(self, block: bytes) -> _Columns:
        is_quoted = b'"' in block
        may_pad_quotes = is_quoted and self.delimiter != BLANKS and b" " in block
        if may_pad_quotes and f'{self.delimiter} "'.encode() in block:
            raise pa.ArrowInvalid("Arrow would take a quote after a blank for part of the cell.")
        fields, numbers = list(map(str, self.fields)), list(map(str, self.numbers))
        types = dict.fromkeys(fields, pa.string()) | dict.fromkeys(numbers, pa.float64())
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(block) + 1,
                column_names=list(map(str, range(self.width))),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter, quote_char='"' if is_quoted else False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                null_values=failure_words(self.missing),
                decimal_point=self.decimal_mark.mark,
            ),
        )
        if is_quoted:
            lines = _count(block, "\n") + (0 if block.endswith(b"\n") else 1)
            if table.num_rows != lines or _count(block, '"') % 2:
                raise pa.ArrowInvalid("A stray quote has swallowed the lines up to the next one.")
        return [one_array(table[at]) for at in fields], [one_array(table[at]) for at in numbers]

    def _split_wide(self, block: bytes) -> _Columns:
        mark = self.delimiter.encode()
        lines = [line.rstrip(b"\r\n") for line in io.BytesIO(block)]
        if b'"' in block:  # R quotes the labels of a matrix, and nothing else.
            quoted_label = re.compile(rb'\A"([^"%b]*)"' % re.escape(mark))
            lines = [quoted_label.sub(rb"\1", line, 1) for line in lines]
            if any(b'"' in line for line in lines):
                raise pa.ArrowInvalid("The quotes may hold delimiters.")
        is_labels = self.fields == [0] and not len(self.numbers)
        if is_labels and _count(block, self.delimiter) == len(lines) * (self.width - 1):
            return [from_bytes([line[: line.find(mark)] for line in lines])], []
        rows = pc.split_pattern(from_bytes(lines), self.delimiter)
        if (values_of(rows.value_lengths()) != self.width).any():
            raise pa.ArrowInvalid("A row has too many cells or too few.")
        starts = values_of(rows.offsets)[:-1]
        fields = [rows.values.take(from_numpy(starts + at)) for at in self.fields]
        numbers = rows.values.take(from_numpy(np.add.outer(starts, self.numbers).ravel()))
        return fields, self._parsed(numbers)

    def _line_by_line(self, offset: int, block: bytes) -> _Columns:
        rows = [row.cells for row in self._rows(offset, block)]
        fields = [from_strings([cells[at] for cells in rows]) for at in self.fields]
        numbers = self.numbers.tolist()
        return fields, self._parsed(from_strings([cells[at] for cells in rows for at in numbers]))

    def _parsed(self, cells: pa.Array) -> list[pa.Array]:
        """Turn the cells of the numbers, which lie row after row, into those of a chunk."""
        if not (width := len(self.numbers)):
            return []
        try:
            values = parse_numbers(cells, self.missing, self.decimal_mark)
        except BadCell as bad:
            row, at = divmod(bad.row, width)
            raise BadCell(row, f"in column {self.numbers[at] + 1}, {bad.problem}") from None
        return [pa.FixedSizeListArray.from_arrays(values, width) if width > 1 else values]

    def _has_only_rows(self, fields: list[pa.Array], numbers: list[pa.Array]) -> bool:
        """Whether no row can be mere delimiters, or the header again."""
        if not fields:
            first = numbers[0].flatten() if is_list(numbers[0].type) else numbers[0]
            return not first.null_count and not np.isnan(values_of(first)).any()
        ids = as_text(fields[0], "the first id")
        if not numbers and self.fields[0] < len(self.header_start):
            name = from_strings([self.header_start[self.fields[0]]])
            if pc.is_in(ids, name).true_count:
                return False
        ends, _ = text_buffers(ids)
        return not (ends[1:] == ends[:-1]).any()

    def _rows(self, offset: int, block: bytes) -> Iterator[Row]:
        lines = io.StringIO(block.decode().replace("\n\ufeff", "\n"), newline="")
        try:
            for row in split_rows(lines, self.delimiter, strict=True):
                if self._is_passed_over(cells := row.cells):
                    continue
                if not self._fits(cells):
                    raise InputError(
                        f"{self.text.place(offset, row.line)}: the row has {len(cells)} "
                        f"{DELIMITERS[self.delimiter]}-separated cells, where the table has "
                        f"{self.width}. Mend the row or, if it is a note, start it with '# '."
                    )
                yield row
        except csv.Error as error:
            line, cause = error.args
            raise InputError(
                f"{self.text.place(offset, line)}: the row's quotes do not pair up, or a cell is "
                f"too long ({cause}). Close each quote on its line, and double those within a cell."
            ) from None

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.width and not any(cells[self.width :])

    def _is_passed_over(self, cells: list[str]) -> bool:
        """Whether it is a note or the header again. A sound row is no note, whatever its id."""
        first = cells[0]
        if first.startswith("#") and (first[1:2] in ("", " ", "#") or not any(cells[1:])):
            is_row = self._fits(cells) and any(cells[1:])
            return not is_row or any(is_word(cells[at]) for at in self.numbers)
        start = self.header_start
        return first == _DOS_END_OF_FILE or (bool(start) and cells[: len(start)] == start)

    def _place(self, offset: int, block: bytes, row: int) -> str:
        return self.text.place(offset, next(islice(self._rows(offset, block), row, None)).line)


def _count(block: bytes, character: str) -> int:
    """NumPy counts a large block several times faster than `bytes.count` does."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _with_single_blanks(block: bytes) -> bytes:
    """Leave one blank between cells, and none around a line."""
    if b"\t" in block or b"\r" in block:
        block = block.translate(_TAB_AS_BLANK, b"\r")
    data = np.frombuffer(block, np.uint8)
    is_space = data <= ord(" ")
    is_padded = block.startswith(b" ") or block.endswith(b" ")
    if not is_padded and not (is_space[1:] & is_space[:-1]).any():
        return block
    if b'"' in block:
        raise pa.ArrowInvalid("Some of the blanks may lie within quotes.")
    surplus = data == ord(" ")
    surplus[:-1] &= is_space[1:]
    data = data[~surplus]
    surplus = data == ord(" ")
    surplus[1:] &= data[:-1] == ord("\n")
    return bytes(data[~surplus] if surplus.any() else data)
