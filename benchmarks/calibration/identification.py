"""Searches of a gallery: intervals, the projection from a tenth of it, and the tests for animals.

A score is a standard normal variable plus the effects of the two subjects, so the true rates are
integrals over the searching subject's effect.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import optimize, stats

import menagerie_scale as ms
from benchmarks.calibration.cells import Cell, Row, repeat
from menagerie_scale.stats.arrays import Counts, Floats

_SEPARATION = 4.0
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(41)


@dataclass(frozen=True)
class Trial:
    gallery: int = 200
    strangers: int = 200
    searches: tuple[int, ...] = (2,)
    references: tuple[int, ...] = (1,)
    """The subjects take these numbers in turn."""
    goats: float = 0
    lambs: float = 0
    wolves: float = 0
    pairs: float = 0
    """These four are the standard deviations of effects."""
    planted: float = 0
    """The effect of one lamb in a hundred."""
    mated: int = 200

    def draw(self, rng: Generator) -> tuple[Floats, Counts, Counts, Floats]:
        """Return the scores, the subjects of their rows and columns, and the effects of lambs."""
        people = np.append(np.arange(self.mated), self.gallery + np.arange(self.strangers))
        rows = np.repeat(np.arange(len(people)), np.resize(self.searches, len(people)))
        columns = np.repeat(np.arange(self.gallery), np.resize(self.references, self.gallery))
        lambs = self.lambs * rng.normal(size=self.gallery)
        lambs += self.planted * (rng.random(self.gallery) < 0.01)
        noise = rng.standard_normal((len(rows), len(columns)), np.float32)
        scores = noise + (self.wolves * rng.normal(size=len(people)))[rows, None] + lambs[columns]
        if self.pairs:
            scores += self.pairs * rng.normal(size=(len(people), self.gallery))[rows][:, columns]
        mates = _SEPARATION + self.goats * rng.normal(size=len(people))
        is_mate = people[rows, None] == columns
        return np.where(is_mate, noise + mates[rows, None], scores), people[rows], columns, lambs


def _identify(
    scores: Floats, probes: Counts, references: Counts, **options: object
) -> ms.IdentificationResult:
    source = ms.matrix(scores, probes, references)
    return ms.identify(source, polarity="similarity", workers=1, quiet=True, **options)


def _covers(interval: tuple[float, float], truth: float) -> bool:
    return bool(interval[0] <= truth <= interval[1])


def _cells(names: list[str], hits: list[float], runs: int) -> Row:
    return {name: Cell(hit, runs, "coverage") for name, hit in zip(names, hits, strict=True)}


@dataclass(frozen=True)
class Intervals:
    trial: Trial
    threshold: float

    def __call__(self, name: str, runs: int) -> Row:
        names = ["FPIR", "Selectivity", "FNIR", "FNIR at an FPIR of 10%", "Rank 1"]
        return _cells(names, repeat(self.run, name, runs), runs)

    def run(self, rng: Generator) -> list[bool]:
        trial = self.trial
        scores, probes, references, lambs = trial.draw(rng)
        found = _identify(scores, probes, references, threshold=self.threshold, top=trial.gallery)

        def none_reaches(score: float, spread: float) -> float:
            chances = stats.norm.cdf(score - spread * _NODES[:, None] - lambs).prod(axis=1)
            return float(np.average(chances, weights=_WEIGHTS))

        mates = stats.norm(_SEPARATION, np.hypot(1, trial.goats))
        at_target = optimize.brentq(lambda t: none_reaches(t, trial.wolves) - 0.9, 0, 10, xtol=1e-3)
        selectivity = stats.norm.sf(self.threshold - lambs, scale=np.hypot(1, trial.wolves)).sum()
        rank_1 = none_reaches(_SEPARATION, np.hypot(mates.std(), trial.wolves))
        rates = found.at_threshold
        return [
            _covers(rates.fpir_interval, 1 - none_reaches(self.threshold, trial.wolves)),
            _covers(rates.selectivity_interval, selectivity),
            _covers(rates.fnir_interval, mates.cdf(self.threshold)),
            _covers(found.operating_points[0].fnir_interval, mates.cdf(at_target)),
            _covers(found.cmc_intervals[0][1], rank_1),
        ]


@dataclass(frozen=True)
class FromATenth:
    trial: Trial
    threshold: float

    def __call__(self, name: str, runs: int) -> Row:
        return _cells(["FPIR", "Selectivity"], repeat(self.run, name, runs), runs)

    def run(self, rng: Generator) -> list[bool]:
        scores, probes, references, _ = self.trial.draw(rng)
        size, tenth = self.trial.gallery, slice(self.trial.gallery // 10)
        options = {"threshold": self.threshold, "project": size}
        (projected,) = _identify(scores[:, tenth], probes, references[tenth], **options).projections
        false_candidates = (scores[probes >= size] >= self.threshold).sum(axis=1)
        return [
            _covers(projected.fpir_interval, (false_candidates > 0).mean()),
            _covers(projected.selectivity_interval, false_candidates.mean()),
        ]


@dataclass(frozen=True)
class Animals:
    trial: Trial
    threshold: float = 2.8

    def __call__(self, name: str, runs: int) -> Row:
        trial, hits = self.trial, repeat(self.run, name, runs)
        # A wolf's rivals can outrank their mate, so only the threshold decides a miss here.
        are_there = [trial.lambs or trial.planted, trial.wolves, trial.goats, False]
        names = ["Lambs", "Wolves", "Goats", "One person"]
        return {
            name: Cell(hit, runs, None if is_there else "false alarms")
            for name, hit, is_there in zip(names, hits, are_there, strict=True)
        }

    def run(self, rng: Generator) -> list[bool]:
        options = {"threshold": self.threshold, "top": self.trial.gallery}
        found = _identify(*self.trial.draw(rng)[:3], **options).menagerie
        tests = found.lambs, found.wolves, found.goats
        return [*(test.verdict == "present" for test in tests), found.same_person_pairs > 0]


_UNEVEN = Trial(searches=(1, 1, 1, 8), goats=1, lambs=0.3, wolves=0.5)
_FEW = Trial(strangers=25, mated=25, searches=(12,), goats=1, wolves=0.5)
INTERVALS = {
    "One search a subject": Intervals(Trial(searches=(1,)), 3.3),
    "1 or 8 searches, with all three animals": Intervals(_UNEVEN, 3.8),
    "The same, with few false positives": Intervals(_UNEVEN, 5),
    "25 subjects of 12 searches": Intervals(_FEW, 3.6),
}
_LARGE = {"gallery": 3000, "mated": 10, "strangers": 400, "searches": (1,)}
PROJECTIONS = {
    "No animals": FromATenth(Trial(**_LARGE), 3.5),
    "Lambs of every degree": FromATenth(Trial(**_LARGE, lambs=0.5), 3.9),
    "1% lambs, who draw half": FromATenth(Trial(**_LARGE, planted=1.5), 3.6),
    "Lambs and wolves": FromATenth(Trial(**_LARGE, lambs=0.4, wolves=0.5), 3.9),
    "Lambs, and few false candidates": FromATenth(Trial(**_LARGE, lambs=0.5), 4.7),
}
ANIMALS = {
    "No animals": Animals(Trial()),
    "No animals, few false candidates": Animals(Trial(), 3.5),
    "Pairs who look alike, 1 or 8 searches": Animals(Trial(searches=(1, 8), pairs=0.7), 3.4),
    "1 or 4 references a subject": Animals(Trial(references=(1, 4)), 3),
    "Lambs": Animals(Trial(lambs=0.3)),
    "Wolves": Animals(Trial(wolves=0.3)),
    "Goats, 4 searches": Animals(Trial(goats=0.7, searches=(4,))),
}
