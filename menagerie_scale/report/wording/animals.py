"""The seven animals: what they mean, and what the tests said of them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import pyarrow.compute as pc

from menagerie_scale.report.view import AuditData
from menagerie_scale.report.wording.numbers import MISSING, brief_share, number, p_value
from menagerie_scale.report.wording.table import (
    Cell,
    Row,
    Table,
    figure,
    verdict_cell,
    verdict_words,
)
from menagerie_scale.stats.concentration import ErrorShare
from menagerie_scale.stats.existence import ExistenceTest
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.quartiles import QuartileTest
from menagerie_scale.text import listing


class Animal(NamedTuple):
    name: str
    singular: str
    """As the subject table has it."""
    trait: str
    meaning: str


ROLE_ANIMALS = (
    Animal("goats", "goat", "hard to match", "match themselves poorly, so they get rejected"),
    Animal("lambs", "lamb", "easy to imitate", "are matched too well by other people"),
    Animal("wolves", "wolf", "good imitators", "match other people too well"),
)
CORNER_ANIMALS = (
    Animal("worms", "worm", "worst both ways", "match themselves poorly and others well"),
    Animal("doves", "dove", "best both ways", "match themselves well and others poorly"),
    Animal("chameleons", "chameleon", "match everyone", "match everyone well, themselves included"),
    Animal("phantoms", "phantom", "match no one", "match no one well, not even themselves"),
)
ANIMALS = (*ROLE_ANIMALS, *CORNER_ANIMALS)

CORNERS_MEAN = (
    'A corner always has some subjects: "present" means more than chance would put there. '
    "For doves that is good news."
)
HALF_EACH = "In a share of false accepts, half of each error falls to each of its two subjects."
HOW_TO_READ = (
    'For goats, lambs and wolves, "present" means that scores depend on the subject or their '
    "samples; the effect is the share of the variation in scores that they explain. They are "
    f"counted only where a test names them one by one. {CORNERS_MEAN} {HALF_EACH} In brackets is "
    "their share of the comparisons, which errors that fell at random would give them. Subjects "
    "who are picked for their scores depart from it somewhat even by chance."
)
_ROLE_COLUMNS = (
    '"present": scores depend on the subject or their samples. Effect: the share of the variation '
    "that they explain. Named: subjects singled out by a test of their own. Paper, H: the test as "
    "published, which some designs mislead."
)


class AnimalRow(NamedTuple):
    name: str
    meaning: str
    verdict: str
    effect: str
    errors: ErrorShare


def role_tests(figures: Figures) -> list[tuple[Animal, ExistenceTest]]:
    return [(animal, getattr(figures.existence, animal.name)) for animal in ROLE_ANIMALS]


def corner_tests(figures: Figures) -> list[tuple[Animal, QuartileTest]]:
    return [(animal, getattr(figures.quartiles, animal.name)) for animal in CORNER_ANIMALS]


def all_tests(figures: Figures) -> list[tuple[Animal, ExistenceTest | QuartileTest]]:
    return [*role_tests(figures), *corner_tests(figures)]


def verdicts(figures: Figures) -> dict[str, str]:
    """By animal, in the words that are stored."""
    return {animal.name: test.verdict for animal, test in all_tests(figures)}


def distinct_roles(figures: Figures) -> tuple[Animal, ...]:
    """Where the roles are pooled, a list of wolves would repeat the lambs'."""
    return ROLE_ANIMALS[:2] if figures.existence.pooled else ROLE_ANIMALS


def variation(explained: float | None) -> str:
    """An estimate of a share of the variance, which near 0 may be negative."""
    return MISSING if explained is None else brief_share(max(explained, 0))


def _effect(test: ExistenceTest | QuartileTest) -> str:
    if test.verdict == "untestable":
        return MISSING
    if isinstance(test, ExistenceTest):
        return f"{variation(test.rank_icc)} of variation"
    return f"{test.observed / test.expected:.2f} \N{MULTIPLICATION SIGN} chance"


def _in_both_roles(result: AuditData, animal: Animal) -> ErrorShare:
    """The stored shares of lambs and wolves are of one role, unlike all the others."""

    def part(column: str) -> float | None:
        everyone = result.subjects[column]
        total = pc.sum(everyone).as_py()
        theirs = pc.sum(everyone.filter(result.subjects[animal.singular]), min_count=0).as_py()
        return theirs / total if total else None

    return replace(
        result.concentration.animals[animal.name],
        false_accepts=part("impostor_errors"),
        impostor_comparisons=part("impostor_count"),
    )


def animal_rows(figures: AuditData) -> list[AnimalRow]:
    shares = figures.concentration.animals | {
        animal.name: _in_both_roles(figures, animal) for animal in ROLE_ANIMALS[1:]
    }
    return [
        AnimalRow(
            animal.name,
            animal.meaning,
            verdict_words(test.verdict),
            _effect(test),
            shares[animal.name],
        )
        for animal, test in all_tests(figures)
    ]


def name_cell(animal: Animal) -> Cell:
    return Cell(animal.name.title(), animal.name)


def reasons(figures: Figures, verdict: str | None = None) -> list[str]:
    """Each test's reason, or those behind one verdict."""
    tests = all_tests(figures)
    return shared_reasons((a, test.reason) for a, test in tests if verdict in (None, test.verdict))


def shared_reasons(reasons: Iterable[tuple[Animal, str]]) -> list[str]:
    """Animals with one reason share a line."""
    names: dict[str, list[str]] = {}
    for animal, reason in reasons:
        names.setdefault(reason, []).append(animal.name)
    return [f"{listing(animals).capitalize()}: {reason}" for reason, animals in names.items()]


def _verdict_cells(animal: Animal, test: ExistenceTest | QuartileTest) -> Row:
    verdict, p = verdict_cell(test.verdict), figure(test.log10_p, p_value)
    return {"": name_cell(animal), "Who": animal.trait, "Verdict": verdict, "p": p}


def _is_good_news(animal: Animal, test: ExistenceTest | QuartileTest) -> bool:
    return animal.name == "doves" and test.verdict == "present"


def _how_many(animal: Animal, test: ExistenceTest | QuartileTest) -> str:
    if test.verdict == "untestable":
        return ""
    if isinstance(test, ExistenceTest):
        return f"{test.named:,} named"
    found = f"{test.observed:,} (chance: {number(test.expected, 2)})"
    return f"{found}: good" if _is_good_news(animal, test) else found


def short_table(figures: Figures) -> Table:
    rows: list[Row] = [
        {
            "Animals": name_cell(animal),
            "Who": animal.trait,
            "Verdict": verdict_cell(test.verdict),
            "Subjects": _how_many(animal, test),
        }
        for animal, test in all_tests(figures)
    ]
    return Table("", rows)


def by_verdict(figures: Figures) -> str:
    names: dict[str, list[str]] = {}
    for animal, test in all_tests(figures):
        name = f"{animal.name} (good)" if _is_good_news(animal, test) else animal.name
        names.setdefault(verdict_words(test.verdict), []).append(name)
    return " ".join(f"{words.capitalize()}: {listing(each)}." for words, each in names.items())


def role_table(figures: Figures) -> Table:
    rows: list[Row] = [
        {
            **_verdict_cells(animal, test),
            "Effect": figure(test.rank_icc, variation),
            "Named": figure(test.named),
            "Paper": test.paper.verdict,
            "H": Cell(MISSING if test.paper.h is None else f"{test.paper.h:.1f}", "number"),
        }
        for animal, test in role_tests(figures)
    ]
    notes = [_ROLE_COLUMNS]
    if figures.existence.pooled:
        notes.append("Each pair counts for both its subjects, so lambs and wolves are one test.")
    return Table("Do some subjects fare worse than others?", rows, notes, expendable=["p", "Named"])


def corner_table(figures: Figures) -> Table:
    rows: list[Row] = [
        {
            **_verdict_cells(animal, test),
            "Found": figure(test.observed),
            "Chance": figure(test.expected, lambda expected: number(expected, 2)),
            "Paper": verdict_words(test.paper.verdict),
            ("paper", "p"): figure(test.paper.log10_p, p_value),
        }
        for animal, test in corner_tests(figures)
    ]
    title = "Are the corners of the zoo plot crowded?"
    return Table(title, rows, [CORNERS_MEAN], expendable=["Who", ("paper", "p"), "p"])
