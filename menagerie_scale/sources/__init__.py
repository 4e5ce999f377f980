"""Everything that knows a file format."""

from collections.abc import Sequence

from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime import Runtime
from menagerie_scale.sources import score_table
from menagerie_scale.sources.combining import combine
from menagerie_scale.sources.containers import gather, open_files
from menagerie_scale.sources.model import Source


def open_source(inputs: Sequence[object], options: ReadOptions, runtime: Runtime) -> Source:
    origins, files, tables = gather(inputs, runtime)
    tables += open_files(files, options, runtime)
    return combine(score_table.plan(tables, options, runtime), origins)
