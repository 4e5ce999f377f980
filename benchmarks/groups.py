"""`python -m benchmarks.groups`: what --groups and conditions add to an audit."""

import sys
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import known_ranks, trials
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import COUNT

MOST_ADDED = 0.25
PROMISED_FROM_ROWS = 100_000_000
CONDITIONS = ("device", "quality")
CHOICES = ((), ("device",), ("quality",), ("sex",), ("country",), ("sex", "country", "age"))


def write_groups(file: Path, subjects: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    columns = {
        "subject": rng.permutation(subjects),
        "sex": rng.choice(["f", "m"], subjects),
        "country": rng.choice([f"country {number}" for number in range(100)], subjects),
        "age": rng.integers(18, 90, subjects),
    }
    pd.DataFrame(columns).to_csv(file, index=False)


def write_samples(file: Path, subjects: int, seed: int) -> None:
    samples = np.arange(2 * subjects * known_ranks.SAMPLES_IN_A_ROLE)
    sensors = np.random.default_rng(seed).choice(["optical", "capacitive"], len(samples))
    pd.DataFrame({"sample": samples, "sensor": sensors}).to_csv(file, index=False)


def add_conditions(folder: Path, seed: int, as_csv: bool) -> None:
    """Give each row one of five devices, and a quality from 0 to 100."""
    rng, devices = np.random.default_rng(seed), pa.array([f"device {n}" for n in range(5)])
    for file in sorted(folder.iterdir()):
        group_rows = pq.read_metadata(file).row_group(0).num_rows
        table = pq.read_table(file)
        table = table.append_column("device", devices.take(rng.integers(0, 5, len(table))))
        table = table.append_column("quality", pa.array(rng.integers(0, 101, len(table), np.int16)))
        coded = [name for name in table.column_names if name != "score"]
        if as_csv:
            pyarrow.csv.write_csv(table, file.with_suffix(".csv"))
            file.unlink()
        else:
            pq.write_table(table, file, row_group_size=group_rows, use_dictionary=coded)


@click.command()
@click.option("--rows", default="1e8", type=COUNT, metavar="N", help="Default: 1e8.")
@click.option(
    "--subjects", type=COUNT, metavar="N", help="Default: 20,000, or fewer in small runs."
)
@click.option("--memory-limit", default="2GiB", metavar="SIZE", show_default=True)
@click.option("--csv", "as_csv", is_flag=True, help="Store the scores as text.")
@click.option("--samples", is_flag=True, help="Give rows sample ids, and time --samples alone.")
@trials.seed_option
@trials.repeats_option
@trials.folder_option
def main(
    rows: int,
    subjects: int | None,
    memory_limit: str,
    as_csv: bool,
    samples: bool,
    seed: int,
    repeats: int,
    folder: Path | None,
) -> None:
    """Audit the same scores plainly, by a condition, and by 2 sexes, 100 countries and age.

    From 1e8 rows and the usual number of subjects, exit with 1 if --by adds over 25% to the time.
    """
    recipe = known_ranks.Recipe(
        rows, subjects or trials.usual_subjects(rows), seed, sample_ids="few" if samples else None
    )
    print_machine()
    title = f"Groups: {rows:,} rows of {recipe.subjects:,} subjects"
    print_heading(title, "--by", "Time", "Added", "CPU time", "Added", "Peak memory")
    with trials.temporary_folder(folder) as work:
        trials.apart(known_ranks.write, recipe, work / "scores")
        trials.apart(add_conditions, work / "scores", seed, as_csv)
        trials.apart(write_groups, work / "groups.csv", recipe.subjects, seed)
        if samples:
            trials.apart(write_samples, work / "samples.csv", recipe.subjects, seed)
        runs = []
        for by in ((), ("sensor",)) if samples else CHOICES:
            options = [f"--memory-limit={memory_limit}", *(f"--by={column}" for column in by)]
            if by and samples:
                options.append(f"--samples={work / 'samples.csv'}")
            elif set(by) - set(CONDITIONS):
                options.append(f"--groups={work / 'groups.csv'}")
            audit = partial(trials.audit_trial, work / "scores", work, options)
            runs.append(run := trials.best_of(repeats, audit).measured.checked())
            times = (run.seconds, runs[0].seconds), (run.cpu_seconds, runs[0].cpu_seconds)
            cells = [cell for t, plain in times for cell in (f"{t:.2f} s", f"{t / plain - 1:+.0%}")]
            print_row([", ".join(by) or "none", *cells, gib(run.peak_memory)])
    is_slow = max(run.seconds for run in runs) > (1 + MOST_ADDED) * runs[0].seconds
    sys.exit(1 if is_slow and rows >= PROMISED_FROM_ROWS and subjects is None else 0)


if __name__ == "__main__":
    main()
