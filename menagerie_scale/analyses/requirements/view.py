"""What became of each condition, in the summary and the report."""

from typing import Any

from menagerie_scale.analyses.requirements.parsing import RateLimit, parse
from menagerie_scale.analyses.requirements.result import Judgement
from menagerie_scale.report.terminal import bulleted
from menagerie_scale.report.view import Banner, Section, Step, Urgency, View, anchor
from menagerie_scale.report.wording.table import Cell, Row, Table, identifier


class RequirementsView(View[tuple[Judgement, ...]]):
    place = "outcome"

    def banner(self) -> Banner:
        total, failed = len(self.own), [each for each in self.own if not each.passed]
        if total == 1:
            count = f"the requirement is {'not met' if failed else 'met'}"
        elif failed:
            verb = "is" if len(failed) == 1 else "are"
            count = f"{len(failed)} of {total} requirements {verb} not met"
        else:
            count = f"{'both' if total == 2 else f'all {total}'} requirements are met"
        title = f"{'Failed' if failed else 'Passed'}: {count}"
        return Banner(not failed, title, [each.reason for each in failed or self.own])

    def failures(self) -> list[str]:
        failed = [each for each in self.own if not each.passed]
        return [f"--require {each.expression!r} failed. {each.reason}" for each in failed]

    def steps(self) -> list[Step]:
        """The reasons, with their figures, are on the same screen."""
        steps = [_step(each) for each in self.own if not each.passed]
        return list(dict.fromkeys(filter(None, steps)))

    def summary(self) -> list[str]:
        passed, title, _ = self.banner()
        items = [("passed  " if each.passed else "FAILED  ", each.reason) for each in self.own]
        return [bulleted(title, items, "green" if passed else "red")]

    def sections(self, plots: Any) -> list[Section]:
        rows: list[Row] = [
            {
                "Requirement": identifier(each.expression),
                "Outcome": Cell("passed" if each.passed else "failed", "verdict"),
                "Why": each.reason,
            }
            for each in self.own
        ]
        lead = (
            "The conditions that were set for this system. A rate must meet its limit with the "
            "whole of its 95% interval, and too little data to show that is a failure."
        )
        return [Section("Requirements", lead, [Table(self.banner().title, rows)])]


def _step(failed: Judgement) -> Step | None:
    evidence = anchor("Requirements"), Urgency.REQUIREMENT
    if "too little data" in failed.reason.lower():
        return Step("Run a larger trial: this one cannot show that the limit is met.", *evidence)
    asked = parse(failed.expression)
    if failed.value is None or not isinstance(asked, RateLimit):
        return None
    # The remedies keep the FMR as it is, and lower the FNMR.
    if asked.rate == "fmr":
        return Step(
            "Set a stricter --threshold, and see what it costs in false rejects.", *evidence
        )
    return Step("Measure which remedy would cut the errors.", *evidence, tries_remedies=True)
