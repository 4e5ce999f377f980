"""What every container (Parquet, text, a frame, an array) gives every layout: columns to read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.sources.arrow import coded, from_strings

SLICE_ROWS = 1_000_000
"""Values that are worth a task of their own."""

Column: TypeAlias = int | str
"""A position from 0, or the key of a hive folder."""


class BadCell(Exception):
    """A problem in one row of a chunk, which `Chunk.located` turns into the user's message."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem


class Chunk(NamedTuple):
    """Consecutive rows of the columns that a layout asked for, not yet checked."""

    fields: list[pa.Array]
    numbers: list[pa.Array]
    """An array a column, or one list array that holds them all."""
    place: Callable[[int], str]
    """Names the file and the line or row of a row of the chunk."""

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except BadCell as bad:
            raise InputError(f"{self.place(bad.row)}: {bad.problem}") from None


def row_place(name: str, first_row: int, row: int) -> str:
    return f"{name}, row {first_row + row + 1}"


class Slice(NamedTuple):
    """Rows that one task reads, as `read(*inputs, batch_rows=n)`."""

    read: Callable[..., Iterator[Chunk]]
    rows: int
    inputs: tuple[Any, ...] = ()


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
    """Of a text file, for messages."""
    keys: dict[str, str | None] = field(default_factory=dict)
    """From the hive folders that hold it."""
    origin: int = 0
    layout: str | None = None
    """Where the container settles it."""
    band: int | None = None
    """The most columns to read at once, where each costs memory."""

    @abstractmethod
    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Slice]:
        """Plan to read some columns as they are and others as numbers."""

    def integer_range(self, column: int) -> tuple[int, int] | None:
        """The least and greatest value of an integer column, where that is cheap to know."""
        return None

    def slices(self, fields: Sequence[Column], numbers: Sequence[int] = ()) -> list[Slice]:
        stored = [column for column in fields if isinstance(column, int)]
        keys = {at: self.keys[key] for at, key in enumerate(fields) if isinstance(key, str)}
        if not keys:
            return self.stored_slices(stored, numbers)
        return [
            part._replace(read=partial(_with_keys, part.read, keys))
            for part in self.stored_slices(stored, numbers)
        ]

    def title(self, column: Column) -> str:
        if isinstance(column, str):
            return column
        return (self.has_header and self.names[column]) or f"column {column + 1}"

    def peek(self, fields: Sequence[Column], rows: int = 4096) -> list[list[str]]:
        """The first values of some columns, as text. Nothing is computed for a Dask collection."""
        for part in self.slices(fields)[:1]:
            for chunk in () if part.inputs else part.read(batch_rows=rows):
                return [[str(value).strip() for value in c.to_pylist()] for c in chunk.fields]
        return [[] for _ in fields]


def _with_keys(
    read: Callable[..., Iterator[Chunk]], keys: dict[int, str | None], *, batch_rows: int
) -> Iterator[Chunk]:
    for chunk in read(batch_rows=batch_rows):
        codes = np.zeros(len((chunk.fields or chunk.numbers)[0]), np.int32)
        for at, value in keys.items():
            chunk.fields.insert(at, coded(codes, from_strings([value or ""])))
        yield chunk
