"""The tables beside the scores: a key, or a table of samples or of groups."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.cells.ids import cell_texts
from menagerie_scale.io.columns import ListOptions, SideOptions
from menagerie_scale.io.files import File
from menagerie_scale.io.formats.detection import open_file, open_files
from menagerie_scale.io.inputs.listing import find_files
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.outages import retried
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.scratch import private_folder


class SideTables(NamedTuple):
    tables: list[Table]
    """They have the same columns."""
    files: list[File]


def open_side_tables(given: Any, options: ReadOptions, runtime: Runtime) -> SideTables:
    """Open a file, folder, glob or frame. Nothing opens as no tables."""
    if given is None:
        return SideTables([], [])
    if not isinstance(given, str | os.PathLike):
        return SideTables([_in_memory(given)], [])
    files = find_files(given, runtime.scratch)
    named = (options.subject, options.sample_column, options.label)
    listing = ListOptions(encoding=options.encoding, wanted=tuple(filter(None, named)))
    tables = open_files(files, listing, runtime)
    for table in tables:
        if table.names != tables[0].names:
            raise InputError(
                f"{table.name} and {tables[0].name} have different columns. Name just one of them."
            )
    return SideTables(tables, files)


def read_table(source: Any, options: ReadOptions, wanted: Sequence[str] = ()) -> pa.Table:
    """Read a whole file, folder or frame as trimmed strings, with "" for empty.

    The names of the `wanted` columns show which row is the header, and which sheet is meant.
    Without a header, they are called "column 1" and so on.
    """
    if not isinstance(source, str | os.PathLike):
        return _as_strings(_in_memory(source))
    # The options that describe the scores say nothing of this table.
    options = SideOptions(encoding=options.encoding, wanted=tuple(wanted))
    with private_folder(None) as scratch:
        parts = [_as_strings(open_file(f, options, scratch)) for f in find_files(source, scratch)]
    if any(part.schema != parts[0].schema for part in parts):
        raise InputError(f"{source}: its files have different columns. Name just one of them.")
    return pa.concat_tables(parts)


@retried
def _as_strings(table: Table) -> pa.Table:
    columns = [
        at
        for at, kind in enumerate(table.types)
        if (table.is_text or not pa.types.is_nested(kind))
        and (table.names[at] or kind != pa.null())
    ]
    names = [table.title(at) for at in columns]
    batches = table.read_all(
        columns, lambda chunk: pa.record_batch(list(map(cell_texts, chunk.fields, names)), names)
    )
    return pa.Table.from_batches(batches, pa.schema([(name, pa.string()) for name in names]))


def _in_memory(frame: Any) -> Table:
    """A Dask DataFrame is collected, so that its rows come in the same order at each reading."""
    from menagerie_scale.io.formats.frames import open_frame

    return open_frame(frame.compute() if hasattr(frame, "dask") else frame)
