"""Conditions whose values do not matter, though subjects, and their sessions, differ."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from benchmarks.calibration import layouts
from benchmarks.calibration.cells import ALPHA, Cell, Row, repeat
from menagerie_scale.stats.arrays import Counts, Flags
from menagerie_scale.stats.contrasts import contrasts
from menagerie_scale.stats.intervals import Tally, genuine_rate, impostor_rate
from menagerie_scale.stats.part_rates import rate_fields

_SHIFT = 0.4


@dataclass(frozen=True)
class Design:
    """Rates and power are those of the first value."""

    shares: tuple[float, ...]
    subjects: int = 300
    scores: int = 30
    """A subject's genuine scores, on average. They have four times as many impostor scores."""
    rate: float = 0.03
    effects: float = 0
    sessions: float = 0
    """Standard deviations between subjects, and between one's values, where the noise has 1."""
    by_subject: bool = False
    """Whether each probe's subject has one value, as with sites."""
    spread: float = 0.5
    """Of the logarithm of a subject's number of scores."""
    bundles: int | None = None
    """The units into which subjects are merged, as where they are too many for the counts."""

    def __call__(self, name: str, runs: int) -> Row:
        def null(rng: Generator) -> list[float]:
            genuine, impostor = self.simulate(rng, 0)
            system = genuine_rate(_total(genuine)), impostor_rate(_total(impostor))
            found = rate_fields(genuine[0], impostor[0], 0 * genuine[0].n, system, missing=False)
            intervals = found["fmr_interval"], found["fnmr_interval"]
            covered = [ends is None or ends[0] <= self.rate <= ends[1] for ends in intervals]
            return [_rows_differ(genuine, impostor), _differ(genuine, impostor), *covered]

        def power(rng: Generator) -> list[float]:
            return [_differ(*self.simulate(rng, _SHIFT))]

        fewer = max(1, runs // 10)
        plain, ours, fmr, fnmr = repeat(null, name, runs)
        is_thin = self.subjects * (self.shares[0] if self.by_subject else 1) <= 30
        return {
            "False alarms, by rows": Cell(plain, runs),
            "False alarms, ours": Cell(ours, runs, "false alarms"),
            "Power": Cell(repeat(power, name, fewer)[0], fewer),
            "Coverage, FMR": Cell(fmr, runs, None if is_thin else "coverage"),
            "Coverage, FNMR": Cell(fnmr, runs, None if is_thin else "coverage"),
        }

    def simulate(self, rng: Generator, shift: float) -> tuple[list[Tally], list[Tally]]:
        """Return each value's genuine tally, and each one's impostor tally."""
        k, count = self.subjects, len(self.shares)
        units = self.bundles or k
        sizes = np.ceil(self.scores * rng.lognormal(0, self.spread, k)).astype(np.int64)
        own_value = np.searchsorted(np.cumsum(self.shares), (np.arange(k) + 0.5) / k)

        def tallies(sides: Counts) -> list[Tally]:
            values = rng.choice(count, sides.shape[1], p=self.shares)
            if self.by_subject:
                values = own_value[sides[0]]
            effects = self.effects * rng.standard_normal((k, 1))
            effects = effects + self.sessions * rng.standard_normal((k, count))
            scores = effects[sides, values].sum(axis=0) + rng.standard_normal(len(values))
            spread = np.sqrt(1 + len(sides) * (self.effects**2 + self.sessions**2))
            wrong = scores / spread + shift * (values == 0) > -special.ndtri(self.rate)

            def by_subject(rows: Flags) -> Counts:
                return np.bincount(sides[:, rows].ravel() % units, minlength=units)

            chosen = [values == value for value in range(count)]
            return [Tally(by_subject(rows & wrong), by_subject(rows)) for rows in chosen]

        return tallies(layouts.owners(sizes)[None]), tallies(layouts.random_pairs(rng, 4 * sizes))


def _total(tallies: list[Tally]) -> Tally:
    return Tally(np.sum([t.errors for t in tallies], 0), np.sum([t.n for t in tallies], 0))


def _differ(genuine: list[Tally], impostor: list[Tally]) -> bool:
    """Holm's method finds something just if Bonferroni's does. Two values make one test."""
    tested = slice(1 if len(genuine) == 2 else None)
    tests = contrasts(genuine, _total(genuine), 1)[tested]
    tests += contrasts(impostor, _total(impostor), 2)[tested]
    log10_ps = [test.log10_p for test in tests if test.log10_p is not None]
    return bool(log10_ps) and 10 ** min(log10_ps) * len(log10_ps) < ALPHA


def _rows_differ(genuine: list[Tally], impostor: list[Tally]) -> bool:
    """The usual chi-square test, which takes each comparison as independent."""
    for tallies, sides in ((genuine, 1), (impostor, 2)):
        table = np.array([[t.total_errors, t.total - t.total_errors] for t in tallies if t.total])
        if table[:, 0].any() and stats.chi2_contingency(table // sides).pvalue < ALPHA / 2:
            return True
    return False


DESIGNS = {
    "Three devices": Design((0.3, 0.3, 0.4)),
    "Two devices, and subjects differ": Design((0.5, 0.5), effects=0.8),
    "Sessions differ too": Design((0.3, 0.3, 0.4), effects=0.5, sessions=0.6),
    "The same, with 20 subjects": Design(
        (0.3, 0.3, 0.4), subjects=20, scores=200, effects=0.5, sessions=0.6
    ),
    "Sites, each with its own subjects": Design((0.3, 0.3, 0.4), effects=0.7, by_subject=True),
    "Sites of 3 to 150 subjects": Design(
        (0.05, 0.01, 0.02, 0.02, 0.1, 0.3, 0.5), effects=0.7, by_subject=True, spread=1.0
    ),
    "Two sites of 5 subjects": Design((0.5, 0.5), 10, scores=200, effects=0.7, by_subject=True),
    "Twenty values, and rare errors": Design((0.05,) * 20, rate=0.002, effects=0.4, sessions=0.4),
    "2,000 subjects in 512 bundles": Design(
        (0.3, 0.3, 0.4), subjects=2000, scores=6, effects=0.5, sessions=0.6, bundles=512
    ),
}
