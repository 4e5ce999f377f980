"""`python -m benchmarks.text_parsing`: text into checked batches, beside PyArrow's CSV reader."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks import trials
from benchmarks.reporting import print_heading, print_machine, print_row
from benchmarks.rivals import PROBE, REFERENCE
from benchmarks.trials import COUNT
from menagerie_scale.io.model import Partition
from menagerie_scale.io.opening import open_source
from menagerie_scale.options import ReadOptions, RunOptions
from menagerie_scale.runtime.running import open_runtime
from menagerie_scale.runtime.tasks import task

_SCHEMA = pa.schema({PROBE: pa.string(), REFERENCE: pa.string(), "score": pa.float64()})
_SUBJECTS = 20_000
_CHUNK_ROWS = 1 << 18


class Case(NamedTuple):
    label: str
    delimiter: str = ","
    decimal: str = "."
    line_end: str = "\n"
    quoting: str = "none"
    suffix: str = ".csv"


CASES = {
    "comma": Case("Commas"),
    "quoted": Case("Commas, quoted ids", quoting="needed"),
    "semicolon": Case("Semicolons, decimal commas, CRLF", ";", ",", "\r\n"),
    "blank": Case("Blanks", " "),
    "gzip": Case("Commas, gzip", suffix=".csv.gz"),
}


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    total: float
    """Of the scores, to show that both readers read the same."""


def write_text(file: Path, case: Case, rows: int, seed: int) -> None:
    rng, names = np.random.default_rng(seed), pa.array([f"s{n:07}" for n in range(_SUBJECTS)])
    style = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=case.delimiter, quoting_style=case.quoting
    )
    with pa.output_stream(str(file)) as stream:
        stream.write((case.delimiter.join(_SCHEMA.names) + case.line_end).encode())
        for start in range(0, rows, _CHUNK_ROWS):
            count, text = min(_CHUNK_ROWS, rows - start), pa.BufferOutputStream()
            ids = [names.take(side) for side in rng.integers(0, _SUBJECTS, (2, count))]
            scores = rng.random(count).round(8)
            pyarrow.csv.write_csv(pa.table([*ids, scores], _SCHEMA), text, style)
            lines = text.getvalue().to_pybytes().replace(b".", case.decimal.encode())
            stream.write(lines.replace(b"\n", case.line_end.encode()))


def by_pyarrow(file: Path, case: Case) -> float:
    """On all cores, told the layout and the types."""
    table = pyarrow.csv.read_csv(
        file,
        parse_options=pyarrow.csv.ParseOptions(delimiter=case.delimiter),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=_SCHEMA, decimal_point=case.decimal
        ),
    )
    return sum(float(chunk.to_numpy().sum()) for chunk in table["score"].chunks)


def _total(*, partition: Partition) -> float:
    return sum(float(batch.score.sum()) for batch in partition.read(batch_rows=_CHUNK_ROWS))


def by_menagerie(file: Path) -> float:
    """On all cores, told nothing."""
    with open_runtime(RunOptions(quiet=True)) as runtime:
        partitions = open_source([file], ReadOptions(), runtime).partitions
        return sum(runtime.compute("Parsing", [task(_total, partition=p) for p in partitions]))


def _timed(read: Callable[[], float]) -> Timing:
    started, cpu_started = time.perf_counter(), time.process_time()
    total = read()
    return Timing(time.perf_counter() - started, time.process_time() - cpu_started, total)


@click.command()
@trials.choice_option("case", list(CASES), "Kind of text.")
@click.option("--rows", default="2e7", type=COUNT, show_default=True, metavar="N")
@trials.seed_option
@trials.repeats_option
@trials.folder_option
def main(cases: Sequence[str], rows: int, seed: int, repeats: int, folder: Path | None) -> None:
    """Time the reading of one text file with string ids."""
    print_machine()
    columns = ("PyArrow", "menagerie", "Share of its speed", "By CPU time", "Same scores")
    print_heading(f"Parsing {rows:,} rows", "", *columns)
    sound = True
    for case in map(CASES.get, cases):
        with trials.temporary_folder(folder) as work:
            write_text(file := work / f"scores{case.suffix}", case, rows, seed)
            readers = partial(by_pyarrow, file, case), partial(by_menagerie, file)
            rounds = [[_timed(read) for read in readers] for _ in range(repeats)]
        theirs, ours = (Timing(*best) for best in np.min(rounds, axis=0))
        sound &= (agree := math.isclose(theirs.total, ours.total, rel_tol=1e-12))
        times = f"{theirs.seconds:.2f} s", f"{ours.seconds:.2f} s"
        shares = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
        verdict = "yes" if agree else "**no**"
        print_row([case.label, *times, *(f"{share:.0%}" for share in shares), verdict])
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
