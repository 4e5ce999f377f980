"""The error rates: where each threshold lies, and whose errors it makes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine import thresholds
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ordering import Ordering
from menagerie_scale.engine.rank import Ranked
from menagerie_scale.engine.subject_errors import Tally, count_errors
from menagerie_scale.stats.measurements import EqualError, ErrorCounts, RoleSums, SubjectErrors


class Targets(NamedTuple):
    """By target FMR, the place of the best impostor score to be rejected."""

    curve: dict[float, int]
    operating_points: dict[float, int]

    @classmethod
    def of(cls, impostors: int, more: Sequence[float]) -> "Targets":
        curve = thresholds.curve_positions(impostors)
        return cls(curve, thresholds.operating_positions(impostors, more))


class Rates(NamedTuple):
    curve: dict[float, ErrorCounts]
    operating_points: dict[float, SubjectErrors]
    equal_error: EqualError
    system: ErrorCounts
    by_role: Tally
    """The errors at the system's threshold."""


def count_type(genuine: RoleSums, as_reference: RoleSums, as_probe: RoleSums) -> type:
    """The narrower type where it holds every subject's count, since subjects may be millions."""
    most = max(genuine.n.max(), as_reference.n.max() + as_probe.n.max())
    return np.int32 if most < 1 << 31 else np.int64


def measure_rates(
    job: Job,
    ordering: Ordering,
    ranked: Ranked,
    roles: Sequence[RoleSums],
    targets: Targets,
    given_threshold: float | None,
) -> Rates:
    """`ranked` has the targets' landmarks. Without a threshold, the system's is the EER's."""
    curve, points = (thresholds.errors_by_target(ordering, ranked, each) for each in targets)
    permissive, strict, nearer = thresholds.equal_error_counts(job, ordering, ranked)
    threshold = nearer.threshold if given_threshold is None else given_threshold
    totals = [nearer, *points.values()]
    levels = [threshold, *(total.threshold for total in totals)]
    errors = count_errors(job, ordering, levels, roles[0].n, count_type(*roles))
    at_eer, *at_targets = map(SubjectErrors, totals, errors.false_matches, errors.false_non_matches)
    by_role = errors.by_role
    return Rates(
        curve,
        dict(zip(points, at_targets, strict=True)),
        EqualError(permissive, strict, at_eer),
        ErrorCounts(threshold, int(by_role.as_probe.sum()), int(by_role.genuine.sum())),
        by_role,
    )
