"""Two equally good systems, to see how often one is called worse or better than the other.

Scores are normal. A person has the same effects under both systems, but for a part that differs.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from benchmarks.calibration import layouts, sums
from benchmarks.calibration.cells import ALPHA, Cell, Row, repeat
from menagerie_scale.stats.arrays import Counts, Floats
from menagerie_scale.stats.differences import Estimate, Residuals, difference
from menagerie_scale.stats.intervals import fmr_interval, fnmr_interval
from menagerie_scale.stats.rates import det_curve, equal_error_rate, operating_point

Rows = tuple[Counts, Floats, Counts, Floats]
"""The genuine scores' subjects and those scores, then the impostor scores' pairs and those."""

_FIGURES = ("FMR", "FNMR", "EER", "FNMR at 1%")
_WORSENING = 0.3
"""For power, the second system's genuine scores are so much lower."""


@dataclass(frozen=True)
class Design:
    subjects: tuple[int, int] = (200, 200)
    shared: int = 200
    scores: int = 10
    unequal: bool = False
    effects: float = 0.5
    separation: float = 4
    alike_effects: float = 1
    alike_noise: float = 0.9
    """The correlations between the systems of a person's effects, and of a comparison's noise."""
    cross_match: bool = False
    step: float = 0

    def __call__(self, name: str, runs: int) -> Row:
        *alarms, power = repeat(self.trial, name, runs)
        titles = (*_FIGURES, "Any of the first three")
        row = {t: Cell(hits, runs, "false alarms") for t, hits in zip(titles, alarms, strict=True)}
        return row | {"Power, EER": Cell(power, runs)}

    def simulate(self, rng: Generator) -> list[Rows]:
        """One trial of everyone. The first system has the first subjects, the second the last."""
        k = sum(self.subjects) - self.shared
        counts = np.full(k, self.scores)
        if self.unequal:
            counts = layouts.unequal_counts(rng, k, self.scores)
        subjects = layouts.owners(counts)
        pairs = layouts.every_pair(k) if self.cross_match else layouts.random_pairs(rng, 6 * counts)

        def twice(correlation: float, size: int) -> Floats:
            common, own = rng.standard_normal(size), rng.standard_normal((2, size))
            return np.asarray(np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own)

        own, toward_others = (self.effects * twice(self.alike_effects, k) for _ in range(2))
        genuine = self.separation + own[:, subjects] + twice(self.alike_noise, len(subjects))
        impostor = toward_others[:, pairs].sum(axis=1) + twice(self.alike_noise, pairs.shape[1])
        if self.step:
            genuine, impostor = (np.floor(s / self.step) * self.step for s in (genuine, impostor))
        systems = []
        for which, first in enumerate((0, k - self.subjects[1])):
            is_in = (np.arange(k) >= first) & (np.arange(k) < first + self.subjects[which])
            mated, unmated = is_in[subjects], is_in[pairs].all(axis=0)
            genuine_rows = subjects[mated] - first, genuine[which, mated]
            systems.append((*genuine_rows, pairs[:, unmated] - first, impostor[which, unmated]))
        return systems

    def trial(self, rng: Generator) -> list[float]:
        first, second = self.simulate(rng)
        shared = slice(self.subjects[0] - self.shared, None), slice(self.shared)
        threshold, before = estimates(first, self.subjects[0])
        _, after = estimates(second, self.subjects[1], threshold)
        _, worse = estimates((second[0], second[1] - _WORSENING, *second[2:]), self.subjects[1])

        def differs(figure: int, alpha: float) -> bool:
            return difference(before[figure], after[figure], shared, alpha).verdict != "not shown"

        return [
            *(differs(figure, ALPHA) for figure in range(len(_FIGURES))),
            any(differs(figure, ALPHA / 3) for figure in range(3)),
            difference(before[2], worse[2], shared).verdict == "worse",
        ]


def estimates(rows: Rows, k: int, threshold: float | None = None) -> tuple[float, list[Estimate]]:
    """Return the threshold, by default the EER's, and the figures in the order of `_FIGURES`."""
    crossing, curve = sums.error_curve(*rows, k)
    det = det_curve({10 ** (-step / 20): at for step, at in enumerate(curve)}, 1)
    at_eer = sums.tallies_at(crossing.chosen.total.threshold, *rows, k)
    eer = equal_error_rate(crossing, curve, at_eer, 1)
    at_target = sums.tallies_at(curve[40].threshold, *rows, k)
    point = operating_point(0.01, curve[40].threshold, at_target, np.zeros(k, np.int64), det)
    rejects, accepts = at_eer if threshold is None else sums.tallies_at(threshold, *rows, k)
    return eer.threshold, [
        Estimate(accepts.rate, fmr_interval(accepts), Residuals.of_fmr(accepts)),
        Estimate(rejects.rate, fnmr_interval(rejects), Residuals.of_fnmr(rejects)),
        Estimate(eer.value, eer.interval, Residuals.of_eer(at_eer, det, eer.value)),
        Estimate(point.fnmr, point.fnmr_interval, Residuals.of_fnmr_at(at_target, det, 0.01)),
    ]


DESIGNS = {
    "Shared subjects, the same samples": Design(),
    "Shared, nearly the same scores": Design(alike_noise=0.999),
    "Shared, new samples": Design(alike_noise=0),
    "Unrelated matchers, or other people under the same ids": Design(
        alike_effects=0, alike_noise=0
    ),
    "Shared, only the subjects' effects differ": Design(
        cross_match=True, effects=0.1, separation=3, alike_effects=0, alike_noise=1
    ),
    "Shared, very unequal counts": Design(scores=5, unequal=True, effects=1, alike_effects=0.8),
    "Shared, coarse scores": Design(step=0.5),
    "Shared, about 5 errors": Design(separation=6.6),
    "Shared, about 10 errors, strong effects": Design(
        (100, 100), 100, 40, effects=1, separation=8.8, alike_effects=0.8, cross_match=True
    ),
    "Shared, 1 genuine score a subject": Design(scores=1, separation=3, cross_match=True),
    "Shared, 15 subjects": Design((15, 15), 15, 20, effects=1, alike_effects=0.8, cross_match=True),
    "Half shared": Design(shared=100),
    "Half shared, about 5 errors": Design(shared=100, separation=6.6),
    "One population within the other": Design((200, 160), 160, alike_noise=1),
    "Disjoint subjects": Design(shared=0),
    "Disjoint, strong effects": Design(shared=0, effects=1, separation=5),
    "Disjoint, about 5 errors": Design(shared=0, separation=6.6),
    "Disjoint, 60 against 400 subjects, few errors": Design((60, 400), 0, separation=6),
}
