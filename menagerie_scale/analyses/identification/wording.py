"""The figures of identification, in words and tables."""

import math
from collections.abc import Sequence

from menagerie_scale.analyses.identification.result import (
    AnimalTest,
    Identification,
    Menagerie,
    Projection,
    SearchRates,
    main_point,
)
from menagerie_scale.report.wording.numbers import (
    MISSING,
    interval,
    number,
    p_value,
    rate,
    roughly,
    share,
)
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.report.wording.table import Cell, Row, Table, figure, subject_cell
from menagerie_scale.stats.intervals import ENOUGH_ERRORS, Interval
from menagerie_scale.text import listing, plural

_ANIMALS = {
    "lambs": ("draw false candidates", "Returned for others"),
    "wolves": ("make false candidates", "Others returned"),
    "goats": ("are missed", "Misses"),
}


def score(value: float | None) -> str:
    if value is None:
        return MISSING
    # A threshold just past a tie must not be rounded back onto it.
    text = f"{value:.0f}" if 1e7 <= abs(value) < 1e15 else f"{value:.7g}"
    is_past_a_tie = value != float(text) == math.nextafter(value, float(text))
    return repr(value) if is_past_a_tie else text


def searches(count: int) -> str:
    return f"{count:,} search{'' if count == 1 else 'es'}"


def scope(found: Identification) -> str:
    gallery = f"a gallery of {plural(found.gallery_size or 0, 'subject')}"
    rows = {
        "whole": f"Whole scores against {gallery}.",
        "top-k": f"Each search's best {found.list_length} candidates from {gallery}.",
        "floor": f"The candidates that reach some score, from {gallery}.",
        "partial": "Each probe is searched only among the subjects that it was compared with.",
    }
    mated, unmated = found.mated_searches, found.unmated_searches
    text = f"{rows[found.kind]} Of the searches, {mated:,} are mated and {unmated:,} unmated."
    if found.failed_searches:
        text += f" {found.failed_searches:,} returned nobody: the mated among them are misses."
    if found.mates_withheld:
        text += " The FPIR is that of every search with its mate withheld from the gallery."
    return text


def headline(found: Identification) -> str:
    point = main_point(found.at_threshold, found.operating_points)
    # Where ties at the best score leave no useful threshold, as among ranks, the CMC says more.
    if point and point.target_fpir and point.fnir == 1 and found.cmc:
        point = None
    if point and point.fnir is not None and point.fpir is not None:
        return f"{rate(point.fnir)} of mates are missed at an FPIR of {rate(point.fpir)}."
    if found.cmc:
        return f"The mate comes first in {rate(found.cmc[0])} of mated searches."
    if point and point.fpir is not None:
        return f"{rate(point.fpir)} of unmated searches return someone."
    if point and point.fnir is not None:
        return f"{rate(point.fnir)} of mates are missed."
    return "The searches are too few for an error rate."


def ranks_text(found: Identification) -> str:
    if not found.cmc:
        return ""
    known = found.cmc_intervals or [(1, None)]  # A folder of the first release has no intervals.
    parts = [
        f"{'first' if rank == 1 else f'within the top {rank}'} in {rate(found.cmc[rank - 1])}"
        + (f" ({interval(ends)})" if ends else "")
        for rank, ends in known
    ]
    return f"The mate comes {listing(parts)} of mated searches."


def _range(ends: Interval | None) -> Cell:
    return Cell(interval(ends) if ends else MISSING, "number")


def _at_least(text: str, is_lower_bound: bool) -> Cell:
    return Cell(f">={text}" if is_lower_bound else text, "number")


def rate_cells(point: SearchRates) -> Row:
    return {
        "FPIR": figure(point.fpir, rate),
        ("fpir", "95% interval"): _range(point.fpir_interval),
        "FNIR": figure(point.fnir, rate),
        ("fnir", "95% interval"): _range(point.fnir_interval),
        "Selectivity": _at_least(number(point.selectivity), point.selectivity_is_lower_bound),
    }


def rates_table(found: Identification) -> Table:
    rows: list[Row] = [
        {
            "Target": rate(point.target_fpir, 1) if point.target_fpir else "given",
            "Threshold": figure(point.threshold, score),
            **rate_cells(point),
        }
        for point in filter(None, [found.at_threshold, *found.operating_points])
    ]
    note = (
        "FPIR: searches without a mate that return someone. Selectivity: their false candidates, "
        f"a search. FNIR: mates below the threshold, or outside the top {found.top}."
    )
    return Table("Error rates", rows, [note], expendable=["Target", ("fpir", "95% interval")])


def _projected_fpir(projection: Projection) -> Cell:
    if not projection.is_exact and (projection.fpir or 0) > 0.999:
        return Cell(">99.9%", "number")
    return _at_least(rate(projection.fpir), projection.is_lower_bound and not projection.is_exact)


def gallery_table(projections: Sequence[Projection]) -> Table:
    rows: list[Row] = [
        {
            "Gallery": figure(each.gallery_size),
            "FPIR": _projected_fpir(each),
            ("fpir", "95% interval"): _range(each.fpir_interval),
            "False candidates": _at_least(number(each.selectivity), each.is_lower_bound),
            ("candidates", "95% interval"): Cell(
                " to ".join(number(end, 2) for end in each.selectivity_interval), "number"
            ),
            "Basis": "exact" if each.is_exact else "projected",
        }
        for each in projections
    ]
    at = score(projections[0].threshold) if projections else ""
    notes = ["False candidates are those that an operator would face in each search."]
    notes += dict.fromkeys(each.reason for each in projections if each.reason)
    title = f"Other sizes of gallery, at the threshold {at}"
    return Table(title, rows, notes, expendable=["Basis", ("candidates", "95% interval")])


def targets_table(projections: Sequence[Projection], *, is_short: bool = False) -> Table:
    """A short table ends, for each size, at the first target that the trial cannot show."""
    rows: list[Row] = [
        {
            "Gallery": figure(each.gallery_size),
            "Target FPIR": figure(target.target_fpir, lambda value: rate(value, 1)),
            "Threshold": Cell(
                "not shown" if target.threshold is None else score(target.threshold), "number"
            ),
            "FNIR": figure(target.fnir, rate),
            "Comparisons needed": figure(target.comparisons_needed, roughly),
        }
        for each in projections
        for at, target in enumerate(each.targets)
        if not (is_short and at and each.targets[at - 1].threshold is None)
    ]
    note = (
        f"To show a threshold, a trial needs {ENOUGH_ERRORS} false candidates above it. That takes "
        "so many comparisons: its searches without a mate, times the size of its gallery."
    )
    return Table("Thresholds for a larger gallery", rows, [note])


def animal_tests(menagerie: Menagerie | None) -> dict[str, AnimalTest]:
    return {name: getattr(menagerie, name) for name in _ANIMALS} if menagerie else {}


def animals_table(menagerie: Menagerie | None) -> Table:
    tests = animal_tests(menagerie)
    rows: list[Row] = [
        {
            "Animal": Cell(name.title(), name),
            "Subjects who": _ANIMALS[name][0],
            "Verdict": Cell(test.verdict, "verdict"),
            "p": figure(test.log10_p, p_value),
            "Named": figure(test.named),
            "Their errors": figure(test.share if test.named else None, share),
            "Threshold": figure(test.threshold, score),
        }
        for name, test in tests.items()
    ]
    notes = [f"{name.title()}: {test.reason}" for name, test in tests.items() if test.reason]
    if menagerie and menagerie.never_found:
        notes.append(
            f"Missed in all of their several searches: {plural(menagerie.never_found, 'subject')}, "
            f"where chance would give {number(menagerie.never_found_by_chance, 2)}."
        )
    return Table("The menagerie of the gallery", rows, notes, expendable=["p", "Subjects who"])


def named_table(name: str, test: AnimalTest) -> Table:
    rows: list[Row] = [
        {
            "Subject": subject_cell(each.subject_id),
            _ANIMALS[name][1]: figure(each.count),
            "By chance": figure(each.expected, number),
            "p": figure(each.log10_p, p_value),
        }
        for each in test.worst
    ]
    notes = [f"The worst {len(rows)} of {test.named:,}."] if test.named > len(rows) else []
    return Table(name.title(), rows, notes, sortable=True)


def pairs_table(menagerie: Menagerie | None, most: int | None = None) -> Table:
    rows: list[Row] = [
        {
            "Subject": subject_cell(pair.subject_ids[0]),
            "and": subject_cell(pair.subject_ids[1]),
            "Best score": figure(pair.score, score),
            "Searches": figure(pair.searches),
        }
        for pair in (menagerie.same_person[:most] if menagerie else ())
    ]
    note = (
        f"{plural(menagerie.same_person_pairs if menagerie else 0, 'pair')} of ids scored like "
        "mates, far beyond the other false candidates. Check them, and give --merge A=B."
    )
    return Table("Probably one person", rows, [note])


def worst_text(menagerie: Menagerie | None) -> list[str]:
    texts = []
    for name, test in animal_tests(menagerie).items():
        if named := [f"{quoted(each.subject_id)} ({each.count:,})" for each in test.worst[:3]]:
            texts.append(f"The worst {name}: {listing(named)}.")
    return texts
