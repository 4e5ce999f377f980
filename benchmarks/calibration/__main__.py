"""python -m benchmarks.calibration: print the tables, and exit with 1 if any cell fails."""

import argparse
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks.calibration import (
    advice,
    conditions,
    corners,
    coverage,
    differences,
    goats,
    groups,
    identification,
    lambs,
    remedies,
    samples,
    searches,
)
from benchmarks.calibration.cells import Row

Designs = Mapping[str, Callable[[str, int], Row]]


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="runs of each null design")
    parser.add_argument("--only", default="", help="only rows whose table or name has this text")
    parser.add_argument(
        "--voxceleb", type=Path, help="the VoxCeleb1-H scores, for their trial list"
    )
    options = parser.parse_args(arguments)

    real_lists = lambs.voxceleb_designs(options.voxceleb) if options.voxceleb else {}
    tables: dict[str, Designs] = {
        "Goats": goats.DESIGNS,
        "Lambs and wolves": lambs.DESIGNS | real_lists,
        "Worms, doves, chameleons and phantoms": corners.DESIGNS,
        "Corners and groups with unequal samples": searches.DESIGNS,
        "Subject or sample": samples.DESIGNS,
        "Coverage of 95% intervals": coverage.DESIGNS,
        "Groups": groups.DESIGNS,
        "Advice: a group is called worst served": advice.GROUPS,
        "Advice: a double enrolment is suggested": advice.ENROLMENTS,
        "Conditions": conditions.DESIGNS,
        "Identification: coverage of 95% intervals": identification.INTERVALS,
        "Identification: coverage of a projection from a tenth": identification.PROJECTIONS,
        "Identification: animals found": identification.ANIMALS,
        "Remedies": remedies.DESIGNS,
        "Differences between systems": differences.DESIGNS,
    }
    failures = 0
    for title, designs in tables.items():
        chosen = {name: design for name, design in designs.items() if options.only in title + name}
        failures += _print_table(title, chosen, options.runs)
    print(f"Cells that fail: {failures}.")
    return 1 if failures else 0


def _print_table(title: str, designs: Designs, runs: int) -> int:
    failures = 0
    for place, (name, design) in enumerate(designs.items()):
        row = design(name, runs)
        if place == 0:
            print(f"### {title}\n\n| Design | {' | '.join(row)} |\n|---|{'--:|' * len(row)}")
        print(f"| {name} | {' | '.join(map(str, row.values()))} |", flush=True)
        failures += sum(cell.failed for cell in row.values())
    if designs:
        print()
    return failures


if __name__ == "__main__":
    sys.exit(main())
