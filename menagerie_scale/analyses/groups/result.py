"""Errors and animals by group of subjects, at the system threshold."""

from dataclasses import dataclass
from typing import Literal

from menagerie_scale.stats.part_rates import Rates
from menagerie_scale.text import Prose

RepresentationVerdict = Literal["over", "under", "not found", "untestable"]


@dataclass(frozen=True)
class GroupRates(Rates):
    """One group's `Rates`. An impostor comparison counts if both its subjects are in the group.

    Attributes
    ----------
    subjects : int
    """

    subjects: int


@dataclass(frozen=True)
class GroupMatrix:
    """Impostor comparisons by the probe's group (rows) and the reference's (columns).

    Attributes
    ----------
    groups : tuple of str
    comparisons, false_matches, fmr : tuple of tuples
        Where the roles are pooled, both cells of two groups hold all their pairs.
    """

    groups: tuple[Prose, ...]
    comparisons: tuple[tuple[int, ...], ...]
    false_matches: tuple[tuple[int, ...], ...]
    fmr: tuple[tuple[float | None, ...], ...]


@dataclass(frozen=True)
class Disparity:
    """How one rate differs over the groups that have it. With fewer than two, the rest is None.

    Attributes
    ----------
    groups : int
    highest, lowest : str or None
        The names of two groups.
    gap, max_over_min, max_over_geometric_mean, gini : float or None
        Highest less lowest, two ratios, and the Gini coefficient.
    reason : str or None
        Why a figure is None, if any is.
    """

    groups: int
    highest: Prose | None
    lowest: Prose | None
    gap: float | None
    max_over_min: float | None
    max_over_geometric_mean: float | None
    gini: float | None
    reason: Prose | None


@dataclass(frozen=True)
class Fairness:
    """Summaries without intervals. The group of missing subjects takes no part.

    Attributes
    ----------
    fmr, fnmr : Disparity
    garbe, fdr : float or None
        The mean of the two Gini coefficients, and one minus the mean of the two gaps.
    """

    fmr: Disparity
    fnmr: Disparity
    garbe: float | None
    fdr: float | None


@dataclass(frozen=True)
class Representation:
    """One animal in one group, against the other groups' subjects with as many scores.

    Attributes
    ----------
    verdict, reason : str
        "over", "under", "not found" or "untestable", and why.
    observed, expected : int, float
        The group's animals, and as many as chance would give.
    log10_p : float or None
        Two-sided, after Holm's correction over every column, group and animal, and
        raised where impostors come from their own group.
    """

    verdict: RepresentationVerdict
    reason: Prose
    observed: int
    expected: float
    log10_p: float | None


@dataclass(frozen=True)
class Grouping:
    """One column of groups. The subject table has each subject's group in `group_<COLUMN>`.

    Attributes
    ----------
    rates : dict of GroupRates
        By group: in the order of their names or numbers, and the missing subjects last.
    matrix : GroupMatrix
    fairness, fairness_without_thin : Fairness, Fairness or None
        The second is None where no group that takes part in the first is thin.
    animals : dict of dict of Representation
        By group, then by goats, lambs, wolves (those named), worms, doves, chameleons, phantoms.
    quantiles : bool
        The column holds numbers, and each group is a range of them, such as "18 to 27".
    """

    rates: dict[Prose, GroupRates]
    matrix: GroupMatrix
    fairness: Fairness
    fairness_without_thin: Fairness | None
    animals: dict[Prose, dict[Prose, Representation]]
    quantiles: bool


Groupings = dict[Prose, Grouping]
"""By column, as the table of groups spells it."""
