"""Designs whose true error rates are known, to see how often a 95% interval holds them.

Scores are normal, with a normal effect of each subject. Each run draws new subjects.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import optimize, special

from benchmarks.calibration import layouts, sums
from benchmarks.calibration.cells import Cell, Promise, Row, repeat
from menagerie_scale.stats.arrays import Counts, Floats
from menagerie_scale.stats.intervals import clopper_pearson, fmr_interval, fnmr_interval
from menagerie_scale.stats.rates import det_curve, equal_error_rate, operating_point


@dataclass(frozen=True)
class Design:
    subjects: int = 200
    scores: int = 10
    """Genuine scores a subject, or their median if `unequal`."""
    unequal: bool = False
    effects: float = 0.5
    """The standard deviation of a subject's effect, where that of the noise is 1."""
    separation: float = 4
    goats: float = 0
    """The share of subjects whose genuine scores are 3 lower."""
    cross_match: bool = False
    both_ways: bool = False
    step: float = 0
    """Scores are rounded down to a multiple of this."""
    matcher: Callable[[Floats], Floats] = layouts.continuous
    """It must leave alone the scores near `threshold`."""

    def __call__(self, name: str, runs: int) -> Row:
        covered = iter(repeat(self.trial, name, runs))
        promise: Promise = "coverage" if self.subjects > 30 else None
        return {
            f"{rate}, {method}": Cell(next(covered), runs, promise if method == "ours" else None)
            for rate in ("FNMR", "FMR", "EER", "FNMR at 1%")
            for method in ("binomial", "ours")
        }

    def true_fnmr(self, threshold: float) -> float:
        z = (threshold - self.separation + np.array([0, 3])) / np.hypot(1, self.effects)
        return float(special.ndtr(z) @ [1 - self.goats, self.goats])

    def true_fmr(self, threshold: float) -> float:
        return float(special.ndtr(-threshold / np.sqrt(1 + 2 * self.effects**2)))

    @cached_property
    def threshold(self) -> float:
        """The true EER's, or the last multiple of `step` before it."""
        crossing = optimize.brentq(lambda t: self.true_fmr(t) - self.true_fnmr(t), -10, 20)
        return float(self._rounded(np.array(crossing)))

    @cached_property
    def true_eer(self) -> float:
        ends = self.threshold + self.step, self.threshold
        gaps = [self.true_fmr(t) - self.true_fnmr(t) for t in ends]
        return float(np.interp(0, gaps, [self.true_fnmr(t) for t in ends]))

    @cached_property
    def true_fnmr_at_target(self) -> float:
        """At the most permissive threshold that meets an FMR of 1%."""
        exact = np.array(-special.ndtri(0.01) * np.sqrt(1 + 2 * self.effects**2))
        return self.true_fnmr(float(self.matcher(self._rounded(exact) + self.step)))

    def _rounded(self, scores: Floats) -> Floats:
        return np.floor(scores / self.step) * self.step if self.step else scores

    def _simulate(self, rng: Generator) -> tuple[Counts, Floats, Counts, Floats]:
        k = self.subjects
        counts = (
            layouts.unequal_counts(rng, k, self.scores) if self.unequal else np.full(k, self.scores)
        )
        own, toward_others = self.effects * rng.standard_normal((2, k))
        own += self.separation - 3 * (rng.random(k) < self.goats)
        subjects = layouts.owners(counts)
        pairs = layouts.every_pair(k) if self.cross_match else layouts.random_pairs(rng, 3 * counts)
        genuine = own[subjects] + rng.standard_normal(len(subjects))
        impostor = toward_others[pairs].sum(axis=0) + rng.standard_normal(pairs.shape[1])
        if self.both_ways:
            subjects, pairs = np.tile(subjects, 2), layouts.both_ways(pairs)
            genuine, impostor = np.tile(genuine, 2), np.tile(impostor, 2)
        genuine, impostor = (self.matcher(self._rounded(s)) for s in (genuine, impostor))
        return subjects, genuine, pairs, impostor

    def trial(self, rng: Generator) -> list[float]:
        subjects, _, pairs, _ = rows = self._simulate(rng)
        k = self.subjects
        genuine, impostor = sums.tallies_at(self.threshold, *rows, k)
        crossing, curve = sums.error_curve(*rows, k)
        eer = equal_error_rate(
            crossing, curve, sums.tallies_at(crossing.chosen.total.threshold, *rows, k), 1
        )
        # The curve has 20 targets a decade, so its 40th step meets an FMR of 1%.
        det = det_curve({10 ** (-step / 20): at for step, at in enumerate(curve)}, 1)
        at_target = sums.tallies_at(curve[40].threshold, *rows, k)
        point = operating_point(0.01, curve[40].threshold, at_target, np.zeros(k, np.int64), det)
        genuines, impostors = len(subjects), pairs.shape[1]
        fnmr, fmr = self.true_fnmr(self.threshold), self.true_fmr(self.threshold)
        intervals = [
            (fnmr, clopper_pearson(genuine.rate, genuines)),
            (fnmr, fnmr_interval(genuine)),
            (fmr, clopper_pearson(impostor.rate, impostors)),
            (fmr, fmr_interval(impostor)),
            # The half total error rate of two independent binomials.
            (self.true_eer, clopper_pearson(eer.value, 4 / (1 / genuines + 1 / impostors))),
            (self.true_eer, eer.interval),
            (self.true_fnmr_at_target, clopper_pearson(point.fnmr, genuines)),
            (self.true_fnmr_at_target, point.fnmr_interval),
        ]
        return [low <= truth <= high for truth, (low, high) in intervals]


def _few_genuine_errors(separation: float = 3, step: float = 0) -> Design:
    return Design(200, 1, effects=0.2, separation=separation, cross_match=True, step=step)


DESIGNS = {
    "No subject effects": Design(effects=0),
    "Subject effects": Design(),
    "Strong effects, 40 scores a subject": Design(100, 40, effects=1, separation=5),
    "2 scores a subject": Design(scores=2),
    "Very unequal, correlated counts": Design(scores=5, unequal=True),
    "The same, strong effects": Design(scores=5, unequal=True, effects=1, separation=5),
    "Errors mostly zero": Design(separation=7),
    "About 3 errors, strong effects": Design(100, 40, effects=1, separation=10, cross_match=True),
    "About 10 errors, strong effects": Design(100, 40, effects=1, separation=8.8, cross_match=True),
    "About 10 errors, very unequal counts": Design(scores=5, unequal=True, effects=1, separation=8),
    "About 5 errors, both ways": Design(100, separation=7, cross_match=True, both_ways=True),
    "3% of subjects make most errors": Design(effects=0.2, separation=5, goats=0.03),
    "Full cross-match": Design(100, cross_match=True),
    "1 genuine score a subject, full cross-match": _few_genuine_errors(),
    "The same, coarse scores": _few_genuine_errors(step=0.25),
    "The same, about 3 false non-matches": _few_genuine_errors(separation=4.3),
    "Both ways": Design(100, cross_match=True, both_ways=True),
    "Scores in whole standard deviations": Design(step=1),
    "99% of impostor scores tie": Design(separation=7, matcher=lambda s: np.maximum(s, 2.85)),
    "Matcher saturates": Design(matcher=lambda s: np.minimum(s, 3.5)),
    "40 subjects, strong effects": Design(40, 20, effects=1, separation=5, cross_match=True),
    "15 subjects (marked approximate)": Design(15, 20, effects=1, separation=5, cross_match=True),
}
