"""What to do next, drawn from one audit's figures."""

import re
from collections.abc import Iterator

from menagerie_scale.report.subject_columns import as_numpy
from menagerie_scale.report.view import AuditData, Step, Urgency, anchor
from menagerie_scale.report.wording.animals import role_tests
from menagerie_scale.report.wording.conclusion import SLIGHT_EFFECT, thin_evidence
from menagerie_scale.report.wording.numbers import rate, share
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.report.wording.worst_served import first_named
from menagerie_scale.text import plural

_MOST_STEPS = 3
_LEAST_COHORT = 20
_MANY_FAILURES = 1.1
"""The factor by which failures must raise the FNMR to deserve a step."""


def next_steps(result: AuditData) -> list[Step]:
    steps = [step for view in result.views() for step in view.steps()]
    if not any(step.tries_remedies for step in steps):
        steps += _remedies(result)
    steps += [*_evidence(result), *_named(result), *_further_audits(result)]
    if not result.provenance.can_be_read_again:
        steps = [_given_the_scores(step) if step.tries_remedies else step for step in steps]
    return sorted(steps, key=lambda step: step.urgency)[:_MOST_STEPS]


def _given_the_scores(step: Step) -> Step:
    text = f"{step.text} Give menagerie improve the same scores."
    return step._replace(text=text, tries_remedies=False)


def _evidence(result: AuditData) -> Iterator[Step]:
    rates, evidence = result.system_threshold, anchor("Error rates")
    if any(finding.kind == "linked_subjects" for finding in result.findings):
        text = "Give --samples or --subject-pattern: these subjects may be fragments of people."
        yield Step(text, "also-noticed", Urgency.EVIDENCE)
    if few := thin_evidence(result):
        yield Step(f"Run a larger trial: the rates rest on {few}.", evidence, Urgency.EVIDENCE)
    elif rates.approximate:
        text = "Test more subjects: the intervals rest on 30 or fewer."
        yield Step(text, evidence, Urgency.EVIDENCE)
    if rates.fnmr_with_failures > _MANY_FAILURES * rates.fnmr:
        text = (
            f"Find out why {plural(result.counts.missing_genuine, 'genuine comparison')} failed: "
            f"false rejects rise from {rate(rates.fnmr)} to {rate(rates.fnmr_with_failures)}."
        )
        yield Step(text, evidence, Urgency.RECORDS)


def _named(result: AuditData) -> Iterator[Step]:
    for animal, test in role_tests(result):
        if worst := first_named(result, animal):
            who = quoted(worst.subject_id)
            text = f"Review the samples of the {test.named:,} named {animal.name}, first {who}."
            if test.named == 1:
                text = f"Review the samples of the named {animal.singular}, {who}."
            yield Step(text, anchor("Named animals"), Urgency.SUBJECTS, [worst.subject_id])
            return


def _remedies(result: AuditData) -> Iterator[Step]:
    """Normalization and subject thresholds work on lambs and wolves."""
    tests = [result.existence.lambs, result.existence.wolves]
    effect = max((test.rank_icc or 0 for test in tests if test.verdict == "present"), default=0)
    if effect >= SLIGHT_EFFECT and result.system_threshold.false_matches and _can_normalize(result):
        text = (
            f"Try score normalization: up to {share(effect)} of the variation in impostor scores "
            "goes with the subject."
        )
        yield Step(text, anchor("The tests"), Urgency.REMEDY, tries_remedies=True)


def _can_normalize(result: AuditData) -> bool:
    """The scores must be raw, and most must belong to references that have a cohort."""
    if re.match("the [zts]-norm of ", result.provenance.read_as):
        return False
    counts = as_numpy(result.subjects["as_reference_count"])
    return bool(2 * counts.sum(where=counts >= _LEAST_COHORT) >= counts.sum())


def _further_audits(result: AuditData) -> Iterator[Step]:
    if result.system_threshold.source != "given":
        text = "Audit at the threshold that you deploy: add --threshold."
        yield Step(text, anchor("Error rates"), Urgency.FURTHER_AUDIT)
    if not (result.analyses["groups"] or result.analyses["conditions"]):
        text = "See whether groups of subjects fare alike: add --groups and --by."
        yield Step(text, anchor("Where errors fall"), Urgency.FURTHER_AUDIT)
