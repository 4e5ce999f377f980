"""`compare` and `subject`: `python -m benchmarks.comparing calibration|speed [SIZE...]`.

`calibration` audits SIZE systems that are equally good, and compares every two in each set of 40:
whatever a comparison then finds is a false alarm. `speed` times both commands on the demo's subject
table, resampled and jittered to each SIZE.
"""

import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

import menagerie_scale as ms
from benchmarks.measuring import measure
from benchmarks.report import enlarged
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import COUNT
from menagerie_scale.tools.compare.result import Pair
from menagerie_scale.tools.demo import run_demo

SET_SIZE = 40
DESIGNS = {
    "Equal counts": {},
    "Subject effects": {"effects": 0.7},
    "Unequal counts": {"imbalance": 1.0},
    "Both, and integer scores": {"effects": 0.7, "imbalance": 1.0, "step": 0.25},
    "Effects, 90% of the variance in common": {"effects": 0.7, "common": 0.9},
    "The same, 99.9%": {"effects": 0.7, "common": 0.999},
    "90%, unequal counts, integers": {
        "effects": 0.7,
        "common": 0.9,
        "imbalance": 1.0,
        "step": 0.25,
    },
    "90%, each with its own 70% of the people": {"effects": 0.7, "common": 0.9, "kept": 0.7},
}


def null_system(
    seed: int,
    subjects: int = 500,
    effects: float = 0,
    imbalance: float = 0,
    step: float = 0,
    common: float = 0,
    kept: float = 1,
) -> pd.DataFrame:
    """The trial list is the same for every seed. The scores and the subjects' effects are not.

    They have a `common` share of their variance, and the system `kept` a share of the subjects.
    """
    trials, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    counts = np.ceil(8 * trials.lognormal(0, imbalance, subjects)).astype(int)
    genuine = np.repeat(np.arange(subjects), counts)
    probe, reference = (
        np.append(genuine, trials.permutation(np.repeat(genuine, 15))) for _ in range(2)
    )

    def normal(*size: int) -> np.ndarray:
        return common**0.5 * trials.normal(size=size) + (1 - common) ** 0.5 * random.normal(
            size=size
        )

    goat, wolf, lamb = effects * normal(3, subjects)
    means = np.where(probe == reference, 3 + goat[probe], (wolf[probe] + lamb[reference]) / 2)
    scores = means + normal(len(means))
    scores = np.rint(scores / step) if step else scores
    frame = pd.DataFrame(
        {"probe_subject_id": probe, "reference_subject_id": reference, "score": scores}
    )
    is_kept = random.random(subjects) < kept
    return frame[is_kept[probe] & is_kept[reference]]


def alarms(pair: Pair) -> dict[str, bool]:
    def found(verdict: str) -> bool:
        return verdict.endswith("chance")

    return {
        "Better at any FMR": any(each.better for each in pair.ranges),
        "Any difference": any(each.verdict != "not shown" for each in pair.differences.values())
        or any(each.better for each in pair.ranges),
        "Corners": found(pair.corners.verdict),
        "Any animal": any(found(each.verdict) for each in pair.animals.values()),
        "Genuine ranks": 10 ** (pair.correlations["genuine_mean"].log10_p or 0) < 0.05,
        "False rejects": found(pair.false_rejects.verdict),
        "False accepts": found(pair.false_accepts.verdict),
    }


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("systems", type=COUNT, default="40")
@click.option("--only", default="", help="Run the designs whose names start so.")
def calibration(systems: int, only: str) -> None:
    chosen = {name: design for name, design in DESIGNS.items() if name.startswith(only)}
    for place, (name, design) in enumerate(chosen.items()):
        audits = [ms.audit(null_system(seed, **design), quiet=True) for seed in range(systems)]
        sets = (audits[start : start + SET_SIZE] for start in range(0, systems, SET_SIZE))
        pairs = (ms.compare(*two).pairs[0] for each in sets for two in combinations(each, 2))
        found = pd.DataFrame(map(alarms, pairs))
        if place == 0:
            print_heading(f"False alarms in {len(found):,} pairs", "Design", *found.columns)
        cells = [f"{share:.1%}" for share in found.mean()]
        if "common" in design:
            cells[2:] = ["-"] * len(cells[2:])  # Such systems do agree on the subjects.
        print_row([name, *cells])


def _resampled(result: ms.AuditResult, subjects: int, seed: int) -> ms.AuditResult:
    """Without the first `seed` subjects, so that ids must be joined."""
    large, random = enlarged(result, subjects), np.random.default_rng(seed)
    table = large.subjects[seed:]
    for place, name in enumerate(table.column_names):
        if name.endswith("_mean"):
            jittered = table[name].to_numpy() + random.normal(0, 0.01, len(table))
            table = table.set_column(place, name, [jittered])
    figures = replace(large.figures, counts=replace(large.counts, subjects=len(table)))
    return ms.AuditResult(figures, table, large.provenance)


@main.command()
@click.argument("sizes", type=COUNT, nargs=-1)
def speed(sizes: tuple[int, ...]) -> None:
    print_machine()
    print_heading("Finished audits", "Subjects", "Command", "Wall", "CPU", "Peak memory")
    demo, _ = run_demo()
    for subjects in sizes or (1_000_000, 10_000_000):
        with TemporaryDirectory() as folder:
            first, second = (Path(folder, name) for name in "ab")
            for seed, place in enumerate((first, second)):
                _resampled(demo, subjects, seed).save(place, report=False)
            commands = {
                "subject": (["subject", first, f"citizen-{subjects - 1:012}"], 0),
                "subject, unknown id": (["subject", first, "citizen-00000000001x"], 2),
                "compare": (
                    ["compare", first, second, "--memory-limit=16GiB", "-o", Path(folder, "both")],
                    0,
                ),
            }
            for name, (arguments, status) in commands.items():
                run = measure([sys.executable, "-m", "menagerie_scale", *arguments])
                if run.status != status:
                    raise RuntimeError(run.stderr)
                times = f"{run.seconds:.1f} s", f"{run.cpu_seconds:.1f} s"
                print_row([f"{subjects:,}", name, *times, gib(run.peak_memory)])


if __name__ == "__main__":
    main()
