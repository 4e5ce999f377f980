"""Groups of subjects: their error rates, and the animals among them."""

from typing import NamedTuple

from menagerie_scale.analyses.groups.result import (
    Disparity,
    Grouping,
    Groupings,
    GroupRates,
    Representation,
)
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS, Animal, name_cell
from menagerie_scale.report.wording.numbers import MISSING, interval, number, p_value, rate
from menagerie_scale.report.wording.rates import THIN, marked
from menagerie_scale.report.wording.table import Cell, Table, figure, out_of
from menagerie_scale.stats.intervals import Interval
from menagerie_scale.stats.rates import ErrorRates
from menagerie_scale.text import clipped, listing, visible

NO_CAUSE = "A link with a group is no proof that the group is the cause."
_THIN_GROUP = "A thin group has 30 subjects or fewer: its intervals are approximate."
_ERRORS = {"fmr": "false accepts", "fnmr": "false rejects"}


class Imbalance(NamedTuple):
    """An animal that is more, or less, common in a group than chance explains."""

    column: str
    group: str
    animal: Animal
    test: Representation


class Spread(NamedTuple):
    """The two ends of one rate over the groups."""

    errors: str
    lowest: str
    low: float
    highest: str
    high: float
    overlapping: bool
    thin: bool

    def __str__(self) -> str:
        if self.low == self.high:
            return f"{self.errors} are {rate(self.low)} in each group"
        text = (
            f"{self.errors} run from {rate(self.low)} for {_quoted(self.lowest)} to "
            f"{rate(self.high)} for {_quoted(self.highest)}"
        )
        if self.overlapping:
            return f"{text}, but the two intervals overlap"
        return f"{text}, on thin evidence" if self.thin else text


def largest(grouping: Grouping, most: int) -> list[str]:
    """The names of the largest groups: largest first, unless they are ranges of numbers."""
    kept = sorted(grouping.rates, key=lambda name: -grouping.rates[name].subjects)[:most]
    return [name for name in grouping.rates if name in kept] if grouping.quantiles else kept


def imbalances(groupings: Groupings) -> list[Imbalance]:
    """List the over-represented first, and the clearest first among them."""
    found = [
        Imbalance(name, group, animal, tests[animal.name])
        for name, grouping in groupings.items()
        for group, tests in grouping.animals.items()
        for animal in (*ROLE_ANIMALS, *CORNER_ANIMALS)
        if tests[animal.name].verdict in ("over", "under")
    ]
    return sorted(found, key=lambda each: (each.test.verdict != "over", each.test.log10_p))


def imbalance_text(groupings: Groupings, most: int = 3, name_columns: bool = False) -> str:
    found = imbalances(groupings)
    told = [each for each in found if each.test.verdict == found[0].test.verdict][:most]
    if not told:
        return _no_imbalance(groupings)
    parts = [
        f"{clipped(name) if name_columns else 'group'} {_quoted(group)} has {test.observed:,} "
        f"{animal.singular if test.observed == 1 else animal.name} "
        f"where chance would give {number(test.expected, 2)}"
        for name, group, animal, test in told
    ]
    return f"The animals are spread unevenly: {'; '.join(parts)}."


def overview_text(groupings: Groupings) -> str:
    """For the first screen: the widest gap that intervals bear out, and the clearest imbalance."""
    gaps = [
        (column, spread)
        for column, grouping in groupings.items()
        for kind in _ERRORS
        if (spread := _spread(grouping, kind)) and not (spread.overlapping or spread.thin)
    ]
    text = imbalance_text(groupings, most=1, name_columns=True)
    if not gaps:
        return text
    column, widest = min(gaps, key=lambda gap: gap[1].low / gap[1].high)
    return f"By {clipped(column)}, {widest}. {text}"


def _no_imbalance(groupings: Groupings) -> str:
    verdicts = {
        test.verdict
        for grouping in groupings.values()
        for tests in grouping.animals.values()
        for test in tests.values()
    }
    if "not found" in verdicts:
        return "No animal is more common in one group than chance explains."
    return "These data allow no test of whether an animal is more common in some group."


def _quoted(group: str) -> str:
    return f'"{clipped(group, 40)}"'


def disparity_text(grouping: Grouping, system: ErrorRates) -> str:
    sentences = []
    for kind, errors in _ERRORS.items():
        told = str(_spread(grouping, kind) or f"{errors} cannot be compared between groups")
        sentences.append(f"{told[0].upper()}{told[1:]}.")
    if any(_without_thin(grouping, kind) for kind in _ERRORS):
        worse = listing(
            [text for kind in _ERRORS if (text := _thin_outlier(grouping, system, kind))]
        )
        sentences.append(f"That leaves out thin groups{f', of which {worse}' if worse else ''}.")
    return " ".join(sentences)


def _without_thin(grouping: Grouping, kind: str) -> Disparity | None:
    """Thin groups would take both ends by chance alone, so they count only for lack of others."""
    disparity: Disparity | None = getattr(grouping.fairness_without_thin, kind, None)
    return disparity if disparity and disparity.groups > 1 else None


def _spread(grouping: Grouping, kind: str) -> Spread | None:
    disparity = _without_thin(grouping, kind) or getattr(grouping.fairness, kind)
    if disparity.lowest is None or disparity.highest is None:
        return None
    ends = [grouping.rates[disparity.lowest], grouping.rates[disparity.highest]]
    low, high = (getattr(group, kind) for group in ends)
    below, above = (getattr(group, f"{kind}_interval") for group in ends)
    doubts = below[1] >= above[0], any(group.thin for group in ends)
    return Spread(_ERRORS[kind], disparity.lowest, low, disparity.highest, high, *doubts)


def _thin_outlier(grouping: Grouping, system: ErrorRates, kind: str) -> str | None:
    """The thin group whose whole interval lies furthest above the system's, if any does."""
    rates, name = grouping.rates, f"{kind}_interval"
    floors = {
        group: ends[0]
        for group, each in rates.items()
        if each.thin and not each.missing and (ends := getattr(each, name))
    }
    worst = max(floors, key=lambda group: floors[group], default=None)
    if worst is None or floors[worst] <= getattr(system, name)[1]:
        return None
    return f"{_quoted(worst)} has {rate(getattr(rates[worst], kind))} {_ERRORS[kind]}"


def _interval(ends: Interval | None) -> Cell:
    return Cell(interval(ends), "number", ends[1]) if ends else Cell(MISSING, "number")


def _marked(value: float | None, thin: bool) -> Cell:
    return marked(value, thin and value is not None)


def _size(group: GroupRates) -> Cell:
    return Cell(f"{'thin: ' if group.thin else ''}{group.subjects:,}", "number", group.subjects)


def rates_table(column: str, grouping: Grouping, failures: bool, most: int | None = None) -> Table:
    """With `most`, it is for a terminal: only the largest groups, and no long name."""
    groups = {name: grouping.rates[name] for name in largest(grouping, most or len(grouping.rates))}
    notes = [] if most else ["A group's FMR is over pairs of its own members."]
    if any(group.fmr_thin or group.fnmr_thin for group in groups.values()):
        notes.append(THIN)
    if any(group.thin for group in groups.values()):
        notes.append(_THIN_GROUP)
    if len(groups) < len(grouping.rates):
        notes.append(f"These are the largest {len(groups)} of {len(grouping.rates)} groups.")
    return Table(
        f"Error rates by {clipped(column, 48)}",
        [
            *("Group", "Subjects", "FMR", "95% interval", "Errors"),
            *("FNMR", "95% interval", "Errors", *["With failures"] * failures),
        ],
        [
            [
                clipped(name, 18) if most else Cell(visible(name), "name"),
                _size(group),
                _marked(group.fmr, group.fmr_thin),
                _interval(group.fmr_interval),
                out_of(group.false_matches, group.impostor),
                _marked(group.fnmr, group.fnmr_thin),
                _interval(group.fnmr_interval),
                out_of(group.false_non_matches, group.genuine),
                *[figure(group.fnmr_with_failures, rate)] * failures,
            ]
            for name, group in groups.items()
        ],
        [" ".join(notes)] if notes else [],
        sortable=len(groups) > 2,
        expendable=[4, 7, 8, 3, 6],
    )


def imbalance_table(column: str, grouping: Grouping) -> Table:
    return Table(
        "Animals that are over- or under-represented",
        ["Animal", "Who", "Group", "Verdict", "Found", "Chance", "p"],
        [
            [
                name_cell(animal),
                animal.trait,
                Cell(visible(group), "name"),
                Cell(test.verdict, "verdict"),
                figure(test.observed),
                figure(test.expected, lambda expected: number(expected, 2)),
                figure(test.log10_p, p_value),
            ]
            for _, group, animal, test in imbalances({column: grouping})
        ],
        [f"p is corrected for testing every animal in every group. {NO_CAUSE}"],
    )


def fairness_table(grouping: Grouping) -> Table:
    summaries = {
        "All groups": grouping.fairness,
        "Without thin groups": grouping.fairness_without_thin,
    }
    rows: list[list[Cell | str]] = []
    reasons = []
    for scope, fairness in summaries.items():
        if not fairness or max(fairness.fmr.groups, fairness.fnmr.groups) < 2:
            continue
        for kind, disparity in (("FMR", fairness.fmr), ("FNMR", fairness.fnmr)):
            ratios = (disparity.max_over_min, disparity.max_over_geometric_mean, disparity.gini)
            both = [figure(fairness.garbe, number), figure(fairness.fdr, lambda v: number(v, 4))]
            rows.append(
                [
                    *((scope, kind) if kind == "FMR" else ("", kind)),
                    figure(disparity.groups),
                    figure(disparity.gap, rate),
                    *(figure(value, number) for value in ratios),
                    *(both if kind == "FMR" else ["", ""]),
                ]
            )
            reasons += [disparity.reason] if disparity.reason else []
    return Table(
        "Fairness summaries",
        [
            *("", "Rate", "Groups", "Largest gap", "Highest / lowest"),
            *("Highest / geometric mean", "Gini", "GARBE", "FDR"),
        ],
        rows,
        [
            "Equal rates give ratios of 1, a Gini coefficient and GARBE of 0, and an FDR of 1. "
            "GARBE and FDR weigh both rates alike. These have no intervals, and chance alone "
            "makes small groups differ. Subjects without a group take no part.",
            *dict.fromkeys(reasons),
        ],
    )
