"""A block of delimited lines as columns.

Arrow parses the blocks that are regular. Any other goes through Python's `csv`, which passes over
what is not a row and can say on which line a row is wrong.
"""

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
from menagerie_scale.io.arrow import from_bytes, from_numpy, text_buffers, values_of
from menagerie_scale.io.ids import as_text
from menagerie_scale.io.numbers import NO_NUMBER, Marker, Notation, parse_numbers
from menagerie_scale.io.table import BadCell, Chunk
from menagerie_scale.io.text.dialect import BLANKS, DELIMITERS, Row, is_word, split_rows
from menagerie_scale.io.text.lines import TextFile

_WIDE = 256
"""Beyond this many columns, the cost of each to Arrow's CSV reader exceeds that of its cells."""
_QUOTED_LABEL = re.compile(rb'\A"([^"]*)"')

_Columns: TypeAlias = tuple[list[pa.Array], list[pa.Array]]
"""Fields, and numbers."""


@dataclass(frozen=True)
class Parser:
    text: TextFile
    delimiter: str
    width: int
    header_start: list[str]
    """The first names. Files that were joined end to end repeat them."""
    fields: list[int]
    numbers: NDArray[np.int32]
    notation: Notation
    missing: Marker

    def parse(self, offset: int, block: bytes) -> Chunk:
        place = partial(self._place, offset, block)
        columns = self._if_regular(block)
        if columns is None and len(rows_alone := self._without_asides(block)) < len(block):
            columns = self._if_regular(rows_alone)
        if columns is not None:
            return Chunk(*columns, place)
        wanted = [*self.fields, *self.numbers.tolist()]
        cells = [row.cells[at].encode() for row in self._rows(offset, block) for at in wanted]
        order = np.arange(len(wanted), dtype=np.int32)
        with Chunk([], [], place).located():
            fields, numbers = np.split(order, [len(self.fields)])
            return Chunk(
                *self._columns(from_bytes(cells), len(wanted), fields.tolist(), numbers), place
            )

    def _if_regular(self, block: bytes) -> _Columns | None:
        regular = _single_blanks(block) if self.delimiter == BLANKS else block
        if regular:
            with suppress(pa.ArrowInvalid, BadCell):
                columns = (self._split if self.width > _WIDE else self._read_csv)(regular)
                if columns is not None and self._has_only_rows(*columns):
                    return columns
        return None

    def _without_asides(self, block: bytes) -> bytes:
        """Drop blank rows, notes and repeated headers, so that the rest can be read quickly."""

        def if_row(line: re.Match[bytes]) -> bytes:
            with suppress(csv.Error):
                rows = split_rows([line[0][1:].decode()], self.delimiter, strict=True)
                if all(self._is_aside(row.cells) for row in rows):
                    return b""
            return line[0]

        starts = [b"#", *(re.escape(name.encode()) for name in self.header_start[:1] if name)]
        empty = rb'[ \t\r"%b]*(?=\n)' % re.escape(self.delimiter.encode())
        unusual = rb'\n(?:%b|"?(?:%b)[^\n]*)' % (empty, b"|".join(starts))
        return re.sub(unusual, if_row, b"\n" + block)[1:]

    def _read_csv(self, block: bytes) -> _Columns | None:
        is_quoted = b'"' in block
        fields, numbers = list(map(str, self.fields)), list(map(str, self.numbers))
        may_pad_quotes = is_quoted and self.delimiter != BLANKS and b" " in block
        if may_pad_quotes and f'{self.delimiter} "'.encode() in block:
            return None
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(block) + 1,
                column_names=list(map(str, range(self.width))),
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, quote_char=is_quoted and '"'),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(fields, pa.string())
                | dict.fromkeys(numbers, pa.float64()),
                include_columns=list(dict.fromkeys(fields + numbers)),
                null_values=[*NO_NUMBER, *[self.missing] * isinstance(self.missing, str)],
                decimal_point=self.notation.decimal,
            ),
        )
        # A stray quote would swallow the lines up to the next one.
        if is_quoted and (
            table.num_rows != _count(block, "\n") + (not block.endswith(b"\n"))
            or _count(block, '"') % 2
        ):
            return None
        columns = {name: table[name].chunks for name in table.column_names}
        whole = {n: c[0] if len(c) == 1 else table[n].combine_chunks() for n, c in columns.items()}
        return [whole[name] for name in fields], [whole[name] for name in numbers]

    def _split(self, block: bytes) -> _Columns | None:
        lines, mark = block.removesuffix(b"\n").split(b"\n"), self.delimiter.encode()
        if any(line.find(b'"', line.find(mark)) >= 0 for line in lines):
            return None
        if b'"' in block:  # R quotes the labels of a matrix, and nothing else.
            lines = [_QUOTED_LABEL.sub(rb"\1", line, 1) for line in lines]
            if any(b'"' in line for line in lines):
                return None
        if self.fields == [0] and not len(self.numbers):  # The labels alone need no splitting.
            labels = [line[: line.find(mark)] for line in lines]
            is_full = _count(block, self.delimiter) == len(lines) * (self.width - 1)
            return ([from_bytes(labels)], []) if is_full else None
        rows = pc.split_pattern(from_bytes([line.rstrip(b"\r") for line in lines]), self.delimiter)
        if (values_of(rows.value_lengths()) != self.width).any():
            return None
        return self._columns(rows.flatten(), self.width, self.fields, self.numbers)

    def _columns(
        self, cells: pa.Array, width: int, fields: list[int], numbers: NDArray[np.int32]
    ) -> _Columns:
        """From cells that lie row after row."""
        starts = np.arange(0, len(cells), width, dtype=np.int32)
        texts = [cells.take(from_numpy(starts + at)) for at in fields]
        if not len(numbers):
            return texts, []
        chosen = cells.take(from_numpy((starts[:, None] + numbers).ravel()))
        try:
            values = parse_numbers(chosen, self.missing, self.notation)
        except BadCell as bad:
            row, at = divmod(bad.row, len(numbers))
            raise BadCell(row, f"in column {self.numbers[at] + 1}, {bad.problem}") from None
        if len(numbers) > 1:
            values = pa.FixedSizeListArray.from_arrays(values, len(numbers))
        return texts, [values]

    def _has_only_rows(self, fields: list[pa.Array], numbers: list[pa.Array]) -> bool:
        """Whether no row can be mere delimiters, or the header again."""
        if not fields:
            first = (
                numbers[0].flatten() if self.width > _WIDE and len(self.numbers) > 1 else numbers[0]
            )
            return not first.null_count and not np.isnan(values_of(first)).any()
        ids = as_text(fields[0], "the first id")
        if not numbers and self.fields[0] < len(self.header_start):
            name = from_bytes([self.header_start[self.fields[0]].encode()])
            if pc.is_in(ids, name).true_count:
                return False
        ends, _ = text_buffers(ids)
        return not (ends[1:] == ends[:-1]).any()

    def _rows(self, offset: int, block: bytes) -> Iterator[Row]:
        lines = io.StringIO(block.decode().replace("\n\ufeff", "\n"), newline="")
        try:
            for row in split_rows(lines, self.delimiter, strict=True):
                if self._is_aside(cells := row.cells):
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

    def _is_aside(self, cells: list[str]) -> bool:
        """A note or a repeated header. An id may start with #, so a sound row is never a note."""
        first = cells[0]
        if first.startswith("#") and (first[1:2] in ("", " ", "#") or not any(cells[1:])):
            is_row = self._fits(cells) and any(cells[1:])
            return not is_row or any(is_word(cells[at]) for at in self.numbers)
        start = self.header_start
        return first == "\x1a" or (bool(start) and cells[: len(start)] == start)

    def _place(self, offset: int, block: bytes, row: int) -> str:
        return self.text.place(offset, next(islice(self._rows(offset, block), row, None)).line)


def _count(block: bytes, character: str) -> int:
    """Several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


_TAB_AS_BLANK = bytes.maketrans(b"\t", b" ")


def _single_blanks(block: bytes) -> bytes | None:
    """One blank between cells, and none around a line. None if quotes may hold some of them."""
    if b"\t" in block or b"\r" in block:
        block = block.translate(_TAB_AS_BLANK, b"\r")
    data = np.frombuffer(block, np.uint8)
    spacing = data <= 32
    if not (spacing[1:] & spacing[:-1]).any() and block[:1] != b" " != block[-1:]:
        return block
    if b'"' in block:
        return None
    surplus = data == 32
    surplus[:-1] &= spacing[1:]
    data = data[~surplus]
    surplus = data == 32
    surplus[1:] &= data[:-1] == 10
    return bytes(data[~surplus] if surplus.any() else data)
