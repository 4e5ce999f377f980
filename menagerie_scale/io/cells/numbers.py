"""Scores as floats, with NaN for a failure, and never rounded on the way."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io import arrow
from menagerie_scale.io.arrow import decoded, flags_of, is_list, values_of
from menagerie_scale.io.cells.ids import as_text
from menagerie_scale.io.table import BadCell, ChunkReader, Table
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import task

FloatType: TypeAlias = type[np.float32] | type[np.float64]
Floats: TypeAlias = NDArray[np.floating[Any]]
Marker: TypeAlias = tuple[float | str, ...]
"""The values of --missing-score."""

NO_NUMBER = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "NULL", "None", "\\N")
"""How programs write a number that is absent."""

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"


def float_type(tables: Sequence[Table], columns: Sequence[int]) -> FloatType:
    """Return float32 if it holds every value of the columns exactly, and float64 otherwise."""
    fits = all(_fits_float32(table, column) for table in tables for column in columns)
    return np.float32 if fits else np.float64


def _fits_float32(table: Table, column: int) -> bool:
    kind = table.types[column]
    while is_list(kind) or pa.types.is_dictionary(kind):
        kind = kind.value_type
    if not arrow.is_number(kind):
        return False
    if pa.types.is_floating(kind):
        return bool(kind.bit_width <= 32)
    bounds = (0, 0) if kind.bit_width <= 16 else table.integer_range(column)
    return bounds is not None and max(-bounds[0], bounds[1]) <= 2**24


class DecimalMark(NamedTuple):
    mark: str = "."
    is_stated: bool = False
    """Unless the mark is stated, a lone 1,234 among decimal points is an error."""


def failure_words(missing: Marker) -> list[str]:
    return [*NO_NUMBER, *(marker for marker in missing if isinstance(marker, str))]


def are_failure_words(text: pa.Array, missing: Marker = ()) -> pa.Array:
    words = arrow.from_strings([word.lower() for word in failure_words(missing)])
    return pc.is_in(pc.utf8_lower(text), words)


def parse_numbers(text: pa.Array, missing: Marker, decimal_mark: DecimalMark) -> pa.Array:
    """Parse strings as float64. A word that marks a failure becomes NaN."""
    if decimal_mark.mark == ".":
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64())
    text = as_text(text, "the score column")
    plain = pc.if_else(are_failure_words(text, missing), arrow.from_strings(["nan"])[0], text)
    plain = pc.replace_substring(plain, "\N{MINUS SIGN}", "-")
    plain = _with_decimal_point(plain, *decimal_mark)
    with suppress(pa.ArrowInvalid):
        return plain.cast(pa.float64())
    row = pc.index(pc.match_substring_regex(plain, _NUMBER), False).as_py()
    word = text[row].as_py()[:80]
    remedy = (
        "Use one decimal mark throughout, and name it with --decimal point or --decimal comma."
        if re.fullmatch(r"[-+\d]*[.,][\d.,]*\d([eE][-+]?\d+)?", word)
        else "Correct it or, if it marks a failed comparison, name it with --missing-score."
    )
    raise BadCell(row, f"{word!r} is not a number. {remedy}")


def parse_lists(text: pa.Array, missing: Marker) -> pa.Array:
    """Cells such as "[0.1, 0.2]" or "[0.1 0.2]", as pandas writes lists. An empty one is null."""
    inner = pc.utf8_trim(pc.replace_substring(text, ",", " "), "[] \t\r\n")
    words = pc.ascii_split_whitespace(inner)
    try:
        values = parse_numbers(words.flatten(), missing, DecimalMark())
    except BadCell as bad:
        raise BadCell(words.value_parent_indices()[bad.row].as_py(), bad.problem) from None
    is_empty = pc.invert(pc.binary_length(inner).cast(pa.bool_()))
    return pa.ListArray.from_arrays(words.offsets, values, mask=is_empty)


def _with_decimal_point(text: pa.Array, decimal: str, is_stated: bool) -> pa.Array:
    group = "," if decimal == "." else "."
    separator = f"[{group}' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
    if pc.match_substring_regex(text, separator).true_count:
        digits = rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{decimal}]\d*)?$"
        grouped = pc.match_substring_regex(text, digits)
        if not is_stated:
            ambiguous = pc.match_substring_regex(text, rf"^[+-]?\d+[{group}]\d+$")
            grouped = pc.and_not(grouped, ambiguous)
        text = pc.if_else(grouped, pc.replace_substring_regex(text, separator, ""), text)
        text = pc.replace_substring(text, group, "?")  # Any that is left must fail to parse.
    return pc.replace_substring(text, decimal, ".")


def floats_of(array: pa.Array, dtype: FloatType, missing: Marker) -> Floats:
    """Return a column as floats, with NaN for a failure. Clean floats are not copied."""
    array = decoded(array)
    if not arrow.is_number(array.type):
        array = parse_numbers(as_text(array, "the score column"), missing, DecimalMark())
    values = values_of(array)
    failed = flags_of(array.is_null()) if array.null_count else None
    for marker in missing:
        if isinstance(marker, float):
            with np.errstate(over="ignore"):
                marked = values == marker  # Floats are compared in their own precision.
            failed = marked if failed is None else failed | marked
    if values.dtype != dtype:
        _refuse_rounding(values if failed is None else np.where(failed, 0, values), dtype)
        values = values.astype(dtype)
    return values if failed is None else np.where(failed, dtype("nan"), values)


def _refuse_rounding(values: NDArray[Any], dtype: FloatType) -> None:
    if values.dtype.kind == "f":
        if values.itemsize > np.dtype(dtype).itemsize:
            problem = "the scores are float64, but were declared float32. Correct the declaration."
            raise BadCell(0, problem)
        return
    bits = np.finfo(dtype).nmant + 1
    if max(-int(values.min(initial=0)), int(values.max(initial=0))) > 2**bits:
        row = int(((values > 2**bits) | (values < -(2**bits))).argmax())
        raise BadCell(
            row,
            f"the score {values[row]} lies beyond 2^{bits}, where floats would merge different "
            "scores. Rescale the scores or, if it marks a failure, name it with --missing-score.",
        )


def _first_width(*inputs: Any, read: ChunkReader) -> int:
    for chunk in read(*inputs, batch_rows=16):
        if lists := arrow.bytes_as_lists(chunk.numbers[0]).drop_null():
            return len(lists[0])
    return 0


def list_width(tables: Sequence[Table], column: int, runtime: Runtime) -> int:
    """The length of a column's first list, which all the others must have."""
    if width := getattr(tables[0].types[column], "list_size", 0):
        return int(width)
    for part in (part for table in tables for part in table.slices([], [column])):
        first = task(_first_width, *part.inputs, read=part.read)
        if width := runtime.compute("Reading the first row", [first])[0]:
            return int(width)
    raise InputError(
        f"{tables[0].name}: {tables[0].describe_column(column)} holds no numbers, or starts with "
        "an empty list. Check that this is the right file and column."
    )


def list_values(lists: pa.Array, width: int) -> pa.Array:
    """The values of lists of one length, row after row. A null list gives nulls."""
    valid = flags_of(lists.is_valid())
    lengths = values_of(pc.list_value_length(lists))
    if (wrong := valid & (lengths != width)).any():
        raise BadCell(
            wrong.argmax(),
            f"the row has {lengths[wrong][0]} numbers, where {width} are expected. Give every row "
            "one number for each reference of a matrix, or each dimension of a vector.",
        )
    values = lists.flatten()
    if lists.null_count:
        present = np.repeat(valid, width)
        values = values.take(pa.array(np.cumsum(present) - 1, mask=~present))
    return values


def float_rows(
    columns: Sequence[pa.Array], dtype: FloatType, missing: Marker, width: int
) -> Floats:
    """Several columns, or one of lists, as a two-dimensional array."""
    if not is_list(columns[0].type):
        return np.stack([floats_of(column, dtype, missing) for column in columns], axis=1)
    values = list_values(columns[0], width)
    try:
        return floats_of(values, dtype, missing).reshape(len(columns[0]), width)
    except BadCell as bad:
        raise BadCell(bad.row // width, bad.problem) from None
