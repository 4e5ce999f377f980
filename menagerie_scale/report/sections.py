"""The report below the zoo plot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.options import flag_name
from menagerie_scale.report.plots.methods import Plots
from menagerie_scale.report.subject_columns import Leaders, as_numpy, slices, take
from menagerie_scale.report.view import AuditData, Place, Section, picture
from menagerie_scale.report.wording import animals, rates, watch_list
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS, Animal
from menagerie_scale.report.wording.numbers import rate
from menagerie_scale.report.wording.table import (
    Cell,
    Row,
    Table,
    figure,
    identifier,
    out_of,
    score_cell,
    subject_cell,
)
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import plural

_MOST_SOURCES = 200
_MOST_ROWS = 500


def sections(result: AuditData, plots: Plots) -> list[Section]:
    def of_analyses(place: Place) -> list[Section]:
        return [section for view in result.views(place) for section in view.sections(plots)]

    det = picture(plots.if_drawable("det"), "The trade-off (DET curve). Lower left is better.")
    concentration = picture(plots.if_drawable("concentration"), "Errors at the system threshold.")
    watched = [watch_list.watch_table(result, animal) for animal in animals.distinct_roles(result)]
    return [
        *of_analyses("outcome"),
        Section(
            "Error rates",
            "A stricter threshold admits fewer impostors and turns away more genuine users. "
            "The intervals allow for errors that cluster in a few subjects.",
            [det, rates.rates_table(result)],
        ),
        *of_analyses("rates"),
        Section(
            "Where errors fall",
            "Errors bunch up by chance too, above all when they are rare. Only the gap between a "
            "curve and its dotted line is due to the subjects or their samples.",
            [concentration, rates.concentration_table(result)],
        ),
        Section(
            "Named animals",
            "A goat, lamb or wolf is named only where a test shows that this subject, with these "
            "samples, scores worse than most. A corner is merely where a subject falls in the "
            "zoo plot.",
            [named_table(result)],
        ),
        Section("Watch list", watch_list.UNTESTED, watched),
        *of_analyses("animals"),
        *of_analyses("subjects"),
        Section(
            "Score distributions",
            "Errors arise where the two kinds of score overlap. The logarithmic scale shows the "
            "rare scores that cause them.",
            [
                picture(plots.distributions(), _histogram_caption(result)),
                rates.shape_table(result),
                rates.measures_table(result),
                rates.binomial_table(result),
            ],
        ),
        Section(
            "The tests",
            "Each verdict stands beside the test as Yager and Dunstone published it. The two can "
            "differ: the verdict also allows for unequal numbers of scores, pairs stored twice and "
            f"sparse trial lists. Both are at the {rate(result.alpha, 1)} level.",
            [animals.role_table(result), animals.corner_table(result), *animals.reasons(result)],
        ),
        Section("Method", "How to read the figures above, and where they come from.", _METHOD),
        _provenance(result),
    ]


def _histogram_caption(figures: Figures) -> str:
    histogram = figures.distributions.histogram
    beyond = sum(counts[0] + counts[-1] for counts in (histogram.genuine, histogram.impostor))
    caption = "Genuine and impostor scores, in equal bins."
    return caption + (f" Beyond the ends of the axis: {plural(beyond, 'score')}." if beyond else "")


def _provenance(result: AuditData) -> Section:
    provenance = result.provenance
    sources: list[Row] = [
        {
            "Name": identifier(source.name),
            "Bytes": "" if source.size is None else figure(source.size),
            "Comparisons": figure(source.rows),
        }
        for source in provenance.sources[:_MOST_SOURCES]
    ]
    options: list[Row] = [
        {"Option": identifier(flag_name(name)), "Value": identifier(_typed(value))}
        for name, value in provenance.options.items()
        if value is not None and value is not False and _typed(value)
    ]
    unlisted = len(provenance.sources) - _MOST_SOURCES
    notes = [f"audit.json lists {unlisted:,} more."] if unlisted > 0 else []
    return Section(
        "Provenance",
        f"Audited by menagerie-scale {provenance.version}. Every figure is also in audit.json.",
        [provenance.read_as, Table("Sources", sources, notes), Table("Options", options)],
    )


def _typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "yes" if value is True else str(value)


_METHOD = (
    "A comparison sets a probe against a reference. It is genuine when both come from one "
    "subject, and an impostor comparison otherwise. It is accepted when its score is at least as "
    "alike as the threshold. Failed comparisons are counted and set aside. Every rank, threshold "
    "and count is exact; only drawn curves are thinned.",
    "Goats, lambs and wolves are tested by ranking all scores of a kind and asking whether "
    "subjects' mean ranks differ by more than chance allows (Kruskal-Wallis): genuine scores for "
    "goats, impostor scores by reference for lambs and by probe for wolves. With many scores even "
    "a trifle passes such a test, so the effect size (the intraclass correlation of ranks) says "
    "how much it matters.",
    "Worms, doves, chameleons and phantoms are the subjects in the top or bottom quarter on both "
    "axes of the zoo plot. Were the axes unrelated, each corner would hold about one subject in "
    "sixteen. The verdict compares subjects who have similar numbers of scores, and is corrected "
    "for asking four questions at once.",
    '"Not found" is no proof that there is nothing to find: with few scores a test has little '
    "power. Nor does any verdict give a cause, which may lie in the person, the capture or the "
    "labels.",
    'The animals and the published tests are from N. Yager and T. Dunstone, "The Biometric '
    'Menagerie", IEEE Transactions on Pattern Analysis and Machine Intelligence 32(2), 2010.',
)


def named_table(result: AuditData) -> Table:
    worst, total = _worst_animals(result)
    ascending = np.sort(worst)
    records = dict(zip(ascending, take(result.subjects, ascending).to_pylist(), strict=True))
    prefixes = {"Named": ""}
    for view in result.views():
        prefixes |= view.animal_columns
    rows = [_named_row(records[row], prefixes, result) for row in worst]
    notes = []
    if total > _MOST_ROWS:
        notes = [f"These are the first {_MOST_ROWS} of {total:,}. subjects.parquet has all."]
    return Table("Named subjects first, then by share of the errors", rows, notes, sortable=True)


def _worst_animals(result: AuditData) -> tuple[NDArray[np.intp], int]:
    """The rows to show, and how many subjects are some animal."""
    rates, leaders, total = result.system_threshold, Leaders(_MOST_ROWS), 0
    for start, part in slices(result.subjects):
        named = np.any([as_numpy(part[animal.singular]) for animal in ROLE_ANIMALS], axis=0)
        rows = np.flatnonzero(named | as_numpy(part["animal"].is_valid()))
        rejects = as_numpy(part["genuine_errors"])[rows] / max(rates.false_non_matches, 1)
        # A false accept is counted for both of its subjects.
        accepts = as_numpy(part["impostor_errors"])[rows] / max(2 * rates.false_matches, 1)
        leaders.offer(start + rows, rejects + accepts + 2 * named[rows])
        total += len(rows)
    return leaders.rows, total


def _named_row(subject: dict[str, Any], prefixes: dict[str, str], result: AuditData) -> Row:
    row: Row = {"Subject": subject_cell(subject["subject_id"])}
    for heading, prefix in prefixes.items():
        row[heading] = _animals_cell([a for a in ROLE_ANIMALS if subject[prefix + a.singular]])
    row["Corner"] = _animals_cell([a for a in CORNER_ANIMALS if subject["animal"] == a.singular])
    for side, errors in (("genuine", "False rejects"), ("impostor", "False accepts")):
        row[f"Mean {side}"] = score_cell(subject[f"{side}_mean"], result)
        row[errors] = out_of(subject[f"{side}_errors"], subject[f"{side}_count"])
    return row


def _animals_cell(animals: list[Animal]) -> Cell:
    style = animals[0].name if animals else ""
    return Cell(", ".join(animal.singular for animal in animals), style)
