"""A comparison as tables, for the terminal and the report alike."""

import math
from functools import partial

from menagerie_scale.report.wording.animals import ANIMALS, CORNER_ANIMALS, name_cell
from menagerie_scale.report.wording.differences import differences_table
from menagerie_scale.report.wording.numbers import MISSING, interval, number, one_in, p_value, rate
from menagerie_scale.report.wording.table import Cell, Row, Table, figure, identifier, verdict_cell
from menagerie_scale.text import visible
from menagerie_scale.tools.compare.conclusion import span, two_places
from menagerie_scale.tools.compare.result import ComparisonFigures, Overlap, Pair

MEASURES = {
    "genuine_mean": "Mean genuine score",
    "impostor_mean": "Mean impostor score",
    "as_reference_mean": "Mean impostor score as the reference",
    "as_probe_mean": "Mean impostor score as the probe",
    "genuine_statistic": "Place across the zoo plot",
    "impostor_statistic": "Place up the zoo plot",
}
_RATE_NAMES = {
    "fmr_at_first_threshold": "FMR at the first's threshold",
    "fnmr_at_first_threshold": "FNMR at the first's threshold",
}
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
    rows: list[Row] = [
        {
            "": identifier(name),
            "Scores": system.polarity,
            "Subjects": figure(system.subjects),
            "Genuine": figure(system.genuine),
            "Impostor": figure(system.impostor),
            "EER": figure(system.eer, rate),
            "95% interval": Cell(interval(system.eer_interval), "number"),
            "Threshold": figure(system.threshold, partial(number, digits=5)),
            "FMR": figure(system.fmr, rate),
            "FNMR": figure(system.fnmr_with_failures, rate),
        }
        for name, system in zip(full_names(comparison), comparison.systems, strict=True)
    ]
    note = "The equal error rate (EER) is one point of a curve. Alone, it does not rank systems."
    return Table(
        "Systems",
        rows,
        [note],
        expendable=["Scores", "Genuine", "Impostor", "Subjects", "Threshold", "FMR", "FNMR"],
    )


def verdicts_table(comparison: ComparisonFigures) -> Table:
    short = short_names(comparison)
    rows: list[Row] = [{"": name_cell(animal), "Who": animal.trait} for animal in ANIMALS]
    for row, animal in zip(rows, ANIMALS, strict=True):
        for system in comparison.systems:
            row[system.name, short[system.name]] = verdict_cell(system.verdicts[animal.name])
    return Table("Each audit's own verdicts", rows, expendable=["Who"])


def fnmr_table(comparison: ComparisonFigures) -> Table:
    short = short_names(comparison)
    intervals = {name: (f"around {name}", "95% interval") for name in short}
    targets = max((system.det.target_fmr for system in comparison.systems), key=len)

    def better(target: float) -> str:
        for each in comparison.ranges:
            if each.lowest_fmr <= target <= each.highest_fmr and each.better is not None:
                return short[each.better]
        return "not shown"

    rows = []
    for place, target in enumerate(targets):
        if not round(math.log10(target), 6).is_integer():
            continue
        row: Row = {"FMR": one_in(target)}
        for system in comparison.systems:
            name, det = system.name, system.det
            fnmr, ends = None, MISSING
            if place < len(det.fnmr):
                fnmr, ends = det.fnmr[place], interval((det.fnmr_low[place], det.fnmr_high[place]))
            row[name, short[name]] = figure(fnmr, rate)
            row[intervals[name]] = Cell(ends, "number")
        row["Better" if len(short) == 2 else "Best"] = better(target)
        rows.append(row)
    note = "On shared subjects, one can be shown to be better though the intervals overlap."
    title = "Genuine comparisons rejected (FNMR), by impostors accepted (FMR)"
    return Table(title, rows, [note], expendable=list(reversed(intervals.values())))


def rates_table(pair: Pair, short: dict[str, str]) -> Table:
    rates = {_RATE_NAMES.get(key, key.upper()): each for key, each in pair.differences.items()}
    note = "The verdict is on the second. The 95% intervals hold together."
    if "FMR" in rates:
        note += " The FMR and FNMR are at each audit's own threshold, unless the row says."
    elif len(rates) == 1:
        note += (
            " The second's curve does not reach the first's threshold. If their scores are on one "
            "scale, audit the second with --baseline to see its rates there."
        )
    return differences_table("Differences", rates, (short[pair.first], short[pair.second]), note)


def ranges_table(comparison: ComparisonFigures) -> Table:
    short = short_names(comparison)
    rows: list[Row] = [
        {"Better": short[name], "Than": short[other], "At these FMRs": ", ".join(spans)}
        for pair in comparison.pairs
        for name, other in ((pair.first, pair.second), (pair.second, pair.first))
        if (spans := [span(each) for each in reversed(pair.ranges) if each.better == name])
    ]
    return Table("Where one system is shown to be better than another", rows)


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
    rows: list[Row] = [{"": name} for name in names]
    for row, counts in zip(rows, corners.table, strict=True):
        row.update((name.text, figure(count)) for name, count in zip(names, counts, strict=True))
    title = f"Corners under {short[pair.first]} (rows) and {short[pair.second]} (columns)"
    return Table(title, rows if corners.subjects else [], [note])


def _overlap_cells(overlap: Overlap, pair: Pair, short: dict[str, str]) -> Row:
    return {
        ("first", short[pair.first]): figure(overlap.first),
        ("second", short[pair.second]): figure(overlap.second),
        "Both": figure(overlap.both),
        "Chance": figure(overlap.expected, lambda expected: number(expected, 2)),
        "p": figure(overlap.log10_p, p_value),
        "Overlap": Cell(overlap.verdict, "verdict"),
    }


def animals_table(pair: Pair, short: dict[str, str]) -> Table:
    rows: list[Row] = [
        {"": name_cell(animal), **_overlap_cells(pair.animals[animal.name], pair, short)}
        for animal in ANIMALS
    ]
    note = "Goats, lambs and wolves are those whom each audit named one by one."
    return Table("Subjects who are each animal", rows, [note], expendable=["p"])


def correlations_table(pair: Pair) -> Table:
    rows: list[Row] = [
        {
            "Subjects ranked by": MEASURES[name],
            "Subjects": figure(each.subjects),
            "Spearman": figure(each.rho, two_places),
            "p": figure(each.log10_p, p_value),
        }
        for name, each in pair.correlations.items()
    ]
    return Table("Rank correlation between the two systems", rows)


def errors_table(pair: Pair, short: dict[str, str]) -> Table:
    rejects = pair.false_rejects
    rows: list[Row] = []
    ratios = []
    for verb, overlap in (("reject", rejects), ("accept", pair.false_accepts)):
        rows.append({"": f"False {verb}s", **_overlap_cells(overlap, pair, short)})
        if overlap.joint_ratio is not None:
            ratios.append(f"{number(overlap.joint_ratio, 2)} times as likely to falsely {verb}")
    note = "Errors are counted at each audit's own threshold."
    if ratios:
        note += f" Both systems are {' and '.join(ratios)} the same subject as independent ones."
    if rejects.shared_errors and rejects.first_errors and rejects.second_errors:
        fewest, most = rejects.shared_errors
        count = f"{most:,}" if fewest == most else f"from {fewest:,} to {most:,}"
        note += (
            f" If both made the same comparisons, {count} of their {rejects.first_errors:,} and "
            f"{rejects.second_errors:,} false rejects are the same ones."
        )
    return Table("Subjects with more than their share of errors", rows, [note], expendable=["p"])


def lasting_table(pair: Pair, most: int | None = None) -> Table:
    def both(first: int, second: int) -> Cell:
        return Cell(f"{first:,} and {second:,}", "number", first + second)

    rows: list[Row] = [
        {
            "Subject": identifier(each.subject_id),
            "Animal": ", ".join(each.animals),
            "False rejects": both(*each.false_rejects),
            "False accepts": both(*each.false_accepts),
        }
        for each in pair.lasting[:most]
    ]
    note = "Errors are under the first system, then the second. Doves are left out."
    if len(rows) < pair.lasting_subjects:
        note += f" Of {pair.lasting_subjects:,} subjects, these {len(rows)} have most errors."
    return Table("The same animal under both systems", rows, [note], sortable=True)
