"""Any two columns of any table as a `Source`: values to rank, and the keys that group them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded, flags_of, from_numpy, from_strings, values_of
from menagerie_scale.io.cells.ids import ByDictionary, as_text
from menagerie_scale.io.cells.numbers import (
    NO_NUMBER,
    Floats,
    FloatType,
    Marker,
    float_type,
    floats_of,
)
from menagerie_scale.io.columns import named_column
from menagerie_scale.io.model import Batch, Source
from menagerie_scale.io.partitions import slices_of
from menagerie_scale.io.table import BadCell, Chunk, Column, Table, spanning
from menagerie_scale.options import ReadOptions

_TRAILING_ZEROS = r"(?:(\.\d*[1-9])|\.)0*($|[Z+-])"


def plan(tables: Sequence[Table], value: str, by: str, options: ReadOptions) -> Source:
    """Plan to read tables that have the same columns, of the same types."""
    table = tables[0]
    column, key = _column(table, "value", value), _column(table, "by", by)
    if isinstance(column, str):
        raise InputError(f"{table.name}: the value is a folder's key. Store it as a column.")
    kind, dtype = table.types[column], float_type(tables, [column])
    # A text file's parser would refuse True and False as numbers.
    fields, numbers = ([key, column], []) if kind == pa.string() else ([key], [column])
    bounds, key_type = None, pa.string()
    if isinstance(key, int):
        bounds = spanning(each.integer_range(key) for each in tables)
        key_type = getattr(table.types[key], "value_type", table.types[key])
    step = partial(
        _batches,
        partial(_keys, title=table.describe_column(key), declared=key_type),
        partial(_values, dtype=dtype, missing=options.missing_score, declared=kind),
        bounds[0] if bounds else 0,
    )
    partitions = [part.through(step) for part in slices_of(tables, fields, numbers)]
    description = f"{table.kind}: value = {table.title(column)}, by = {table.title(key)}"
    return Source(partitions, dtype, description, id_bounds=bounds, id_types={"probe": key_type})


def _column(table: Table, keyword: str, given: str) -> Column:
    """As in pandas, a label comes before a position."""
    if table.has_header and given.isdecimal() and given in table.names:
        return table.names.index(given)
    return named_column(table, keyword, given)


def typed_keys(keys: pa.Array, kind: pa.DataType) -> pa.Array:
    """Turn keys that were read as text back into the type of their column, if all are of it."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        typed = (keys.cast(pa.int64()) if pa.types.is_duration(kind) else keys).cast(kind)
        if len(typed.unique()) == len(keys):
            return typed
    return keys


def _batches(
    keys_of: Callable[[pa.Array], pa.Array],
    numbers_of: Callable[[pa.Array], Floats],
    spare_key: int,
    chunks: Iterator[Chunk],
) -> Iterator[Batch]:
    clean = ByDictionary(keys_of)
    for chunk in chunks:
        keys, numbers = chunk.fields + chunk.numbers
        with chunk.located():
            keys, values = clean(keys), numbers_of(decoded(numbers))
        if pa.types.is_dictionary(keys.type) and keys.dictionary.null_count:
            keys = decoded(keys)
        if keys.null_count:
            # Every row needs a key, so these borrow one and count as missing values.
            values = np.where(flags_of(keys.is_null()), np.nan, values)
            present = keys.drop_null()
            keys = keys.fill_null(present[0] if present else pa.scalar(spare_key).cast(keys.type))
        yield Batch(values, keys, keys)


def _keys(keys: pa.Array, title: str, declared: pa.DataType) -> pa.Array:
    """Integers as they are and all else as trimmed text, with null for a missing key."""
    if pa.types.is_integer(keys.type):
        return keys
    if isinstance(keys.type, pa.ExtensionType):  # Such as pandas' intervals and periods.
        keys = pa.array(keys.to_pandas().astype("string"))
    if pa.types.is_floating(keys.type):
        # Adding zero turns -0.0 into 0.0, which would otherwise be two keys as text.
        numbers = values_of(keys) + 0
        keys = pc.if_else(keys.is_null(nan_is_null=True), None, from_numpy(numbers))
    text = as_text(keys, title)
    is_number = declared in (pa.int64(), pa.float64())
    if is_number or pa.types.is_timestamp(declared):
        # One file may write 1 and another 1.0, or give a time to more places.
        text = pc.replace_substring_regex(text, _TRAILING_ZEROS, r"\1\2")
    # Among words, NA may be a name. Among the numbers of a text file, it is a gap.
    is_absent = pc.is_in(text, from_strings(list(NO_NUMBER) if is_number else [""]))
    return pc.if_else(is_absent, None, text) if is_absent.true_count else text


def _values(numbers: pa.Array, dtype: FloatType, missing: Marker, declared: pa.DataType) -> Floats:
    """Floats in the same order as the numbers, with the same ties."""
    is_text = numbers.type in (pa.string(), pa.large_string())
    if numbers.type == pa.bool_():
        numbers = numbers.cast(pa.uint8())
    elif is_text:
        for digit, word in enumerate(["false", "true"]):
            numbers = pc.replace_substring_regex(numbers, f"(?i)^{word}$", str(digit))
    values = floats_of(numbers, dtype, missing)
    # `floats_of` refuses large integers, but cannot know of those that were parsed from text.
    if is_text or (pa.types.is_integer(declared) and pa.types.is_floating(numbers.type)):
        is_large = np.isfinite(values) & (np.abs(values) >= 2**53)
        if is_large.any():
            problem = "the value reaches 2^53, where floats merge different integers. Rescale it."
            raise BadCell(int(is_large.argmax()), problem)
    # SciPy ranks infinities, which the engine would take for missing.
    return np.nan_to_num(values, nan=np.nan) if np.isinf(values).any() else values
