"""What the goat and the lamb designs have in common: their columns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.calibration.cells import Cell, Row, repeat
from benchmarks.calibration.layouts import planted
from menagerie_scale.stats.arrays import Flags


class Outcome(NamedTuple):
    paper: str
    ours: str
    named: Flags


Trial = Callable[[Generator, float], Outcome]
"""Simulates and tests a system whose planted subjects are moved by so many standard deviations."""


def measure(name: str, trial: Trial, runs: int) -> Row:
    def verdicts(rng: Generator, shift: float) -> list[float]:
        paper, ours, named = trial(rng, shift)
        return [paper == "present", ours == "present", ours == "untestable", bool(named.any())]

    def share_named(rng: Generator) -> list[float]:
        named = trial(rng, 2).named
        return [float(np.mean(named[planted(len(named))]))]

    fewer = max(1, runs // 10)
    paper, ours, untestable, named = repeat(lambda rng: verdicts(rng, 0), name, runs)
    paper_power, power, *_ = repeat(lambda rng: verdicts(rng, 1), name, fewer)
    return {
        "False alarms, paper": Cell(paper, runs),
        "False alarms, ours": Cell(ours, runs, "false alarms"),
        "Untestable, ours": Cell(untestable, runs),
        "Power, paper": Cell(paper_power, fewer),
        "Power, ours": Cell(power, fewer),
        "False naming": Cell(named, runs, "false alarms"),
        "Planted named": Cell(repeat(share_named, name, fewer)[0], fewer),
    }
