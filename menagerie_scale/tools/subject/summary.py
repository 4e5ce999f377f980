"""One subject in plain words, for a terminal or a pipe."""

from collections.abc import Iterator
from typing import NamedTuple

from menagerie_scale.report.summary import passage, tabulated
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS
from menagerie_scale.report.wording.numbers import rate, share, threshold
from menagerie_scale.report.wording.watch_list import is_notable
from menagerie_scale.text import listing, plural
from menagerie_scale.tools.subject import tables
from menagerie_scale.tools.subject.result import Portrait, Standing

_FEW_SCORES = 5


class _Words(NamedTuple):
    kind: str
    whom: str
    high: str
    low: str
    error: str


_GENUINE = _Words("genuine", "themselves", "better", "worse", "reject")
_IMPOSTOR = _Words("impostor", "other people", "more closely", "less closely", "accept")


def styled_summary(portrait: Portrait) -> str:
    """With escape codes, which `click.echo` drops unless it writes to a terminal."""
    return "\n\n".join(filter(None, _blocks(portrait)))


def _blocks(portrait: Portrait) -> Iterator[str]:
    direction = "Higher" if portrait.polarity == "similarity" else "Lower"
    yield passage(
        f"Subject {portrait.subject_id}",
        [
            f"One of {plural(portrait.subjects, 'subject')}. {direction} scores mean more alike. "
            f"Errors are counted at the threshold {threshold(portrait.threshold, portrait.audit)}."
        ],
    )
    yield passage(headline(portrait), [*_names(portrait), _corner(portrait), _watched(portrait)])
    yield passage("Matching themselves", [_matching(portrait.roles["genuine"], _GENUINE)])
    yield passage("Matching others", [_matching(portrait.roles["impostor"], _IMPOSTOR)])
    yield tabulated(tables.scores_table(portrait))
    yield tabulated(tables.groups_table(portrait))
    yield tabulated(tables.pairs_table(portrait))
    yield tabulated(tables.comparisons_table(portrait))
    yield tabulated(tables.samples_table(portrait))
    yield passage("Findings that name them", [found.message for found in portrait.findings])


def headline(portrait: Portrait) -> str:
    genuine = portrait.roles["genuine"]
    if genuine.failures and not genuine.count:
        return "Every genuine comparison of this subject failed."
    if animals := [*portrait.named, *filter(None, [portrait.animal])]:
        return f"This subject is {listing([f'a {animal}' for animal in animals])}."
    return "This subject is none of the animals."


def _names(portrait: Portrait) -> Iterator[str]:
    persistent = portrait.named_whatever_the_sample
    for animal in (animal for animal in ROLE_ANIMALS if animal.singular in portrait.named):
        if persistent is None:
            cause = "The cause may be the person or their samples."
        elif animal.singular in persistent:
            cause = "It holds whatever the sample, so new samples alone may not help."
        else:
            cause = "It is not shown to hold from sample to sample, so new samples may help."
        yield f"{animal.name.title()} {animal.meaning}. A test named this subject as one. {cause}"


def _corner(portrait: Portrait) -> str:
    for animal in (animal for animal in CORNER_ANIMALS if animal.singular == portrait.animal):
        test = getattr(portrait.audit.quartiles, animal.name)
        return (
            f"{animal.name.title()} {animal.meaning}. That is a corner of the zoo plot, not a "
            f"test: it holds {test.observed:,} of {portrait.audit.quartiles.subjects:,} subjects."
        )
    if not (portrait.roles["genuine"].count and portrait.roles["impostor"].count):
        return "They have no place in the zoo plot, which needs both kinds of score."
    return (
        "" if portrait.named else "No test named them, and they are in no corner of the zoo plot."
    )


def _watched(portrait: Portrait) -> str:
    """Where errors are few the list is filled up with subjects who have none."""
    places = [
        f"number {place} among possible {name}"
        for name, place in portrait.watch_list.items()
        if not (name == "wolves" and portrait.audit.existence.pooled)
        and is_notable(getattr(portrait.audit.watch_list, name)[place - 1])
    ]
    return f"On the watch list, which is only a ranking, they are {listing(places)}." * bool(places)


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
    less, more = standing.others_less_alike or 0, standing.others_more_alike or 0
    if not standing.others:
        return ""
    if not (less or more):
        return f"They match {words.whom} just as everyone else does."
    how, passed = (words.high, less) if less >= more else (words.low, more)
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
