"""The tables that say who is who: a key, or a table of samples."""

import os
from typing import Any, NamedTuple

from menagerie_scale.errors import InputError
from menagerie_scale.io.columns import ListOptions
from menagerie_scale.io.containers import open_files
from menagerie_scale.io.files import File
from menagerie_scale.io.frames import open_frame
from menagerie_scale.io.listing import find_files
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime


class SideTables(NamedTuple):
    tables: list[Table]
    """They have the same columns."""
    files: list[File]


def open_side_tables(given: Any, options: ReadOptions, runtime: Runtime) -> SideTables:
    """Open a file, folder, glob or frame. Nothing opens as no tables."""
    if given is None:
        return SideTables([], [])
    if not isinstance(given, str | os.PathLike):
        # Its rows must come in the same order each time that they are read.
        frame = given.compute() if hasattr(given, "dask") else given
        return SideTables([open_frame(frame)], [])
    files = find_files(given, runtime.scratch)
    named = (options.subject, options.sample_column, options.label)
    listing = ListOptions(encoding=options.encoding, wanted=tuple(filter(None, named)))
    tables = open_files([(0, file) for file in files], listing, runtime)
    for table in tables:
        if table.names != tables[0].names:
            raise InputError(
                f"{table.name} and {tables[0].name} have different columns. Name just one of them."
            )
    return SideTables(tables, files)
