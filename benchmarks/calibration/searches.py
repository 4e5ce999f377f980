"""Subjects who are all alike but for their numbers of samples, under each statistic.

One half of them, which is also a group, has more samples than the other.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from benchmarks.calibration import layouts, sums
from benchmarks.calibration.cells import ALPHA, Cell, Row, repeat
from menagerie_scale.analyses.groups.representation import corner_censuses, judge_overlaps
from menagerie_scale.engine.searches import Searches
from menagerie_scale.kernels.searches import add_searches
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats.arrays import Counts, Floats, per_score
from menagerie_scale.stats.quartiles import (
    Axes,
    search_axes,
    worms_doves_chameleons_phantoms,
)

_SUBJECTS = 160
_DIMENSIONS = 32
_IN_GROUP = np.arange(_SUBJECTS) % 2 == 1

Rows = tuple[Counts, Counts, Counts, Floats]
"""Each comparison's probe sample, probe subject, reference subject and score, by probe sample."""


@dataclass(frozen=True)
class Design:
    simulate: Callable[[Generator, Floats], Rows]
    """It is given how much of a worm each subject is."""
    statistic: str

    def __call__(self, name: str, runs: int) -> Row:
        fewer = max(1, runs // 10)
        corners, groups, _ = repeat(lambda rng: self.trial(rng, 0), name, runs)
        power = repeat(lambda rng: self.trial(rng, 1), name, fewer)[2]
        return {
            "False alarms, corners": Cell(corners, runs, "false alarms"),
            "False alarms, groups": Cell(groups, runs, "false alarms"),
            "Power, worms": Cell(power, fewer),
        }

    def trial(self, rng: Generator, shift: float) -> list[bool]:
        rows = self.simulate(rng, np.where(rng.random(_SUBJECTS) < 0.15, shift, 0.0))
        _, probes, references, _ = rows
        mated = probes == references
        genuine, as_probe, as_reference = (
            sums.count(subjects, _SUBJECTS)
            for subjects in (probes[mated], probes[~mated], references[~mated])
        )
        axes = _axes(
            rows, (genuine, as_probe, as_reference), self.statistic, self.simulate is _all_pairs
        )
        counts = genuine, as_probe + as_reference
        options = AnalysisOptions(statistic=self.statistic, alpha=ALPHA)
        found, corners = worms_doves_chameleons_phantoms(axes, *counts, options)
        overlaps = {
            ("side", side, animal): census.overlap(np.flatnonzero(side == _IN_GROUP))
            for animal, census in corner_censuses(corners, axes, *counts, self.statistic)
            for side in (True, False)
        }
        tests = found.worms, found.doves, found.chameleons, found.phantoms
        by_group = judge_overlaps(overlaps, ALPHA, {"side": 1}).values()
        return [
            any(test.verdict in ("present", "absent") for test in tests),
            any(test.verdict in ("over", "under") for test in by_group),
            found.worms.verdict == "present",
        ]


def _axes(
    rows: Rows, counts: tuple[Counts, Counts, Counts], statistic: str, both_ways: bool
) -> Axes:
    samples, probes, references, scores = rows
    if statistic in ("mean", "errors"):
        mated = probes == references
        if statistic == "errors":
            scores = 1.0 * (scores >= np.quantile(scores[mated], 0.1))
        own = sums.total(probes[mated], scores[mated], _SUBJECTS)
        others = sum(
            sums.total(side[~mated], scores[~mated], _SUBJECTS) for side in (probes, references)
        )
        return Axes(per_score(own, counts[0]), others / (counts[1] + counts[2]), 1)
    searching = Searches(_SUBJECTS, 1)
    table = searching.empty()
    keys, pairs = samples.astype(np.uint64), (probes << 16 | references).astype(np.uint32)
    add_searches(keys, pairs, scores, 1, table.best, table.others, table.sums)
    return search_axes(searching.finalize(table.sums), counts, statistic, 1, both_ways)


def _independent(rng: Generator, worms: Floats, probes: Counts, depth: Counts) -> Rows:
    """Each probe has `depth` scores with its mate, and 10 times as many with random others."""
    owner = layouts.owners(probes)
    sample = layouts.owners(11 * depth[owner])
    probe = owner[sample]
    mated = np.arange(len(sample)) % 11 == 0
    reference = np.where(mated, probe, (probe + rng.integers(1, _SUBJECTS, len(probe))) % _SUBJECTS)
    means = np.where(mated, 2.5 - worms[probe], worms[probe] + worms[reference])
    return sample, probe, reference, means + rng.standard_normal(len(sample))


def _equal_totals(rng: Generator, worms: Floats) -> Rows:
    """Everyone has as many scores: in 12 probes, or in 2."""
    return _independent(rng, worms, np.where(_IN_GROUP, 2, 12), np.where(_IN_GROUP, 6, 1))


def _unequal_depths(rng: Generator, worms: Floats) -> Rows:
    probes, depths = rng.integers(1, 5, (2, _SUBJECTS))
    return _independent(rng, worms, probes, depths + 2 * _IN_GROUP)


def _embedded(rng: Generator, worms: Floats, probes: Counts, references: Counts | None) -> Rows:
    """An ideal matcher: random centres, plus noise. Without `references`, all meet all."""
    centres = rng.standard_normal((_SUBJECTS, _DIMENSIONS))
    centres[:, 0] += 8 * worms

    def vectors(owner: Counts) -> Floats:
        noise = (1 + 1.5 * worms[owner, None]) * rng.standard_normal((len(owner), _DIMENSIONS))
        drawn = centres[owner] + 0.9 * noise
        return np.asarray(drawn / np.linalg.norm(drawn, axis=1, keepdims=True))

    rows = layouts.owners(probes)
    columns = rows if references is None else layouts.owners(references)
    searching = vectors(rows)
    scores = searching @ (searching if references is None else vectors(columns)).T
    row, column = np.indices(scores.shape).reshape(2, -1)
    kept = row != column if references is None else np.ones(len(row), bool)
    return row[kept], rows[row[kept]], columns[column[kept]], scores.ravel()[kept]


def _all_pairs(rng: Generator, worms: Floats) -> Rows:
    return _embedded(rng, worms, rng.integers(2, 4, _SUBJECTS) + _IN_GROUP, None)


def _gallery(rng: Generator, worms: Floats) -> Rows:
    """One half has few probes and many references, and the other the reverse."""
    few, many = rng.integers(1, 3, _SUBJECTS), rng.integers(3, 5, _SUBJECTS)
    return _embedded(rng, worms, np.where(_IN_GROUP, few, many), np.where(_IN_GROUP, many, few))


DESIGNS = {
    f"`{statistic}`, {name}": Design(simulate, statistic)
    for name, simulate, statistics in (
        ("equal totals in 2 or 12 probes", _equal_totals, ("extreme", "rank")),
        ("unequal scores a probe", _unequal_depths, ("extreme", "rank", "errors")),
        ("embeddings, all pairs of 2 to 4", _all_pairs, ("extreme", "rank", "errors", "mean")),
        ("embeddings, unequal gallery", _gallery, ("extreme", "rank", "errors", "mean")),
    )
    for statistic in statistics
}
