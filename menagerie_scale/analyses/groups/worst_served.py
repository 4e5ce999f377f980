"""The groups that the system serves worst, as far as their intervals show."""

from heapq import nlargest
from typing import NamedTuple

from menagerie_scale.analyses.groups.result import Grouping, Groupings, GroupRates
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.stats.rates import FEW_SUBJECTS, ErrorRates
from menagerie_scale.text import listing, plural

MOST_GROUPS = 3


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


class Gap(NamedTuple):
    """Groups whose intervals lie wholly above the system's, or else above another group's."""

    errors: str
    worse: list[GroupRate]
    """The clearest first."""
    against: str
    reference: float
    """The rate that `against` tells."""

    def __str__(self) -> str:
        told = [str(each) for each in self.worse[:MOST_GROUPS]]
        if more := len(self.worse) - len(told):
            told.append(f"high for {more} more")
        return f"{self.errors} are {listing(told)}, against {self.against}"


def gaps_by_column(groupings: Groupings, system: ErrorRates) -> dict[str, list[Gap]]:
    """The columns that have any, the one with the widest gap first."""
    found = {column: gaps for column, each in groupings.items() if (gaps := _gaps(each, system))}
    widest = {name: min(gap.reference / gap.worse[0].low for gap in found[name]) for name in found}
    return {column: found[column] for column in sorted(found, key=widest.__getitem__)}


def _gaps(grouping: Grouping, system: ErrorRates) -> list[Gap]:
    known = {name: group for name, group in grouping.rates.items() if not group.missing}
    if len(known) < 2:
        return []
    # A group's FMR is over its own pairs, which can be more alike than the rest in every group.
    pairs = sum(group.impostor for group in known.values())
    within = sum(group.false_matches for group in known.values()) / max(pairs, 1)
    fmr_bar = system.fmr_interval[1] + max(within - system.fmr, 0)
    has_failures = system.fnmr_with_failures > system.fnmr
    rejects = "false rejects with failures" if has_failures else "false rejects"

    found = []
    for kind, errors, bar in (
        ("fmr", "false accepts", fmr_bar),
        ("fnmr_with_failures", rejects, system.fnmr_with_failures_interval[1]),
    ):
        rates = [
            GroupRate(name, getattr(group, kind), ends[0], ends[1], group)
            for name, group in known.items()
            if (ends := getattr(group, f"{kind}_interval"))
        ]
        rates.sort(key=lambda each: -each.low)
        # Only the two largest meet: the best and the worst of many would differ by chance alone.
        firm = [each for each in rates if not each.group.thin]
        pair = sorted(nlargest(2, firm, lambda each: each.group.subjects), key=rates.index)
        overall = getattr(system, kind)
        if worse := [each for each in rates if each.low > bar]:
            found.append(Gap(errors, worse, f"{rate(overall)} overall", overall))
        elif len(pair) == 2 and pair[0].low > pair[1].high:
            found.append(Gap(errors, pair[:1], str(pair[1]), pair[1].value))
    return found
