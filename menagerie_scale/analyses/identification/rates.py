"""The CMC, FNIR, FPIR and selectivity, with intervals whose unit is the searching subject."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np
import scipy

from menagerie_scale.analyses.identification.result import OpenSetPoint, SearchRates
from menagerie_scale.analyses.identification.trial import SearchTrial
from menagerie_scale.stats.arrays import Counts, Flags, Floats, sum_of_products
from menagerie_scale.stats.intervals import (
    ENOUGH_ERRORS,
    Interval,
    Tally,
    allowing_for_threshold,
    genuine_rate,
)
from menagerie_scale.stats.rates import clustered

LEAST_ERRORS = 3
"""A target FPIR must allow so many false positives."""
_POINTS_A_DECADE = 10


class Outcomes:
    """Some searches, each with a number that makes it an error if it reaches a limit."""

    def __init__(self, values: Floats, codes: Counts) -> None:
        self.total, self.values, self.ordered = len(values), values, np.sort(values)
        # Only the subjects of these searches get a place in the tallies.
        searches = np.bincount(codes)
        self.codes, self.n = (np.cumsum(searches > 0) - 1)[codes], searches[searches > 0]

    def errors(self, limit: float) -> int:
        return self.total - int(self.ordered.searchsorted(limit))

    def rate(self, limit: float) -> float | None:
        return self.errors(limit) / self.total if self.total else None

    def interval(self, limit: float) -> Interval | None:
        if not self.total:
            return None
        looser = self.ordered[max(0, self.total - self.errors(limit) - ENOUGH_ERRORS)]
        near = np.flatnonzero(self.values >= min(looser, limit))
        is_error = self.values[near] >= limit
        errors = np.bincount(self.codes[near[is_error]], minlength=len(self.n))
        tally = clustered(Tally(errors, self.n), self.codes[near[~is_error]], genuine_rate)
        return genuine_rate(tally).interval()

    def mean_interval(
        self, amounts: Floats | Counts, unit: float = 1, more: tuple[float, float] = (0, 0)
    ) -> Interval:
        """Bound the mean amount a search, by Fay and Feuer's gamma interval for weighted counts.

        `unit` is the amount of one error. `more` is a further variance of the total, and the
        largest single part of it.
        """
        some = np.flatnonzero(amounts)
        subjects, places = np.unique(self.codes[some], return_inverse=True)
        sums, total = np.bincount(places, amounts[some]), float(amounts[some].sum())
        expected = self.n[subjects] * (total / self.total)
        variance = sum_of_products(sums, sums - 2 * expected) + more[0]
        variance += self._squares * (total / self.total) ** 2
        # The upper end allows for one more subject. Where wolves have a long tail, that subject
        # may be twice as far above the rest as the worst who was seen.
        worst = (sums - expected).max(initial=0)
        weight = max(unit, more[1], 2 * worst - unit)

        def quantile(mean: float, variance: float, level: float) -> float:
            return float(scipy.special.gammaincinv(mean**2 / variance, level) * variance / mean)

        variance = max(variance, unit**2)
        low = quantile(total, variance, 0.025) if total else 0.0
        high = quantile(total + weight, (variance if total else 0) + weight**2, 0.975)
        return low / self.total, high / self.total

    @cached_property
    def _squares(self) -> float:
        return sum_of_products(self.n, self.n)


class Rates:
    """The error rates of all the searches, or of those that are flagged."""

    def __init__(
        self, trial: SearchTrial, top: int, is_open: Flags, is_chosen: Flags | bool = True
    ) -> None:
        """`is_open` flags the searches that count as having no mate."""
        self.trial, searches = trial, trial.searches
        self.mated = np.flatnonzero(trial.is_mated & is_chosen)
        self.open = np.flatnonzero(is_open & is_chosen)
        mates = searches.mate[self.mated]
        self.ranks = np.where(mates > -np.inf, searches.as_good[self.mated] + 1, np.inf)
        self.misses = Outcomes(np.where(self.ranks <= top, -mates, np.inf), trial.codes[self.mated])
        self.alarms = Outcomes(searches.best[self.open], trial.codes[self.open])

    def cmc(self) -> tuple[float, ...]:
        known = self.trial.known_ranks
        if not len(self.ranks) or known == 0:
            return ()
        found = np.bincount(self.ranks[self.ranks < np.inf].astype(int), minlength=1 + (known or 1))
        return tuple((found.cumsum()[1:][:known] / len(self.ranks)).tolist())

    def cmc_intervals(self, ranks: Sequence[int]) -> tuple[tuple[int, Interval], ...]:
        # Among equal ranks, the lower scores are the nearer misses.
        scores = self.trial.searches.mate[self.mated]
        scale = 1 + np.abs(scores[scores > -np.inf]).max(initial=0)
        nearness = 0.5 - np.maximum(scores / scale, -1) / 4
        outside = Outcomes(self.ranks + nearness, self.misses.codes)
        intervals = {rank: outside.interval(rank + 1) for rank in ranks}
        return tuple((rank, (1 - ends[1], 1 - ends[0])) for rank, ends in intervals.items() if ends)

    def threshold_allowing(self, false_positives: int) -> float | None:
        """Return the lowest score of a mate or a best rival that gives no more than so many."""
        rivals = self.alarms.ordered
        if false_positives >= len(rivals) or (refused := rivals[-1 - false_positives]) == -np.inf:
            return None
        negated_mates = self.misses.ordered
        higher_rivals = rivals[rivals.searchsorted(refused, "right") :]
        higher_mates = negated_mates[: negated_mates.searchsorted(-refused)]
        nearest = np.append(higher_rivals[:1], -higher_mates[-1:])
        return float(nearest.min()) if len(nearest) else math.nextafter(refused, math.inf)

    def allowed(self, target: float) -> int:
        return math.floor(Fraction(repr(target)) * self.alarms.total)

    def point(self, threshold: float) -> OpenSetPoint:
        limit = miss_limit(threshold)
        return OpenSetPoint(
            self.trial.in_units(threshold),
            self.alarms.errors(threshold),
            self.misses.errors(limit),
            self.alarms.rate(threshold),
            self.misses.rate(limit),
        )

    def curve(self) -> tuple[OpenSetPoint, ...]:
        total = self.alarms.total
        steps = np.arange(1, _POINTS_A_DECADE * len(str(total)) + 1) / _POINTS_A_DECADE
        allowed = {int(total / 10**step) for step in steps.tolist()}
        thresholds = set(map(self.threshold_allowing, allowed))
        return tuple(map(self.point, sorted(each for each in thresholds if each is not None)))

    def false_candidates(self, threshold: float) -> Counts:
        return self.trial.false_candidates(threshold)[self.open]

    def hides_candidates(self, threshold: float) -> bool:
        """Whether some list is full at the threshold, and so may have had more."""
        return bool((self._cut_ends >= threshold).any())

    @cached_property
    def _cut_ends(self) -> Floats:
        return self.trial.ends[self.open[self.trial.is_cut[self.open]]]

    def at(self, threshold: float, target: float | None = None) -> SearchRates:
        point, fpir_ends = self.point(threshold), self.alarms.interval(threshold)
        fnir_ends = self.misses.interval(miss_limit(threshold))
        if target and fpir_ends and fnir_ends and point.fnir is not None:
            along = self._fnir_at_fpir(fpir_ends[0]), self._fnir_at_fpir(fpir_ends[1])
            fnir_ends = allowing_for_threshold(point.fnir, fnir_ends, along)
        rates = SearchRates(
            **vars(point), fpir_interval=fpir_ends, fnir_interval=fnir_ends, target_fpir=target
        )
        if not fpir_ends:
            return rates
        counts = self.false_candidates(threshold)
        return replace(
            rates,
            false_candidates=int(counts.sum()),
            selectivity=int(counts.sum()) / len(counts),
            selectivity_interval=self.alarms.mean_interval(counts),
            selectivity_is_lower_bound=self.hides_candidates(threshold),
        )

    def _fnir_at_fpir(self, fpir: float) -> float:
        threshold = self.threshold_allowing(int(fpir * self.alarms.total))
        return self.misses.rate(math.inf if threshold is None else miss_limit(threshold)) or 0.0


def miss_limit(threshold: float) -> float:
    """A mate is missed if its negated score reaches this."""
    return math.nextafter(-threshold, math.inf)
