"""Thresholds and their exact error counts: the DET curve and the equal-error point."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from itertools import count

from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ordering import ByClass, Landmark, Ordering, Step
from menagerie_scale.engine.rank import Ranked
from menagerie_scale.runtime.tasks import task
from menagerie_scale.stats.measurements import ErrorCounts

_STEPS_PER_DECADE = 20
_LEAST_EXPECTED_ERRORS = 3
"""Below this, no errors seen is not yet evidence that a target is met."""


def curve_positions(impostors: int) -> dict[float, int]:
    """By target FMR, the place of the best impostor score to be rejected; -1 if none need be."""
    positions = {}
    for step in count():
        decades, part = divmod(step, _STEPS_PER_DECADE)
        target = 10 ** (-step / _STEPS_PER_DECADE) if part else 1 / 10**decades
        allowed = math.floor(target * impostors) if part else impostors // 10**decades
        positions[target] = impostors - allowed - 1
        if target < min(1 / impostors, 0.001):
            break
    return positions


def operating_positions(impostors: int, more_targets: Sequence[float]) -> dict[float, int]:
    """The same for the decades and any other targets, as far as the scores support them."""
    targets = {*more_targets, *(1 / 10**decade for decade in range(1, len(str(impostors))))}
    # As typed: the float nearest to 0.3 is below it, and would allow one error too few.
    allowed = {target: math.floor(Fraction(repr(target)) * impostors) for target in targets}
    return {
        target: impostors - allowed[target] - 1
        for target in sorted(targets, reverse=True)
        if allowed[target] >= _LEAST_EXPECTED_ERRORS
    }


def errors_at(mark: Landmark, ordering: Ordering) -> ErrorCounts:
    """With the landmark's score as the threshold."""
    return ErrorCounts(
        mark.score, ordering.totals.impostor - mark.below.impostor, mark.below.genuine
    )


def errors_past(mark: Landmark, ordering: Ordering, ranked: Ranked) -> ErrorCounts:
    """At the most permissive threshold that rejects the landmark's score."""
    threshold = mark.next_score
    if threshold is None:
        following = ranked.lowest_scores[bisect_right(ranked.lowest_scores, mark.score) :]
        threshold = following[0] if following else math.nextafter(mark.score, math.inf)
    false_matches = ordering.totals.impostor - mark.through.impostor
    return ErrorCounts(threshold, false_matches, mark.through.genuine)


def errors_by_target(
    ordering: Ordering, ranked: Ranked, positions: dict[float, int]
) -> dict[float, ErrorCounts]:
    impostors = ordering.totals.impostor
    return {
        target: ErrorCounts(ranked.lowest_scores[0], impostors, 0)
        if position < 0
        else errors_past(ranked.landmarks.impostor[position], ordering, ranked)
        for target, position in positions.items()
    }


def _imbalance(below: ByClass[int], totals: ByClass[int]) -> int:
    """FMR - FNMR, times both totals so that it is exact."""
    return (totals.impostor - below.impostor) * totals.genuine - below.genuine * totals.impostor


def equal_error_counts(
    job: Job, ordering: Ordering, ranked: Ranked
) -> tuple[ErrorCounts, ErrorCounts, ErrorCounts]:
    """The thresholds on either side of FMR = FNMR, and the nearer of them."""
    totals = ordering.totals
    *_, step = (step for step in ordering.ranges if _imbalance(step.below, totals) > 0)
    (mark,) = job.runtime.compute("Finding the EER", [task(_crossing, step=step, totals=totals)])
    permissive, strict = errors_at(mark, ordering), errors_past(mark, ordering, ranked)
    is_strict_nearer = -_imbalance(mark.through, totals) < _imbalance(mark.below, totals)
    return permissive, strict, strict if is_strict_nearer else permissive


def _crossing(step: Step, totals: ByClass[int]) -> Landmark:
    """The highest score that, as a threshold, leaves FMR above FNMR."""
    section = step.section()

    def has_crossed(score: float) -> bool:
        return _imbalance(section.counts(float(score)), totals) <= 0

    ends = [(scores, bisect_left(scores, True, key=has_crossed)) for scores in section.scores]
    return section.landmark(max(float(scores[end - 1]) for scores, end in ends if end))
