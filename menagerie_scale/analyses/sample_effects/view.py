"""Whether the animals are people, or single bad captures."""

from menagerie_scale.analyses.sample_effects.result import SampleTest
from menagerie_scale.report.wording.animals import (
    ROLE_ANIMALS,
    Animal,
    distinct_roles,
    name_cell,
    shared_reasons,
    variation,
)
from menagerie_scale.report.wording.numbers import p_value, score
from menagerie_scale.report.wording.table import Cell, Table, figure, identifier, out_of
from menagerie_scale.report.wording.watch_list import ERRORS
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import listing

HOW_TO_READ = (
    "The lists below are rankings, not tests. Their last two columns place the sample's scores, "
    "and the subject's other scores, among all: 50 is ordinary, and 100 the most alike. Where the "
    "others are ordinary, capture the sample again."
)


def _tests(figures: Figures) -> list[tuple[Animal, SampleTest]]:
    effects = figures.sample_effects
    return [(animal, getattr(effects, animal.name)) for animal in ROLE_ANIMALS] if effects else []


def sentences(figures: Figures) -> list[str]:
    """Only of animals that are present, since of the others there is nothing to explain."""
    found = []
    for verdict, meaning in (
        ("subject", "the effect follows the person from sample to sample"),
        ("not shown", "single samples may explain it all"),
    ):
        names = [
            animal.name
            for animal, test in _tests(figures)
            if test.verdict == verdict
            and getattr(figures.existence, animal.name).verdict == "present"
        ]
        if names:
            found.append(f"For {listing(names)}, {meaning}.")
    return found


def verdict_table(figures: Figures) -> Table:
    tests = _tests(figures)
    return Table(
        "Is it the subject, or single samples?",
        ["", "Verdict", "p", "Effect", "Subjects tested", "Named"],
        [
            [
                name_cell(animal),
                Cell(test.verdict, "verdict"),
                figure(test.log10_p, p_value),
                figure(test.subject_share, variation),
                figure(test.subjects),
                figure(test.named),
            ]
            for animal, test in tests
        ],
        [
            '"subject": the effect follows the person from sample to sample. '
            '"not shown": single samples may explain it all. "Named" counts those who are this '
            "animal whatever the sample.",
            *shared_reasons((a, test.reason) for a, test in tests if test.verdict == "untestable"),
        ],
    )


def worst_tables(figures: Figures) -> list[Table]:
    roles = distinct_roles(figures)
    return [_worst_table(figures, *pair) for pair in _tests(figures) if pair[0] in roles]


def _worst_table(figures: Figures, animal: Animal, test: SampleTest) -> Table:
    failures = any(sample.failures for sample in test.worst_samples)
    sides = len({sample.side for sample in test.worst_samples}) > 1
    pooled = figures.existence.pooled and animal.name == "lambs"
    return Table(
        f"Samples with the most {'false accepts' if pooled else ERRORS[animal.name]}",
        [
            *("Subject", "Sample", *["Used as"] * sides, "Errors", *["Failed"] * failures),
            *("Mean score", "Percentile", "Other samples"),
        ],
        [
            [
                identifier(sample.subject_id),
                identifier(sample.sample_id),
                *[sample.side] * sides,
                out_of(sample.errors, sample.scores),
                *[figure(sample.failures)] * failures,
                figure(sample.mean, lambda mean: score(mean, figures)),
                figure(sample.mean_percentile, _percentile),
                figure(sample.others_mean_percentile, _percentile),
            ]
            for sample in test.worst_samples
        ],
        sortable=True,
    )


def _percentile(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}"
