"""What the speed benchmarks share: timing a command that gives the three H, and their options."""

import json
import math
import multiprocessing
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from benchmarks.measuring import MENAGERIE, Measurement, measure
from benchmarks.reporting import gib
from menagerie_scale.option_values import positive_integer

Result = TypeVar("Result")
Command = TypeVar("Command", bound=Callable[..., Any])

MEMORY_BOUND = 2 << 30
"""An audit of the usual number of subjects must stay within this, whatever its rows."""
ANIMALS = ("goats", "lambs", "wolves")
_H_TOLERANCE = 1e-8
_SECONDS_WORTH_REPEATING = 40

COUNT = click.types.FuncParamType(positive_integer)
seed_option = click.option("--seed", default=0, show_default=True)
repeats_option = click.option(
    "--repeats",
    default=3,
    type=COUNT,
    help=f"Most runs of each command; no more start after {_SECONDS_WORTH_REPEATING} s. The "
    "least time and the most memory count. Default: 3.",
)
folder_option = click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where temporary data and scratch go. Default: the usual temporary folder.",
)


class Trial(NamedTuple):
    measured: Measurement
    h: Mapping[str, float] | None
    """None if the command failed, or computes none."""

    def agrees_with(self, h: Mapping[str, float]) -> bool:
        return self.h is not None and all(
            math.isclose(self.h[animal], h[animal], rel_tol=_H_TOLERANCE) for animal in ANIMALS
        )


@contextmanager
def temporary_folder(parent: Path | None) -> Iterator[Path]:
    if parent is not None:
        parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="menagerie-benchmark-", dir=parent) as folder:
        yield Path(folder)


def audit_trial(source: Path, work: Path, options: Sequence[str] = (), **how: Any) -> Trial:
    """Run the whole `menagerie audit --no-report`. `how` goes to `measure`."""
    with temporary_folder(work) as folder:
        scratch, output = folder / "scratch", folder / "audit"
        scratch.mkdir()
        command = [*MENAGERIE, "audit", source, "--no-report", "-o", output, "--scratch", scratch]
        measured = measure([*command, *options], scratch=scratch, **how)
        if measured.failure:
            return Trial(measured, None)
        existence = json.loads((output / "audit.json").read_text())["existence"]
    return Trial(measured, {animal: existence[animal]["paper"]["h"] for animal in ANIMALS})


def best_of(repeats: int, run: Callable[[], Trial]) -> Trial:
    """The least time and the most memory. A run that fails or changes its answer is returned."""
    runs: list[Trial] = []
    while len(runs) < repeats and sum(r.measured.seconds for r in runs) < _SECONDS_WORTH_REPEATING:
        runs.append(trial := run())
        if trial.measured.failure:
            return trial
        if runs[0].h is not None and not trial.agrees_with(runs[0].h):
            raise RuntimeError(f"One command gave two answers: {runs[0].h} and {trial.h}")
    fastest = min(runs, key=lambda run: run.measured.seconds)
    peaks: dict[str, Any] = {
        name: max(getattr(run.measured, name) for run in runs)
        for name in ("peak_memory", "peak_scratch")
    }
    return fastest._replace(measured=replace(fastest.measured, **peaks))


AUDIT_COLUMNS = ("Time", "ns a row", "Peak memory", "Peak scratch", "Outcome")


def judge(
    trial: Trial, rows: int, h: Mapping[str, float], memory_limit: float
) -> tuple[bool, list[str]]:
    """Whether an audit was right and kept its limit, and its cells under `AUDIT_COLUMNS`."""
    measured = trial.measured
    fault = measured.failure
    if not fault and not trial.agrees_with(h):
        fault = f"wrong H: {trial.h}, not {h}"
    if not fault and measured.peak_memory > memory_limit:
        fault = "H exact, but over the memory limit"
    return not fault, [
        f"{measured.seconds:.1f} s",
        f"{measured.seconds / rows * 1e9:,.0f}",
        gib(measured.peak_memory),
        gib(measured.peak_scratch),
        f"**{fault}**" if fault else "H exact",
    ]


def apart(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call in another process, so that the memory is free again before anything is measured."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def usual_subjects(rows: int, subjects: int = 20_000) -> int:
    """A small run has fewer, so that each is still seen."""
    return max(2, min(subjects, rows // 100))


def choice_option(name: str, choices: Sequence[str], help: str) -> Callable[[Command], Command]:
    return click.option(
        f"--{name}",
        f"{name}s",
        type=click.Choice(choices),
        multiple=True,
        default=choices,
        help=f"{help} Repeatable. Default: all.",
    )
