"""How a text table is laid out, as its first lines show."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from menagerie_scale.io.cells.numbers import NO_NUMBER
from menagerie_scale.io.columns import ListOptions, SideOptions, has_usual_name, is_header_of_scores
from menagerie_scale.io.table import outer_columns
from menagerie_scale.options import ReadOptions

BLANKS = " "
DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", BLANKS: "blank"}

_NUMBER = re.compile(r"(?i)[-+\N{MINUS SIGN}]?((\d[\d.,'\s]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)")
_INTEGER = re.compile(r"[-+]?\d+")
_NAME = re.compile(r"[^\d/.]*[12]?")
_LIST_CELL = re.compile(r"\[\s*(?:[-+\d.]|nan)[^\],\s]*[,\s][^\]]*\]")
_ABSENT = frozenset(word.lower() for word in NO_NUMBER)
_COMMENT_MARKS = ("#", "%", "//")
_MOST_FULL_TITLES = 2
_TEXT, _WHOLE, _REAL, _EMPTY = pa.string(), pa.int64(), pa.float64(), pa.null()
_LIST = pa.list_(_REAL)


class Row(NamedTuple):
    """The cells of a row, which starts on `line` (counted from 0) and may take several lines."""

    line: int
    next_line: int
    cells: list[str]


def split_rows(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[Row]:
    """The rows that are not blank, with their cells trimmed."""
    if delimiter == BLANKS:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 0
    try:
        for untrimmed in reader:
            if any(cells := [cell.strip() for cell in untrimmed]):
                yield Row(line, reader.line_num, cells)
            line = reader.line_num
    except csv.Error as error:
        raise csv.Error(line, str(error)) from None


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in _ABSENT and not is_number(cell)


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith(_COMMENT_MARKS)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    types: list[pa.DataType]
    header: list[str] | None
    first_line: int
    """The line on which the rows start, from 0."""
    titles: int
    """The number of lines of text above the table."""
    rows: list[list[str]]
    has_line_breaks_in_cells: bool


class _Body:
    """The first rows under one delimiter, judged by their later half, which holds no title."""

    def __init__(self, rows: list[Row], delimiter: str) -> None:
        self.delimiter, self.all_rows = delimiter, rows
        plain = [row.cells for row in rows if not is_comment(row.cells)] or [r.cells for r in rows]
        later = plain[len(plain) // 2 :]
        widths = Counter(map(len, plain[1:] if len(plain) > 8 else plain))
        self.width = max({len(cells) for cells in later}, key=lambda width: (widths[width], width))
        self.rows = [cells for cells in later if len(cells) == self.width]
        self.regular_share = len(self.rows) / len(later)
        seen = {at: _type_of([row[at] for row in self.rows]) for at in outer_columns(self.width)}
        self.types = [seen.get(at, _REAL) for at in range(self.width)]
        self.numeric = [at for at, kind in seen.items() if kind is not _TEXT and kind is not _LIST]
        self.kinds = set(seen.values())

    def plausibility(self, options: ReadOptions) -> tuple[bool, ...]:
        """Rank a delimiter. Names beat scores, since blanks also find a number in "Site 1"."""
        is_table = self.width > 1, self.regular_share > 0.6
        named = _named_header(self, options)
        is_named = named is not None and len(named[1]) == self.width
        if isinstance(options, SideOptions):
            return *is_table, is_named, self.regular_share > 0.9
        has_numbers = bool(self.kinds & {_WHOLE, _REAL, _LIST})
        has_scores = _LIST in self.kinds or (self.width > 2 and _REAL in self.kinds)
        return *is_table, has_numbers, is_named, has_scores, self.regular_share > 0.9

    def under_numbers(self, cells: list[str]) -> list[str]:
        return [cells[at] for at in self.numeric if at < len(cells)]

    def looks_like_data(self, cells: list[str]) -> bool:
        numbers = self.under_numbers(cells)
        is_full = len(cells) >= self.width and sum(map(bool, cells)) >= min(self.width - 1, 3)
        return is_full and any(map(is_number, numbers)) and not any(map(is_word, numbers))

    def repeats(self, row: Row) -> bool:
        """Whether one of the row's ids comes again in its column, as a name would not."""
        later = [r.cells for r in self.all_rows if r.line > row.line and r.cells != row.cells]
        ids = [(at, cell) for at, cell in enumerate(row.cells[:2]) if cell]
        return any(cells[at : at + 1] == [cell] for at, cell in ids for cells in later)


def _type_of(cells: Sequence[str]) -> pa.DataType:
    present = [cell for cell in cells if cell.lower() not in _ABSENT]
    numbers = [cell for cell in present if is_number(cell)]
    if not present:
        return _EMPTY
    if all(map(_LIST_CELL.fullmatch, present)):
        return _LIST
    if 2 * len(numbers) < len(present):
        return _TEXT
    return _WHOLE if all(map(_INTEGER.fullmatch, numbers)) else _REAL


def sniff(lines: list[str], options: ReadOptions, delimiter: str | None = None) -> Dialect | None:
    """Find the delimiter, the header and the types. Return None if the lines hold no row."""
    bodies = []
    for mark in delimiter or DELIMITERS:
        if delimiter or mark == BLANKS or any(mark in line for line in lines):
            rows: list[Row] = []
            with suppress(csv.Error):  # Another delimiter may do, or the parser will name the line.
                rows.extend(split_rows(lines, mark))
            if rows:
                bodies.append(_Body(rows, mark))
    if not bodies:
        return None
    body = max(bodies, key=lambda body: body.plausibility(options))
    rows = body.all_rows
    at, header = _named_header(body, options) or _other_header(body, options) or (-1, None)
    if header is None:
        titles = next((i for i, row in enumerate(rows) if not _is_title(row, body)), 0)
        first_line, data = rows[titles].line, rows[titles:]
    else:
        titles, first_line, data = at, rows[at].next_line, rows[at + 1 :]
    # A header that has more or fewer names than the rows have cells makes them ragged.
    width = len(header) if header else body.width
    types = (body.types + [_EMPTY] * (width - body.width))[:width]
    return Dialect(
        body.delimiter,
        types,
        header,
        first_line,
        titles,
        [row.cells for row in data],
        any(row.next_line > row.line + 1 for row in data),
    )


def _fitted(cells: list[str], body: _Body) -> list[str]:
    """R leaves out the name of its row names, and blanks cannot show a matrix's empty corner."""
    if len(cells) == body.width - 1:
        return [*cells, ""] if body.types[-1] is _EMPTY else ["", *cells]
    return cells[: body.width] if not any(cells[body.width :]) else cells


def _named_header(body: _Body, options: ReadOptions) -> tuple[int, list[str]] | None:
    """Find a row of usual names, or of those that the options give, even in a comment."""
    if isinstance(options, SideOptions):
        return _side_header(body, options)
    for at, row in enumerate(body.all_rows):
        cells = row.cells
        if is_comment(cells) and len(cells) in (body.width, body.width + 1):
            first = cells[0].lstrip("#%/ ")
            cells = cells[1:] if len(cells) > body.width and not first else [first, *cells[1:]]
            if len(cells) != body.width or not is_header_of_scores(cells, options, least=3):
                continue
        if body.looks_like_data(cells) and all(cells):
            break
        is_sentence = body.delimiter == BLANKS and abs(len(cells) - body.width) > 1
        if not is_comment(cells) and not is_sentence and is_header_of_scores(cells, options):
            return at, _fitted(cells, body)
    return None


def _side_header(body: _Body, options: SideOptions) -> tuple[int, list[str]] | None:
    full_rows = 0
    for at, row in enumerate(body.all_rows):
        first, *others = row.cells
        cells = [first.lstrip("#%/ ") or first, *others]
        if sum(map(bool, cells)) >= max(2, body.width - 1):
            # The name of a group, given by mistake, must not make its row the header.
            later = (other.cells for other in body.all_rows[at + 1 :] if other.cells != row.cells)
            if options.are_named_in(cells) and not any(map(options.are_named_in, later)):
                return at, _fitted(cells, body)
            full_rows += not is_comment(row.cells)
        if full_rows > _MOST_FULL_TITLES:
            break
    return None


def _other_header(body: _Body, options: ReadOptions) -> tuple[int, list[str]] | None:
    """Find a header of unknown names: the first full row, if it is unlike the rows below."""
    labelled = options.format == "matrix" and not (options.reference_ids or options.diagonal)
    first_cells = {row.cells[0] for row in body.all_rows[1:]}
    for at, row in enumerate(body.all_rows):
        cells = row.cells
        if _are_misfit_labels(cells, body):
            return at, cells  # The first row will then be refused, by its line.
        if len(cells) == body.width - 1 > 2 and not is_comment(cells):
            # A labelled matrix, whose first label comes again as that of a row.
            is_labels = labelled or (cells[0] in first_cells and cells[1] in first_cells)
            if is_labels and not any(map(_is_fraction, cells)) and len(set(cells)) > 1:
                return at, ["", *cells]
        cells = cells if any(cells[body.width :]) else cells[: body.width]
        if len(cells) != body.width or (is_comment(cells) and cells[0] != "#"):
            continue
        if type(options) is SideOptions and body.repeats(row):
            return None  # A group comes again in its column.
        if _is_mostly_filled(cells, body):
            if any(marker in cells[1:] for marker in options.missing_score):
                return None
            if isinstance(options, ListOptions) and body.kinds <= {_TEXT, _EMPTY}:
                return (at, cells) if _heads_text(at, body, options) else None
            is_header = not any(map(_is_fraction, cells)) if labelled else _is_header(row, body)
            return (at, cells) if is_header else None
        if body.looks_like_data(cells):
            break
    return None


def _heads_text(at: int, body: _Body, options: ListOptions) -> bool:
    """Whether a row above nothing but text is unlike the rows below, as names are unlike ids."""
    cells = body.all_rows[at].cells
    below = [row.cells for row in body.all_rows[at + 1 :] if row.cells != cells]
    columns = list(zip(cells, zip(*below, strict=False), strict=False))
    if any(options.is_name(cell) and cell not in column for cell, column in columns):
        return True
    if any(cell and _form(cell) in map(_form, column) for cell, column in columns):
        return False
    are_names = all(map(_NAME.fullmatch, cells))
    return are_names and not all(_NAME.fullmatch(cell) for row in below for cell in row)


def _form(cell: str) -> str:
    return _INTEGER.sub("0", cell)


def _is_mostly_filled(cells: list[str], body: _Body) -> bool:
    """Whether no more cells are empty than in a header, where a title would leave most empty."""
    columns = zip(cells, body.types, strict=True)
    unnamed = sum(not cell and kind is not _EMPTY for cell, kind in columns)
    allowed = body.width // 8 + (0 if cells[0] else 1)
    return unnamed <= allowed and sum(map(bool, cells)) >= min(2, body.width)


def _are_misfit_labels(cells: list[str], body: _Body) -> bool:
    """Whether this is the top row of a matrix, but with too many or too few labels."""
    corner, *labels = cells
    return (
        body.width / 2 < len(cells) != body.width
        and body.width > 3
        and not any(kind is _TEXT for kind in body.types[1:])
        and (not corner or has_usual_name(corner, "probe") or has_usual_name(corner, "subject"))
        and all(labels)
        and not any(map(_is_fraction, labels))
    )


def _is_fraction(cell: str) -> bool:
    return is_number(cell) and not _INTEGER.fullmatch(cell)


def _is_header(row: Row, body: _Body) -> bool:
    over_numbers = body.under_numbers(row.cells)
    numbers = [cell for cell in over_numbers if is_number(cell)]
    if any(map(_is_fraction, numbers)):
        return False
    counted = [cell for cell in row.cells if cell.isdecimal()]
    is_numbered = any(counted == [str(n + k) for k in range(len(counted))] for n in (0, 1))
    # pandas numbers its columns from 0, whereas "1 2 3" is a comparison.
    over_reals = _REAL in body.kinds and row.cells != ["1", "2", "3"]
    if is_numbered and (len(counted) >= 6 or (len(counted) >= 3 and over_reals)):
        return True
    if not row.cells[0]:
        return body.width > 3 or not numbers
    if body.kinds <= {_TEXT, _EMPTY, _LIST}:
        # Above a column of nothing but failures, NA is one more.
        pairs = zip(row.cells, body.types, strict=False)
        if any(cell and kind is _EMPTY and not is_word(cell) for cell, kind in pairs):
            return False
        return not any(is_number(cell) or _LIST_CELL.fullmatch(cell) for cell in row.cells)
    # A word among one or two numbers is more likely a bad score than a name.
    has_names = any(map(is_word, over_numbers)) and not 0 < len(numbers) < 3
    return has_names and not body.repeats(row)


def _is_title(row: Row, body: _Body) -> bool:
    cells = row.cells
    if body.looks_like_data(cells):
        return False
    if is_comment(cells):
        return True
    has_shape = len(cells) == body.width and sum(map(bool, cells)) >= max(2, body.width - 1)
    # The first rows of a triangle hold nothing but a score or two.
    scores = cells[-1:] if any(map(is_word, cells)) else cells
    has_score = len(cells) > 1 and any(map(_is_fraction, scores))
    return not (has_shape or body.repeats(row) or has_score)
