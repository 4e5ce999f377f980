"""Parquet files. Each is read by its own schema, so none is ever cast to another's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any, BinaryIO
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import is_list
from menagerie_scale.io.files import File, reading
from menagerie_scale.io.model import Partition
from menagerie_scale.io.table import SLICE_ROWS, SMALL_ROWS, Chunk, Table, row_place, spanning
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location

_READER_BYTES = 16 << 20
_PAGE_BYTES = 1 << 20
_LARGEST_DICTIONARY = 1 << 18
_STRINGS = (pa.string(), pa.large_string())
_NARROW = 64
"""Statistics are kept only for tables of up to this many columns."""


@lru_cache(maxsize=4)  # A large file's many slices would each parse its large footer.
def _footer(file: File, token: str) -> pq.FileMetaData:
    with file.open() as stream:
        return _reader(stream).metadata


def _reader(stream: Any, **options: Any) -> pq.ParquetReader:
    reader = pq.ParquetReader()
    reader.open(
        stream,
        pre_buffer=False,
        page_checksum_verification=True,
        thrift_string_size_limit=2**31 - 1,
        thrift_container_size_limit=2**24,
        **options,
    )
    return reader


def _leaves(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaves(kind.field(i).type) for i in range(kind.num_fields)) or 1


@dataclass(kw_only=True)
class ParquetTable(Table):
    file: File
    token: str
    """New for each job, so that a cached footer never outlives a change to the file."""
    group_rows: list[int]
    group_values: list[int]
    """The values in each row group, which exceed its rows in a wide table or one of lists."""
    leaves: list[int]
    """Where each column starts among Parquet's own, which count nested fields singly."""
    ranges: dict[int, tuple[int, int] | None]
    footer_keys: frozenset[bytes]
    outline: tuple[object, ...]
    """The rows and the greatest float, which a copy has too however it was saved."""

    def integer_range(self, column: int) -> tuple[int, int] | None:
        return self.ranges.get(column)

    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        columns = sorted({*fields, *numbers})
        order = {column: at for at, column in enumerate(columns)}
        is_small = sum(self.group_rows) < SMALL_ROWS
        leaves = [leaf for c in columns for leaf in range(self.leaves[c], self.leaves[c + 1])]
        strings = [self.leaves[c] for c in fields if self.types[c] in _STRINGS and not is_small]
        places = [order[column] for column in (*fields, *numbers)]
        read = partial(_read, self.file, self.token, leaves, strings, places, len(fields))
        slices, groups = [], []
        first_row = rows = values = 0
        for group, size in enumerate(self.group_rows):
            if size:
                groups.append(group)
                rows += size
                values += self.group_values[group]
            if groups and (values >= SLICE_ROWS or group == len(self.group_rows) - 1):
                slices.append(Partition(partial(read, groups, first_row, first_row + rows), rows))
                first_row += rows
                groups, rows, values = [], 0, 0
        return slices


def recognises(file: File, start: bytes) -> bool:
    return start.startswith(b"PAR1")


def open_table(file: File, options: ReadOptions, scratch: Location) -> Table:
    with reading(file.name), file.open() as stream:
        reader = _reader(stream)
        footer, schema = reader.metadata, reader.schema_arrow
    types = schema.types
    leaves = [0, *accumulate(map(_leaves, types))]
    groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
    rows = [group.num_rows for group in groups]
    lists = [leaves[at] for at, kind in enumerate(types) if is_list(kind)]
    is_wide = len(types) > _NARROW
    row_values = len(types) if is_wide else 1
    # Ranges serve integer scores, and the ids of a file large enough to repay the time.
    needs_ranges = sum(rows) >= SMALL_ROWS or not any(map(pa.types.is_floating, types))
    integers = [at for at, kind in enumerate(types) if pa.types.is_integer(kind)]
    floats = [at for at, kind in enumerate(types) if kind in (pa.float32(), pa.float64())]
    float_ranges = [_range(groups, leaves[at]) for at in floats[:1]]
    row_ids, index_name = _range_index(schema, sum(rows))
    return ParquetTable(
        name=file.name,
        kind="Parquet",
        names=tuple(schema.names),
        types=types,
        band=_READER_BYTES // min(max(8 * max(rows, default=0), 4096), _PAGE_BYTES),
        file=file,
        token=uuid4().hex,
        group_rows=rows,
        group_values=[
            max([group.num_rows * row_values, *(group.column(leaf).num_values for leaf in lists)])
            for group in groups
        ],
        leaves=leaves,
        row_ids=row_ids,
        index_name=index_name,
        footer_keys=frozenset(footer.metadata or ()),
        outline=(sum(rows), *(f"{bounds[1]:.6g}" for bounds in float_ranges if bounds)),
        ranges={at: _range(groups, leaves[at]) for at in integers if needs_ranges and not is_wide},
    )


def _range_index(schema: pa.Schema, rows: int) -> tuple[range | None, str | None]:
    """pandas stores an index of evenly spaced integers only as a note in the footer."""
    try:
        (index,) = schema.pandas_metadata["index_columns"]
        ids = range(index["start"], index["stop"], index["step"])
    except (TypeError, ValueError, KeyError):
        return None, None
    # Other tools pass the note on with some of the rows.
    return (ids, index.get("name")) if len(ids) == rows else (None, None)


def _range(groups: list[Any], leaf: int) -> tuple[int, int] | None:
    statistics = (group.column(leaf).statistics for group in groups if group.num_rows)
    return spanning((s.min, s.max) if s is not None and s.has_min_max else None for s in statistics)


def _is_coded(chunk: pq.ColumnChunkMetaData) -> bool:
    """Whether the values are mostly codes: a plain string takes over 4 bytes, a code under 3."""
    if not chunk.has_dictionary_page:
        return False
    dictionary_bytes = chunk.data_page_offset - chunk.dictionary_page_offset
    is_mostly_codes = chunk.total_uncompressed_size - dictionary_bytes < 4 * chunk.num_values
    return bool(is_mostly_codes and dictionary_bytes < 10 * _LARGEST_DICTIONARY)


def _read(
    file: File,
    token: str,
    leaves: list[int],
    strings: list[int],
    places: list[int],
    fields: int,
    groups: list[int],
    first_row: int,
    end_row: int,
    *,
    batch_rows: int,
) -> Iterator[Chunk]:
    """Read some row groups. `places` orders the columns read, and the first `fields` are fields."""
    with reading(file.name), file.open() as stream:
        footer = _footer(file, token) if file.size > _READER_BYTES else None
        coded = []
        if strings:
            footer = footer or _reader(stream).metadata
            first = footer.row_group(groups[0])
            coded = [leaf for leaf in strings if _is_coded(first.column(leaf))]
        # Without a buffer Arrow loads a whole column chunk, however large.
        largest = _PAGE_BYTES if file.location.is_local else 4 * _PAGE_BYTES
        buffer_size = max(min(_READER_BYTES // len(leaves), largest), 4096)

        def batches(coded: list[int]) -> Iterator[pa.RecordBatch]:
            reader = _reader(
                stream, metadata=footer, read_dictionary=coded, buffer_size=buffer_size
            )
            yield from reader.iter_batches(batch_rows, groups, leaves, use_threads=False)

        for batch in _while_dictionaries_are_small(batches, coded):
            arrays = [batch.column(at) for at in places]
            yield Chunk(arrays[:fields], arrays[fields:], partial(row_place, file.name, first_row))
            first_row += batch.num_rows
    if first_row != end_row:
        raise InputError(
            f"{row_place(file.name, first_row, 0)}: the pages do not hold the rows that the footer "
            "lists. The file is damaged, or changed while it was read. Copy or write it again."
        )


def _while_dictionaries_are_small(batches: Any, coded: list[int]) -> Iterator[pa.RecordBatch]:
    """Where a writer gave up its dictionary, Arrow's grows without end: go on in plain strings."""
    done = 0
    for batch in batches(coded):
        sizes = (len(c.dictionary) for c in batch.columns if pa.types.is_dictionary(c.type))
        if coded and max(sizes, default=0) > _LARGEST_DICTIONARY:
            break
        done += batch.num_rows
        yield batch
    else:
        return
    for batch in batches([]):
        if done < batch.num_rows:
            yield batch.slice(done)
        done = max(done - batch.num_rows, 0)


def write_row_groups(
    stream: BinaryIO,
    schema: pa.Schema,
    groups: Iterable[pa.Table],
    footer: dict[bytes, str] | None = None,
    **settings: Any,
) -> int:
    """Write each table as a row group, and return the number of rows. The stream stays open."""
    rows = 0
    with pq.ParquetWriter(stream, schema, **settings) as writer:
        if footer:
            writer.add_key_value_metadata(footer)
        for group in groups:
            writer.write_table(group, row_group_size=group.num_rows)
            rows += group.num_rows
            del group  # Otherwise it would be held while the next is made.
    return rows
