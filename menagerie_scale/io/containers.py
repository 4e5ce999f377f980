"""Whatever the user named, opened as tables."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from menagerie_scale.errors import InputError, redact
from menagerie_scale.findings import Finding
from menagerie_scale.io import frames
from menagerie_scale.io.arrow import decoded
from menagerie_scale.io.columns import SideOptions
from menagerie_scale.io.files import File
from menagerie_scale.io.formats import array_files, kaldi, parquet, xlsx
from menagerie_scale.io.frames import open_frame
from menagerie_scale.io.ids import as_text
from menagerie_scale.io.listing import Listing, find_files
from menagerie_scale.io.matrix import bee
from menagerie_scale.io.model import Origin
from menagerie_scale.io.table import Chunk, Table
from menagerie_scale.io.text import table as text
from menagerie_scale.io.text.table import TextTable
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import retried
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.scratch import private_folder
from menagerie_scale.runtime.tasks import task
from menagerie_scale.text import plural

# Each has `recognises(file, its first bytes)` and `open_table`. The first to recognise a file wins.
_CONTAINERS = (parquet, array_files, bee, xlsx, kaldi, text)

_FILES_A_TASK = 32


def _flattened(inputs: Iterable[Any]) -> Iterator[Any]:
    for item in inputs:
        if isinstance(item, list | tuple):
            yield from _flattened(item)
        else:
            yield item


class Gathered(NamedTuple):
    origins: list[Origin]
    files: list[tuple[int, File]]
    """Each once, with its origin."""
    tables: list[Table]
    """Those in memory."""
    passed_over: list[File]
    findings: list[Finding]


def gather(inputs: Sequence[object], runtime: Runtime) -> Gathered:
    listing = Listing(runtime.scratch)
    origins: list[Origin] = []
    files: dict[str, tuple[int, File]] = {}
    repeats = []
    tables = []
    for index, item in enumerate(_flattened(inputs)):
        if isinstance(item, str | os.PathLike):
            name, found = redact(os.fspath(item)), listing.find(item)
        elif hasattr(item, "read") and hasattr(item, "readinto"):
            name, found = "the stream", listing.spooled(item, "the stream")
        else:
            table = item if isinstance(item, Table) else frames.open_frame(item)
            table.origin = index
            tables.append(table)
            origins.append(Origin(table.name, None))
            continue
        size = 0
        for file in found:
            if (identity := file.identity) not in files:
                files[identity] = index, file
                size += file.size
            else:
                repeats.append(file.name)
        if found:
            origins.append(
                Origin("standard input" if name == "-" else name, size, found[0].location)
            )
        else:
            origins.append(Origin(name, 0))
    if not origins:
        raise InputError("There is nothing to read. Give a file, folder, glob, URL or table.")
    runtime.require_visible([origin.location for origin in origins if origin.location])
    listing.require_any([*files, *tables], origins[0].name)
    findings = listing.findings
    if repeats:
        message = (
            f"{repeats[0]} is named twice, or also reached by a link, and was read once "
            f"({plural(len(repeats), 'such file')} in all)."
        )
        findings.append(Finding("files_named_twice", message, changes_answer=False))
    unread = {file.identity: file for file in listing.passed_over if file.identity not in files}
    return Gathered(origins, list(files.values()), tables, list(unread.values()), findings)


@retried
def open_file(file: File, options: ReadOptions, scratch: Location) -> Table:
    if not file.size:
        raise InputError(f"{file.name}: the file is empty. Write it again, or leave it out.")
    container: Any = parquet
    if options.format != "parquet" and not file.name.lower().endswith((".parquet", ".pq")):
        start = file.start(1024)
        container = next(kind for kind in _CONTAINERS if kind.recognises(file, start))
    table: Table = container.open_table(file, options, scratch)
    table.keys, table.is_local_file = file.keys, file.location.is_local
    return table


def _open_some(*, files: Sequence[File], options: ReadOptions, scratch: Location) -> list[Table]:
    return [open_file(file, options, scratch) for file in files]


def open_files(
    files: Sequence[tuple[int, File]], options: ReadOptions, runtime: Runtime
) -> list[Table]:
    found = [file for _, file in files]
    if options.finds_subjects:  # Or the stop for want of subjects will advise the scp file.
        kaldi.refuse_ark_beside_scp(found)
    # Local footers take less time than handing them out; remote ones are mostly waiting.
    if len(found) <= _FILES_A_TASK or all(file.location.is_local for file in found):
        tables = _open_some(files=found, options=options, scratch=runtime.scratch)
    else:
        runtime.require_visible([found[0].location, found[-1].location])
        bundles = [found[at : at + _FILES_A_TASK] for at in range(0, len(found), _FILES_A_TASK)]
        tasks = [
            task(_open_some, files=b, options=options, scratch=runtime.scratch) for b in bundles
        ]
        opened = runtime.compute("Opening files", tasks, threads=16)
        tables = [table for bundle in opened for table in bundle]
    for table, (origin, _) in zip(tables, files, strict=True):
        table.origin = origin
    return tables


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


@retried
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
