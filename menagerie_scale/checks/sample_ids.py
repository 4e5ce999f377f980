"""Whether equal sample ids mean one sample, or only that each side is numbered from 1."""

from collections.abc import Sequence
from typing import Literal

from menagerie_scale.engine.exchange import EQUAL_IDS, GENUINE, Block
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ordering import ByClass, Ordering
from menagerie_scale.errors import InputError

_LEAST_OTHER_SCORES = 20


def infer_sample_ids(
    job: Job, ranges: Sequence[Block], mirrored: bool, name: str
) -> Literal["shared", "separate"]:
    """A sample matches itself better than nearly any other sample of its subject does."""
    # The two classes here are the equal-id rows and the other genuine rows.
    ordering = Ordering.of(job, ranges, ByClass((EQUAL_IDS,), (GENUINE,)), mirrored)
    equal, others = ordering.totals
    if equal == 0:
        return "shared"
    cause = f"there are only {others} other genuine scores to compare them with"
    if others >= _LEAST_OTHER_SCORES:
        middle, near_top = (equal - 1) // 2, (99 * others - 1) // 100
        found = ordering.landmarks(job, ByClass([middle], [near_top]))
        median, percentile = found[0][middle].score, found[1][near_top].score
        if median != percentile:
            return "shared" if median > percentile else "separate"
        cause = "their median score equals the 99th percentile of the other genuine scores"
    raise InputError(
        f"{name}: {equal:,} genuine rows have the same sample id on both sides, and {cause}. "
        "Give --sample-ids shared if they compare a sample with itself, or --sample-ids separate "
        "if probes and references are numbered separately."
    )
