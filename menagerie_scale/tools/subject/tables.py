"""One subject's scores, groups, suspect comparisons and worst samples, as tables."""

from menagerie_scale.analyses.suspects.result import LISTED
from menagerie_scale.report.wording.numbers import MISSING, rate, score, share
from menagerie_scale.report.wording.table import Cell, Table, figure, identifier
from menagerie_scale.text import listing
from menagerie_scale.tools.subject.result import Portrait, Standing

_MOST_ROWS = 10
_ROLES = {"genuine": "Genuine", "as_reference": "As reference", "as_probe": "As probe"}
_POOLED_ROLES = {"genuine": "Genuine", "impostor": "Impostor"}
_SAMPLE_ROLES = {"goats": "Genuine", "lambs": "As reference", "wolves": "As probe"}


def _score(value: float | None, portrait: Portrait) -> Cell:
    return Cell(score(value, portrait.audit), "number")


def _shortened(title: str, headings: list[str], rows: list[list[Cell | str]], note: str) -> Table:
    more = [f"--json lists {len(rows) - _MOST_ROWS} more."] * (len(rows) > _MOST_ROWS)
    return Table(title, headings, rows[:_MOST_ROWS], [" ".join([note, *more])])


def _above(standing: Standing) -> float | None:
    less, others = standing.others_less_alike, standing.others
    return less / others if less is not None and others else None


def scores_table(portrait: Portrait) -> Table:
    roles = _POOLED_ROLES if portrait.audit.existence.pooled else _ROLES
    return Table(
        "Scores",
        ["", "Count", "Mean", "Everyone", "Lowest", "Highest", "Above", "Errors"],
        [
            [
                label,
                figure(standing.count),
                *(
                    _score(value, portrait)
                    for value in (
                        standing.mean,
                        standing.population_mean,
                        standing.min,
                        standing.max,
                    )
                ),
                figure(_above(standing), share),
                figure(standing.errors),
            ]
            for role, label in roles.items()
            for standing in [portrait.roles[role]]
        ],
        ['"Above" is the share of the other subjects whose mean score is less alike.'],
        expendable=[4, 5],
    )


def groups_table(portrait: Portrait) -> Table:
    system, groups = portrait.audit.system_threshold, portrait.groups
    notes = [f"For everyone, the FNMR is {rate(system.fnmr)} and the FMR {rate(system.fmr)}."]
    notes += [
        f"Their {column} group has more than its share of {listing(list(each.over_represented))}."
        for column, each in groups.items()
        if each.over_represented
    ]
    if thin := [column for column, each in groups.items() if each.rates.thin]:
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
            for column, each in groups.items()
        ],
        [" ".join(notes)],
    )


def pairs_table(portrait: Portrait) -> Table:
    ranking = portrait.audit.suspects.impostor_pairs
    return _shortened(
        "Subjects who may be the same person",
        ["Place", "Best score", "False accepts", "With"],
        [
            [
                figure(ranking.index(pair) + 1),
                _score(pair.score, portrait),
                figure(pair.false_matches),
                identifier(*{pair.subject_id, pair.other_subject_id} - {portrait.subject_id}),
            ]
            for pair in portrait.suspect_pairs
        ],
        f"From the audit's {LISTED} best-scoring impostor pairs: a ranking, not a test. Someone "
        "enrolled twice scores about as well with the other id as with their own.",
    )


def comparisons_table(portrait: Portrait) -> Table:
    return _shortened(
        "Genuine comparisons that may be mislabelled",
        ["Score", "Rejected", "Probe sample", "Reference sample"],
        [
            [
                _score(each.score, portrait),
                "yes" if each.rejected else "no",
                identifier(each.probe_sample_id or MISSING),
                identifier(each.reference_sample_id or MISSING),
            ]
            for each in portrait.suspect_comparisons
        ],
        f"From the audit's {LISTED} worst genuine comparisons: a ranking, not a test.",
    )


def samples_table(portrait: Portrait) -> Table:
    roles = _SAMPLE_ROLES
    if portrait.audit.existence.pooled:
        roles = {"goats": "Genuine", "lambs": "Impostor"}
    return _shortened(
        "Their samples among the audit's worst",
        ["", "Errors", "Percentile", "Their others", "Sample"],
        [
            [
                label,
                Cell(f"{each.errors:,} of {each.scores:,}" if each.scores else "failed", "number"),
                *(
                    Cell(MISSING if value is None else f"{value:.0f}", "number")
                    for value in (each.mean_percentile, each.others_mean_percentile)
                ),
                identifier(each.sample_id),
            ]
            for animal, label in roles.items()
            for each in portrait.worst_samples.get(animal, ())
        ],
        "Where their other scores are ordinary (a percentile near 50), the sample is to blame.",
    )
