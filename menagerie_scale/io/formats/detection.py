"""Which format a file has, and its opening as a table."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType

from menagerie_scale.errors import InputError
from menagerie_scale.io.files import File
from menagerie_scale.io.formats import parquet
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import retried
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import task

_FORMATS = (
    "formats.parquet",
    "formats.array_files",
    "matrix.bee",
    "formats.xlsx",
    "formats.kaldi",
    "text.table",
)
"""Modules with `recognises(file, its first bytes)` and `open_table`. They are loaded in turn, and
the first to recognise a file wins."""
_FILES_A_TASK = 32


@retried
def open_file(file: File, options: ReadOptions, scratch: Location) -> Table:
    if not file.size:
        raise InputError(f"{file.name}: the file is empty. Write it again, or leave it out.")
    reader: ModuleType = parquet
    if options.format != "parquet" and not file.name.lower().endswith((".parquet", ".pq")):
        start = file.start(1024)
        readers = (import_module(f"menagerie_scale.io.{name}") for name in _FORMATS)
        reader = next(each for each in readers if each.recognises(file, start))
    table: Table = reader.open_table(file, options, scratch)
    table.keys, table.origin, table.is_local_file = file.keys, file.origin, file.location.is_local
    return table


def _open_some(*, files: Sequence[File], options: ReadOptions, scratch: Location) -> list[Table]:
    return [open_file(file, options, scratch) for file in files]


def open_files(files: Sequence[File], options: ReadOptions, runtime: Runtime) -> list[Table]:
    ark = next((file for file in files if file.name.endswith(".ark")), None)
    # Without a way to find the subjects, the run stops anyway, with advice that names the scp file.
    if ark and options.finds_subjects and (scp := fullest_scp({f.name: f.size for f in files})):
        raise InputError(
            f"{ark.name}: has an scp file beside it, which would give the same vectors again. Name "
            f"just {scp}."
        )
    # Local footers take less time than handing them out; remote ones are mostly waiting.
    if len(files) <= _FILES_A_TASK or all(file.location.is_local for file in files):
        return _open_some(files=files, options=options, scratch=runtime.scratch)
    runtime.require_visible([files[0].location, files[-1].location])
    bundles = [files[at : at + _FILES_A_TASK] for at in range(0, len(files), _FILES_A_TASK)]
    tasks = [task(_open_some, files=b, options=options, scratch=runtime.scratch) for b in bundles]
    return [table for some in runtime.compute("Opening files", tasks, threads=16) for table in some]


def fullest_scp(sizes: Mapping[str, int]) -> str | None:
    """Kaldi leaves an scp file of all the vectors beside their ark files, and others of some."""
    return max(
        (name for name in sizes if name.endswith(".scp")), key=sizes.__getitem__, default=None
    )
