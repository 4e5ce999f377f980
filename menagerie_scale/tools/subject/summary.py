"""One subject in plain words, for a terminal or a pipe."""

from collections.abc import Iterator
from typing import NamedTuple

from menagerie_scale.report.terminal import passage, tabulated
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS, distinct_roles
from menagerie_scale.report.wording.numbers import rate, share, threshold
from menagerie_scale.report.wording.watch_list import is_notable
from menagerie_scale.text import listing, plural
from menagerie_scale.tools.subject import tables
from menagerie_scale.tools.subject.result import Standing, SubjectFigures

_FEW_SCORES = 5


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
        passage(headline(portrait), [*_named(portrait), _corner(portrait), _watched(portrait)]),
        passage("Matching themselves", [_matching(portrait.roles["genuine"], _GENUINE)]),
        passage("Matching others", [_matching(portrait.roles["impostor"], _IMPOSTOR)]),
        tabulated(tables.scores_table(portrait)),
        tabulated(tables.groups_table(portrait)),
        tabulated(tables.pairs_table(portrait)),
        tabulated(tables.comparisons_table(portrait)),
        tabulated(tables.samples_table(portrait)),
        passage("Findings that name them", [found.message for found in portrait.findings]),
    ]
    return "\n\n".join(block for block in blocks if block)


def headline(portrait: SubjectFigures) -> str:
    genuine = portrait.roles["genuine"]
    if genuine.failures and not genuine.count:
        return "Every genuine comparison of this subject failed."
    animals = [f"a {animal}" for animal in (*portrait.named, portrait.animal) if animal]
    if animals:
        return f"This subject is {listing(animals)}."
    return "This subject is none of the animals."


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
    return text
