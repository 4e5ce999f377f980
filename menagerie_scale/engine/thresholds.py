"""Thresholds and their exact error counts: the DET curve and the equal-error point."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from menagerie_scale.engine.batches import ByClass, OrderStatistic, ScoreCounts
from menagerie_scale.engine.distribution import ByRange, Distribution
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.errors import InputError
from menagerie_scale.option_values import target_fmr
from menagerie_scale.stats.measurements import ErrorCounts
from menagerie_scale.stats.precision import least_accepted, were_float32

_STEPS_PER_DECADE = 20
_LEAST_EXPECTED_ERRORS = 3
"""Below this, no errors seen is not yet evidence that a target is met."""


class FmrTargets(NamedTuple):
    """By target FMR, the position of the best impostor score to reject; -1 if none need be."""

    curve: dict[float, int]
    operating_points: dict[float, int]

    @classmethod
    def of(
        cls, impostors: int, more_targets: Sequence[float], threshold: float | str | None = None
    ) -> "FmrTargets":
        """A `threshold` that is a target FMR adds an operating point, or is refused."""
        if isinstance(threshold, str):
            target = target_fmr(threshold)
            more_targets = [*more_targets, target]
            if (needed := math.ceil(_LEAST_EXPECTED_ERRORS / Fraction(repr(target)))) > impostors:
                raise InputError(
                    f"--threshold {threshold}: the trial is too small for this target, which takes "
                    f"at least {needed:,} impostor scores. There are {impostors:,}. Give a higher "
                    "FMR, or more scores."
                )
        return cls(_curve_positions(impostors), _operating_positions(impostors, more_targets))

    @property
    def positions(self) -> list[int]:
        return [*self.curve.values(), *self.operating_points.values()]


def _curve_positions(impostors: int) -> dict[float, int]:
    positions = {}
    for step in count():
        decades, part = divmod(step, _STEPS_PER_DECADE)
        if part:
            target = 10 ** (-step / _STEPS_PER_DECADE)
            allowed = math.floor(target * impostors)
        else:
            target, allowed = 1 / 10**decades, impostors // 10**decades
        positions[target] = impostors - allowed - 1
        if target < min(1 / impostors, 0.001):
            break
    return positions


def _operating_positions(impostors: int, more_targets: Sequence[float]) -> dict[float, int]:
    """The decades and any other targets, as far as the scores support them."""
    targets = {*more_targets, *(1 / 10**decade for decade in range(1, len(str(impostors))))}
    # As typed: the float nearest to 0.3 is below it, and would allow one error too few.
    allowed = {target: math.floor(Fraction(repr(target)) * impostors) for target in targets}
    return {
        target: impostors - allowed[target] - 1
        for target in sorted(targets, reverse=True)
        if allowed[target] >= _LEAST_EXPECTED_ERRORS
    }


class Thresholds(NamedTuple):
    curve: dict[float, ErrorCounts]
    operating_points: dict[float, ErrorCounts]
    permissive: ErrorCounts
    strict: ErrorCounts
    """These two lie on either side of FMR = FNMR."""
    equal_error: ErrorCounts
    """The nearer of them."""

    def system(self, given: float | str | None, sign: int) -> float:
        """Return, as a similarity, the threshold that the user's option stands for."""
        if isinstance(given, str):
            return self.operating_points[target_fmr(given)].threshold
        if given is None:
            return self.equal_error.threshold
        scores = [point.threshold for point in self.curve.values()]
        return least_accepted(sign * given, are_float32=were_float32(scores))


def find_thresholds(
    job: Job, scores: RankedScores, distribution: Distribution, targets: FmrTargets
) -> Thresholds:
    """`distribution` has the order statistics at the targets' positions."""
    totals, lowest_scores = scores.totals, distribution.lowest_scores

    def just_past(rejected: OrderStatistic) -> ErrorCounts:
        threshold = rejected.next_score
        if threshold is None:
            higher = lowest_scores[bisect_right(lowest_scores, rejected.score) :]
            threshold = higher[0] if higher else math.nextafter(rejected.score, math.inf)
        false_matches = totals.impostor - rejected.at_or_below.impostor
        return ErrorCounts(threshold, false_matches, rejected.at_or_below.genuine)

    def meeting(position: int) -> ErrorCounts:
        if position < 0:
            return ErrorCounts(lowest_scores[0], totals.impostor, 0)
        return just_past(distribution.impostor.order_statistics[position])

    crossing = _find_crossing(job, scores)
    permissive = ErrorCounts(
        crossing.score, totals.impostor - crossing.below.impostor, crossing.below.genuine
    )
    strict = just_past(crossing)
    is_strict_nearer = -_excess(crossing.at_or_below, totals) < _excess(crossing.below, totals)
    return Thresholds(
        {target: meeting(position) for target, position in targets.curve.items()},
        {target: meeting(position) for target, position in targets.operating_points.items()},
        permissive,
        strict,
        strict if is_strict_nearer else permissive,
    )


def _excess(rejected: ByClass[int], totals: ByClass[int]) -> int:
    """Return FMR - FNMR, times both totals so that it is exact."""
    false_matches = totals.impostor - rejected.impostor
    return false_matches * totals.genuine - rejected.genuine * totals.impostor


def _find_crossing(job: Job, scores: RankedScores) -> OrderStatistic:
    """Return the highest score that, as a threshold, leaves the FMR above the FNMR."""
    last = [each for each in scores.ranges if _excess(each.below, scores.totals) > 0][-1]
    searching = ByRange(_crossing_in, "Finding the EER")
    return groupby(job, scores.where(lambda each: each is last), searching)[0]


def _crossing_in(counts: ScoreCounts) -> OrderStatistic:
    totals = ByClass(counts.genuine.total, counts.impostor.total)

    def has_crossed(score: float) -> bool:
        return _excess(counts.below(float(score)), totals) <= 0

    before = [own.scores[: bisect_left(own.scores, True, key=has_crossed)] for own in counts]
    return counts.order_statistic(max(float(scores[-1]) for scores in before if len(scores)))
