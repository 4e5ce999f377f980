"""Who fares worst in one audit, each statement with its evidence."""

from collections.abc import Iterator

from menagerie_scale.report.view import AuditData, Statement, anchor
from menagerie_scale.report.wording.animals import Animal, distinct_roles, role_tests
from menagerie_scale.report.wording.numbers import share
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.watch_list import WatchedSubject
from menagerie_scale.text import listing

_ENOUGH_SUBJECTS_FOR_A_TWENTIETH = 100
_CLEARLY = 1.2
"""The factor by which the worst subjects' share must pass what chance would give them."""


def worst_served(result: AuditData) -> list[Statement]:
    """Groups and conditions, and then single subjects."""
    of_analyses = [each for view in result.views() for each in view.worst_served()]
    return of_analyses + worst_subjects(result)


def worst_subjects(figures: Figures) -> list[Statement]:
    return [*_concentration(figures), *_worst_named(figures)]


def _concentration(figures: Figures) -> Iterator[Statement]:
    """Only beside a test that passed, since rare errors fall on few subjects by chance alone."""
    goats, lambs, wolves = (test.verdict == "present" for _, test in role_tests(figures))
    curves, rates = figures.concentration, figures.system_threshold
    sentences: list[str] = []
    for curve, errors, is_telling in (
        (curves.false_rejects, "false rejects", goats and not rates.fnmr_thin),
        (curves.false_accepts, "false accepts", (lambs or wolves) and not rates.fmr_thin),
    ):
        if not (is_telling and curve and curve.subjects >= _ENOUGH_SUBJECTS_FOR_A_TWENTIETH):
            continue
        worst, chance = curve.worst_5_percent, curve.chance_5_percent
        if chance and worst > _CLEARLY * chance:
            told = f"The worst 5% of subjects have {share(worst)} of {errors}"
            if sentences:
                told = f"For {errors}, that figure is {share(worst)}"
            sentences.append(f"{told} (chance: {share(chance)}).")
    if sentences:
        yield Statement(" ".join(sentences), anchor("Where errors fall"))


def first_named(figures: Figures, animal: Animal) -> WatchedSubject | None:
    """Return the subject with most errors, of those on the watch list whom a test names."""
    watched = getattr(figures.watch_list, animal.name)
    return next((subject for subject in watched if subject.named and subject.errors), None)


def _worst_named(figures: Figures) -> Iterator[Statement]:
    worst, ids = [], []
    for animal in distinct_roles(figures):
        if each := first_named(figures, animal):
            who = f"the {animal.singular} {quoted(each.subject_id)}"
            worst.append(f"{who} in {each.errors:,} of {each.scores:,}")
            ids.append(each.subject_id)
    if worst:
        text = f"The system errs for {listing(worst)} comparisons."
        yield Statement(text, anchor("Watch list"), ids)
