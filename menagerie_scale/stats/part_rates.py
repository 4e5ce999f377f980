"""The error rates of some of the comparisons: a group's, or those under a condition."""

from dataclasses import dataclass, replace
from typing import Any

from menagerie_scale.stats.arrays import Counts
from menagerie_scale.stats.intervals import (
    Clustering,
    Interval,
    Rate,
    RateOf,
    Tally,
    genuine_rate,
    impostor_rate,
)
from menagerie_scale.stats.rates import error_rates, has_few_subjects


@dataclass(frozen=True)
class Rates:
    """The errors of some comparisons. A rate, and its interval, is None without any of its class.

    Attributes
    ----------
    missing : bool
        These have no value: they are not in the table, or their cell is empty. Under
        pseudonyms, groups that are too small to show join them.
    thin : bool
        30 subjects or fewer have scores of a class, so that its interval is approximate.
    genuine, impostor : int
        The comparisons.
    fmr, fnmr, fnmr_with_failures, fmr_interval, fnmr_interval, fnmr_with_failures_interval
    false_matches, false_non_matches, fmr_thin, fnmr_thin
        As in `SystemThreshold`.
    """

    missing: bool
    thin: bool
    genuine: int
    impostor: int
    fmr: float | None
    fnmr: float | None
    fmr_interval: Interval | None
    fnmr_interval: Interval | None
    false_matches: int
    false_non_matches: int
    fnmr_with_failures: float | None
    fnmr_with_failures_interval: Interval | None
    fmr_thin: bool
    fnmr_thin: bool


def like_the_system(group: Tally, system: Rate, rate_of: RateOf) -> Tally:
    """A group's few errors are taken to cluster as the system's do, or more with more scores."""
    worst_effect = rate_of(group).worst_effect if group.n.any() else 0
    more_scores = max(1, worst_effect / system.worst_effect)
    assumed = 1 + (system.total / system.trials - 1) * more_scores
    return replace(group, clustering=Clustering(assumed=assumed))


def rate_fields(
    genuine: Tally, impostor: Tally, failures: Counts, system: tuple[Rate, Rate], missing: bool
) -> dict[str, Any]:
    """Return the fields of `Rates`, for some of the system's comparisons."""
    genuine = like_the_system(genuine, system[0], genuine_rate)
    impostor = like_the_system(impostor, system[1], impostor_rate)
    return {
        "missing": missing,
        "thin": has_few_subjects(genuine, impostor),
        "genuine": genuine.total,
        "impostor": impostor.total // 2,
        **error_rates(genuine, impostor, failures),
    }
