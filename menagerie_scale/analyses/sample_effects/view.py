"""Whether the animals are people, or single bad captures."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from menagerie_scale.analyses.sample_effects.result import (
    WORST_SAMPLES,
    SampleEffects,
    SampleTest,
    WorstSample,
)
from menagerie_scale.analyses.ties import reordered
from menagerie_scale.findings import Finding
from menagerie_scale.report.terminal import tabulated
from menagerie_scale.report.view import Section, View
from menagerie_scale.report.wording.animals import (
    ROLE_ANIMALS,
    Animal,
    distinct_roles,
    name_cell,
    role_tests,
    shared_reasons,
    variation,
)
from menagerie_scale.report.wording.numbers import p_value
from menagerie_scale.report.wording.table import (
    Cell,
    Row,
    Table,
    figure,
    identifier,
    out_of,
    percentile_cell,
    score_cell,
    subject_cell,
)
from menagerie_scale.report.wording.watch_list import ERRORS
from menagerie_scale.stats.arrays import PERCENTILE_DECIMALS
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import listing

_MEANINGS = {
    "subject": "the effect follows the person from sample to sample",
    "not shown": "single samples may explain it all",
}
_HOW_TO_READ = (
    "The lists below are rankings, not tests. Their last two columns place the sample's scores, "
    "and the subject's other scores, among all: 50 is ordinary, and 100 the most alike. Where the "
    "others are ordinary, capture the sample again."
)


class SampleEffectsView(View[SampleEffects]):
    place = "animals"
    animal_columns: ClassVar[dict[str, str]] = {"Whatever the sample": "persistent_"}

    def _tests(self) -> list[tuple[Animal, SampleTest]]:
        return [(animal, getattr(self.own, animal.name)) for animal in ROLE_ANIMALS]

    def conclusion(self) -> list[str]:
        """Only animals that are present have anything to explain."""
        present = {a for a, test in role_tests(self.figures) if test.verdict == "present"}
        sentences = []
        for verdict, meaning in _MEANINGS.items():
            names = [
                a.name for a, test in self._tests() if test.verdict == verdict and a in present
            ]
            if names:
                sentences.append(f"For {listing(names)}, {meaning}.")
        return sentences

    def summary(self) -> list[str]:
        return [tabulated(_verdict_table(self._tests()))]

    def sections(self, plots: Any) -> list[Section]:
        worst = [
            _worst_table(self.figures, animal, test)
            for animal, test in self._tests()
            if animal in distinct_roles(self.figures) and test.worst_samples
        ]
        lead = (
            "One bad capture can make anyone look like an animal. But two scores that share no "
            "sample and no partner can be alike only through the subject, and this test looks for "
            "that."
        )
        blocks = [_verdict_table(self._tests()), _HOW_TO_READ if worst else None, *worst]
        return [Section("Subject or sample", lead, blocks)]

    def without_id_order(self) -> tuple[SampleEffects, list[Finding]]:
        tests, findings = [], []
        for animal, test in self._tests():
            standing = partial(_standing, failures_count=animal.name == "goats")
            worst, more = reordered(test.worst_samples, standing, WORST_SAMPLES, "worst samples")
            tests.append(replace(test, worst_samples=worst))
            findings += more
        return SampleEffects(*tests), findings


def _standing(sample: WorstSample, failures_count: bool) -> tuple[int, float | None]:
    errors = sample.errors + sample.failures if failures_count else sample.errors
    percentile = sample.mean_percentile
    return errors, None if percentile is None else round(percentile, PERCENTILE_DECIMALS)


def _verdict_table(tests: list[tuple[Animal, SampleTest]]) -> Table:
    rows: list[Row] = [
        {
            "": name_cell(animal),
            "Verdict": Cell(test.verdict, "verdict"),
            "p": figure(test.log10_p, p_value),
            "Effect": figure(test.subject_share, variation),
            "Subjects tested": figure(test.subjects),
            "Named": figure(test.named),
        }
        for animal, test in tests
    ]
    meanings = " ".join(f'"{verdict}": {meaning}.' for verdict, meaning in _MEANINGS.items())
    note = f'{meanings} "Named" counts those who are this animal whatever the sample.'
    reasons = shared_reasons((a, test.reason) for a, test in tests if test.verdict == "untestable")
    return Table("Is it the subject, or single samples?", rows, [note, *reasons])


def _worst_table(figures: Figures, animal: Animal, test: SampleTest) -> Table:
    has_failures = any(sample.failures for sample in test.worst_samples)
    has_both_sides = len({sample.side for sample in test.worst_samples}) > 1
    rows: list[Row] = [
        {
            "Subject": subject_cell(sample.subject_id),
            "Sample": identifier(sample.sample_id),
            "Used as": sample.side if has_both_sides else None,
            "Errors": out_of(sample.errors, sample.scores),
            "Failed": figure(sample.failures) if has_failures else None,
            "Mean score": score_cell(sample.mean, figures),
            "Percentile": percentile_cell(sample.mean_percentile),
            "Other samples": percentile_cell(sample.others_mean_percentile),
        }
        for sample in test.worst_samples
    ]
    is_pooled = figures.existence.pooled and animal.name == "lambs"
    errors = "false accepts" if is_pooled else ERRORS[animal.name]
    return Table(f"Samples with the most {errors}", rows, sortable=True)
