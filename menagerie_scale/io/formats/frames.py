"""Tables in memory (Arrow, Polars, pandas) and Dask DataFrames, which are never collected."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import one_array
from menagerie_scale.io.model import Partition
from menagerie_scale.io.table import SLICE_ROWS, WINDOW_ROWS, Chunk, Table, row_place


def _chunks(
    name: str, first_row: int, fields: int, columns: Sequence[Any], *, batch_rows: int
) -> Iterator[Chunk]:
    table = pa.Table.from_arrays(list(columns), [str(at) for at in range(len(columns))])
    for start in range(0, table.num_rows, batch_rows):
        arrays = [one_array(column) for column in table.slice(start, batch_rows).columns]
        yield Chunk(arrays[:fields], arrays[fields:], partial(row_place, name, first_row + start))


class _Views(tuple[pa.ChunkedArray, ...]):
    """Slices of columns. Pickled as they are, each would carry its whole column along."""

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ([pa.concat_arrays(column.chunks) for column in self],)


def _slice_rows(types: Sequence[pa.DataType], rows: int, least_slices: int) -> int:
    most = max(1, 4 * SLICE_ROWS // max(4, sum(getattr(kind, "list_size", 1) for kind in types)))
    return min(most, max(WINDOW_ROWS, math.ceil(rows / least_slices)))


@dataclass(kw_only=True)
class _ArrowTable(Table):
    columns: list[pa.ChunkedArray]

    def integer_range(self, column: int) -> tuple[int, int] | None:
        if not pa.types.is_integer(self.types[column]):
            return None
        bounds = pc.min_max(self.columns[column]).as_py()
        return bounds["min"] or 0, bounds["max"] or 0

    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        columns = [self.columns[at] for at in (*fields, *numbers)]
        rows = len(columns[0])
        step = _slice_rows([column.type for column in columns], rows, self.least_slices)
        slices = []
        for start in range(0, rows, step):
            views = _Views(column.slice(start, step) for column in columns)
            read = partial(_chunks, self.name, start, len(fields), views)
            slices.append(Partition(read, len(views[0])))
        return slices


def from_series(series: Any) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        # Mixed objects, such as 7 beside "7". As text they are still the same ids and numbers.
        return pa.array(series.astype(object).map(_as_text, na_action="ignore"), from_pandas=True)


def _as_text(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return str(int(value) if is_whole else value)


def _pandas_chunks(
    name: str, first_row: int, fields: int, columns: list[int], frame: Any, *, batch_rows: int
) -> Iterator[Chunk]:
    # Each conversion of a categorical column converts all its categories.
    has_categories = any(str(dtype) == "category" for dtype in frame.dtypes)
    step = max(batch_rows, SLICE_ROWS) if has_categories else batch_rows
    for start in range(0, len(frame), step):
        rows = frame.iloc[start : start + step]
        arrays = [from_series(rows.iloc[:, at]) for at in columns]
        yield from _chunks(name, first_row + start, fields, arrays, batch_rows=batch_rows)


@dataclass(kw_only=True)
class _PandasTable(Table):
    frame: Any

    def integer_range(self, column: int) -> tuple[int, int] | None:
        values = self.frame.iloc[:, column]
        is_known = values.dtype.kind in "iu" and values.count() > 0
        return (int(values.min()), int(values.max())) if is_known else None

    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        frame = self.frame.iloc[:, [*fields, *numbers]]
        types = [self.types[at] for at in (*fields, *numbers)]
        step = _slice_rows(types, len(frame), self.least_slices)
        columns = list(range(frame.shape[1]))
        slices = []
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            read = partial(_pandas_chunks, self.name, start, len(fields), columns, part)
            slices.append(Partition(read, len(part)))
        return slices


@dataclass(kw_only=True)
class _DaskTable(Table):
    is_computed = True
    frame: Any

    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        wanted = sorted({*fields, *numbers})
        order = {column: at for at, column in enumerate(wanted)}
        columns = [order[column] for column in (*fields, *numbers)]
        parts = self.frame[list(self.frame.columns[wanted])].to_delayed()
        # Only computing a partition would tell its rows, so their number is nominal.
        slices = []
        for at, part in enumerate(parts):
            read = partial(_pandas_chunks, f"{self.name}, partition {at}", 0, len(fields), columns)
            slices.append(Partition(read, SLICE_ROWS, inputs=(part,), is_exact=False))
        return slices


def _index_as_columns(frame: Any, index: Any) -> Any:
    """An index may hold ids, unless it merely counts the rows."""
    names = [name for name in index.names if name is not None]
    if any(name in frame.columns for name in names) or (not names and index.dtype.kind in "iu"):
        return frame
    return frame.reset_index()


def _described(frame: Any, name: str) -> dict[str, Any]:
    """A pandas frame's columns. Objects are judged by their first values, and never as numbers."""
    head = frame.iloc[:100]
    types = [from_series(head.iloc[:, at]).type for at in range(frame.shape[1])]
    for at, dtype in enumerate(frame.dtypes):
        if str(dtype) == "object" and not pa.types.is_nested(types[at]):
            is_absent = len(frame) and frame.iloc[:, at].isna().all()
            types[at] = pa.null() if is_absent else pa.string()
    names = tuple(map(str, frame.columns))
    return {"name": f"the {name}", "kind": name, "names": names, "types": types}


def open_frame(frame: Any) -> Table:
    """Frames are told by their traits, so that their libraries need not be imported."""
    if hasattr(frame, "to_delayed") and hasattr(frame, "columns"):
        frame = _index_as_columns(frame, frame._meta.index)
        return _DaskTable(**_described(frame._meta, "Dask DataFrame"), frame=frame)
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        frame = _index_as_columns(frame, frame.index)
        row_ids = frame.index if frame.index.dtype.kind in "iu" else None
        return _PandasTable(**_described(frame, "pandas DataFrame"), frame=frame, row_ids=row_ids)
    is_polars = type(frame).__module__.startswith("polars")
    if is_polars and hasattr(frame, "collect"):
        frame = frame.collect()
    if not isinstance(frame, Mapping) and not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"A source of type {type(frame).__name__} cannot be read. Give a path or URL; a "
            "pandas, Polars or Dask DataFrame; an Arrow table; or ms.matrix or ms.embeddings."
        )
    kind = "Polars DataFrame" if is_polars else "Arrow table"
    try:
        table = frame.to_arrow() if is_polars else frame
        table = table if isinstance(table, pa.Table) else pa.table(table)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"The source is no table ({error}). Give columns of one length.") from None
    return _ArrowTable(
        name=f"the {kind}",
        kind=kind,
        names=tuple(table.column_names),
        types=table.schema.types,
        columns=table.columns,
    )
