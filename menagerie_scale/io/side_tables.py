"""Small tables that go with the scores, such as the groups to which subjects belong."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded
from menagerie_scale.io.columns import SideOptions
from menagerie_scale.io.containers import open_file
from menagerie_scale.io.files import find_files
from menagerie_scale.io.frames import open_frame
from menagerie_scale.io.ids import as_text
from menagerie_scale.io.table import Chunk, Table
from menagerie_scale.io.text.table import TextTable
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.scratch import private_folder


def read_table(source: Any, options: ReadOptions, wanted: Sequence[str] = ()) -> pa.Table:
    """Read a whole file, folder or frame with a header as trimmed strings, with "" for empty.

    The names of the `wanted` columns show which row is the header, and which sheet is meant.
    """
    if not isinstance(source, str | os.PathLike):
        return _as_strings(open_frame(source.compute() if hasattr(source, "dask") else source))
    # The options that describe the scores say nothing of this table.
    options = SideOptions(encoding=options.encoding, wanted=tuple(wanted))
    with private_folder(None) as scratch:
        parts = [_as_strings(open_file(f, options, scratch)) for f in find_files(source, scratch)]
    if any(part.schema != parts[0].schema for part in parts):
        raise InputError(f"{source}: its files have different columns. Name just one of them.")
    return pa.concat_tables(parts)


def _as_strings(table: Table) -> pa.Table:
    if not table.has_header:
        raise InputError(f"{table.name}: has no header. Add a first row that names the columns.")
    columns = [
        at
        for at, kind in enumerate(table.types)
        if (isinstance(table, TextTable) or not pa.types.is_nested(kind))
        and (table.names[at] or kind != pa.null())
    ]
    names = [table.title(at) for at in columns]
    batches = table.read_all(columns, partial(_text_batch, names))
    return pa.Table.from_batches(batches, pa.schema([(name, pa.string()) for name in names]))


def _text_batch(names: list[str], chunk: Chunk) -> pa.RecordBatch:
    texts = map(as_text, map(decoded, chunk.fields), names)
    return pa.record_batch([t.fill_null("") if t.null_count else t for t in texts], names)
