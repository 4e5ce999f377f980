"""Small tables that go with the scores, such as the groups to which subjects belong."""

import os
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded, from_strings
from menagerie_scale.io.columns import SideOptions
from menagerie_scale.io.containers import open_file
from menagerie_scale.io.files import find_files
from menagerie_scale.io.frames import open_frame
from menagerie_scale.io.ids import as_text
from menagerie_scale.io.table import Table
from menagerie_scale.io.text.table import TextTable
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.scratch import private_folder


def read_table(source: Any, options: ReadOptions, wanted: Sequence[str] = ()) -> pa.Table:
    """A file, folder or frame with a header, whole, as trimmed strings. An empty cell is "".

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
    empty = from_strings([""])
    batches = []
    for part in table.slices(columns):
        for chunk in part.read(batch_rows=1 << 18):
            with chunk.located():
                texts = map(as_text, map(decoded, chunk.fields), names)
                filled = [text.fill_null(empty[0]) if text.null_count else text for text in texts]
                batches.append(pa.RecordBatch.from_arrays(filled, names))
    return pa.Table.from_batches(batches, pa.schema([(name, pa.string()) for name in names]))
