"""Designs in which samples differ in quality but, apart from planted effects, subjects do not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.calibration import layouts, sample_sums, sums
from benchmarks.calibration.cells import ALPHA, Cell, Row, repeat
from menagerie_scale.analyses.sample_effects.analysis import persistence_test
from menagerie_scale.stats import existence
from menagerie_scale.stats.arrays import Counts, Floats
from menagerie_scale.stats.naming import name_subjects


class Trials(NamedTuple):
    """Each holds the probe's over the reference's."""

    subjects: Counts
    samples: Counts


Layout = Callable[[Generator], Trials]


def _normal(rng: Generator, samples: int) -> Floats:
    return rng.standard_normal(samples)


def _few_ruined(rng: Generator, samples: int) -> Floats:
    return 5.0 * (rng.random(samples) < 0.05)


@dataclass(frozen=True)
class Design:
    """Tests for goats if the layout's comparisons are genuine, else for lambs."""

    layout: Layout
    quality: Callable[[Generator, int], Floats] = _normal
    """Each sample's effect, where the noise has a standard deviation of 1."""
    wolves: float = 0
    matcher: Callable[[Floats], Floats] = layouts.continuous
    both_ways: bool = False

    def __call__(self, name: str, runs: int) -> Row:
        fewer = max(1, runs // 10)
        paper, ours, untestable, named = repeat(lambda rng: self.trial(rng, 0), name, runs)
        small, large = (repeat(partial(self.trial, spread=s), name, fewer)[1] for s in (0.5, 1))
        return {
            "Present, paper": Cell(paper, runs),
            "False alarms, ours": Cell(ours, runs, "false alarms"),
            "Untestable, ours": Cell(untestable, runs),
            "Power at 0.5": Cell(small, fewer),
            "Power at 1": Cell(large, fewer),
            "False naming": Cell(named, runs, "false alarms"),
        }

    def trial(self, rng: Generator, spread: float) -> list[float]:
        """`spread` is the standard deviation of the subjects' own effects."""
        subjects, samples = self.layout(rng)
        k, is_genuine = int(subjects.max()) + 1, subjects[0, 0] == subjects[1, 0]
        own, wolves = np.array([[spread], [self.wolves]]) * rng.standard_normal((2, k))
        scores = self.quality(rng, int(samples.max()) + 1)[samples].sum(axis=0)
        scores += rng.standard_normal(len(scores)) + own[subjects[1]]
        scores += (own if self.both_ways and not is_genuine else wolves)[subjects[0]]
        if self.both_ways:
            subjects, samples = layouts.both_ways(subjects), layouts.both_ways(samples)
            scores = np.tile(scores, 2)
        # High is bad for either animal here, which changes no test.
        r, moments = sums.ranks(self.matcher(scores / np.sqrt(3 + self.wolves**2)))
        ranks = sums.rank_sums(subjects[1], r, moments, k)
        if is_genuine:
            disjoint = sample_sums.genuine_pairs(subjects[1], samples, r, k)
        else:
            disjoint = sample_sums.impostor_pairs(subjects, samples, r, k)
        ours = persistence_test(disjoint, "goats" if is_genuine else "lambs", ALPHA).verdict
        named = name_subjects(ranks.rank_sum, ranks.n, disjoint.independent_scores, ALPHA)
        paper = existence.paper_test(ranks, ALPHA).verdict
        return [paper == "present", ours == "subject", ours == "untestable", bool(named.any())]


def _all_pairs(samples: Callable[[Generator], Counts]) -> Layout:
    def layout(rng: Generator) -> Trials:
        owners = layouts.owners(samples(rng))
        gaps = range(1, int(np.bincount(owners).max()))
        firsts = [np.flatnonzero(owners[gap:] == owners[:-gap]) for gap in gaps]
        pairs = np.hstack([[first, first + gap] for gap, first in zip(gaps, firsts, strict=True)])
        return Trials(owners[pairs], pairs)

    return layout


def _each(samples: int, k: int = 200) -> Layout:
    trials = _all_pairs(lambda _: np.full(k, samples))(np.random.default_rng(0))
    return lambda _: trials


def _enrolled(references: int, probes: int, k: int = 200) -> Trials:
    subject, probe, reference = np.indices((k, probes, references)).reshape(3, -1)
    samples = subject * (references + probes) + np.stack([references + probe, reference])
    return Trials(np.stack([subject, subject]), samples)


def _one_busy_reference(_: Generator) -> Trials:
    """Beside 100 subjects of 4 samples, one whose single reference has most of the scores."""
    few, busy = _each(4, 100)(_), _enrolled(1, 2000, k=1)
    return Trials(
        np.hstack([few.subjects, busy.subjects + 100]), np.hstack([few.samples, busy.samples + 400])
    )


def _cohorts(size: int, samples: int, cohorts: int = 1, once: bool = False) -> Layout:
    """Within a cohort, every sample meets every sample of the other subjects."""
    pairs = layouts.every_pair(size * samples)
    pairs = pairs[:, pairs[0] // samples != pairs[1] // samples]
    pairs = np.hstack([pairs + cohort * size * samples for cohort in range(cohorts)])
    pairs = pairs if once else layouts.both_ways(pairs)
    return lambda _: Trials(pairs // samples, pairs)


def _sparse(counts: Callable[[Generator], Counts], samples: int = 4) -> Layout:
    def layout(rng: Generator) -> Trials:
        pairs = layouts.random_pairs(rng, counts(rng))
        return Trials(pairs, pairs * samples + rng.integers(0, samples, pairs.shape))

    return layout


def _panels(sites: int, fresh: bool) -> Layout:
    """Each site's references meet a panel of 4 impostors.

    If `fresh`, each site has its own panel, and no probe is used twice. Otherwise one panel
    travels, and gives one sample each at each site.
    """
    site, person, sample, impostor = np.indices((sites, 120 // sites, 2, 4)).reshape(4, -1)
    reference, visit = site * (120 // sites) + person, site * 4 + impostor
    probes = np.arange(len(site)) if fresh else visit
    trials = Trials(
        np.stack([120 + (visit if fresh else impostor), reference]),
        np.stack([240 + probes, 2 * reference + sample]),
    )
    return lambda _: trials


def _anchors(sites: int) -> Layout:
    """Each probe is used once against one reference, and once against its site's anchor."""
    person = np.repeat(np.arange(120), 8)
    anchor, probe = 120 + person // (120 // sites), np.tile(240 + np.arange(len(person)), 2)
    samples = np.append(2 * person + np.arange(len(person)) % 2, 2 * anchor)
    trials = Trials(np.stack([probe, np.append(person, anchor)]), np.stack([240 + probe, samples]))
    return lambda _: trials


_unequal_samples = _all_pairs(lambda rng: 1 + layouts.unequal_counts(rng, 100, 2).clip(max=25))
_unequal = _sparse(lambda rng: layouts.unequal_counts(rng, 200, 5))


def _ten(_: Generator) -> Counts:
    return np.full(200, 10)


DESIGNS = {
    "Goats, all pairs of 5 samples": Design(_each(5)),
    "Goats, all pairs of 4 samples": Design(_each(4)),
    "Goats, all pairs of 3 samples": Design(_each(3)),
    "Goats, 10 subjects": Design(_each(6, k=10)),
    "Goats, 5% of samples ruined": Design(_each(5), _few_ruined),
    "Goats, both ways": Design(_each(5), both_ways=True),
    "Goats, very unequal counts": Design(_unequal_samples),
    "Goats, 99% ties": Design(_each(5), matcher=layouts.mostly_tied),
    "Goats, matcher saturates": Design(_unequal_samples, matcher=layouts.saturated),
    "Goats, 2 references and 3 probes": Design(lambda _: _enrolled(2, 3)),
    "Goats, 1 reference and 5 probes": Design(lambda _: _enrolled(1, 5)),
    "Goats, one reference has most scores": Design(_one_busy_reference),
    "Lambs, full cross-match, wolves": Design(_cohorts(30, 2), wolves=1),
    "Lambs, 10 subjects, wolves": Design(_cohorts(10, 3), wolves=1),
    "Lambs, closed cohorts of 10, wolves": Design(_cohorts(10, 2, cohorts=6), wolves=2),
    "Lambs, closed cohorts of 3, wolves": Design(_cohorts(3, 2, cohorts=40), wolves=2),
    "Lambs, sparse list, wolves": Design(_sparse(_ten), wolves=1),
    "Lambs, 5% of samples ruined": Design(_sparse(_ten), _few_ruined),
    "Lambs, very unequal counts, wolves": Design(_unequal, wolves=1),
    "Lambs, 99% ties, wolves": Design(_sparse(_ten), wolves=1, matcher=layouts.mostly_tied),
    "Lambs, matcher saturates, wolves": Design(_unequal, wolves=1, matcher=layouts.saturated),
    "Lambs, one sample each": Design(_sparse(_ten, samples=1)),
    "Lambs, 4 sites with their own impostors, wolves": Design(_panels(4, fresh=True), wolves=2),
    "Lambs, impostors visit 8 sites": Design(_panels(8, fresh=False)),
    "Lambs, impostors visit 30 sites": Design(_panels(30, fresh=False)),
    "Lambs, 4 sites with an anchor reference each": Design(_anchors(4)),
    "Lambs, 30 sites with an anchor reference each": Design(_anchors(30)),
    "Pooled, full cross-match": Design(_cohorts(30, 2, once=True), both_ways=True),
    "Pooled, very unequal counts": Design(_unequal, both_ways=True),
}
