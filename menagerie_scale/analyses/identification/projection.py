"""The false positives of a gallery of another size."""

import math
from dataclasses import replace

import numpy as np

from menagerie_scale.analyses.identification.rates import Rates
from menagerie_scale.analyses.identification.result import ProjectedTarget, Projection
from menagerie_scale.stats.arrays import Floats, sum_of_products
from menagerie_scale.stats.intervals import ENOUGH_ERRORS
from menagerie_scale.text import plural

_TARGETS = (0.1, 0.01, 0.001, 0.0001)
_NEARLY_CERTAIN = 0.9999
_BISECTIONS = 60


class Projector:
    """Projects from the false candidates of the searches without a mate, at one threshold."""

    def __init__(self, rates: Rates, threshold: float) -> None:
        trial = rates.trial
        self._rates, self._threshold = rates, threshold
        # A search whose own subject is left out has one rival fewer.
        left_out = int(trial.in_gallery[rates.open].all())
        self.size = (trial.gallery_size or 0) - left_out
        self._rivals = len(trial.gallery.subjects) - left_out
        # Where fewer are enrolled of one finger than of another, no smaller size is exact.
        self._is_even = not trial.instances or len(set(trial.instances.sizes)) == 1
        self._counts = rates.false_candidates(threshold)
        self._total, self._searches = int(self._counts.sum()), len(self._counts)
        self._fpir = int(np.count_nonzero(self._counts)) / self._searches
        self._fpir_interval = rates.alarms.interval(threshold) or (0, 1)
        self._is_open = np.zeros(len(trial.codes), np.bool_)
        self._is_open[rates.open] = True
        self._fixed_interval = rates.alarms.mean_interval(self._counts)
        self._sampled_interval = rates.alarms.mean_interval(self._counts, more=self._of_lambs())
        further = rates.alarms.mean_interval(np.maximum(self._counts - 1, 0))[1]
        self._spread = _spread(self._fpir, self._total / self._searches)
        self._most_spread = _spread(self._fpir, self._fpir + further)

    def _of_lambs(self) -> tuple[float, float]:
        """Return what lambs add to the variance of the false candidates, and the most of one."""
        kept = self._rates.trial.candidates_from(self._threshold)
        _, drawn = np.unique(kept.reference[self._is_open[kept.search]], return_counts=True)
        if not len(drawn):
            return 0, 0
        listed = int(drawn.sum())
        excess = sum_of_products(drawn, drawn) - listed - listed**2 / self._rivals
        scale = self._total / listed
        return max(0, excess) * scale**2, (int(drawn.max()) - listed / self._rivals) * scale

    def at(self, size: int) -> Projection:
        scale, is_smaller = size / self.size, size <= self.size
        low, high = self._fixed_interval if is_smaller else self._sampled_interval
        selectivity = scale * self._total / self._searches
        if size == self.size:
            fpir, ends = self._fpir, self._fpir_interval
        elif is_smaller:
            chances = self._chance_of_any(size)
            fpir = float(chances.mean())
            least, most = self._rates.alarms.mean_interval(chances, unit=scale)
            ends = least, min(most, max(fpir, self._fpir_interval[1]))
        else:
            fpir = max(self._fpir, _fpir(selectivity, self._spread))
            least = max(self._fpir_interval[0], _fpir(scale * low, self._most_spread))
            ends = least, max(self._fpir_interval[1], _fpir(scale * high, 0))
        if ends[1] > _NEARLY_CERTAIN:
            ends = min(ends[0], _NEARLY_CERTAIN), 1.0
        is_known = is_smaller or self._total > 0
        is_lower_bound = self._rates.hides_candidates(self._threshold)
        return Projection(
            gallery_size=size,
            threshold=self._rates.trial.in_units(self._threshold),
            is_exact=size == self.size or (is_smaller and self._is_even and not is_lower_bound),
            fpir=fpir if is_known else None,
            fpir_interval=(ends[0], 1.0) if is_lower_bound and not is_smaller else ends,
            selectivity=selectivity if is_known else None,
            selectivity_interval=(scale * low, scale * high),
            is_lower_bound=is_lower_bound,
        )

    def _chance_of_any(self, size: int) -> Floats:
        """For each search, 1 - C(N - c, n) / C(N, n), as a product over its c false candidates."""
        left = self.size - np.arange(self._counts.max())
        with np.errstate(divide="ignore"):
            logs = np.log1p(-np.minimum(1, size / left))
        chances: Floats = np.append(0, -np.expm1(logs.cumsum()))[self._counts]
        return chances

    def with_targets(self, size: int) -> Projection:
        """Add the thresholds that a larger gallery needs, and say what the trial cannot show."""
        projection, reasons = self.at(size), []
        if projection.is_lower_bound and size != self.size:
            reasons.append("Some lists are full of false candidates, so it takes longer lists.")
        if size <= self.size:
            return replace(projection, reason=" ".join(reasons))
        comparisons = self._searches * self.size
        if self._total < ENOUGH_ERRORS:
            needed = ENOUGH_ERRORS * comparisons / max(self._total, 1)
            worth = "the projection is rough" if self._total else "there is no projection"
            reasons.append(
                f"The trial has {plural(self._total, 'false candidate')} at this threshold, so "
                f"{worth}: go by the interval. {ENOUGH_ERRORS} would take "
                f"{'about' if self._total else 'more than'} {needed:.1e} comparisons in searches "
                f"without a mate, and it has {comparisons:.1e}."
            )
        kept = self._rates.trial.found.candidates[0]
        best = np.sort(kept.score[self._is_open[kept.search]])[::-1]
        targets = tuple(self._target(target, size, best) for target in _TARGETS)
        return replace(projection, reason=" ".join(reasons), targets=targets)

    def _target(self, target: float, size: int, best: Floats) -> ProjectedTarget:
        """The selectivity bounds the FPIR, so the threshold holds it to the target."""
        rates = self._rates
        allowed = rates.allowed(target * self.size / size)
        unknown = ProjectedTarget(target, None, None, math.ceil(ENOUGH_ERRORS * size / target))
        if not ENOUGH_ERRORS <= allowed < len(best):
            return unknown
        above = best[:allowed][best[:allowed] > best[allowed]]
        threshold = above[-1] if len(above) else math.nextafter(best[0], math.inf)
        if rates.hides_candidates(threshold):
            return unknown
        point = rates.point(float(threshold))
        return replace(unknown, threshold=point.threshold, fnir=point.fnir)

    def curve(self, largest: int) -> tuple[Projection, ...]:
        largest = max(largest, self.size)
        sizes = {10**power for power in range(len(str(largest)))} | {self.size, largest}
        return tuple(map(self.at, sorted(sizes)))


def _fpir(selectivity: float, spread: float) -> float:
    """The chance of any false candidate, if the searches' own rates follow a gamma distribution.

    `spread` is that distribution's variance over the square of its mean.
    """
    exponent = math.log1p(spread * selectivity) / spread if spread else selectivity
    return -math.expm1(-exponent)


def _spread(fpir: float, selectivity: float) -> float:
    """Invert `_fpir`."""
    if not 0 < fpir < _fpir(selectivity, 0):
        return 0
    low, high = -30.0, 60.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if _fpir(selectivity, math.exp(middle)) > fpir else (low, middle)
    return math.exp(low)
