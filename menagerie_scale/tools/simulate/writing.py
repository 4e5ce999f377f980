"""`simulate`: one task for each Parquet part, then the truth and the options beside them."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise
from typing import Any, BinaryIO

import pyarrow as pa
from dask.utils import format_bytes

from menagerie_scale.errors import RunError
from menagerie_scale.io.formats.parquet import write_row_groups
from menagerie_scale.io.output.folders import FolderWriter, writing_dataset
from menagerie_scale.options import RunOptions, takes_options
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.running import open_runtime
from menagerie_scale.runtime.tasks import task
from menagerie_scale.tools.simulate.options import SimulationOptions
from menagerie_scale.tools.simulate.population import Population
from menagerie_scale.tools.simulate.tables import score_rows, truth_rows
from menagerie_scale.version import __version__

FORMAT_VERSION = 1
TRUTH_FILE = "_truth.parquet"
OPTIONS_FILE = "_simulation.json"
_ROW_GROUP_ROWS = 1_000_000
_ROW_GROUP_BYTES = 32 << 20
"""Wide rows make shorter row groups, so that a task fits the least memory it is ever given."""


@dataclass(frozen=True)
class Simulation:
    """What `simulate` wrote.

    Attributes
    ----------
    folder : str
        The path or URL to give to `audit`. `_truth.parquet` in it says who was planted as what.
    rows, subjects, files : int
        The numbers of comparisons, of subjects and of Parquet parts.
    symmetric : bool
        Whether an audit of it needs `symmetric=True`.
    """

    folder: str
    rows: int
    subjects: int
    files: int
    symmetric: bool


def _write_parquet(stream: BinaryIO, schema: pa.Schema, groups: Iterable[pa.Table]) -> None:
    # Trying a dictionary on continuous values only wastes time.
    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    write_row_groups(stream, schema, groups, use_dictionary=repetitive)


def _split(rows: range, size: int) -> Iterator[range]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _score_groups(population: Population, rows: range) -> Iterator[pa.Table]:
    row_bytes = score_rows(population, rows[:1]).nbytes
    for group in _split(rows, min(_ROW_GROUP_ROWS, _ROW_GROUP_BYTES // row_bytes)):
        yield score_rows(population, group)
        report_rows(len(group))


def _write_part(folder: FolderWriter, number: int, options: SimulationOptions, rows: range) -> None:
    population = Population(options)
    schema = score_rows(population, rows[:1]).schema
    with folder.writing_part(number) as stream:
        _write_parquet(stream, schema, _score_groups(population, rows))


def _write_truth(options: SimulationOptions, stream: BinaryIO) -> None:
    truth = partial(truth_rows, Population(options))
    groups = _split(range(options.subjects), _ROW_GROUP_ROWS // 4)
    _write_parquet(stream, truth(range(1)).schema, map(truth, groups))


def _write_options(options: SimulationOptions, stream: BinaryIO) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "rows": options.total_rows,
        "options": {
            name: value for name, value in asdict(options).items() if name not in options.unused
        },
    }
    stream.write(json.dumps(record, indent=2).encode() + b"\n")


def _require_space(folder: Location, options: SimulationOptions) -> None:
    """Judge the size from the first rows, rather than fill the disk to find out."""
    if not folder.is_local or options.total_rows < 50 * _ROW_GROUP_ROWS:
        return
    first_group = next(_score_groups(Population(options), range(options.total_rows)))
    written = pa.MockOutputStream()
    _write_parquet(written, first_group.schema, [first_group])
    size = written.size() * options.total_rows // len(first_group)
    if size > (free := shutil.disk_usage(folder.path).free):
        raise RunError(
            f"{folder}: {options.total_rows:,} rows take about {format_bytes(size)} and "
            f"{format_bytes(free)} is free. Ask for fewer, or name a larger disk with -o."
        )


@takes_options(SimulationOptions, RunOptions)
def simulate(output: str | os.PathLike[str], **options: Any) -> Simulation:
    """Write seeded synthetic scores to a folder or URL, with the truth about each subject.

    Parameters
    ----------
    output : str or path
        A new or empty folder, or an earlier simulation, which is replaced.

    Returns
    -------
    Simulation
        Where the scores are, and how many.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> simulation = ms.simulate("simulated", subjects=100, rows=20_000, goats=3)
    >>> ms.audit(simulation.folder).counts.subjects
    100
    """
    chosen = SimulationOptions.with_preset(options)
    rows = chosen.total_rows
    files = chosen.total_files
    cuts = [rows * number // files for number in range(files + 1)]
    with (
        open_runtime(RunOptions.pick(options), shared_scratch=False) as runtime,
        writing_dataset(output, [TRUTH_FILE, OPTIONS_FILE]) as folder,
    ):
        runtime.require_visible([folder.marker])
        _require_space(folder.location, chosen)
        parts = [
            task(_write_part, folder=folder, number=number, options=chosen, rows=range(*ends))
            for number, ends in enumerate(pairwise(cuts))
        ]
        runtime.compute("Simulating", parts, rows=rows)
        folder.side_files[TRUTH_FILE] = partial(_write_truth, chosen)
        folder.side_files[OPTIONS_FILE] = partial(_write_options, chosen)
    symmetric = chosen.design == "all-pairs"
    return Simulation(str(folder.location), rows, chosen.subjects, files, symmetric)
