"""Whether equal sample ids mean one sample, or only that each side is numbered from 1."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from menagerie_scale.engine.batches import ByClass
from menagerie_scale.engine.distribution import Distribution, describe_ranges
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ranks import RankedScores, ScoreRange
from menagerie_scale.engine.runs import EQUAL_IDS, GENUINE, KeyRange
from menagerie_scale.errors import InputError

_LEAST_OTHER_SCORES = 20


def infer_sample_ids(
    job: Job, ranges: Sequence[KeyRange], mirrored: bool, name: str
) -> Literal["shared", "separate"]:
    # The two classes here are the equal-id rows and the other genuine rows.
    scores = RankedScores.of(job, ranges, ByClass((EQUAL_IDS,), (GENUINE,)), mirrored)
    return judge_sample_ids(*scores.totals, partial(_scores_at, job, scores), name)


def judge_sample_ids(
    equal: int, others: int, scores_at: Callable[[int, int], tuple[float, float]], name: str
) -> Literal["shared", "separate"]:
    """A sample matches itself better than nearly any other sample of its subject does.

    `scores_at` looks up a position among the equal-id scores, and one among the other genuine.
    """
    if equal == 0:
        return "shared"
    cause = f"there are only {others} other genuine scores to compare them with"
    if others >= _LEAST_OTHER_SCORES:
        median, percentile = scores_at((equal - 1) // 2, (99 * others - 1) // 100)
        if median != percentile:
            return "shared" if median > percentile else "separate"
        cause = "their median score equals the 99th percentile of the other genuine scores"
    raise InputError(
        f"{name}: {equal:,} genuine rows have the same sample id on both sides, and {cause}. "
        "Give --sample-ids shared if they compare a sample with itself, or --sample-ids separate "
        "if probes and references are numbered separately."
    )


def _scores_at(job: Job, scores: RankedScores, first: int, second: int) -> tuple[float, float]:
    """Return the score at one position of each class. Only their two ranges are read."""

    def holds_either(each: ScoreRange) -> bool:
        places = zip(each.below, each.within, (first, second), strict=True)
        return any(below <= position < below + within for below, within, position in places)

    looking = describe_ranges(ByClass([first], [second]))
    found = Distribution.joined(groupby(job, scores.where(holds_either), looking))
    equal, others = found.genuine.order_statistics, found.impostor.order_statistics
    return equal[first].score, others[second].score
