"""Errors and animals by group of subjects, at the system threshold."""

from dataclasses import dataclass
from typing import Literal

from menagerie_scale.stats.intervals import Interval

RepresentationVerdict = Literal["over", "under", "not found", "untestable"]


@dataclass(frozen=True)
class GroupRates:
    """A rate, and its interval, is None where the group has no comparison of that class."""

    subjects: int
    missing: bool
    """These are the subjects who are not in the table, or whose cell is empty."""
    thin: bool
    """30 subjects or fewer have scores of a class, so that its interval is approximate."""
    genuine: int
    impostor: int
    """Comparisons with both subjects in the group. The FMR is over these."""
    fmr: float | None
    fnmr: float | None
    fmr_interval: Interval | None
    fnmr_interval: Interval | None
    false_matches: int
    false_non_matches: int
    fnmr_with_failures: float | None
    """With each failed genuine comparison counted as a rejection."""
    fnmr_with_failures_interval: Interval | None
    fmr_thin: bool
    """It rests on fewer than 30 errors."""
    fnmr_thin: bool


@dataclass(frozen=True)
class GroupMatrix:
    """Impostor comparisons by the probe's group (rows) and the reference's (columns).

    Where the roles are pooled it is symmetric: both cells of two groups hold all their pairs.
    """

    groups: tuple[str, ...]
    comparisons: tuple[tuple[int, ...], ...]
    false_matches: tuple[tuple[int, ...], ...]
    fmr: tuple[tuple[float | None, ...], ...]


@dataclass(frozen=True)
class Disparity:
    """Of one rate, over the groups that have it. With fewer than two, the rest is None."""

    groups: int
    highest: str | None
    """The name of a group."""
    lowest: str | None
    gap: float | None
    max_over_min: float | None
    max_over_geometric_mean: float | None
    gini: float | None
    reason: str | None
    """Why a figure is None, if any is."""


@dataclass(frozen=True)
class Fairness:
    """Summaries without intervals. The group of missing subjects takes no part."""

    fmr: Disparity
    fnmr: Disparity
    garbe: float | None
    """The mean of the two Gini coefficients: 0 is equal rates."""
    fdr: float | None
    """One minus the mean of the two gaps: 1 is equal rates."""


@dataclass(frozen=True)
class Representation:
    """One animal in one group, against the other groups' subjects with as many scores."""

    verdict: RepresentationVerdict
    reason: str
    observed: int
    expected: float
    log10_p: float | None
    """Two-sided, after Holm's correction over every column, group and animal."""


@dataclass(frozen=True)
class Grouping:
    """One column of --groups. The subject table has each subject's group in `group_<COLUMN>`."""

    rates: dict[str, GroupRates]
    """By group: in the order of their names or numbers, and the missing subjects last."""
    matrix: GroupMatrix
    fairness: Fairness
    fairness_without_thin: Fairness | None
    """None where no group that takes part in `fairness` is thin."""
    animals: dict[str, dict[str, Representation]]
    """By group, then by goats, lambs, wolves (those named), worms, doves, chameleons, phantoms."""
    quantiles: bool
    """The column holds numbers, and each group is a range of them, such as "18 to 27"."""
