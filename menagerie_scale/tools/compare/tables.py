"""A comparison as tables, for the terminal and the report alike."""

import math

from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS, name_cell
from menagerie_scale.report.wording.numbers import MISSING, interval, number, one_in, p_value, rate
from menagerie_scale.report.wording.table import Cell, Table, figure, identifier
from menagerie_scale.text import visible
from menagerie_scale.tools.compare.conclusion import span, two_places
from menagerie_scale.tools.compare.result import (
    ComparisonFigures,
    ErrorOverlap,
    Overlap,
    Pair,
    System,
)

MEASURES = {
    "genuine_mean": "Mean genuine score",
    "impostor_mean": "Mean impostor score",
    "as_reference_mean": "Mean impostor score as the reference",
    "as_probe_mean": "Mean impostor score as the probe",
    "genuine_statistic": "Place across the zoo plot",
    "impostor_statistic": "Place up the zoo plot",
}
_ANIMALS = (*ROLE_ANIMALS, *CORNER_ANIMALS)
_LONGEST_HEADING = 16


def short_names(comparison: ComparisonFigures) -> dict[str, str]:
    """For headings. Long names often differ only at the end, so they are numbered, not clipped."""
    names = [system.name for system in comparison.systems]
    fit = max(map(len, map(visible, names))) <= _LONGEST_HEADING
    return {name: visible(name) if fit else f"#{at}" for at, name in enumerate(names, 1)}


def full_names(comparison: ComparisonFigures) -> list[str]:
    """Each name, after its number if the headings use one."""
    short = short_names(comparison)
    return [name if brief == visible(name) else f"{brief} {name}" for name, brief in short.items()]


def systems_table(comparison: ComparisonFigures) -> Table:
    return Table(
        "Systems",
        ["", "Scores", "Subjects", "Genuine", "Impostor", "EER", "95% interval"],
        [
            [
                identifier(name),
                s.polarity,
                *map(figure, (s.subjects, s.genuine, s.impostor)),
                figure(s.eer, rate),
                Cell(interval(s.eer_interval), "number"),
            ]
            for name, s in zip(full_names(comparison), comparison.systems, strict=True)
        ],
        ["The equal error rate (EER) is one point of a curve. Alone, it does not rank systems."],
        expendable=[1, 3, 4],
    )


def verdicts_table(comparison: ComparisonFigures) -> Table:
    return Table(
        "Each audit's own verdicts",
        ["", "Who", *short_names(comparison).values()],
        [
            [
                name_cell(animal),
                animal.trait,
                *(Cell(system.verdicts[animal.name], "verdict") for system in comparison.systems),
            ]
            for animal in _ANIMALS
        ],
        expendable=[1],
    )


def fnmr_table(comparison: ComparisonFigures) -> Table:
    short = short_names(comparison)
    systems = comparison.systems
    targets = max((system.det.target_fmr for system in systems), key=len)

    def cells(system: System, place: int) -> list[Cell]:
        det = system.det
        if place >= len(det.fnmr):
            return [Cell(MISSING, "number")] * 2
        ends = det.fnmr_low[place], det.fnmr_high[place]
        return [figure(det.fnmr[place], rate), Cell(interval(ends), "number")]

    def better(target: float) -> str:
        for each in comparison.ranges:
            if each.lowest_fmr <= target <= each.highest_fmr and each.better is not None:
                return short[each.better]
        return "not shown"

    return Table(
        "Genuine comparisons rejected (FNMR), by impostors accepted (FMR)",
        [
            "FMR",
            *(heading for name in short.values() for heading in (name, "95% interval")),
            "Better" if len(systems) == 2 else "Best",
        ],
        [
            [one_in(target), *(cell for s in systems for cell in cells(s, place)), better(target)]
            for place, target in enumerate(targets)
            if round(math.log10(target), 6).is_integer()
        ],
        [
            "A system is better only where its interval lies wholly below the others'. The "
            "intervals also allow for the uncertainty of the threshold."
        ],
        expendable=range(2 * len(systems), 0, -2),
    )


def ranges_table(comparison: ComparisonFigures) -> Table:
    short = short_names(comparison)
    return Table(
        "Where one system is shown to be better than another",
        ["Better", "Than", "At these FMRs"],
        [
            [short[name], short[other], ", ".join(spans)]
            for pair in comparison.pairs
            for name, other in ((pair.first, pair.second), (pair.second, pair.first))
            if (spans := [span(each) for each in reversed(pair.ranges) if each.better == name])
        ],
    )


def corner_table(pair: Pair, short: dict[str, str]) -> Table:
    corners = pair.corners
    names = [*map(name_cell, CORNER_ANIMALS), Cell("No corner")]
    note = (
        f"{corners.agreeing:,} of {corners.subjects:,} subjects keep their place; chance would "
        f"keep {number(corners.expected)}."
    )
    if corners.verdict != "untestable":
        note += (
            f" Kappa is {two_places(corners.adjusted_kappa)} (p {p_value(corners.log10_p)}): 0 is "
            "chance, and 1 is full agreement."
        )
    rows = [[name, *map(figure, row)] for name, row in zip(names, corners.table, strict=True)]
    return Table(
        f"Corners under {short[pair.first]} (rows) and {short[pair.second]} (columns)",
        ["", *(name.text for name in names)],
        rows if corners.subjects else [],
        [note],
    )


def _overlap_cells(overlap: Overlap) -> list[Cell]:
    return [
        *map(figure, (overlap.first, overlap.second, overlap.both)),
        figure(overlap.expected, lambda expected: number(expected, 2)),
        figure(overlap.log10_p, p_value),
        Cell(overlap.verdict, "verdict"),
    ]


def _overlap_headings(pair: Pair, short: dict[str, str]) -> list[str]:
    return ["", short[pair.first], short[pair.second], "Both", "Chance", "p", "Overlap"]


def animals_table(pair: Pair, short: dict[str, str]) -> Table:
    return Table(
        "Subjects who are each animal",
        _overlap_headings(pair, short),
        [[name_cell(animal), *_overlap_cells(pair.animals[animal.name])] for animal in _ANIMALS],
        ["Goats, lambs and wolves are those whom each audit named one by one."],
        expendable=[5],
    )


def correlations_table(pair: Pair) -> Table:
    return Table(
        "Rank correlation between the two systems",
        ["Subjects ranked by", "Subjects", "Spearman", "p"],
        [
            [
                MEASURES[name],
                figure(each.subjects),
                figure(each.rho, two_places),
                figure(each.log10_p, p_value),
            ]
            for name, each in pair.correlations.items()
        ],
    )


def errors_table(pair: Pair, short: dict[str, str]) -> Table:
    kinds = {"False rejects": pair.false_rejects, "False accepts": pair.false_accepts}
    ratios = [
        f"{number(each.joint_ratio, 2)} times as likely to falsely {verb}"
        for verb, each in zip(("reject", "accept"), kinds.values(), strict=True)
        if each.joint_ratio is not None
    ]
    notes = ["Errors are counted at each audit's own threshold."]
    if ratios:
        notes.append(
            f"Both systems are {' and '.join(ratios)} the same subject as independent ones."
        )
    return Table(
        "Subjects with more than their share of errors",
        _overlap_headings(pair, short),
        [[name, *_overlap_cells(each)] for name, each in kinds.items()],
        [" ".join([*notes, *_shared_rejects(pair.false_rejects)])],
        expendable=[5],
    )


def _shared_rejects(rejects: ErrorOverlap) -> list[str]:
    if not (rejects.shared_errors and rejects.first_errors and rejects.second_errors):
        return []
    fewest, most = rejects.shared_errors
    count = f"{most:,}" if fewest == most else f"from {fewest:,} to {most:,}"
    return [
        f"If both made the same comparisons, {count} of their {rejects.first_errors:,} and "
        f"{rejects.second_errors:,} false rejects are the same ones."
    ]


def lasting_table(pair: Pair, most: int | None = None) -> Table:
    listed = pair.lasting[:most]
    note = "Errors are under the first system, then the second. Doves are left out."
    if len(listed) < pair.lasting_subjects:
        note += f" Of {pair.lasting_subjects:,} subjects, these {len(listed)} have most errors."
    return Table(
        "The same animal under both systems",
        ["Subject", "Animal", "False rejects", "False accepts"],
        [
            [
                identifier(each.subject_id),
                ", ".join(each.animals),
                *(
                    Cell(f"{first:,} and {second:,}", "number", first + second)
                    for first, second in (each.false_rejects, each.false_accepts)
                ),
            ]
            for each in listed
        ],
        [note],
        sortable=True,
    )
