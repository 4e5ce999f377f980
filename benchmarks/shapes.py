"""`python -m benchmarks.shapes`: the audit of awkward inputs, against its memory limit."""

import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import duckdb

from benchmarks import known_ranks, trials
from benchmarks.known_ranks import Recipe
from benchmarks.measuring import folder_bytes
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import COUNT


class Shape(NamedTuple):
    label: str
    changes: Callable[[int], dict[str, Any]] = lambda rows: {}
    """To the usual recipe for so many rows."""
    order_by: str | None = None
    hive: bool = False
    """A folder for each value of `order_by`, which the files then lack."""
    memory_limit: int = trials.MEMORY_BOUND

    def recipe(self, rows: int, seed: int) -> Recipe:
        return replace(Recipe(rows, trials.usual_subjects(rows), seed), **self.changes(rows))


def _one_large_file(rows: int) -> dict[str, Any]:
    """PyArrow ends a row group at 2^26 rows, so ids as long as UUIDs make up the size."""
    return {"rows": min(rows * 2 // 3, 1 << 26), "files": 1, "one_row_group": True, "id_width": 36}


SHAPES = {
    "plain": Shape("Nothing awkward"),
    "many-subjects": Shape(
        "A string-id subject for each 10 rows",
        lambda rows: {"subjects": rows // 10, "id_width": 12, "genuine_share": 0.2},
        memory_limit=4 << 30,
    ),
    "unique-samples": Shape(
        "New string sample ids in every row", lambda _: {"sample_ids": "unique", "id_width": 12}
    ),
    "one-row-group": Shape("One file with one row group", _one_large_file),
    "tiny-files": Shape("Tiny files", lambda rows: {"files": max(2, rows // 10_000)}),
    "hive": Shape("A hive folder for each probe subject", order_by="probe_subject_id", hive=True),
    "sorted-by-score": Shape("Sorted by score", order_by="score"),
    "sorted-by-subject": Shape(
        "Sorted by subject", order_by="probe_subject_id, reference_subject_id"
    ),
    "one-value": Shape(
        "One value in 99% of the rows", lambda _: {"one_value_share": 0.99, "genuine_share": 0.005}
    ),
    "one-subject": Shape("One subject in half of the rows", lambda _: {"one_probe_share": 0.5}),
    "half-genuine": Shape("Half genuine", lambda _: {"genuine_share": 0.5}),
    "half-genuine-samples": Shape(
        "Half genuine, with sample ids", lambda _: {"genuine_share": 0.5, "sample_ids": "few"}
    ),
}


def write(recipe: Recipe, order_by: str | None, hive: bool, folder: Path) -> dict[str, float]:
    """Write a new folder of scores and return their three H, which no reordering changes."""
    if order_by is None:
        return known_ranks.write(recipe, folder)
    shuffled = folder.with_name("shuffled")
    h = known_ranks.write(recipe, shuffled)
    with duckdb.connect(config={"temp_directory": str(shuffled / "spill")}) as database:
        database.execute("SET enable_progress_bar = false")
        scores = database.read_parquet(str(shuffled / "*.parquet")).order(order_by)
        if hive:
            database.execute("SET threads = 1")  # Or each folder would get several files.
            scores.write_parquet(str(folder), partition_by=[order_by])
        else:
            folder.mkdir()
            scores.write_parquet(str(folder / "sorted.parquet"), row_group_size=1_000_000)
    shutil.rmtree(shuffled)
    return h


def _run(shape: Shape, recipe: Recipe, work: Path, repeats: int) -> bool:
    source = work / "scores"
    h = trials.apart(write, recipe, shape.order_by, shape.hive, source)
    options = ["--memory-limit", str(shape.memory_limit)]
    trial = trials.best_of(repeats, partial(trials.audit_trial, source, work, options))
    passed, cells = trials.judge(trial, recipe.rows, h, shape.memory_limit)
    counts = recipe.rows, recipe.subjects, sum(1 for _ in source.rglob("*.parquet"))
    sizes = folder_bytes(source), shape.memory_limit
    print_row([shape.label, *(f"{count:,}" for count in counts), *map(gib, sizes), *cells])
    return passed


@click.command()
@trials.choice_option("shape", list(SHAPES), "Kind of input.")
@click.option(
    "--rows",
    default="1e8",
    type=COUNT,
    metavar="N",
    help="Scales every shape. The default, 1e8, gives 10 million subjects, 10,000 tiny files and "
    "a 5 GB row group.",
)
@trials.seed_option
@trials.repeats_option
@trials.folder_option
def main(shapes: Sequence[str], rows: int, seed: int, repeats: int, folder: Path | None) -> None:
    """Audit awkward inputs whose ranks are known in closed form. Each is deleted after its turn."""
    print_machine()
    sizes = ("Rows", "Subjects", "Files", "On disk", "Memory limit")
    print_heading("Awkward inputs", "Input", *sizes, *trials.AUDIT_COLUMNS)
    sound = True
    for name in shapes:
        with trials.temporary_folder(folder) as work:
            sound &= _run(SHAPES[name], SHAPES[name].recipe(rows, seed), work, repeats)
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
