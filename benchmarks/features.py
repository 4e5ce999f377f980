"""`python -m benchmarks.features`: every feature at two sizes, by the command and in Python."""

import json
import math
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks import feature_inputs as inputs, trials
from benchmarks.local_cluster import local_cluster
from benchmarks.measuring import MENAGERIE, Measurement, measure
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import COUNT
from menagerie_scale.options import flag_name

GROWTH = 10
_MOST_TIME_GROWTH = 15
"""Ten times the rows may leave the processor's cache, and the machine is noisy."""

# The second call is timed: a Python user pays for imports once, and not for each audit.
_PYTHON = """
import json, sys, time
import menagerie_scale as ms
sources, options = json.loads(sys.argv[1])
sources = [{load} for source in sources]
for _ in range(2):
    started = time.perf_counter()
    {call}
print(time.perf_counter() - started)
"""
_CALLS = {
    "audit": "ms.audit(*sources, **options).save('output', report=False)",
    "report": "ms.audit(*sources, **options).save('output')",
    "import": "ms.import_scores(*sources, output='output', **options)",
    "compare": "ms.compare(*sources).save('output')",
    "errors": "ms.load(*sources).errors().compute()",
    "identify": "ms.identify(*sources, **options).save('output', report=False)",
    "improve": "ms.improve(*sources, **options).save('output', report=False)",
}
_COMMANDS = {
    "report": ["audit", "-o", "output"],
    "errors": ["errors", "-o", "errors.csv"],
    **{job: [job, "-o", "output"] for job in ("import", "compare")},
    **{job: [job, "-o", "output", "--no-report"] for job in ("audit", "identify", "improve")},
}


class Feature(NamedTuple):
    label: str
    write: Callable[[Path, int, int], list[str]]
    options: dict[str, Any] | None = None
    job: str = "audit"
    load: str | None = None
    """For what only Python can do: an expression that turns `source` into an object."""
    on_cluster: bool = False


_GROUPS = {"groups": inputs.GROUPS_FILE, "by": ["sex", "country", "age"]}
_ID_LISTS = {"probe_ids": inputs.IDS_FILE, "reference_ids": inputs.IDS_FILE}
_KEY = {"trials": inputs.KEY_FILE, "samples": inputs.SAMPLES_FILE}
FEATURES = {
    "parquet": Feature("Parquet", inputs.parquet),
    "csv": Feature("CSV", inputs.csv),
    "csv-gz": Feature("CSV, gzipped", inputs.gzipped_csv),
    "zip": Feature("CSV in a zip", inputs.zipped_csv),
    "bob": Feature("Bob, 4 columns", inputs.bob),
    "matrix-csv": Feature("Matrix, CSV", inputs.csv_matrix),
    "matrix-npy": Feature("Matrix, `.npy`", inputs.npy_matrix, _ID_LISTS),
    "hdf5": Feature("Matrix, HDF5", inputs.hdf5_matrix, {"diagonal": "genuine"}),
    "trials": Feature("`--trials` in another order, and `--samples`", inputs.kaldi, _KEY),
    "embeddings": Feature("Embeddings, 128 floats", inputs.embeddings, {"format": "embeddings"}),
    **{
        name: Feature(
            f"{label} in memory",
            inputs.parquet,
            load=f"__import__('{module}', fromlist=['_']).{call}",
        )
        for name, label, module, call in [
            ("pandas", "pandas", "pandas", "read_parquet(source)"),
            ("polars", "Polars", "polars", "read_parquet(source + '/part*')"),
            ("arrow", "Arrow", "pyarrow.parquet", "read_table(source)"),
        ]
    },
    "dask": Feature(
        "Dask DataFrame",
        inputs.parquet,
        load="__import__('dask.dataframe').dataframe.read_parquet(source + '/part*')",
    ),
    "import": Feature("`import` of CSV", inputs.csv, job="import"),
    "dataset": Feature("An imported dataset", inputs.dataset),
    "sample-ids": Feature("Sample ids", inputs.with_samples),
    **{
        name: Feature(f"`--statistic {name}`", inputs.with_samples, {"statistic": name})
        for name in ("errors", "extreme", "rank")
    },
    "identification": Feature(
        "`--identification`",
        inputs.with_samples,
        {"identification": True, "accept": "not_searches"},
    ),
    "groups": Feature("`--groups`, 3 columns", inputs.with_groups, _GROUPS),
    "conditions": Feature("`--by device`", inputs.with_device, {"by": "device"}),
    "where": Feature("`--where`", inputs.with_device, {"where": "device != gate"}),
    "dcf": Feature("`--dcf`", inputs.parquet, {"dcf": 0.01, "threshold": "fmr=1e-3"}),
    "baseline": Feature("`--baseline`", inputs.with_baseline, {"baseline": inputs.BASELINE}),
    "sample-effects": Feature("`--sample-effects`", inputs.with_samples, {"sample_effects": True}),
    "report": Feature("With the report", inputs.parquet, job="report"),
    "compare": Feature("`compare`", inputs.two_audits, job="compare"),
    "list-errors": Feature("`errors`", inputs.audited, job="errors"),
    "identify": Feature("`identify`, a matrix", inputs.npy_matrix, _ID_LISTS, job="identify"),
    "improve": Feature("`improve`", inputs.parquet, job="improve"),
    "fuse": Feature(
        "`improve --fuse`, two matrices",
        inputs.two_matchers,
        _ID_LISTS | {"fuse": inputs.OTHER_MATCHER},
        job="improve",
    ),
    "cluster": Feature("On 2 workers", inputs.parquet, on_cluster=True),
}


def _flags(options: dict[str, Any]) -> list[str]:
    return [
        flag_name(name) if each is True else f"{flag_name(name)}={each}"
        for name, value in options.items()
        for each in (value if isinstance(value, list) else [value])
    ]


def _run(
    feature: Feature, rows: int, seed: int, repeats: int, work: Path
) -> tuple[Measurement | None, float]:
    """The command's measurement, and the seconds of the Python call."""
    sources = trials.apart(feature.write, work, rows, seed)
    options = dict(feature.options or {})
    with ExitStack() as stack:
        if feature.on_cluster:
            options["scheduler"] = stack.enter_context(local_cluster(2)).address
        program = _PYTHON.format(load=feature.load or "source", call=_CALLS[feature.job])
        python = [sys.executable, "-c", program, json.dumps([sources, options])]
        seconds = float(measure(python, folder=work).checked().stdout)
        if feature.load:
            return None, seconds
        command = [*MENAGERIE, *_COMMANDS[feature.job], *sources, *_flags(options)]
        runs = [measure(command, folder=work).checked() for _ in range(repeats)]
    return min(runs, key=lambda run: run.seconds), seconds


@click.command()
@trials.choice_option("feature", list(FEATURES), "What to time.")
@click.option("--rows", default="2e6", type=COUNT, show_default=True, help="The smaller size.")
@trials.seed_option
@trials.repeats_option
@trials.folder_option
def main(features: Sequence[str], rows: int, seed: int, repeats: int, folder: Path | None) -> None:
    """Time each feature on skewed scores with text ids, and on ten times as many."""
    print_machine()
    sizes = [rows, GROWTH * rows]
    columns = [f"{way}, {size:,} rows" for way in ("Command", "Python") for size in sizes]
    print_heading("Every feature", "", *columns, "Growth", "Peak memory")
    worst = -math.inf
    for name in features:
        runs = []
        for size in sizes:
            with trials.temporary_folder(folder) as work:
                runs.append(_run(FEATURES[name], size, seed, repeats, work))
        commands, (small, large) = zip(*runs, strict=True)
        print_row(
            [
                FEATURES[name].label,
                *(f"{command.seconds:.2f} s" if command else "" for command in commands),
                *(f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}x"),
                gib(commands[1].peak_memory) if commands[1] else "",
            ]
        )
        worst = max(worst, large / small)
    sys.exit(0 if worst <= _MOST_TIME_GROWTH else 1)


if __name__ == "__main__":
    main()
