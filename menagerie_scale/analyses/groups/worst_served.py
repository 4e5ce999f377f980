"""The groups that the system serves worse than chance explains."""

import math
from collections.abc import Iterator, Mapping
from heapq import nlargest
from typing import NamedTuple

import scipy

from menagerie_scale.analyses.groups.result import GroupRates
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.stats.rates import FEW_SUBJECTS, ErrorRates
from menagerie_scale.text import listing, plural

MOST_GROUPS = 3
_Z_OF_INTERVALS = 1.96


class GroupRate(NamedTuple):
    name: str
    value: float
    low: float
    high: float
    group: GroupRates

    def __str__(self) -> str:
        text = f"{rate(self.value)} for {quoted(self.name)}"
        if self.group.subjects <= FEW_SUBJECTS:
            return f"{text} (only {plural(self.group.subjects, 'subject')})"
        return f"{text} (on thin evidence)" if self.group.thin else text

    def p_above(self, other: float, others_high: float) -> float:
        """A one-sided t test, whose standard errors are read off the intervals.

        A rate's cube root is close to normal, even with few errors (Wilson and Hilferty).
        """
        value, low, other, others_high = map(math.cbrt, (self.value, self.low, other, others_high))
        error = math.hypot(value - low, others_high - other) / _Z_OF_INTERVALS
        if value <= other or self.group.subjects < 2:
            return 1
        return float(scipy.special.stdtr(self.group.subjects - 1, (other - value) / error))


class Gap(NamedTuple):
    """Groups whose rate is above the system's, or else above another group's."""

    errors: str
    worse: list[GroupRate]
    """The clearest first."""
    reference: float
    against: str
    """The reference, in words."""

    def __str__(self) -> str:
        told = [str(each) for each in self.worse[:MOST_GROUPS]]
        if more := len(self.worse) - len(told):
            told.append(f"high for {more} more")
        return f"{self.errors} are {listing(told)}, against {self.against}"


class _Lead(NamedTuple):
    """One group that may fare worse."""

    column: str
    gap: Gap
    p: float


def gaps_by_column(
    columns: Mapping[str, Mapping[str, GroupRates]], system: ErrorRates, alpha: float
) -> dict[str, list[Gap]]:
    """Return the columns that have any gap, the one with the widest first.

    Benjamini and Hochberg's correction counts both rates of every group in every column, so a fair
    system shows a gap with a chance of about `alpha` at most.
    """
    leads: list[_Lead] = []
    tests = 0
    for column, groups in columns.items():
        known = {name: group for name, group in groups.items() if not group.missing}
        if len(known) > 1:
            leads += _leads(column, known, system)
            tests += 2 * len(known)
    # A group that is set against both the system and another group counts once.
    descending = sorted(leads, key=lambda lead: -lead.p)
    least = {(column, gap.errors, gap.worse[0].name): p for column, gap, p in descending}
    ranked = enumerate(sorted(least.values()), 1)
    bar = max((p for rank, p in ranked if p <= alpha * rank / tests), default=-1)

    found: dict[str, dict[str, Gap]] = {}
    for column, gap, p in leads:
        if p <= bar:
            first = found.setdefault(column, {}).setdefault(gap.errors, gap)
            if first is not gap and first.against == gap.against:
                first.worse.extend(gap.worse)

    def narrowness(column: str) -> float:
        return min(gap.reference / gap.worse[0].value for gap in found[column].values())

    return {column: list(found[column].values()) for column in sorted(found, key=narrowness)}


def _leads(column: str, groups: Mapping[str, GroupRates], system: ErrorRates) -> Iterator[_Lead]:
    """For each rate, the groups whose intervals lie above the system's, and then one more."""
    has_failures = system.fnmr_with_failures > system.fnmr
    rejects = "false rejects with failures" if has_failures else "false rejects"
    # A group's FMR is over its own pairs, which can be more alike than the rest in every group.
    pairs = sum(group.impostor for group in groups.values())
    within = sum(group.false_matches for group in groups.values()) / max(pairs, 1)

    for kind, errors in (("fmr", "false accepts"), ("fnmr_with_failures", rejects)):
        rates = [
            GroupRate(name, getattr(group, kind), ends[0], ends[1], group)
            for name, group in groups.items()
            if (ends := getattr(group, f"{kind}_interval"))
        ]
        overall, scope = getattr(system, kind), "overall"
        margin = getattr(system, f"{kind}_interval")[1] - overall
        if kind == "fmr" and within > overall + margin:
            overall, scope = within, "within all groups"
        for each in sorted(rates, key=lambda each: -each.low):
            if each.low > overall + margin:
                gap = Gap(errors, [each], overall, f"{rate(overall)} {scope}")
                yield _Lead(column, gap, each.p_above(overall, overall + margin))
        # A large group draws the system's rate towards its own, so the two largest also meet.
        firm = [each for each in rates if not each.group.thin]
        if len(firm) > 1:
            largest = nlargest(2, firm, lambda each: each.group.subjects)
            better, worse = sorted(largest, key=lambda each: each.value)
            if worse.low > better.high:
                gap = Gap(errors, [worse], better.value, str(better))
                yield _Lead(column, gap, worse.p_above(better.value, better.high))
