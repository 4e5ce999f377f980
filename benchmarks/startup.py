"""`python -m benchmarks.startup`: the waits that do not depend on the data."""

import sys

import click

from benchmarks import feature_inputs, trials
from benchmarks.measuring import MENAGERIE, measure
from benchmarks.reporting import print_heading, print_machine, print_row


@click.command()
@trials.repeats_option
def main(repeats: int) -> None:
    """Time the help, a small audit, and a first run with nothing compiled."""
    print_machine()
    print_heading("Start-up", "", "Time", "Target")
    with trials.temporary_folder(None) as work:
        (scores,) = trials.apart(feature_inputs.csv, work, 10_000, 0)
        audit = [*MENAGERIE, "audit", scores, "-o", work / "audit"]
        cases = [
            ("The very first audit, which compiles, with the report", audit, 20, 1),
            ("`menagerie --help`", [*MENAGERIE, "--help"], 0.3, repeats),
            ("A CSV of 10,000 rows, `--no-report`", [*audit, "--no-report"], 2, repeats),
        ]
        environment, missed = {"NUMBA_CACHE_DIR": str(work / "compiled")}, False
        for label, command, target, runs in cases:
            seconds = min(
                measure(command, environment=environment).checked().seconds for _ in range(runs)
            )
            print_row([label, f"{seconds:.2f} s", f"{target} s"])
            missed |= seconds > target
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
