"""`python -m benchmarks.speed`: the whole audit beside its rivals, as whole processes."""

import json
import math
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pyarrow.parquet as pq

from benchmarks import trials
from benchmarks.measuring import MENAGERIE, measure
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.rivals import RIVALS, part_files
from benchmarks.trials import COUNT, Trial
from menagerie_scale.options import flag_name

PRODUCT, FLOOR = "menagerie", "floor"
LABELS = {
    FLOOR: "Decoding the Parquet, and no more",
    PRODUCT: "`menagerie audit --no-report`",
    **{name: rival.label for name, rival in RIVALS.items()},
}
_WARM_UP_ROWS = 20_000
_FILES = 20
_SAMPLES = 4


class Case(NamedTuple):
    label: str
    options: dict[str, Any]
    subjects: int = 20_000
    as_matrix: bool = False
    """The audit reads the scores as a matrix. The rivals can only read them as a list."""
    rows_a_subject: int | None = None
    """In place of `subjects`."""
    flags: Sequence[str] = ()
    """For the audit."""

    def simulation(self, rows: int, seed: int) -> dict[str, Any]:
        """Shuffled trials, 1% genuine; or a cross-match of about so many rows."""
        common = {"seed": seed, "files": _FILES, "subject_effect": 0.3, **self.options}
        if "design" in self.options:
            return {"subjects": math.isqrt(rows) // _SAMPLES, "samples": _SAMPLES, **common}
        subjects = trials.usual_subjects(rows, self.subjects)
        if self.rows_a_subject:
            subjects = rows // self.rows_a_subject
        return {"rows": rows, "subjects": subjects, "genuine_share": 0.01, **common}


CASES = {
    "float32": Case("float32 scores", {}),
    "strings": Case("float32 scores, string ids", {"id_type": "string"}),
    "float64": Case("float64 scores", {"score_type": "float64"}),
    "subjects": Case("float32 scores, many subjects", {}, subjects=1_000_000),
    "national": Case(
        "float32 scores, a string id for each 10 rows",
        {"id_type": "string"},
        rows_a_subject=10,
        flags=["--memory-limit=4GiB"],
    ),
    "integers": Case("Integer scores", {"score_type": "integer"}),
    "ordered": Case("A cross-match, listed probe by probe", {"design": "cross-match"}),
    "matrix": Case("A cross-match, as a `.npy` matrix", {"design": "cross-match"}, as_matrix=True),
}


def _rows_of(options: dict[str, Any]) -> int:
    return int(options.get("rows", (options["subjects"] * _SAMPLES) ** 2))


def dataset(parent: Path, name: str, options: dict[str, Any]) -> Path:
    """Simulate, unless an earlier run left the same data."""
    folder = parent / f"{name}-{_rows_of(options)}-seed-{options['seed']}"
    record = folder / "_simulation.json"
    is_whole = record.exists() and not (folder / "_incomplete").exists()
    if not (is_whole and options.items() <= json.loads(record.read_text())["options"].items()):
        flags = [f"{flag_name(keyword)}={value}" for keyword, value in options.items()]
        measure([*MENAGERIE, "simulate", "-o", folder, *flags]).checked()
    return folder


def write_matrix(source: Path, work: Path) -> tuple[Path, list[str]]:
    """Store a listed cross-match as a matrix. Return it, with the options that read it."""
    parts = (pq.read_table(file, columns=["score"])["score"] for file in part_files(source))
    scores = np.concatenate([part.to_numpy() for part in parts])
    side = math.isqrt(len(scores))
    matrix, ids = work / "matrix.npy", work / "ids.txt"
    np.save(matrix, scores.reshape(side, side))
    np.savetxt(ids, np.arange(side) // _SAMPLES, "%d")
    return matrix, [f"--probe-ids={ids}", f"--reference-ids={ids}", "--sample-ids=separate"]


def run_contender(name: str, case: Case, source: Path, work: Path, **limits: Any) -> Trial:
    if name == PRODUCT and case.as_matrix:
        matrix, options = trials.apart(write_matrix, source, work)
        return trials.audit_trial(matrix, work, options, **limits)
    if name == PRODUCT:
        return trials.audit_trial(source, work, case.flags, **limits)
    module = ["benchmarks.rivals.floor"] if name == FLOOR else ["benchmarks.rivals", name]
    # What a rival spills is removed with this folder, even if the rival is ended.
    with trials.temporary_folder(work) as spill:
        command = [sys.executable, "-m", *module, source]
        measured = measure(command, environment={"TMPDIR": str(spill)}, **limits)
    has_answer = name != FLOOR and not measured.failure
    return Trial(measured, json.loads(measured.stdout) if has_answer else None)


def _agreement(name: str, results: dict[str, Trial]) -> str:
    """Each answer is held against all the others."""
    answers = [trial.h for other, trial in results.items() if other != name and trial.h]
    if results[name].h is None or not answers:
        return ""
    agreeing = sum(map(results[name].agrees_with, answers))
    return "yes" if agreeing == len(answers) else f"**with {agreeing} of {len(answers)}**"


def print_case(title: str, rows: int, results: dict[str, Trial]) -> None:
    print_heading(title, "", "Time", "ns a row", "Times the audit's", "Peak memory", "Same H")
    product = results[PRODUCT].measured
    for name, (measured, _) in results.items():
        seconds = measured.seconds
        ratio = "" if product.failure else f"{seconds / product.seconds:.2f}"
        cells = [f"{seconds:.2f} s", f"{seconds / rows * 1e9:,.0f}", ratio]
        if measured.failure:
            cells = [f"{measured.failure} after {seconds:.0f} s", "", ""]
        print_row([LABELS[name], *cells, gib(measured.peak_memory), _agreement(name, results)])


def is_sound(results: dict[str, Trial]) -> bool:
    """A rival may run out of time or memory. Nothing may crash or disagree."""
    h = results[PRODUCT].h
    return h is not None and all(
        trial.agrees_with(h) if trial.h else trial.measured.exceeded or not trial.measured.failure
        for trial in results.values()
    )


@click.command()
@trials.choice_option("case", list(CASES), "Kind of input.")
@trials.choice_option("rival", list(RIVALS), "What to run beside the audit and the floor.")
@click.option("--rows", default="1e8", type=COUNT, show_default=True, metavar="N")
@trials.seed_option
@trials.repeats_option
@trials.folder_option
@click.option("--keep", is_flag=True, help="Keep the data in --folder for later runs.")
@click.option("--most-seconds", default=600.0, show_default=True, help="For one run.")
def main(
    cases: Sequence[str],
    rivals: Sequence[str],
    rows: int,
    seed: int,
    repeats: int,
    folder: Path | None,
    keep: bool,
    most_seconds: float,
) -> None:
    """Time the whole audit beside rivals that compute only moments and the three H."""
    if keep and folder is None:
        raise click.UsageError("--keep needs --folder.")
    print_machine("duckdb", "polars", "pandas", "scipy")
    contenders, sound = [FLOOR, PRODUCT, *rivals], True
    for name in cases:
        case = CASES[name]
        with trials.temporary_folder(folder) as work:
            options = case.simulation(rows, seed)
            if rows > _WARM_UP_ROWS:  # Fills the caches of bytecode and compiled kernels.
                small = dataset(work, name, case.simulation(_WARM_UP_ROWS, seed))
                for contender in contenders:
                    run_contender(contender, case, small, work)
            source = dataset(folder if folder and keep else work, name, options)
            run = partial(
                run_contender, case=case, source=source, work=work, most_seconds=most_seconds
            )
            results = {each: trials.best_of(repeats, partial(run, each)) for each in contenders}
        title = f"{case.label}: {_rows_of(options):,} rows, {options['subjects']:,} subjects"
        print_case(title, _rows_of(options), results)
        sound &= is_sound(results)
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
