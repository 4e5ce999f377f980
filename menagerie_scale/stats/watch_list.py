"""The worst subjects in each role."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats.arrays import (
    PERCENTILE_DECIMALS,
    Counts,
    Members,
    in_units,
    largest,
    mean_percentile,
)
from menagerie_scale.stats.measurements import Measurements, Roles, RoleSums
from menagerie_scale.text import SubjectId

WATCHED = 20


@dataclass(frozen=True)
class WatchedSubject:
    """One of the worst subjects in a role.

    Attributes
    ----------
    subject_id, named
        Who it is, and whether they also passed the test for being named as this animal.
    scores, failures, errors
        Their numbers of scores, of failed comparisons, and of errors at the system threshold.
    mean, mean_percentile
        Their mean score, and mean percentile (100 is most alike). None without scores.
    error_share
        Their share of all false rejects (goats) or of all false accepts (lambs, wolves).
    """

    subject_id: SubjectId
    named: bool
    scores: int
    failures: int
    mean: float | None
    mean_percentile: float | None
    errors: int
    error_share: float | None

    @property
    def standing(self) -> tuple[int, float | None]:
        """What is equal for subjects who tie on the list."""
        if self.mean_percentile is None:
            return self.failures, None
        return self.errors, float(np.round(self.mean_percentile, PERCENTILE_DECIMALS))


@dataclass(frozen=True)
class WatchList:
    """The worst subjects in each role. A ranking, not a test: someone always heads it.

    Attributes
    ----------
    goats, lambs, wolves
        Most errors come first, then the worst mean rank; before all, goats whose every genuine
        comparison failed.
    """

    goats: tuple[WatchedSubject, ...]
    lambs: tuple[WatchedSubject, ...]
    wolves: tuple[WatchedSubject, ...]


def worst_subjects(role: RoleSums, bad_side: int) -> NDArray[np.intp]:
    """Most errors first, then the mean rank furthest to the bad side (1 for high, -1 for low)."""
    badness = role.rank_sum * bad_side
    badness /= np.maximum(role.n, 1)
    # Rounded, so that the order of a sum of floats does not decide between equals.
    badness.round(9, out=badness)
    badness += 2 * role.errors
    badness[role.n == 0] = -np.inf
    worst = largest(badness, WATCHED)
    return worst[role.n[worst] > 0]


def always_failed(role: RoleSums) -> NDArray[np.intp]:
    """The subjects whose every comparison failed, most failures first, up to `WATCHED`."""
    failed = np.flatnonzero((role.n == 0) & (role.failures > 0))
    return failed[largest(role.failures[failed], WATCHED)]


def _goats(genuine: RoleSums) -> NDArray[np.intp]:
    return np.append(always_failed(genuine), worst_subjects(genuine, -1))


def watched_subjects(measured: Measurements) -> list[NDArray[np.intp]]:
    """Return the codes on each watch list, without the cost of pooling all the roles' sums."""
    roles = [measured.as_reference, measured.as_probe]
    if measured.symmetric:
        one, other = roles
        pooled = one._replace(
            n=one.n + other.n,
            rank_sum=one.rank_sum + other.rank_sum,
            errors=one.errors + other.errors,
        )
        roles = [pooled]
    return [*(worst_subjects(role, 1) for role in roles), _goats(measured.genuine)]


def watch_list(measured: Measurements, roles: Roles, named: Members) -> WatchList:
    def describe(
        role: RoleSums, animal: str, places: Counts, all_errors: int
    ) -> tuple[WatchedSubject, ...]:
        percentiles = mean_percentile(role.rank_sum[places], role.n[places])
        return tuple(
            WatchedSubject(
                subject_id=measured.subject_ids[place].as_py(),
                named=bool(named[animal][place]),
                scores=int(role.n[place]),
                failures=int(role.failures[place]),
                mean=in_units(role.mean[place], measured.sign) if role.n[place] else None,
                mean_percentile=percentile if role.n[place] else None,
                errors=int(role.errors[place]),
                error_share=int(role.errors[place]) / all_errors if all_errors else None,
            )
            for place, percentile in zip(places.tolist(), percentiles.tolist(), strict=True)
        )

    rejects = int(measured.threshold.false_non_matches)
    accepts = int(measured.threshold.false_matches)
    references, probes = roles["as_reference"], roles["as_probe"]
    return WatchList(
        goats=describe(measured.genuine, "goat", _goats(measured.genuine), rejects),
        lambs=describe(references, "lamb", worst_subjects(references, 1), accepts),
        wolves=describe(probes, "wolf", worst_subjects(probes, 1), accepts),
    )
