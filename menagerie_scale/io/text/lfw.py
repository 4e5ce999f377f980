"""LFW's pairs: `name i j` for one person and `name i other j` for two, perhaps with a score."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import from_strings
from menagerie_scale.io.cells.numbers import DecimalMark, Marker, parse_numbers
from menagerie_scale.io.model import Partition
from menagerie_scale.io.table import Chunk, Table, located_by
from menagerie_scale.io.text.dialect import Row, is_word, split_rows
from menagerie_scale.io.text.lines import TextFile

_NAMES = ("reference_subject", "probe_subject", "reference_sample", "probe_sample", "score")
_HEAD_BYTES = 1 << 20
"""The pairs of one person come first, so it takes many lines to meet both kinds."""


def _pair(cells: list[str]) -> list[str] | None:
    """Return the two names, the two images as LFW calls their files, and the score or ""."""
    if len(cells) > 2 and cells[2].isdecimal():
        cells = [*cells[:2], cells[0], *cells[2:]]
    if len(cells) < 4 or any(cells[5:]):
        return None
    name, image, other, other_image = cells[:4]
    if not (is_word(name) and is_word(other) and image.isdecimal() and other_image.isdecimal()):
        return None
    images = f"{name}_{int(image):04}", f"{other}_{int(other_image):04}"
    return [name, other, *images, "".join(cells[4:5])]


def _rows(block: bytes, delimiter: str) -> list[Row]:
    lines = io.StringIO(block.decode().removeprefix("\ufeff"), newline="")
    return [row for row in split_rows(lines, delimiter) if not row.cells[0].startswith("#")]


def _is_title(row: Row) -> bool:
    """The file opens with the number of its folds and of their pairs, or with a header."""
    return not any(map(is_word, row.cells)) or not any(map(str.isdecimal, row.cells[1:2]))


@dataclass(kw_only=True)
class LfwTable(Table):
    text: TextFile
    delimiter: str
    decimal_mark: DecimalMark
    missing: Marker
    rows: int

    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        return [Partition(partial(self._read, fields, numbers), self.rows, is_exact=False)]

    def _read(
        self, fields: Sequence[int], numbers: Sequence[int], *, batch_rows: int
    ) -> Iterator[Chunk]:
        with closing(self.text.blocks(_HEAD_BYTES)) as blocks:
            for offset, block in blocks:
                rows = _rows(block, self.delimiter)
                rows = rows if offset else list(dropwhile(_is_title, rows))
                place = partial(self._place, offset, rows)
                pairs = [_pair(row.cells) or [] for row in rows]
                if [] in pairs:
                    raise InputError(
                        f"{place(pairs.index([]))}: the row is not one of LFW's pairs. Write a "
                        "name and two numbers, or two names each with a number."
                    )
                columns = [from_strings([pair[at] for pair in pairs]) for at in range(len(_NAMES))]
                with located_by(place):
                    scores = [
                        parse_numbers(columns[at], self.missing, self.decimal_mark)
                        for at in numbers
                    ]
                chunk = Chunk([columns[at] for at in fields], scores, place)
                yield from (chunk.slice(top, batch_rows) for top in range(0, len(rows), batch_rows))

    def _place(self, offset: int, rows: Sequence[Row], row: int) -> str:
        return self.text.place(offset, rows[row].line)


def open_pairs(
    text: TextFile, delimiter: str, last_row: list[str], missing: Marker
) -> LfwTable | None:
    """Return None unless the file has rows of both kinds. `last_row` is that of its first lines."""
    if _pair(last_row) is None:
        return None
    with closing(text.blocks(_HEAD_BYTES)) as blocks:
        _, block = next(blocks)
    rows = list(dropwhile(_is_title, _rows(block, delimiter)))
    pairs = {at: pair for at, row in enumerate(rows) if (pair := _pair(row.cells))}
    if len({rows[at].cells[2].isdecimal() for at in pairs}) < 2 or 10 * len(pairs) < 9 * len(rows):
        return None
    scores = [pair[-1] for pair in pairs.values() if pair[-1]]
    types = [pa.string()] * 4 + ([pa.float64()] if scores else [])
    return LfwTable(
        name=text.file.name,
        kind="LFW's pairs",
        names=_NAMES[: len(types)],
        types=types,
        first_row=rows[0].cells,
        text=text,
        delimiter=delimiter,
        decimal_mark=DecimalMark("," if any("," in score for score in scores) else "."),
        missing=missing,
        rows=len(rows) * max(1, text.file.size // len(block)),
    )
