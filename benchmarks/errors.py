"""`menagerie errors` beside the audit whose errors it lists: `python -m benchmarks.errors`."""

import json
from pathlib import Path

import click
import pyarrow.parquet as pq

import menagerie_scale as ms
from benchmarks.measuring import MENAGERIE, measure
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import COUNT, apart, temporary_folder, usual_subjects


def _simulate(folder: Path, rows: int) -> None:
    ms.simulate(folder, rows=rows, subjects=usual_subjects(rows), quiet=True)


@click.command(help=__doc__)
@click.option("--rows", type=COUNT, default="1e8")
@click.option("--memory-limit", default="1GiB")
@click.option("--folder", type=click.Path(path_type=Path), help="For the data.")
def main(rows: int, memory_limit: str, folder: Path | None) -> None:
    print_machine()
    print_heading(f"{rows:,} rows", "Command", "Wall", "CPU", "Peak memory")
    with temporary_folder(folder) as work:
        scores, audit, errors = work / "scores", work / "audit", work / "errors.parquet"
        apart(_simulate, scores, rows)
        commands = {
            "audit": ["audit", scores, "--no-report", "-o", audit],
            "errors": ["errors", audit, "-o", errors],
            "errors of one subject": ["errors", audit, "--subject", "1"],
        }
        for name, arguments in commands.items():
            run = measure([*MENAGERIE, *arguments, "--memory-limit", memory_limit]).checked()
            times = f"{run.seconds:.1f} s", f"{run.cpu_seconds:.1f} s"
            print_row([name, *times, gib(run.peak_memory)])
        counted = json.loads((audit / "audit.json").read_text())["system_threshold"]
        listed = pq.read_metadata(errors).num_rows
        if listed != counted["false_matches"] + counted["false_non_matches"]:
            raise click.ClickException("The list differs from the audit's counts.")
        click.echo(f"\nAll {listed:,} errors were listed.")


if __name__ == "__main__":
    main()
