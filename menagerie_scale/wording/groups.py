"""Groups of subjects: their error rates, and the animals among them."""

from collections.abc import Iterator
from typing import NamedTuple

from menagerie_scale.figures import Figures, Interval
from menagerie_scale.figures.groups import Disparity, Grouping, GroupRates, Representation
from menagerie_scale.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS, Animal, name_cell
from menagerie_scale.wording.numbers import MISSING, interval, listing, number, p_value, rate
from menagerie_scale.wording.rates import THIN, marked
from menagerie_scale.wording.table import Cell, Table, clipped, figure, out_of, visible

NO_CAUSE = "A link with a group is no proof that the group is the cause."
_THIN_GROUP = "A thin group has 30 subjects or fewer: its intervals are approximate."
_MOST_IN_A_SENTENCE = 3


class Imbalance(NamedTuple):
    """An animal that is more, or less, common in a group than chance explains."""

    column: str
    group: str
    animal: Animal
    test: Representation


def largest(grouping: Grouping, most: int) -> list[str]:
    """The names of the largest groups, in the grouping's own order."""
    kept = set(sorted(grouping.rates, key=lambda name: -grouping.rates[name].subjects)[:most])
    return [name for name in grouping.rates if name in kept]


def imbalances(figures: Figures, column: str | None = None) -> list[Imbalance]:
    """Of one column or all: the over-represented first, and the clearest first among them."""
    found = [
        Imbalance(name, group, animal, tests[animal.name])
        for name, grouping in figures.groups.items()
        if column in (None, name)
        for group, tests in grouping.animals.items()
        for animal in (*ROLE_ANIMALS, *CORNER_ANIMALS)
        if tests[animal.name].verdict in ("over", "under")
    ]
    return sorted(found, key=lambda each: (each.test.verdict != "over", each.test.log10_p))


def imbalance_text(figures: Figures, column: str | None = None) -> str:
    found = imbalances(figures, column)
    told = [each for each in found if each.test.verdict == found[0].test.verdict]
    if not told:
        return _no_imbalance(figures, column)
    parts = [
        f"{each.animal.name} where {clipped(each.column)} is {_quoted(each.group)} "
        f"({each.test.observed:,}, against {number(each.test.expected, 2)} by chance)"
        for each in told[:_MOST_IN_A_SENTENCE]
    ]
    amount = "Unusually common" if told[0].test.verdict == "over" else "Unusually rare"
    return f"{amount}: {listing(parts)}."


def _no_imbalance(figures: Figures, column: str | None) -> str:
    verdicts = {
        test.verdict
        for name, grouping in figures.groups.items()
        if column in (None, name)
        for tests in grouping.animals.values()
        for test in tests.values()
    }
    if "not found" in verdicts:
        return "No animal is more common in one group than chance explains."
    return "These data allow no test of whether an animal is more common in some group."


def _quoted(group: str) -> str:
    return f'"{clipped(group, 40)}"'


def disparity_text(grouping: Grouping) -> str:
    """Thin groups would take both ends by chance alone, so they count only for lack of others."""
    return " ".join(_spreads(grouping))


def _spreads(grouping: Grouping) -> Iterator[str]:
    sturdy, without_thin = grouping.fairness_without_thin, False
    for kind, errors in (("fnmr", "False rejects"), ("fmr", "False accepts")):
        disparity: Disparity = getattr(grouping.fairness, kind)
        if sturdy and getattr(sturdy, kind).groups > 1:
            disparity, without_thin = getattr(sturdy, kind), True
        if disparity.lowest is None or disparity.highest is None:
            yield f"{errors} cannot be compared: fewer than two groups have such comparisons."
            continue
        ends = [grouping.rates[disparity.lowest], grouping.rates[disparity.highest]]
        low, high = (rate(getattr(group, kind)) for group in ends)
        if not disparity.gap:
            yield f"{errors} are {low} in each group."
            continue
        below, above = (getattr(group, f"{kind}_interval") for group in ends)
        yield (
            f"{errors} run from {low} for {_quoted(disparity.lowest)} to {high} for "
            f"{_quoted(disparity.highest)}"
            + (", but the two intervals overlap." if below[1] >= above[0] else ".")
        )
    if without_thin:
        yield "Thin groups are left out of this."


def _interval(ends: Interval | None) -> Cell:
    return Cell(interval(ends), "number", ends[1]) if ends else Cell(MISSING, "number")


def _marked(value: float | None, thin: bool) -> Cell:
    return marked(value, thin and value is not None)


def _size(group: GroupRates) -> Cell:
    return Cell(f"{'thin: ' * group.thin}{group.subjects:,}", "number", group.subjects)


def rates_table(figures: Figures, column: str, most: int | None = None) -> Table:
    """With `most`, it is for a terminal: only the largest groups, and no long name."""
    grouping, failures = figures.groups[column], figures.counts.missing_genuine > 0
    groups = {name: grouping.rates[name] for name in largest(grouping, most or len(grouping.rates))}
    notes = ["A group's FMR is over pairs of its own members."]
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
        [" ".join(notes)],
        sortable=len(groups) > 2,
        expendable=[4, 7, 8, 3, 6],
    )


def imbalance_table(figures: Figures, column: str) -> Table:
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
            for _, group, animal, test in imbalances(figures, column)
        ],
        [f"p is corrected for testing every animal in every group. {NO_CAUSE}"],
    )


def fairness_table(grouping: Grouping) -> Table:
    summaries = {"All groups": grouping.fairness}
    if grouping.fairness_without_thin:
        summaries["Without thin groups"] = grouping.fairness_without_thin
    rows: list[list[Cell | str]] = []
    reasons = []
    for scope, fairness in summaries.items():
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
