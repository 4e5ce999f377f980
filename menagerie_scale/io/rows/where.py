"""--where: which rows of a table are kept. A condition is compared, and never run as code."""

import operator
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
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
from menagerie_scale.io.cells.numbers import are_failure_words
from menagerie_scale.io.columns import named_column
from menagerie_scale.io.table import BadCell, Column, Table
from menagerie_scale.option_values import CONDITION
from menagerie_scale.options import ReadOptions

_OPERATORS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_DAY = r"\d{4}-\d\d-\d\d"
_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"
_ZONE = r"(Z|[+-]\d\d(:?\d\d)?)"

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
        name, sign, written = split_condition(text)
        column, value = named_column(table, "where", name), _unquoted(written)
        title = table.describe_column(column)
        return cls(text, column, title, _OPERATORS[sign], value, value != written, date_format)

    def holds(self, cells: pa.Array) -> Flags:
        if pa.types.is_dictionary(cells.type) and not cells.null_count:
            # A bad value may be unused, and if it is used the rows must say where.
            with suppress(BadCell):
                return self.holds(cells.dictionary).take(values_of(cells.indices))
        cells = decoded(cells)
        if self.is_quoted:
            return self._as_text(cells)
        if re.match(NUMBER, self.value):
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

    def holds_for_folders(self, table: Table) -> bool:
        """Whether it may hold in a file, going by the hive keys alone."""
        if isinstance(self.column, str):
            with suppress(BadCell):  # Reading the file will explain a bad key.
                return bool(self.holds(from_strings([table.keys[self.column] or ""]))[0])
        return True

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
        numbers = self._matching(text, NUMBER, "a number")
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
            is_sound = is_of_kind | flags_of(are_failure_words(text))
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


def split_condition(text: str) -> tuple[str, str, str]:
    """Return the column's name, the operator, and the value with any quotes."""
    match = CONDITION.fullmatch(text)
    assert match is not None  # The option has been checked.
    return _unquoted(match["column"]), match["operator"], match["value"]


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text


def where_option(column: str, sign: str, value: str) -> str:
    """Write the option that selects a cell's text, for advice."""
    is_plain = re.fullmatch(r"[A-Za-z_][\w.-]*|-?(0|[1-9]\d*)", value)
    column = f'"{column}"' if re.search("[<>=!]", column) else column
    condition = f"{column} {sign} " + (value if is_plain else f'"{value}"')
    return f"--where {shlex.quote(condition)}"


def folders_match(table: Table, options: ReadOptions) -> bool:
    """Whether a file's hive keys meet the conditions. If not, it need not be read."""
    with suppress(InputError):  # Planning will explain a missing column.
        conditions = (Condition.of(text, table, options.date_format) for text in options.where)
        return all(condition.holds_for_folders(table) for condition in conditions)
    return True
