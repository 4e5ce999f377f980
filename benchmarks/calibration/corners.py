"""Designs in which, but for planted worms, a subject's two statistics are unrelated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from benchmarks.calibration import layouts, sums
from benchmarks.calibration.cells import ALPHA, Cell, Row, repeat
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats.arrays import Counts, Floats, per_score
from menagerie_scale.stats.quartiles import Axes, QuartileTest, worms_doves_chameleons_phantoms


class Zoo(NamedTuple):
    genuine: Floats
    impostor: Floats
    genuine_scores: Counts
    impostor_scores: Counts


@dataclass(frozen=True)
class Design:
    simulate: Callable[[Generator, float], Zoo]
    statistic: str = "mean"

    def __call__(self, name: str, runs: int) -> Row:
        def null(rng: Generator) -> list[float]:
            tests = self.trial(rng, 0)
            alarms = ("present", "absent")
            return [
                any(test.paper.verdict in alarms for test in tests),
                any(test.verdict in alarms for test in tests),
                np.mean([test.verdict == "untestable" for test in tests], dtype=float),
            ]

        def power(rng: Generator) -> list[float]:
            worms = self.trial(rng, 1)[0]
            return [worms.paper.verdict == "present", worms.verdict == "present"]

        fewer = max(1, runs // 10)
        paper, ours, untestable = repeat(null, name, runs)
        paper_power, our_power = repeat(power, name, fewer)
        return {
            "False alarms, paper": Cell(paper, runs),
            "False alarms, ours": Cell(ours, runs, "false alarms"),
            "Untestable, ours": Cell(untestable, runs),
            "Power, paper": Cell(paper_power, fewer),
            "Power, ours": Cell(our_power, fewer),
        }

    def trial(self, rng: Generator, shift: float) -> list[QuartileTest]:
        """The tests of worms, doves, chameleons and phantoms."""
        zoo = self.simulate(rng, shift)
        found, _ = worms_doves_chameleons_phantoms(
            Axes(zoo.genuine, zoo.impostor, 1),
            zoo.genuine_scores,
            zoo.impostor_scores,
            AnalysisOptions(statistic=self.statistic, alpha=ALPHA),
        )
        return [found.worms, found.doves, found.chameleons, found.phantoms]


def _verification(
    counts: Callable[[Generator], Counts],
    matcher: Callable[[Floats], Floats] = layouts.continuous,
    effects: float = 0,
) -> Callable[[Generator, float], Zoo]:
    """A subject has about four impostor scores for each genuine one."""

    def simulate(rng: Generator, shift: float) -> Zoo:
        scores = counts(rng)
        k, subjects = len(scores), layouts.owners(scores)
        goatish, lambish = shift * layouts.planted(k) + effects * rng.standard_normal((2, k))
        genuine = -matcher(goatish[subjects] + rng.standard_normal(len(subjects)))
        pairs = layouts.random_pairs(rng, 2 * scores)
        impostor = matcher(lambish[pairs].sum(axis=0) + rng.standard_normal(pairs.shape[1]))
        met = sums.count(pairs.ravel(), k)
        return Zoo(
            per_score(sums.total(subjects, genuine, k), scores),
            per_score(sums.total(pairs.ravel(), np.tile(impostor, 2), k), met),
            scores,
            met,
        )

    return simulate


def _errors(rate: float) -> Callable[[Floats], Floats]:
    return lambda scores: np.asarray(scores > -special.ndtri(rate), np.float64)


def _identification(statistic: str) -> Design:
    """160 subjects each have one reference and very unequally many probes, which meet them all."""

    def simulate(rng: Generator, shift: float) -> Zoo:
        k = 160
        probes, worms = layouts.unequal_counts(rng, k, 1.5), shift * layouts.planted(k)
        owner = layouts.owners(probes)
        mated = 3.5 - worms[owner] + rng.standard_normal(len(owner))
        others = rng.standard_normal((len(owner), k)) + worms + worms[owner, None]
        others[np.arange(len(owner)), owner] = -np.inf
        best, met = others.max(axis=1), len(owner) - probes
        if statistic == "extreme":
            genuine, impostor = sums.total(owner, mated, k), sums.total(owner, best, k) / probes
        else:
            genuine = sums.count(owner[mated > best], k).astype(np.float64)
            impostor = sums.count(others.argmax(axis=1)[best > mated], k) / met
        return Zoo(genuine / probes, impostor, probes, met + probes * (k - 1))

    return Design(simulate, statistic)


def _each(scores: int, k: int = 300) -> Callable[[Generator], Counts]:
    return lambda _: np.full(k, scores)


def _unequal(median: float, k: int = 300) -> Callable[[Generator], Counts]:
    return lambda rng: layouts.unequal_counts(rng, k, median)


DESIGNS = {
    "10 scores a subject": Design(_verification(_each(10))),
    "2 scores a subject": Design(_verification(_each(2))),
    "40 subjects": Design(_verification(_each(10, k=40))),
    "Goats and lambs, unrelated": Design(_verification(_each(10), effects=0.5)),
    "Very unequal, correlated counts": Design(_verification(_unequal(5))),
    "The same, 3,000 subjects": Design(_verification(_unequal(3, k=3000))),
    "99% ties": Design(_verification(_each(10), layouts.mostly_tied)),
    "99% ties, very unequal counts": Design(_verification(_unequal(10), layouts.mostly_tied)),
    "Matcher saturates": Design(_verification(_unequal(5), layouts.saturated)),
    "`errors`, mostly zero": Design(_verification(_each(10), _errors(0.01)), "errors"),
    "`errors`, mostly zero, unequal counts": Design(
        _verification(_unequal(10), _errors(0.01)), "errors"
    ),
    "`errors` at 10%, unequal counts": Design(_verification(_unequal(10), _errors(0.1)), "errors"),
    "`extreme`, unequal counts": _identification("extreme"),
    "`rank`, unequal counts": _identification("rank"),
}
