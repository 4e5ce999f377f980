"""One subject's scores, groups, suspect comparisons and worst samples, as tables."""

from menagerie_scale.analyses.suspects.result import LISTED
from menagerie_scale.report.wording.numbers import MISSING, rate, score, share
from menagerie_scale.report.wording.table import Cell, Table, figure, identifier, out_of
from menagerie_scale.text import listing
from menagerie_scale.tools.subject.result import SubjectFigures

_MOST_ROWS = 10
_ROLES = {"genuine": "Genuine", "as_reference": "As reference", "as_probe": "As probe"}
_POOLED_ROLES = {"genuine": "Genuine", "impostor": "Impostor"}
_SAMPLE_ROLES = {"goats": "Genuine", "lambs": "As reference", "wolves": "As probe"}
_POOLED_SAMPLE_ROLES = {"goats": "Genuine", "lambs": "Impostor"}


def _score(value: float | None, portrait: SubjectFigures) -> Cell:
    return Cell(score(value, portrait.audit), "number")


def _percentile(value: float | None) -> Cell:
    return Cell(MISSING if value is None else f"{value:.0f}", "number")


def _shortened(title: str, headings: list[str], rows: list[list[Cell]], note: str) -> Table:
    if len(rows) > _MOST_ROWS:
        note += f" --json lists {len(rows) - _MOST_ROWS} more."
    return Table(title, headings, rows[:_MOST_ROWS], [note])


def scores_table(portrait: SubjectFigures) -> Table:
    roles = _POOLED_ROLES if portrait.audit.existence.pooled else _ROLES
    rows = []
    for role, label in roles.items():
        standing = portrait.roles[role]
        above = None
        if standing.others and standing.others_less_alike is not None:
            above = standing.others_less_alike / standing.others
        rows.append(
            [
                Cell(label),
                figure(standing.count),
                _score(standing.mean, portrait),
                _score(standing.population_mean, portrait),
                _score(standing.min, portrait),
                _score(standing.max, portrait),
                figure(above, share),
                figure(standing.errors),
            ]
        )
    headings = ["", "Count", "Mean", "Everyone", "Lowest", "Highest", "Above", "Errors"]
    note = '"Above" is the share of the other subjects whose mean score is less alike.'
    return Table("Scores", headings, rows, [note], expendable=[4, 5])


def groups_table(portrait: SubjectFigures) -> Table:
    system = portrait.audit.system_threshold
    notes = [f"For everyone, the FNMR is {rate(system.fnmr)} and the FMR {rate(system.fmr)}."]
    notes += [
        f"Their {column} group has more than its share of {listing(list(each.over_represented))}."
        for column, each in portrait.groups.items()
        if each.over_represented
    ]
    if thin := [column for column, each in portrait.groups.items() if each.rates.thin]:
        notes.append(f"Their group by {listing(thin)} is too small for firm rates.")
    return Table(
        "Their groups",
        ["By", "Group", "Subjects", "FNMR", "FMR within"],
        [
            [
                identifier(column),
                identifier(each.group),
                figure(each.rates.subjects),
                figure(each.rates.fnmr, rate),
                figure(each.rates.fmr, rate),
            ]
            for column, each in portrait.groups.items()
        ],
        [" ".join(notes)],
    )


def pairs_table(portrait: SubjectFigures) -> Table:
    ranking = portrait.audit.analyses["suspects"].impostor_pairs
    rows = []
    for pair in portrait.suspect_pairs:
        place = figure(ranking.index(pair) + 1)
        other = pair.other_subject_id if pair.subject_id == portrait.subject_id else pair.subject_id
        rows.append(
            [place, _score(pair.score, portrait), figure(pair.false_matches), identifier(other)]
        )
    return _shortened(
        "Subjects who may be the same person",
        ["Place", "Best score", "False accepts", "With"],
        rows,
        f"From the audit's {LISTED} best-scoring impostor pairs: a ranking, not a test. Someone "
        "enrolled twice scores about as well with the other id as with their own.",
    )


def comparisons_table(portrait: SubjectFigures) -> Table:
    return _shortened(
        "Genuine comparisons that may be mislabelled",
        ["Score", "Rejected", "Probe sample", "Reference sample"],
        [
            [
                _score(each.score, portrait),
                Cell("yes" if each.rejected else "no"),
                identifier(each.probe_sample_id or MISSING),
                identifier(each.reference_sample_id or MISSING),
            ]
            for each in portrait.suspect_comparisons
        ],
        f"From the audit's {LISTED} worst genuine comparisons: a ranking, not a test.",
    )


def samples_table(portrait: SubjectFigures) -> Table:
    roles = _POOLED_SAMPLE_ROLES if portrait.audit.existence.pooled else _SAMPLE_ROLES
    return _shortened(
        "Their samples among the audit's worst",
        ["", "Errors", "Percentile", "Their others", "Sample"],
        [
            [
                Cell(label),
                out_of(each.errors, each.scores) if each.scores else Cell("failed", "number"),
                _percentile(each.mean_percentile),
                _percentile(each.others_mean_percentile),
                identifier(each.sample_id),
            ]
            for animal, label in roles.items()
            for each in portrait.worst_samples.get(animal, ())
        ],
        "Where their other scores are ordinary (a percentile near 50), the sample is to blame.",
    )
