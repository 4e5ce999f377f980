"""One subject's scores, groups, suspect comparisons and worst samples, as tables."""

from menagerie_scale.analyses.suspects.result import LISTED
from menagerie_scale.report.wording.numbers import MISSING, rate, share
from menagerie_scale.report.wording.table import (
    Cell,
    Row,
    Table,
    figure,
    identifier,
    out_of,
    percentile_cell,
    score_cell,
)
from menagerie_scale.text import listing
from menagerie_scale.tools.subject.result import SubjectFigures

_MOST_ROWS = 10
_ROLES = {"genuine": "Genuine", "as_reference": "As reference", "as_probe": "As probe"}
_POOLED_ROLES = {"genuine": "Genuine", "impostor": "Impostor"}
_SAMPLE_ROLES = {"goats": "Genuine", "lambs": "As reference", "wolves": "As probe"}
_POOLED_SAMPLE_ROLES = {"goats": "Genuine", "lambs": "Impostor"}


def _shortened(title: str, rows: list[Row], note: str) -> Table:
    if len(rows) > _MOST_ROWS:
        note += f" --json lists {len(rows) - _MOST_ROWS} more."
    return Table(title, rows[:_MOST_ROWS], [note])


def scores_table(portrait: SubjectFigures) -> Table:
    roles = _POOLED_ROLES if portrait.audit.existence.pooled else _ROLES
    rows = []
    for role, label in roles.items():
        standing = portrait.roles[role]
        above = None
        if standing.others and standing.others_less_alike is not None:
            above = standing.others_less_alike / standing.others
        row: Row = {
            "": label,
            "Count": figure(standing.count),
            "Mean": score_cell(standing.mean, portrait.audit),
            "Everyone": score_cell(standing.population_mean, portrait.audit),
            "Lowest": score_cell(standing.min, portrait.audit),
            "Highest": score_cell(standing.max, portrait.audit),
            "Above": figure(above, share),
            "Errors": figure(standing.errors),
        }
        rows.append(row)
    note = '"Above" is the share of the other subjects whose mean score is less alike.'
    return Table("Scores", rows, [note], expendable=["Lowest", "Highest"])


def groups_table(portrait: SubjectFigures) -> Table:
    system = portrait.audit.system_threshold
    note = f"For everyone, the FNMR is {rate(system.fnmr)} and the FMR {rate(system.fmr)}."
    rows = []
    for column, each in portrait.groups.items():
        row: Row = {
            "By": identifier(column),
            "Group": identifier(each.group),
            "Subjects": figure(each.rates.subjects),
            "FNMR": figure(each.rates.fnmr, rate),
            "FMR within": figure(each.rates.fmr, rate),
        }
        rows.append(row)
        if animals := list(each.over_represented):
            note += f" Their {column} group has more than its share of {listing(animals)}."
    if thin := [column for column, each in portrait.groups.items() if each.rates.thin]:
        note += f" Their group by {listing(thin)} is too small for firm rates."
    return Table("Their groups", rows, [note])


def pairs_table(portrait: SubjectFigures) -> Table:
    ranking = portrait.audit.analyses["suspects"].impostor_pairs
    rows = []
    for pair in portrait.suspect_pairs:
        other = pair.other_subject_id if pair.subject_id == portrait.subject_id else pair.subject_id
        row: Row = {
            "Place": figure(ranking.index(pair) + 1),
            "Best score": score_cell(pair.score, portrait.audit),
            "False accepts": figure(pair.false_matches),
            "With": identifier(other),
        }
        rows.append(row)
    note = (
        f"From the audit's {LISTED} best-scoring impostor pairs: a ranking, not a test. Someone "
        "enrolled twice scores about as well with the other id as with their own."
    )
    return _shortened("Subjects who may be the same person", rows, note)


def comparisons_table(portrait: SubjectFigures) -> Table:
    rows: list[Row] = [
        {
            "Score": score_cell(each.score, portrait.audit),
            "Rejected": "yes" if each.rejected else "no",
            "Probe sample": identifier(each.probe_sample_id or MISSING),
            "Reference sample": identifier(each.reference_sample_id or MISSING),
        }
        for each in portrait.suspect_comparisons
    ]
    note = f"From the audit's {LISTED} worst genuine comparisons: a ranking, not a test."
    return _shortened("Genuine comparisons that may be mislabelled", rows, note)


def samples_table(portrait: SubjectFigures) -> Table:
    roles = _POOLED_SAMPLE_ROLES if portrait.audit.existence.pooled else _SAMPLE_ROLES
    rows: list[Row] = [
        {
            "": label,
            "Errors": out_of(each.errors, each.scores) if each.scores else Cell("failed", "number"),
            "Percentile": percentile_cell(each.mean_percentile),
            "Their others": percentile_cell(each.others_mean_percentile),
            "Sample": identifier(each.sample_id),
        }
        for animal, label in roles.items()
        for each in portrait.worst_samples.get(animal, ())
    ]
    note = "Where their other scores are ordinary (a percentile near 50), the sample is to blame."
    return _shortened("Their samples among the audit's worst", rows, note)
