"""What to do next, drawn from one audit's figures."""

from collections.abc import Iterator

from menagerie_scale.report.view import AuditData, Step, Urgency, anchor
from menagerie_scale.report.wording.animals import role_tests
from menagerie_scale.report.wording.conclusion import SLIGHT_EFFECT, first_named, thin_evidence
from menagerie_scale.report.wording.numbers import rate, share
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.text import plural

_MOST_STEPS = 3
_MANY_FAILURES = 1.1
"""The factor by which failures must raise the FNMR to deserve a step."""


def next_steps(result: AuditData) -> list[Step]:
    steps = [step for view in result.views() for step in view.steps()]
    # A rate that fails a requirement has a step that proposes the remedies already.
    if all(step.urgency != Urgency.REQUIREMENT for step in steps):
        steps += _remedies(result)
    steps += [*_evidence(result), *_named(result), *_further_audits(result)]
    return sorted(steps, key=lambda step: step.urgency)[:_MOST_STEPS]


def _evidence(result: AuditData) -> Iterator[Step]:
    rates, evidence = result.system_threshold, anchor("Error rates")
    if any(finding.kind == "linked_subjects" for finding in result.findings):
        text = "Say whose each sample is: these subjects may be only fragments of people."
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
    if effect >= SLIGHT_EFFECT and result.system_threshold.false_matches:
        text = (
            f"Try score normalization with menagerie improve: up to {share(effect)} of the "
            "variation in impostor scores goes with the subject."
        )
        yield Step(text, anchor("The tests"), Urgency.REMEDY)


def _further_audits(result: AuditData) -> Iterator[Step]:
    if result.system_threshold.source != "given":
        text = "Audit at the threshold that you deploy: add --threshold."
        yield Step(text, anchor("Error rates"), Urgency.FURTHER_AUDIT)
    if not (result.analyses["groups"] or result.analyses["conditions"]):
        text = "See whether groups of subjects fare alike: add --groups and --by."
        yield Step(text, anchor("Where errors fall"), Urgency.FURTHER_AUDIT)
