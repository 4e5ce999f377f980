"""Groups of subjects: their error rates, and the animals among them."""

from typing import NamedTuple

from menagerie_scale.analyses.groups.result import Disparity, Grouping, Groupings, Representation
from menagerie_scale.report.wording.animals import (
    ANIMALS,
    Animal,
    name_cell,
)
from menagerie_scale.report.wording.numbers import number, p_value, rate
from menagerie_scale.report.wording.part_rates import ERRORS, quoted, table_of_rates
from menagerie_scale.report.wording.table import (
    Cell,
    Row,
    Table,
    figure,
)
from menagerie_scale.stats.rates import ErrorRates
from menagerie_scale.text import clipped, listing, visible

NO_CAUSE = "A link with a group is no proof that the group is the cause."
_THIN_GROUP = "A thin group has 30 subjects or fewer: its intervals are approximate."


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
            f"{self.errors} run from {rate(self.low)} for {quoted(self.lowest)} to "
            f"{rate(self.high)} for {quoted(self.highest)}"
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
        for animal in ANIMALS
        if tests[animal.name].verdict in ("over", "under")
    ]
    return sorted(found, key=lambda each: (each.test.verdict != "over", each.test.log10_p))


def imbalance_text(groupings: Groupings, most: int = 3, name_columns: bool = False) -> str:
    found = imbalances(groupings)
    told = [each for each in found if each.test.verdict == found[0].test.verdict][:most]
    if not told:
        return _no_imbalance(groupings)
    parts = [
        f"{clipped(name) if name_columns else 'group'} {quoted(group)} has {test.observed:,} "
        f"{animal.singular if test.observed == 1 else animal.name} "
        f"where chance would give {number(test.expected, 2)}"
        for name, group, animal, test in told
    ]
    return f"The animals are spread unevenly: {'; '.join(parts)}."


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


def disparity_text(grouping: Grouping, system: ErrorRates) -> str:
    sentences = []
    for kind, errors in ERRORS.items():
        told = str(_spread(grouping, kind) or f"{errors} cannot be compared between groups")
        sentences.append(f"{told[0].upper()}{told[1:]}.")
    if any(_without_thin(grouping, kind) for kind in ERRORS):
        worse = listing(
            [text for kind in ERRORS if (text := _thin_outlier(grouping, system, kind))]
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
    overlapping = below[1] >= above[0]
    thin = any(group.thin for group in ends)
    return Spread(ERRORS[kind], disparity.lowest, low, disparity.highest, high, overlapping, thin)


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
    return f"{quoted(worst)} has {rate(getattr(rates[worst], kind))} {ERRORS[kind]}"


def rates_table(column: str, grouping: Grouping, failures: bool, most: int | None = None) -> Table:
    """With `most`, it is for a terminal: only the largest groups, and no long name."""
    groups = {name: grouping.rates[name] for name in largest(grouping, most or len(grouping.rates))}
    notes = [] if most else ["A group's FMR is over pairs of its own members."]
    if any(group.thin for group in groups.values()):
        notes.append(_THIN_GROUP)
    if len(groups) < len(grouping.rates):
        notes.append(f"These are the largest {len(groups)} of {len(grouping.rates)} groups.")
    names: list[Row] = [
        {
            "Group": clipped(name, 18) if most else Cell(visible(name), "name"),
            "Subjects": figure(group.subjects, ("thin: {:,}" if group.thin else "{:,}").format),
        }
        for name, group in groups.items()
    ]
    title = f"Error rates by {clipped(column, 48)}"
    return table_of_rates(title, names, list(groups.values()), failures, notes)


def imbalance_table(column: str, grouping: Grouping) -> Table:
    rows: list[Row] = [
        {
            "Animal": name_cell(animal),
            "Who": animal.trait,
            "Group": Cell(visible(group), "name"),
            "Verdict": Cell(test.verdict, "verdict"),
            "Found": figure(test.observed),
            "Chance": figure(test.expected, lambda expected: number(expected, 2)),
            "p": figure(test.log10_p, p_value),
        }
        for _, group, animal, test in imbalances({column: grouping})
    ]
    note = f"p is corrected for testing every animal in every group. {NO_CAUSE}"
    return Table("Animals that are over- or under-represented", rows, [note])


def fairness_table(grouping: Grouping) -> Table:
    summaries = {
        "All groups": grouping.fairness,
        "Without thin groups": grouping.fairness_without_thin,
    }
    rows: list[Row] = []
    notes = [
        "Equal rates give ratios of 1, a Gini coefficient and GARBE of 0, and an FDR of 1. "
        "GARBE and FDR weigh both rates alike. These have no intervals, and chance alone "
        "makes small groups differ. Subjects without a group take no part."
    ]
    for scope, fairness in summaries.items():
        if not fairness or max(fairness.fmr.groups, fairness.fnmr.groups) < 2:
            continue
        for kind, disparity in (("FMR", fairness.fmr), ("FNMR", fairness.fnmr)):
            row: Row = {
                "": scope if kind == "FMR" else "",
                "Rate": kind,
                "Groups": figure(disparity.groups),
                "Largest gap": figure(disparity.gap, rate),
                "Highest / lowest": figure(disparity.max_over_min, number),
                "Highest / geometric mean": figure(disparity.max_over_geometric_mean, number),
                "Gini": figure(disparity.gini, number),
                "GARBE": figure(fairness.garbe, number) if kind == "FMR" else "",
                "FDR": figure(fairness.fdr, lambda fdr: number(fdr, 4)) if kind == "FMR" else "",
            }
            rows.append(row)
            if disparity.reason and disparity.reason not in notes:
                notes.append(disparity.reason)
    return Table("Fairness summaries", rows, notes)
