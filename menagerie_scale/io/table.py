"""What every container (Parquet, text, a frame, an array) gives every layout: columns to read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, SupportsInt, TypeAlias

import numpy as np
import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import coded, from_strings
from menagerie_scale.io.model import Partition

SLICE_ROWS = 1_000_000
"""The number of values that is worth a task of its own."""
SMALL_ROWS = 1 << 14
"""With fewer rows, the fixed costs of reading outweigh those of the rows."""
WINDOW_ROWS = 1 << 12
"""The consecutive rows that a sample takes at a time."""
_OUTER_COLUMNS = 2048

Column: TypeAlias = int | str
"""A position from 0, or the key of a hive folder."""
ChunkReader: TypeAlias = Callable[..., Iterator["Chunk"]]
"""Called as `read(*inputs, batch_rows=n)`."""


class BadCell(Exception):
    """A problem in one row of a chunk, which `Chunk.located` turns into the user's message."""

    def __init__(self, row: SupportsInt, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = int(row), problem


class Chunk(NamedTuple):
    """Consecutive rows of the columns that a layout asked for, not yet checked."""

    fields: list[pa.Array]
    numbers: list[pa.Array]
    """An array a column, or one list array that holds them all."""
    place: Callable[[int], str]
    """Names the file and the line or row of a row of the chunk."""

    @property
    def rows(self) -> int:
        return len((self.fields or self.numbers)[0])

    def slice(self, start: int, rows: int) -> "Chunk":
        fields = [array.slice(start, rows) for array in self.fields]
        numbers = [array.slice(start, rows) for array in self.numbers]
        return Chunk(fields, numbers, lambda row: self.place(start + row))

    def located(self) -> AbstractContextManager[None]:
        return located_by(self.place)


@contextmanager
def located_by(place: Callable[[int], str]) -> Iterator[None]:
    """Turn a `BadCell` into a message that starts with the place of its row."""
    try:
        yield
    except BadCell as bad:
        raise InputError(f"{place(bad.row)}: {bad.problem}") from None


def located_in(sequence: str) -> AbstractContextManager[None]:
    """Locate a `BadCell` in a whole sequence, which is named as in "ids.txt, entry"."""
    return located_by(lambda row: f"{sequence} {row + 1}")


def row_place(name: str, first_row: int, row: int) -> str:
    return f"{name}, row {first_row + row + 1}"


def spanning(ranges: Iterable[tuple[int, int] | None]) -> tuple[int, int] | None:
    """Return the range that covers all the ranges, or None if one is unknown."""
    ends: list[int] = []
    for bounds in ranges:
        if bounds is None:
            return None
        ends += bounds
    return (min(ends), max(ends)) if ends else None


def outer_columns(width: int) -> Sequence[int]:
    """Return the columns to inspect. In a very wide table, the inner ones are just numbers."""
    if width <= 2 * _OUTER_COLUMNS:
        return range(width)
    return [*range(_OUTER_COLUMNS), *range(width - _OUTER_COLUMNS, width)]


def converted(convert: Callable[[Chunk], Any], chunks: Iterator[Chunk]) -> Iterator[Any]:
    """Convert each chunk, and locate any `BadCell` in it."""
    for chunk in chunks:
        with chunk.located():
            result = convert(chunk)
        yield result


@dataclass(kw_only=True)
class Table(ABC):
    name: str
    kind: str
    """How it is stored, for the summary."""
    names: Sequence[str]
    types: Sequence[pa.DataType]
    """For text, what the first rows suggest. Values are never read by these."""
    has_header: bool = True
    first_row: Sequence[str] = ()
    """The cells of a text file's first row, for messages."""
    keys: dict[str, str | None] = field(default_factory=dict)
    """The keys and values of the hive folders that hold the file."""
    origin: int = 0
    is_local_file: bool = False
    layout: str | None = None
    """The name of the layout, where the container settles it."""
    band: int | None = None
    """The most columns to read at once, where each costs memory."""
    column_ids: pa.Array | None = None
    """The references of a matrix, where the container holds them apart from its columns."""
    row_ids: Sequence[int] | None = None
    """A pandas index of integers that is no column. It may label the rows of a matrix."""
    index_name: str | None = None
    cell_mask: Any = None
    """An array in the shape of a matrix, with 0 where a cell is no comparison."""
    least_slices: int = 1
    """For a sample. A table that can be read from anywhere cuts so many, of `WINDOW_ROWS` up."""
    is_computed: ClassVar[bool] = False
    """Whether it is a Dask DataFrame."""
    is_text: ClassVar[bool] = False
    """A text file gives its fields as strings, whatever its `types`."""

    @abstractmethod
    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        """Plan to read some columns as they are and others as numbers."""

    def integer_range(self, column: int) -> tuple[int, int] | None:
        """The least and greatest value of an integer column, where that is cheap to know."""
        return None

    def slices(self, fields: Sequence[Column], numbers: Sequence[int] = ()) -> list[Partition]:
        stored = [column for column in fields if isinstance(column, int)]
        keys = {at: self.keys[key] for at, key in enumerate(fields) if isinstance(key, str)}
        parts = [replace(part, origin=self.origin) for part in self.stored_slices(stored, numbers)]
        add_keys = partial(converted, partial(_with_keys, keys))
        return [part.through(add_keys) for part in parts] if keys else parts

    def chunks(self, fields: Sequence[Column], numbers: Sequence[int] = ()) -> Iterator[Chunk]:
        """Read some columns in this thread."""
        for part in self.slices(fields, numbers):
            yield from part.read(batch_rows=1 << 18)

    def read_all(self, fields: Sequence[Column], convert: Callable[[Chunk], Any]) -> Iterator[Any]:
        return converted(convert, self.chunks(fields))

    def estimated_rows(self) -> int:
        return sum(part.rows for part in self.slices([0]))

    def title(self, column: Column) -> str:
        if isinstance(column, str):
            return column
        is_named = self.has_header and self.names[column]
        return self.names[column] if is_named else f"column {column + 1}"

    def describe_column(self, column: Column) -> str:
        title = self.title(column)
        return title if title.startswith("column ") else f"column {title!r}"

    def id_type(self, column: Column) -> pa.DataType:
        """A type that holds the column's ids once they are clean."""
        kind = pa.string() if self.is_text or isinstance(column, str) else self.types[column]
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        if pa.types.is_floating(kind):
            return pa.int64()
        return kind if pa.types.is_integer(kind) else pa.string()

    def peek(self, fields: Sequence[Column], rows: int = 4096) -> list[list[str]]:
        """The first values of some columns, as text. Nothing is computed for a Dask collection."""
        parts = self.slices(fields)
        if parts and not parts[0].inputs:
            for chunk in parts[0].read(batch_rows=rows):
                return [[str(value).strip() for value in c.to_pylist()] for c in chunk.fields]
        return [[] for _ in fields]


def _with_keys(keys: dict[int, str | None], chunk: Chunk) -> Chunk:
    codes = np.zeros(chunk.rows, np.int32)
    for at, value in keys.items():
        chunk.fields.insert(at, coded(codes, from_strings([value or ""])))
    return chunk
