"""What to do next, drawn from one audit's figures."""

from collections.abc import Iterator

from menagerie_scale.report.view import AuditData, Step, Urgency, anchor
from menagerie_scale.report.wording.animals import ROLE_ANIMALS, role_tests
from menagerie_scale.report.wording.conclusion import first_named, thin_evidence
from menagerie_scale.report.wording.numbers import rate, share
from menagerie_scale.text import listing, plural

_MOST_STEPS = 3
_MANY_FAILURES = 1.1
"""The factor by which failures must raise the FNMR to deserve a step."""


def next_steps(result: AuditData) -> list[Step]:
    steps = [step for view in result.views() for step in view.steps()]
    steps += [*_evidence(result), *_animals(result), *_further_audits(result)]
    return sorted(steps, key=lambda step: step.urgency)[:_MOST_STEPS]


def _evidence(result: AuditData) -> Iterator[Step]:
    rates, evidence = result.system_threshold, anchor("Error rates")
    if any(finding.kind == "linked_subjects" for finding in result.findings):
        text = "Say whose each sample is: these subjects may be only fragments of people."
        yield Step(text, "notes", Urgency.EVIDENCE)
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


def _animals(result: AuditData) -> Iterator[Step]:
    goats = result.concentration.animals["goats"]
    if worst := first_named(result, ROLE_ANIMALS[0]):
        text = (
            f"Review the samples of the {plural(goats.subjects, 'named goat')}, with "
            f"{share(goats.false_rejects)} of false rejects."
        )
        yield Step(text, anchor("Named animals"), Urgency.SUBJECTS, worst.subject_id)
    present = [animal.name for animal, test in role_tests(result)[1:] if test.verdict == "present"]
    if present and result.system_threshold.false_matches and not result.failures():
        text = f"Try remedies for the {listing(present)}: `menagerie improve` measures each."
        yield Step(text, anchor("The tests"), Urgency.REMEDY)


def _further_audits(result: AuditData) -> Iterator[Step]:
    if result.system_threshold.source != "given":
        text = "Audit at the threshold that you deploy: add --threshold."
        yield Step(text, anchor("Error rates"), Urgency.FURTHER_AUDIT)
    if not (result.analyses["groups"] or result.analyses["conditions"]):
        text = "See whether groups of subjects fare alike: add --groups and --by."
        yield Step(text, anchor("Where errors fall"), Urgency.FURTHER_AUDIT)
