"""One subject in plain words, for a terminal or a pipe."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from menagerie_scale.analyses.suspects.result import LISTED
from menagerie_scale.report.terminal import passage, tabulated
from menagerie_scale.report.wording.animals import (
    CORNER_ANIMALS,
    HALF_EACH,
    ROLE_ANIMALS,
    distinct_roles,
)
from menagerie_scale.report.wording.numbers import MISSING, number, rate, share, threshold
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
from menagerie_scale.report.wording.watch_list import is_notable
from menagerie_scale.text import listing, plural
from menagerie_scale.tools.subject.result import Standing, SubjectFigures

_FEW_SCORES = 5
_MOST_ROWS = 10
_ROLES = {"genuine": "Genuine", "as_reference": "As reference", "as_probe": "As probe"}
_POOLED_ROLES = {"genuine": "Genuine", "impostor": "Impostor"}
_SAMPLE_ROLES = {"goats": "Genuine", "lambs": "As reference", "wolves": "As probe"}
_POOLED_SAMPLE_ROLES = {"goats": "Genuine", "lambs": "Impostor"}


class _Words(NamedTuple):
    """What differs between the sentences on genuine scores and those on impostor scores."""

    kind: str
    whom: str
    more_alike: str
    less_alike: str
    error: str


_GENUINE = _Words("genuine", "themselves", "better", "worse", "reject")
_IMPOSTOR = _Words("impostor", "other people", "more closely", "less closely", "accept")


def styled_summary(portrait: SubjectFigures) -> str:
    """The summary with escape codes, which `click.echo` drops unless it writes to a terminal."""
    direction = "Higher" if portrait.polarity == "similarity" else "Lower"
    introduction = (
        f"One of {plural(portrait.subjects, 'subject')}. {direction} scores mean more alike. "
        f"Errors are counted at the threshold {threshold(portrait.threshold, portrait.audit)}."
    )
    blocks = [
        passage(f"Subject {portrait.subject_id}", [introduction]),
        passage(
            headline(portrait),
            [
                _by_chance(portrait),
                _animals(portrait),
                *_named(portrait),
                *_untested(portrait),
                _corner(portrait),
                _watched(portrait),
            ],
        ),
        passage("Matching themselves", [_matching(portrait.roles["genuine"], _GENUINE)]),
        passage("Matching others", [_matching(portrait.roles["impostor"], _IMPOSTOR)]),
        tabulated(_scores_table(portrait)),
        tabulated(_confusions_table(portrait)),
        tabulated(_groups_table(portrait)),
        tabulated(_pairs_table(portrait)),
        tabulated(_comparisons_table(portrait)),
        tabulated(_samples_table(portrait)),
        passage("Findings that name them", [found.message for found in portrait.findings]),
        passage("Their errors", [_how_to_list_errors(portrait)]),
    ]
    return "\n\n".join(block for block in blocks if block)


def headline(portrait: SubjectFigures) -> str:
    genuine = portrait.roles["genuine"]
    if genuine.failures and not genuine.count:
        return "Every genuine comparison of this subject failed."
    rejects = _error_count(genuine, _GENUINE)
    accepts = _error_count(portrait.roles["impostor"], _IMPOSTOR)
    if (portrait.roles["impostor"].error_share or 0) > (genuine.error_share or 0):
        return f"This subject has {accepts} and {rejects}."
    return f"This subject has {rejects} and {accepts}."


def _error_count(standing: Standing, words: _Words) -> str:
    if not standing.count:
        return f"no {words.kind} score"
    if not standing.errors:
        return f"no false {words.error}s"
    text = plural(standing.errors, f"false {words.error}")
    rivals = standing.others_with_more_errors + standing.others_with_as_many_errors
    return f"{text} (the most of all)" if standing.others and not rivals else text


def _by_chance(portrait: SubjectFigures) -> str:
    genuine, impostor = portrait.roles["genuine"], portrait.roles["impostor"]
    expected = [
        f"{number(standing.count * standing.population_error_rate, 2)} false {words.error}s"
        for standing, words in ((genuine, _GENUINE), (impostor, _IMPOSTOR))
        if standing.errors
    ]
    return f"At everyone's rates they would have about {listing(expected)}." if expected else ""


def _animals(portrait: SubjectFigures) -> str:
    animals = [f"a {animal}" for animal in (*portrait.named, portrait.animal) if animal]
    return f"This subject is {listing(animals)}." if animals else ""


def _untested(portrait: SubjectFigures) -> Iterator[str]:
    """Not being named clears no one whom the test could hardly have named."""
    roles = {"goat": "genuine", "lamb": "as_reference", "wolf": "as_probe"}
    for animal in distinct_roles(portrait.audit):
        standing = portrait.roles[roles[animal.singular]]
        if animal.singular in portrait.named or standing.mean_percentile is None:
            continue
        if standing.partners is None:
            evidence, is_poor = standing.count, standing.mean_percentile < 25
            few = f"genuine scores ({evidence:,})"
        else:
            evidence, is_poor = standing.partners, standing.mean_percentile > 75
            few = f"partners (about {evidence})"
        if is_poor:
            yield (
                f"They score like a {animal.singular}, but have too few {few} for the test to "
                "tell that from chance."
            )
        elif evidence < _FEW_SCORES:
            yield f"They have too few {few} to test whether they are a {animal.singular}."


def _named(portrait: SubjectFigures) -> Iterator[str]:
    persistent = portrait.named_whatever_the_sample
    for animal in ROLE_ANIMALS:
        if animal.singular not in portrait.named:
            continue
        if persistent is None:
            cause = "The cause may be the person or their samples."
        elif animal.singular in persistent:
            cause = "It holds whatever the sample, so new samples alone may not help."
        else:
            cause = "It is not shown to hold from sample to sample, so new samples may help."
        yield f"{animal.name.title()} {animal.meaning}. A test named this subject as one. {cause}"


def _corner(portrait: SubjectFigures) -> str:
    if portrait.animal:
        animal = next(each for each in CORNER_ANIMALS if each.singular == portrait.animal)
        test = getattr(portrait.audit.quartiles, animal.name)
        return (
            f"{animal.name.title()} {animal.meaning}. That is a corner of the zoo plot, not a "
            f"test: it holds {test.observed:,} of {portrait.audit.quartiles.subjects:,} subjects."
        )
    if not (portrait.roles["genuine"].count and portrait.roles["impostor"].count):
        return "They have no place in the zoo plot, which needs both kinds of score."
    if portrait.named:
        return ""
    return "No test named them, and they are in no corner of the zoo plot."


def _watched(portrait: SubjectFigures) -> str:
    audit = portrait.audit
    lists = [animal.name for animal in distinct_roles(audit)]
    # Where errors are few, a list is filled up with subjects who are not worth a mention.
    places = [
        f"number {place} among possible {name}"
        for name, place in portrait.watch_list.items()
        if name in lists and is_notable(getattr(audit.watch_list, name)[place - 1])
    ]
    if not places:
        return ""
    return f"On the watch list, which is only a ranking, they are {listing(places)}."


def _matching(standing: Standing, words: _Words) -> str:
    sentences = [f"They have no {words.kind} score."]
    if standing.count:
        sentences = [_rank(standing, words), _errors(standing, words)]
    if standing.failures:
        sentences.append(f"{plural(standing.failures, f'{words.kind} comparison')} failed.")
    if 0 < standing.count < _FEW_SCORES:
        sentences.append("So few scores say little of a person.")
    return " ".join(filter(None, sentences))


def _rank(standing: Standing, words: _Words) -> str:
    if not standing.others:
        return ""
    less, more = standing.others_less_alike or 0, standing.others_more_alike or 0
    if not (less or more):
        return f"They match {words.whom} just as everyone else does."
    how, passed = (words.more_alike, less) if less >= more else (words.less_alike, more)
    part = "all" if passed == standing.others else f"{share(passed / standing.others)} of"
    return f"They match {words.whom} {how} than {part} the other subjects do."


def _errors(standing: Standing, words: _Words) -> str:
    text = (
        f"The system wrongly {words.error}ed {standing.errors:,} of their "
        f"{plural(standing.count, f'{words.kind} comparison')} ({rate(standing.error_rate)}), "
        f"against {rate(standing.population_error_rate)} for everyone."
    )
    if standing.errors:
        text += f" Their part of all false {words.error}s is {share(standing.error_share)}."
        if words is _IMPOSTOR:
            text += f" {HALF_EACH}"
    return text


def _shortened(title: str, rows: list[Row], note: str) -> Table:
    if len(rows) > _MOST_ROWS:
        note += f" --json lists {len(rows) - _MOST_ROWS} more."
    return Table(title, rows[:_MOST_ROWS], [note])


def _scores_table(portrait: SubjectFigures) -> Table:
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


def _confusions_table(portrait: SubjectFigures) -> Table:
    errors = portrait.roles["impostor"].errors
    rows: list[Row] = [
        {
            "False accepts": out_of(each.false_matches, errors),
            "Best score": score_cell(each.score, portrait.audit),
            "With": identifier(each.subject_id),
        }
        for each in portrait.confusions
    ]
    return Table("Most often confused with", rows)


def _how_to_list_errors(portrait: SubjectFigures) -> str:
    if not any(standing.errors for standing in portrait.roles.values()):
        return ""
    return f"`menagerie errors DIR --subject {shlex.quote(portrait.subject_id)}` lists them."


def _groups_table(portrait: SubjectFigures) -> Table:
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


def _pairs_table(portrait: SubjectFigures) -> Table:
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


def _comparisons_table(portrait: SubjectFigures) -> Table:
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


def _samples_table(portrait: SubjectFigures) -> Table:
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
