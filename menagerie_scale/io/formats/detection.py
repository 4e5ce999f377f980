"""Whatever the user named, opened as tables."""

from collections.abc import Sequence
from typing import Any

from menagerie_scale.errors import InputError
from menagerie_scale.io.files import File
from menagerie_scale.io.formats import array_files, kaldi, parquet, xlsx
from menagerie_scale.io.matrix import bee
from menagerie_scale.io.table import Table
from menagerie_scale.io.text import table as text
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import retried
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import task

# Each has `recognises(file, its first bytes)` and `open_table`. The first to recognise a file wins.
_CONTAINERS = (parquet, array_files, bee, xlsx, kaldi, text)

_FILES_A_TASK = 32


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
