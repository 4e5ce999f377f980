"""What the first screen says of systems with nothing wrong: a worse group, a double enrolment."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from benchmarks.calibration import groups, sums
from benchmarks.calibration.cells import ALPHA, Cell, Row, repeat
from menagerie_scale.analyses.groups.rates import group_rates
from menagerie_scale.analyses.groups.representation import censuses
from menagerie_scale.analyses.groups.result import GroupRates
from menagerie_scale.analyses.groups.worst_served import gaps_by_column
from menagerie_scale.analyses.suspects.result import LISTED, SuspectPair
from menagerie_scale.analyses.suspects.standing_out import standing_out
from menagerie_scale.stats.arrays import Counts
from menagerie_scale.stats.intervals import Tally, genuine_rate, impostor_rate
from menagerie_scale.stats.measurements import QUANTILE_LEVELS
from menagerie_scale.stats.rates import ErrorRates, error_rates

_THRESHOLD = 2.0
_WORSE_BY = 0.7

ByColumn = dict[str, dict[str, GroupRates]]


@dataclass(frozen=True)
class Columns:
    """Groups are dealt at random. For the power, the first group's genuine scores are lower."""

    sizes: tuple[int, ...]
    """Of the first column's groups."""
    further: tuple[int, ...] = ()
    """The number of groups in each further column."""
    effects: float = 0.5
    scores: float = 20
    only_inside: bool = True

    def __call__(self, name: str, runs: int) -> Row:
        fewer = max(1, runs // 10)

        def null(rng: Generator) -> list[bool]:
            system, columns = self.simulate(rng)
            rates, everyone = _rates(system, columns)
            has_gap = bool(gaps_by_column(rates, everyone, ALPHA))
            return [has_gap, has_gap or _has_uneven_animals(system, columns)]

        def power(rng: Generator) -> list[bool]:
            system, columns = self.simulate(rng)
            genuine = system.genuine - _WORSE_BY * (system.groups[system.owners] == 0)
            gaps = gaps_by_column(*_rates(system._replace(genuine=genuine), columns), ALPHA)
            return [any(each.name == "0" for gap in gaps.get("0", []) for each in gap.worse)]

        gaps, either = repeat(null, name, runs)
        return {
            "False alarms": Cell(gaps, runs, "false alarms"),
            "With uneven animals": Cell(either, runs, "false alarms"),
            "Power": Cell(repeat(power, name, fewer)[0], fewer),
        }

    def simulate(self, rng: Generator) -> tuple[groups.System, list[Counts]]:
        design = groups.Design(
            self.sizes, self.scores, spread=0.5, effects=self.effects, only_inside=self.only_inside
        )
        system = design.simulate(rng, 0)
        further = [rng.integers(count, size=len(system.groups)) for count in self.further]
        return system, [system.groups, *further]


def _rates(system: groups.System, columns: list[Counts]) -> tuple[ByColumn, ErrorRates]:
    labels, owners, genuine, pairs, impostor = system
    subjects = len(labels)
    rejects, accepts = sums.tallies_at(_THRESHOLD, owners, genuine, pairs, impostor, subjects)
    overall = genuine_rate(rejects), impostor_rate(accepts)
    failures = np.zeros(subjects, np.int64)

    def rates(column: Counts) -> dict[str, GroupRates]:
        inside = column[pairs[0]] == column[pairs[1]]
        errors, n = (
            np.bincount(pairs[:, rows].ravel(), minlength=subjects)
            for rows in (inside & (impostor >= _THRESHOLD), inside)
        )
        members = {str(group): column == group for group in np.unique(column)}
        return {
            group: group_rates(
                Tally(rejects.errors[own], rejects.n[own]),
                Tally(errors[own], n[own]),
                failures[own],
                overall,
                missing=False,
            )
            for group, own in members.items()
        }

    fields = error_rates(rejects, accepts, failures)
    everyone = ErrorRates(threshold=_THRESHOLD, approximate=False, **fields)
    return {str(at): rates(column) for at, column in enumerate(columns)}, everyone


def _has_uneven_animals(system: groups.System, columns: list[Counts]) -> bool:
    counted = dict(censuses(*groups.audit(system), "mean"))
    return bool({"over", "under"} & set(groups.verdicts(system.pairs, columns, counted).values()))


@dataclass(frozen=True)
class LookAlikes:
    """Every probe meets every reference. People are random directions, so some lie close.

    For the power, the first two subjects are one person.
    """

    subjects: int
    samples: int
    dimensions: int
    noise: float
    fmr: float | None = None
    """At the system threshold, which is otherwise the EER's."""

    def __call__(self, name: str, runs: int) -> Row:
        fewer = max(1, runs // 10)
        alarms = repeat(lambda rng: [bool(self.suggested(rng, False))], name, runs)[0]
        found = repeat(lambda rng: [(0, 1) in self.suggested(rng, True)], name, fewer)[0]
        return {"False alarms": Cell(alarms, runs, "false alarms"), "Power": Cell(found, fewer)}

    def suggested(self, rng: Generator, enrolled_twice: bool) -> set[tuple[int, int]]:
        k, n = self.subjects, self.samples
        people = rng.standard_normal((k, 1, self.dimensions))
        if enrolled_twice:
            people[1] = people[0]
        vectors = people + self.noise * rng.standard_normal((2, k, n, self.dimensions))
        vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
        probes, references = vectors.reshape(2, k * n, -1)
        scores = (probes @ references.T).reshape(k, n, k, n).swapaxes(1, 2).reshape(k, k, -1)
        genuine = scores[np.arange(k), np.arange(k)]
        first, second = np.triu_indices(k, 1)
        by_pair = np.hstack([scores[first, second], scores[second, first]])

        impostor = np.sort(by_pair, axis=None)
        if self.fmr:
            threshold = impostor[-round(self.fmr * len(impostor))]
        else:
            candidates = np.sort(genuine, axis=None)
            fmr = 1 - impostor.searchsorted(candidates) / len(impostor)
            threshold = candidates[np.argmax(np.arange(genuine.size) / genuine.size >= fmr)]
        best, together = by_pair.max(axis=1), (by_pair >= threshold).sum(axis=1)
        errors = np.bincount(first, together, k) + np.bincount(second, together, k)
        means = genuine.mean(axis=1)

        pairs = []
        for at in np.argsort(-best)[:LISTED]:
            both = [first[at], second[at]]
            others = errors[both] - together[at]
            pairs.append(
                SuspectPair(*map(str, both), best[at], together[at], *others, *means[both])
            )
        quantiles = (np.quantile(each, QUANTILE_LEVELS) for each in (genuine, impostor))
        by_count, by_score = standing_out(pairs, *quantiles, len(impostor), 1)
        return {(int(pair.subject_id), int(pair.other_subject_id)) for pair in by_count + by_score}


GROUPS = {
    "2 groups of 300": Columns((300, 300)),
    "10 groups of 60": Columns((60,) * 10),
    "50 groups of 20": Columns((20,) * 50),
    "50 groups of 20, and subjects differ much": Columns((20,) * 50, effects=1.0),
    "Columns of 2, 2, 3, 4, 10 and 50 groups": Columns(
        (400, 400), (2, 3, 4, 10, 50), only_inside=False
    ),
    "Eight columns of 2 groups": Columns((300, 300), (2,) * 7, only_inside=False),
}
ENROLMENTS = {
    "100 subjects in 128 dimensions": LookAlikes(100, 3, 128, 1.2),
    "100 subjects in 32 dimensions": LookAlikes(100, 3, 32, 0.6),
    "The same, at an FMR of 0.1%": LookAlikes(100, 3, 32, 0.6, fmr=1e-3),
    "100 subjects in 32 dimensions, and noisy": LookAlikes(100, 3, 32, 0.9),
    "The same noisy system, at an FMR of 0.1%": LookAlikes(100, 3, 32, 0.9, fmr=1e-3),
    "300 subjects with one sample a side": LookAlikes(300, 1, 32, 0.7, fmr=1e-3),
    "20 subjects in 16 dimensions": LookAlikes(20, 5, 16, 0.6),
}
