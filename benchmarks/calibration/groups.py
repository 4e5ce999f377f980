"""Groups that differ in size and in their numbers of scores, but not in their subjects."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from benchmarks.calibration import layouts, sums
from benchmarks.calibration.cells import ALPHA, Cell, Row, repeat
from menagerie_scale.analyses.groups.rates import group_rates
from menagerie_scale.analyses.groups.representation import (
    Census,
    censuses,
    judge_overlaps,
    variance_inflation,
)
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats.arrays import Counts, Flags, Floats, per_score
from menagerie_scale.stats.intervals import Tally, genuine_rate, impostor_rate
from menagerie_scale.stats.measurements import RoleSums, partners
from menagerie_scale.stats.naming import name_subjects
from menagerie_scale.stats.overlap import Strata
from menagerie_scale.stats.quartiles import Axes, worms_doves_chameleons_phantoms

_SEPARATION, _THRESHOLD = 4.0, 2.0
_PHANTOM_SHIFT = 0.2


class System(NamedTuple):
    groups: Counts
    owners: Counts
    genuine: Floats
    pairs: Counts
    impostor: Floats


@dataclass(frozen=True)
class Design:
    """Rates and power are those of the first group."""

    sizes: tuple[int, ...]
    scores: float = 10
    """A subject's genuine scores. They have about four times as many impostor scores."""
    first_has: float = 1
    """Times the others' number of scores."""
    spread: float = 0
    """Of the logarithm of a subject's number of scores."""
    effects: float = 0
    """The standard deviation between subjects, where the noise has 1."""
    only_inside: bool = False

    def __call__(self, name: str, runs: int) -> Row:
        def null(rng: Generator) -> list[float]:
            system = self.simulate(rng, 0)
            roles, animals, axes = audit(system)
            together = Strata(np.zeros(len(system.groups), np.int32))
            plain = {f"{animal}s": Census(flags, together) for animal, flags in animals.items()}
            ours = dict(censuses(roles, animals, axes, "mean"))
            alarms = (_verdicts(system, counted).values() for counted in (plain, ours))
            return [*(bool({"over", "under"} & set(v)) for v in alarms), *self.covered(system)]

        def power(rng: Generator) -> list[float]:
            system = self.simulate(rng, _PHANTOM_SHIFT + self.effects / 2)
            counted = dict(censuses(*audit(system), "mean"))
            return [_verdicts(system, counted)[0, 0, "phantoms"] == "over"]

        fewer, is_thin = max(1, runs // 10), self.sizes[0] <= 30
        plain, ours, fmr, fnmr = repeat(null, name, runs)
        return {
            "False alarms, without strata": Cell(plain, runs),
            "False alarms, ours": Cell(ours, runs, "false alarms"),
            "Power": Cell(repeat(power, name, fewer)[0], fewer),
            "Coverage, FMR": Cell(fmr, runs, None if is_thin else "coverage"),
            "Coverage, FNMR": Cell(fnmr, runs, None if is_thin else "coverage"),
        }

    def simulate(self, rng: Generator, shift: float) -> System:
        groups = rng.permutation(layouts.owners(np.array(self.sizes)))
        typical = self.scores * np.where(groups == 0, self.first_has, 1)
        counts = np.ceil(typical * rng.lognormal(0, self.spread, len(groups))).astype(np.int64)
        pools = [groups == g for g in range(len(self.sizes))] if self.only_inside else [True]
        pairs = np.hstack([layouts.random_pairs(rng, 2 * counts * pool) for pool in pools])
        own, other = self.effects * rng.standard_normal((2, len(groups))) - shift * (groups == 0)
        owners = layouts.owners(counts)
        genuine = _SEPARATION + own[owners] + rng.standard_normal(len(owners))
        impostor = other[pairs].sum(axis=0) + rng.standard_normal(pairs.shape[1])
        return System(groups, owners, genuine, pairs, impostor)

    def covered(self, system: System) -> list[bool]:
        members = system.groups == 0

        def tally(subjects: Counts, wrong: Flags) -> Tally:
            counted = (subjects[wrong], subjects)
            return Tally(*(np.bincount(rows, minlength=len(members))[members] for rows in counted))

        inside = members[system.pairs].all(axis=0)
        rows = system.owners, system.genuine, system.pairs, system.impostor, len(members)
        rejects, accepts = sums.tallies_at(_THRESHOLD, *rows)
        rates = group_rates(
            tally(system.owners, system.genuine < _THRESHOLD),
            tally(
                system.pairs[:, inside].ravel(), np.tile(system.impostor[inside] >= _THRESHOLD, 2)
            ),
            np.zeros(self.sizes[0], np.int64),
            (genuine_rate(rejects), impostor_rate(accepts)),
            missing=False,
        )
        fmr = special.ndtr(-_THRESHOLD / np.sqrt(1 + 2 * self.effects**2))
        fnmr = special.ndtr((_THRESHOLD - _SEPARATION) / np.sqrt(1 + self.effects**2))
        found = (rates.fmr_interval, fmr), (rates.fnmr_interval, fnmr)
        return [ends is not None and ends[0] <= truth <= ends[1] for ends, truth in found]


def audit(system: System) -> tuple[dict[str, RoleSums], dict[str, Flags], Axes]:
    """The sums that the test reads, who is which animal, and their places in the zoo plot."""
    k, (probes, references) = len(system.groups), system.pairs

    def role(subjects: Counts, met: Counts, scores: Floats) -> RoleSums:
        counts, mask = np.bincount(subjects, minlength=k), np.zeros(k, np.uint64)
        np.bitwise_or.at(mask, subjects, np.uint64(1) << (met % 64).astype(np.uint64))
        ranks = (stats.rankdata(scores) - 0.5) / len(scores) - 0.5
        mean, unused = per_score(np.bincount(subjects, scores, k), counts), np.zeros(k)
        rank_sum, none = np.bincount(subjects, ranks, k), np.zeros(k, np.int64)
        return RoleSums(counts, mean, unused, unused, unused, rank_sum, mask, none, none)

    roles = {
        "genuine": role(system.owners, system.owners, system.genuine),
        "as_reference": role(references, probes, system.impostor),
        "as_probe": role(probes, references, system.impostor),
        "impostor": role(*layouts.both_ways(system.pairs), np.tile(system.impostor, 2)),
    }
    genuine, impostor = roles["genuine"], roles["impostor"]
    animals = {"goat": name_subjects(-genuine.rank_sum, genuine.n, genuine.n, ALPHA)}
    for animal, own in (("lamb", roles["as_reference"]), ("wolf", roles["as_probe"])):
        animals[animal] = name_subjects(own.rank_sum, own.n, partners(own), ALPHA)
    axes = Axes(genuine.mean, impostor.mean, 1)
    _, corners = worms_doves_chameleons_phantoms(axes, genuine.n, impostor.n, AnalysisOptions())
    return roles, animals | corners, axes


def verdicts(
    pairs: Counts, columns: list[Counts], counted: dict[str, Census]
) -> dict[tuple[int, int, str], str]:
    """By column, group and animal."""
    overlaps, inflations = {}, {}
    for at, column in enumerate(columns):
        comparisons = np.zeros((column.max() + 1,) * 2, np.int64)
        np.add.at(comparisons, tuple(column[pairs]), 1)
        inflations[at] = variance_inflation(comparisons)
        for group in np.unique(column).tolist():
            for animal, census in counted.items():
                overlaps[at, group, animal] = census.overlap(np.flatnonzero(column == group))
    return {key: test.verdict for key, test in judge_overlaps(overlaps, ALPHA, inflations).items()}


def _verdicts(system: System, counted: dict[str, Census]) -> dict[tuple[int, int, str], str]:
    return verdicts(system.pairs, [system.groups], counted)


DESIGNS = {
    "Three groups of 200": Design((200, 200, 200)),
    "Twelve groups of 2 to 200": Design((50, 200, 150, 80, 40, 30, 20, 10, 8, 5, 3, 2)),
    "A thin group of 15": Design((15, 185, 200), scores=20, effects=0.5),
    "Subjects differ": Design((200, 200, 200), effects=0.7),
    "Impostors only from one's own group": Design((200, 200, 200), only_inside=True),
    "The same, in 50 groups whose subjects differ": Design(
        (20,) * 50, scores=20, spread=0.5, effects=1.0, only_inside=True
    ),
    "One group has a quarter of the scores": Design((200, 200, 200), first_has=0.25, spread=0.7),
    "The same, and subjects differ": Design(
        (200, 200, 200), first_has=0.25, spread=0.7, effects=1.0
    ),
}
