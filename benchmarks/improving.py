"""`python -m benchmarks.improving`: the time and memory of `improve`, against an audit's."""

import sys
from pathlib import Path

import click

from benchmarks import trials
from benchmarks.measuring import MENAGERIE, measure
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import COUNT

MOST_AUDITS = 10
MOST_MEMORY = 2 << 30
PROMISED_FROM_ROWS = 100_000_000
DESIGNS = {"Subject ids only": (), "Sample ids too": ("--sample-ids", "--samples=4")}
"""Without sample ids, T- and S-norm cannot be tried."""


@click.command()
@click.option("--rows", default="1e8", type=COUNT, metavar="N", help="Default: 1e8.")
@trials.seed_option
@trials.folder_option
def main(rows: int, seed: int, folder: Path | None) -> None:
    """Audit and improve the same simulated scores, within 2 GiB.

    From 1e8 rows, exit with 1 if `improve` passes that, or takes the time of over ten audits.
    """
    subjects = trials.usual_subjects(rows)
    print_machine()
    columns = "Scores", "Audit", "Improve", "Ratio", "Ratio of CPU time", "Peak memory"
    print_heading(f"Improve: {rows:,} rows of {subjects:,} subjects", *columns)
    has_failed = False
    for name, design in DESIGNS.items():
        with trials.temporary_folder(folder) as work:
            size = [f"--rows={rows}", f"--subjects={subjects}", f"--seed={seed}"]
            options = [*size, *design, "--subject-effect=0.5", "--separation=4"]
            measure([*MENAGERIE, "simulate", "-o", work / "scores", *options]).checked()
            options = ["--memory-limit=2GiB", "--no-report", f"--scratch={work}"]
            # Each runs twice, since the first run may compile.
            _, _, audit, improve = (
                measure([*MENAGERIE, command, work / "scores", "-o", work / command, *options])
                for command in ["audit", "improve"] * 2
            )
        ratio = improve.checked().seconds / audit.checked().seconds
        times = [f"{run.seconds:.1f} s" for run in (audit, improve)]
        ratios = [f"{each:.1f}" for each in (ratio, improve.cpu_seconds / audit.cpu_seconds)]
        print_row([name, *times, *ratios, gib(improve.peak_memory)])
        has_failed |= ratio > MOST_AUDITS or improve.peak_memory > MOST_MEMORY
    sys.exit(1 if has_failed and rows >= PROMISED_FROM_ROWS else 0)


if __name__ == "__main__":
    main()
