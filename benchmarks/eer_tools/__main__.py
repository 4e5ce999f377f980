"""`python -m benchmarks.eer_tools`. It installs each tool from PyPI."""

import json
import math
import sys
from pathlib import Path

import click

from benchmarks import speed, trials
from benchmarks.eer_tools.classes import write_classes
from benchmarks.environments import environment
from benchmarks.measuring import MENAGERIE, Measurement, measure
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import COUNT

TOOLS = {
    "pyeer": "pyeer==0.5.6",
    "score_analysis": "score-analysis==0.3.12",
    "bob_measure": "bob.measure==6.1.1",
}
_CONTENDER = Path(__file__).with_name("contender.py")


@click.command()
@click.option("--rows", default="1e7", type=COUNT, show_default=True, metavar="N")
@trials.seed_option
@trials.repeats_option
@trials.folder_option
def main(rows: int, seed: int, repeats: int, folder: Path | None) -> None:
    """Time the whole audit beside tools that compute only the EER and the DET curve."""

    def fastest(*command: object) -> Measurement:
        runs = (measure(command).checked() for _ in range(repeats))
        return min(runs, key=lambda run: run.seconds)

    def show(label: str, run: Measurement, eer: float) -> None:
        print_row([label, f"{run.seconds:.2f} s", gib(run.peak_memory), f"{eer:.5%}"])

    print_machine()
    print_heading(f"EER and DET: {rows:,} scores", "", "Time", "Peak memory", "EER")
    with trials.temporary_folder(folder) as work:
        scores = speed.dataset(work, "scores", speed.CASES["float32"].simulation(rows, seed))
        genuine = trials.apart(write_classes, scores, work)
        run = fastest(*MENAGERIE, "audit", scores, "-o", work / "audit", "--no-report", "--json")
        ours, agrees = json.loads(run.stdout)["eer"]["value"], True
        show(speed.LABELS[speed.PRODUCT], run, ours)
        for tool, requirement in TOOLS.items():
            run = fastest(environment(work / tool, requirement) / "python", _CONTENDER, tool, work)
            show(requirement.replace("==", " "), run, float(run.stdout))
            # The conventions differ by less than one genuine score.
            agrees &= math.isclose(float(run.stdout), ours, abs_tol=1 / genuine)
    sys.exit(0 if agrees else 1)


if __name__ == "__main__":
    main()
