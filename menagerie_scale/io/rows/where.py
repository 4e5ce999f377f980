"""--where: which rows of a table are kept. A condition is compared, and never run as code."""

import operator
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import (
    decoded,
    flags_of,
    from_numpy,
    from_strings,
    is_number,
    values_of,
)
from menagerie_scale.io.cells.dates import days_of_numbers, days_of_texts
from menagerie_scale.io.cells.ids import cell_texts
from menagerie_scale.io.cells.numbers import NO_NUMBER
from menagerie_scale.io.columns import listed, named_column
from menagerie_scale.io.model import Source
from menagerie_scale.io.partitions import evenly
from menagerie_scale.io.table import WINDOW_ROWS, BadCell, Chunk, Column, Table
from menagerie_scale.option_values import CONDITION
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import task

_OPERATORS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_DAY = r"\d{4}-\d\d-\d\d"
_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"
_ZONE = r"(Z|[+-]\d\d(:?\d\d)?)"
_SMALL_ROWS = 1 << 20
_LISTED_SLICES = 16
_LISTED_VALUES = 1000

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Condition:
    """`COLUMN OP VALUE`. An empty cell differs from every value, and is neither less nor more."""

    text: str
    column: Column
    title: str
    compare: Callable[[Any, Any], Any]
    value: str
    is_quoted: bool
    """A value in quotes is text, whatever it looks like, and its letter case counts."""
    date_format: str

    @classmethod
    def of(cls, text: str, table: Table, date_format: str) -> "Condition":
        match = CONDITION.fullmatch(text)
        assert match is not None  # The option has been checked.
        column = named_column(table, "where", _unquoted(match["column"]))
        value = _unquoted(match["value"])
        compare = _OPERATORS[match["operator"]]
        title = table.describe_column(column)
        return cls(text, column, title, compare, value, value != match["value"], date_format)

    def holds(self, cells: pa.Array) -> Flags:
        if pa.types.is_dictionary(cells.type) and not cells.null_count:
            # A bad value may be unused, and if it is used the rows must say where.
            with suppress(BadCell):
                return self.holds(cells.dictionary).take(values_of(cells.indices))
        cells = decoded(cells)
        if self.is_quoted:
            return self._as_text(cells)
        if re.match(_NUMBER, self.value):
            return self._as_numbers(cells)
        if re.fullmatch(_DAY, self.value):
            return self._as_days(cells)
        if re.fullmatch(f"{_DAY}{_TIME}{_ZONE}?", self.value):
            return self._as_times(cells)
        if self._is_ordering and self.value[:1].isdecimal():
            raise InputError(
                f"--where {self.text!r}: give a plain number, or a date written as 2024-03-31. "
                "To compare text, put the value in quotes."
            )
        if is_number(cells.type) and self._is_ordering:
            raise BadCell(0, f"{self.title} holds numbers. Give --where {self.text!r} a number.")
        return self._as_text(cells)

    @property
    def _is_ordering(self) -> bool:
        return self.compare not in (operator.eq, operator.ne)

    def _as_text(self, cells: pa.Array) -> Flags:
        text, scalar = cell_texts(cells, self.title), from_strings([self.value])[0]
        if not self.is_quoted or pa.types.is_boolean(cells.type):
            text, scalar = pc.utf8_lower(text), pc.utf8_lower(scalar)
        order = flags_of(pc.greater(text, scalar)).astype(np.int8) - flags_of(pc.less(text, scalar))
        holds: Flags = self.compare(order, 0)
        return holds & (values_of(pc.binary_length(text)) > 0) if self._is_ordering else holds

    def _as_numbers(self, cells: pa.Array) -> Flags:
        # Whole numbers stay whole, since floats would merge long ids.
        is_whole = re.fullmatch(r"[+-]?\d+", self.value)
        value = int(self.value) if is_whole else float(self.value.replace(",", "."))
        if pa.types.is_boolean(cells.type):
            cells = cells.cast(pa.int8())
        if not is_number(cells.type):
            cells = self._parsed_numbers(cell_texts(cells, self.title))
        with np.errstate(over="ignore"):
            return self._where_known(cells, self.compare(values_of(cells), value))

    def _parsed_numbers(self, text: pa.Array) -> pa.Array:
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.int64())
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64())
        numbers = self._matching(text, _NUMBER, "a number")
        with suppress(pa.ArrowInvalid):
            return numbers.cast(pa.int64())
        return pc.replace_substring(numbers, ",", ".").cast(pa.float64())

    def _as_days(self, cells: pa.Array) -> Flags:
        """A day stands for all its times."""
        text = cell_texts(cells, self.title)
        days = days_of_texts(text, self.date_format, self.title)
        is_numeric = flags_of(pc.match_substring_regex(text, r"^\d+(\.\d*)?(e\+\d+)?$"))
        numbers = values_of(text.filter(from_numpy(is_numeric)).cast(pa.float64()))
        days[is_numeric] = days_of_numbers(numbers, are_times=True)
        self._require_kind(text, ~np.isnan(days), "a date such as 2024-03-31")
        (day,) = days_of_texts(from_strings([self.value]), "auto", "--where")
        if np.isnan(day):
            raise InputError(f"--where {self.text!r}: there is no such day. Check the dates.")
        holds: Flags = self.compare(days, day)
        return holds

    def _as_times(self, cells: pa.Array) -> Flags:
        """A time without a zone is that of the cell's clock."""
        if re.fullmatch(_DAY + _TIME, self.value):
            kind, ignored = pa.timestamp("ns"), r"(Z|[+-]\d\d:?\d\d)$"
        else:
            kind, ignored = pa.timestamp("ns", "UTC"), "^$"
        text = cell_texts(cells, self.title)
        dates = self._matching(text, f"^{_DAY}({_TIME}{_ZONE}?)?$", "a date such as 2024-03-31")
        try:
            times = pc.replace_substring_regex(dates, ignored, "").cast(kind).cast(pa.int64())
            value = from_strings([self.value]).cast(kind).cast(pa.int64())
        except pa.ArrowInvalid as error:
            problem = f"--where {self.text!r} cannot be compared with {self.title} ({error})."
            raise BadCell(0, f"{problem} Check the dates, and their time zones.") from None
        return self._where_known(times, self.compare(values_of(times), values_of(value)[0]))

    def _matching(self, text: pa.Array, pattern: str, kind: str) -> pa.Array:
        """Make null the cells of another kind. They can be unequal, but cannot be put in order."""
        matches = pc.match_substring_regex(text, pattern)
        self._require_kind(text, flags_of(matches), kind)
        return pc.if_else(matches, text, pa.nulls(len(text), pa.string()))

    def _require_kind(self, text: pa.Array, is_of_kind: Flags, kind: str) -> None:
        if self._is_ordering:
            absent = from_strings([word.lower() for word in NO_NUMBER])
            is_sound = is_of_kind | flags_of(pc.is_in(pc.utf8_lower(text), absent))
            if not is_sound.all():
                row = int(is_sound.argmin())
                raise BadCell(
                    row,
                    f"{text[row].as_py()[:80]!r} in {self.title} is not {kind}, which --where "
                    f"{self.text!r} needs. Correct it, or put the value in quotes to compare text.",
                )

    def _where_known(self, cells: pa.Array, holds: Flags) -> Flags:
        if not cells.null_count:
            return holds
        return np.where(flags_of(cells.is_valid()), holds, self.compare is operator.ne)


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text


def where_option(column: str, sign: str, value: str) -> str:
    """Write the option that selects a cell's text, for advice."""
    is_plain = re.fullmatch(r"[A-Za-z_][\w.-]*|-?(0|[1-9]\d*)", value)
    column = f'"{column}"' if re.search("[<>=!]", column) else column
    condition = f"{column} {sign} " + (value if is_plain else f'"{value}"')
    return f"--where {shlex.quote(condition)}"


def in_matching_folders(tables: Sequence[Table], options: ReadOptions) -> list[Table]:
    """Leave unread the files whose hive keys fail a condition."""

    def may_match(table: Table) -> bool:
        # Reading the file will explain a missing column or a bad key.
        with suppress(BadCell, InputError):
            return all(
                each.holds(from_strings([table.keys[each.column] or ""]))[0]
                for each in (
                    Condition.of(text, table, options.date_format) for text in options.where
                )
                if isinstance(each.column, str)
            )
        return True

    # If none is left, the files are needed to say what values there are.
    return list(filter(may_match, tables)) or list(tables)


def require_kept_row(source: Source, runtime: Runtime) -> None:
    """For a source that is not read yet: refuse conditions that keep nothing, if it is small."""
    parts = source.partitions
    is_small = sum(part.rows for part in parts) <= _SMALL_ROWS and not any(p.inputs for p in parts)
    if source.conditions and is_small:
        batches = (batch for part in parts for batch in part.read(batch_rows=WINDOW_ROWS))
        if not any(len(batch.score) or any(batch.set_aside.values()) for batch in batches):
            raise nothing_kept(source, runtime)


def nothing_kept(source: Source, runtime: Runtime) -> InputError:
    """Return the error for conditions that no row meets, with some of their columns' values."""
    tables = evenly(source.tables, _LISTED_SLICES)
    slices = evenly([part for table in tables for part in table.condition_slices()], _LISTED_SLICES)
    tasks = [task(_distinct_cells, *part.inputs, read=part.read) for part in slices]
    by_slice = runtime.compute("Listing values", tasks)
    sentences = []
    for at, condition in enumerate(source.conditions):
        values = sorted({cell for columns in by_slice if columns for cell in columns[at]})
        if values and all(re.match(_NUMBER, value) for value in values):
            values.sort(key=lambda value: float(value.replace(",", ".")))
        shown = listed(values)
        if len(values) > 12:
            shown = f"values from {values[0][:60]!r} to {values[-1][:60]!r}"
        sentences.append(f"The column of {condition!r} holds {shown}.")
    return InputError(
        f"{source.name}: --where keeps no row. {' '.join(sentences)} Change the condition."
    )


def _distinct_cells(*inputs: Any, read: Callable[..., Any]) -> list[list[str]]:
    """For each field, the values in the first rows of a slice."""
    chunks: Iterator[Chunk]
    with closing(read(*inputs, batch_rows=1 << 18)) as chunks:
        for chunk in chunks:
            with chunk.located():
                distinct = [cell_texts(cells, "the column").unique() for cells in chunk.fields]
            return [evenly(sorted(cells.to_pylist()), _LISTED_VALUES) for cells in distinct]
    return []
