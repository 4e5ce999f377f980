"""How often `improve` says that a remedy helps, where none can and where one must.

Each run is a whole `improve`, so a row makes a tenth as many runs as the other tables'.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import menagerie_scale as ms
from benchmarks.calibration.cells import Cell, Promise, Row, repeat
from menagerie_scale.stats.arrays import Floats


@dataclass(frozen=True)
class Design:
    """Every probe meets every subject's one reference. The noise has a standard deviation of 1."""

    subjects: int = 150
    probes: int = 3
    """For each subject."""
    goats: float = 0
    """The standard deviation of the subjects' genuine means."""
    pairs: float = 0
    """That of the effects of pairs of subjects."""
    lambs: int = 0
    """So many references' impostor scores are 2 higher."""
    step: float = 0
    """Scores are rounded to a multiple of this."""
    failures: float = 0
    """The share of the first matcher's impostor comparisons that fail."""
    second_separation: float = 0
    """Of the second matcher's classes. The first's is 4."""
    threshold: str | None = None

    def __call__(self, name: str, runs: int) -> Row:
        runs = max(1, runs // 10)
        z_norm, fusion, any_remedy = repeat(self.trial, name, runs)
        can_help = self.lambs > 0 or self.second_separation > 1
        promise: Promise = None if can_help else "false alarms"
        return {
            "Z-norm helps": Cell(z_norm, runs, None if self.lambs else "false alarms"),
            "Fusion helps": Cell(fusion, runs, promise),
            "Any helps": Cell(any_remedy, runs, promise),
        }

    def _scores(self, rng: Generator, is_genuine: Floats) -> Floats:
        k = self.subjects
        effects = self.pairs * rng.standard_normal((k, k)) + 2 * (np.arange(k) < self.lambs)
        np.fill_diagonal(effects, 4 + self.goats * rng.standard_normal(k))
        scores = effects.repeat(self.probes, axis=0) + rng.standard_normal(is_genuine.shape)
        if self.failures:
            scores[(is_genuine == 0) & (rng.random(scores.shape) < self.failures)] = np.nan
        return np.round(scores / self.step) * self.step if self.step else scores

    def trial(self, rng: Generator) -> list[float]:
        references = rng.choice(10**6, self.subjects, replace=False)
        is_genuine = np.eye(self.subjects).repeat(self.probes, axis=0)
        second = self.second_separation * is_genuine + rng.standard_normal(is_genuine.shape)
        first, other = (
            ms.matrix(scores, references.repeat(self.probes), references)
            for scores in (self._scores(rng, is_genuine), second)
        )
        found = ms.improve(first, fuse=other, threshold=self.threshold, quiet=True, workers=1)
        helping = {remedy.name for remedy in found.remedies if remedy.verdict == "helps"}
        return ["z-norm" in helping, "fusion" in helping, bool(helping)]


DESIGNS = {
    "No subject effects, and a random second matcher": Design(),
    "A near-random second matcher": Design(second_separation=0.2),
    "1 genuine score a subject, at an FMR of 1%": Design(250, 1, threshold="fmr=1%"),
    "Goats, and effects of pairs": Design(goats=1, pairs=0.7),
    "Scores in whole standard deviations": Design(step=1),
    "6 false matches": Design(threshold="fmr=1e-4"),
    "A third of the impostor comparisons fail": Design(failures=1 / 3),
    "8 lambs among 150 subjects": Design(lambs=8),
    "A second matcher that is half as good": Design(second_separation=2),
}
