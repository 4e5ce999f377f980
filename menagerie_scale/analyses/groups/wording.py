"""Groups of subjects: their error rates, and the animals among them."""

from typing import NamedTuple

from menagerie_scale.analyses.groups.result import Grouping, Groupings, Representation
from menagerie_scale.report.wording.animals import ANIMALS, Animal, name_cell
from menagerie_scale.report.wording.numbers import number, p_value, rate
from menagerie_scale.report.wording.part_rates import quoted, table_of_rates
from menagerie_scale.report.wording.table import Cell, Row, Table, figure
from menagerie_scale.text import clipped, visible

_THIN_GROUP = "A thin group has 30 subjects or fewer: its intervals are approximate."


class Imbalance(NamedTuple):
    """An animal that is more, or less, common in a group than chance explains."""

    column: str
    group: str
    animal: Animal
    test: Representation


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


def uneven_text(found: list[Imbalance], most: int) -> str:
    told = [each for each in found if each.test.verdict == found[0].test.verdict][:most]
    parts = [
        f"{clipped(column)} {quoted(group)} has {test.observed:,} "
        f"{animal.singular if test.observed == 1 else animal.name} "
        f"where chance would give {number(test.expected, 2)}"
        for column, group, animal, test in told
    ]
    return f"The animals are spread unevenly: {'; '.join(parts)}."


def imbalance_text(column: str, grouping: Grouping, most: int = 3) -> str:
    if found := imbalances({column: grouping}):
        return uneven_text(found, most)
    if any(t.verdict == "not found" for tests in grouping.animals.values() for t in tests.values()):
        return "No animal is more common in one group than chance explains."
    return "These data allow no test of whether an animal is more common in some group."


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
    note = (
        "p is corrected for testing every animal in every group. "
        "A link with a group is no proof that it is the cause."
    )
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
