"""Lambs, wolves and goats of a gallery, and the pairs of ids that are probably one person.

By chance, a subject's errors are binomial: out of the other subjects, or out of their searches.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from menagerie_scale.analyses.identification.hashed_ids import names_of
from menagerie_scale.analyses.identification.rates import Rates, miss_limit
from menagerie_scale.analyses.identification.result import Animal, AnimalTest, Menagerie, SamePerson
from menagerie_scale.analyses.identification.trial import SearchTrial
from menagerie_scale.engine.candidates import Ids, changes
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.arrays import Counts, Floats, in_units
from menagerie_scale.stats.intervals import ENOUGH_ERRORS
from menagerie_scale.stats.naming import benjamini_hochberg_cut

_LISTED = 100
_FEWEST_ERRORS = 10
_NEGLIGIBLE = 0.05
"""No gallery is quite even, so the subjects' own rates may have this relative variance."""
_FAR = 1.5
"""A subject is named only with so many times the errors of chance."""
_BANDS_A_DOUBLING = 4
_LEAST_P = 1e-300


class Census(NamedTuple):
    """The errors of some subjects, in bands whose members had the same chance of one.

    The first three are by subject, and may leave out those without errors. The rest are by band.
    """

    subjects: Array
    errors: Counts
    bands: Counts
    members: Counts
    trials: Counts
    rates: Floats


def menagerie(rates: Rates, given: float | None, loose: float | None, alpha: float) -> Menagerie:
    """Errors are counted at the given threshold or, if it leaves too few, at the loose one."""
    trial = rates.trial
    threshold = loose if given is None else given
    goats, never_found, by_chance = _goats(rates, threshold, alpha)
    if given is not None and len(trial.candidates_from(given).score) < ENOUGH_ERRORS:
        threshold = given if loose is None else min(given, loose)
    lambs, wolves = _lambs_and_wolves(trial, threshold, alpha)
    return Menagerie(lambs, wolves, goats, never_found, by_chance, *_same_person(trial, alpha))


def loose_threshold(trial: SearchTrial) -> float | None:
    """Return the score that the best rival reaches in a tenth of the searches, or in 30."""
    best = trial.searches.best[trial.searches.best > -np.inf]
    place = min(len(best), max(len(trial.codes) // 10, ENOUGH_ERRORS))
    return float(np.partition(best, -place)[-place]) if place else None


def _lambs_and_wolves(
    trial: SearchTrial, threshold: float | None, alpha: float
) -> tuple[AnimalTest, AnimalTest]:
    if trial.kind == "partial" or threshold is None:
        untestable = AnimalTest("untestable", "It takes false candidates from a whole gallery.")
        return untestable, untestable
    kept, gallery = trial.candidates_from(threshold), trial.gallery.subjects
    if len(kept.score) and threshold <= trial.found.bar:
        threshold = float(kept.score.min())
    order = np.argsort(kept.reference)
    pairs = gallery.searchsorted(kept.reference[order]) << 32 | trial.codes[kept.search[order]]
    pairs.sort()
    pairs = pairs[changes(pairs)]
    searches = np.bincount(trial.codes[~trial.is_empty], minlength=len(trial.subjects))
    enrolled = searching = None
    searchers, sizes = np.array([np.count_nonzero(searches)]), np.array([len(gallery)])
    if trial.instances:
        enrolled, searching, sizes = trial.instances
        searchers = np.bincount(searching[searches > 0], minlength=len(sizes))
    drawn = _census(gallery, pairs >> 32, trial.references, enrolled, searchers)
    made = _census(trial.subjects, pairs & 0xFFFFFFFF, searches, searching, sizes)
    at = trial.in_units(threshold)
    return _judge(drawn, alpha, at, trial.gallery.parts), _judge(made, alpha, at, trial.probe_ids)


def _census(
    subjects: Array, owners: Counts, exposure: Array | None, kinds: Counts | None, trials: Counts
) -> Census:
    """`exposure` is each subject's references or searches, since more of them meet more errors.

    `kinds` are those of their fingers or eyes, if those are searched apart. `trials` is by kind.
    """
    places, errors = np.unique(owners, return_counts=True)
    every = kinds
    if exposure is not None:
        every = _bands(exposure) * len(trials) + (0 if kinds is None else kinds)
    if every is None:
        bands, members = np.zeros(len(places), int), np.array([len(subjects)])
    else:
        bands, members = every[places], np.bincount(every)
    trials = np.resize(trials, len(members))
    rates = np.bincount(bands, errors, len(members)) / np.maximum(members * trials, 1)
    return Census(subjects[places], errors, bands, members, trials, rates)


def _bands(counts: Array) -> Counts:
    bands: Counts = np.rint(_BANDS_A_DOUBLING * np.log2(np.maximum(2 * counts, 1))).astype(int)
    return bands


def _goats(rates: Rates, threshold: float | None, alpha: float) -> tuple[AnimalTest, int, float]:
    """Also return the subjects who are never found, and as many as chance would give."""
    trial = rates.trial
    if trial.has_shared_samples:
        reason = "A subject's searches share their scores. `menagerie audit` tests for goats."
        return AnimalTest("untestable", reason), 0, 0.0
    is_missed = rates.misses.values >= (math.inf if threshold is None else miss_limit(threshold))
    searches = np.bincount(trial.codes[rates.mated], minlength=len(trial.subjects))
    missed = np.bincount(trial.codes[rates.mated[is_missed]], minlength=len(searches))
    # One search cannot tell a goat from bad luck.
    if not len(tested := np.flatnonzero(searches > 1)):
        return AnimalTest("untestable", "No subject has two mated searches."), 0, 0.0
    subjects, searches, missed = trial.subjects[tested], searches[tested], missed[tested]
    # A subject with more references is found more often.
    kinds = np.zeros(len(tested), int)
    if trial.references is not None:
        kinds = _bands(trial.references[trial.gallery.subjects.searchsorted(subjects)])
    chances = np.bincount(kinds, missed)[kinds] / np.bincount(kinds, searches)[kinds]
    census = Census(
        subjects, missed, np.arange(len(tested)), np.ones_like(kinds), searches, chances
    )
    at = None if threshold is None else trial.in_units(threshold)
    test = _judge(census, alpha, at, trial.probe_ids)
    return test, int(np.count_nonzero(missed == searches)), float((chances**searches).sum())


def _judge(
    census: Census, alpha: float, threshold: float | None, parts: Sequence[Ids]
) -> AnimalTest:
    """Half of `alpha` is for the spread of all the subjects, and half for single ones."""
    total = int(census.errors.sum())
    if total < _FEWEST_ERRORS:
        return AnimalTest("untestable", f"There are only {total} errors.", threshold, total)
    # One error singles out nobody.
    some = np.flatnonzero(census.errors > 1)
    errors, bands = census.errors[some], census.bands[some]
    trials, rates = census.trials[bands], census.rates[bands]
    tails = np.maximum(scipy.special.bdtrc(errors - 1, trials, rates), _LEAST_P)
    tested, expected = int(census.members.sum()), trials * rates
    is_far = errors >= _FAR * expected
    is_named = is_far & (tails <= benjamini_hochberg_cut(tails, tested, alpha / 2))
    p = min(1, 2 * _p_of_spread(census), 2 * tested * tails[is_far].min(initial=1))
    named = np.flatnonzero(is_named)
    worst = named[np.lexsort((-errors[named], tails[named]))][:_LISTED]
    ids = names_of(census.subjects[some[worst]], parts).to_pylist() if len(worst) else []
    return AnimalTest(
        "present" if p <= alpha or len(named) else "not found",
        threshold=threshold,
        errors=total,
        log10_p=math.log10(max(p, _LEAST_P)),
        named=len(named),
        share=int(errors[named].sum()) / total,
        worst=tuple(
            Animal(name, int(errors[at]), float(expected[at]), math.log10(tails[at]))
            for name, at in zip(ids, worst, strict=True)
        ),
    )


def _p_of_spread(census: Census) -> float:
    """Sum the products of the residuals of each two trials of one subject.

    By chance that has a mean of 0. Its tail is that of a gamma distribution with the same second
    and third cumulants.
    """
    n, p, members = census.trials.astype(float), census.rates, census.members
    errors, bands, variance = census.errors.astype(float), census.bands, p * (1 - p)
    twos, threes = members * n * (n - 1) / 2, members * n * (n - 1) * (n - 2) / 6
    products = (errors * (errors - 1) / 2 - errors * ((n - 1) * p)[bands]).sum() + twos @ p**2
    excess = products - 0.5 - _NEGLIGIBLE * (twos @ np.minimum(p, 1 - p) ** 2)
    second = twos @ variance**2
    third = twos @ (variance * (1 - 2 * p)) ** 2 + 6 * (threes @ variance**3)
    if second == 0:
        return 1.0
    scale = max(third / (2 * second), 1e-3)
    shape = second / scale**2
    return float(scipy.special.gammaincc(shape, max(0, shape + excess / scale)))


def _same_person(trial: SearchTrial, alpha: float) -> tuple[tuple[SamePerson, ...], int]:
    """An exponential tail, fitted to the best rivals, says how far the best of all may reach."""
    searches = trial.searches
    # A subject counts once, or the many searches of one double enrolment would set the tail.
    best = np.full(len(trial.subjects), -np.inf)
    np.maximum.at(best, trial.codes, searches.best)
    best, mates = best[best > -np.inf], searches.mate[searches.mate > -np.inf]
    if len(best) < ENOUGH_ERRORS or not len(mates):
        return (), 0
    # Many double enrolments would stretch the outer of these two fits.
    median, upper, high = np.quantile(best, [0.5, 0.75, 0.95])
    beyond = min(
        upper + (upper - median) * math.log(0.25 * len(best) / alpha, 2),
        high + (high - upper) * math.log(0.05 * len(best) / alpha, 5),
    )
    kept = trial.candidates_from(max(math.nextafter(beyond, math.inf), np.quantile(mates, 0.1)))
    kept = kept.take(np.lexsort((kept.reference, searches.subject[kept.search], -kept.score)))
    both = np.stack([searches.subject[kept.search], kept.reference])
    _, firsts, counts = np.unique(np.sort(both, 0), axis=1, return_index=True, return_counts=True)
    worst = np.argsort(firsts)[:_LISTED]
    if not len(worst):
        return (), 0
    probes = names_of(both[0, firsts[worst]], trial.probe_ids).to_pylist()
    references = names_of(both[1, firsts[worst]], trial.gallery.parts).to_pylist()
    scores = kept.score[firsts[worst]].tolist()
    pairs = (
        SamePerson(tuple(sorted(ids)), in_units(score, trial.sign), count)
        for score, count, *ids in zip(
            scores, counts[worst].tolist(), probes, references, strict=True
        )
    )
    return tuple(pairs), len(firsts)
