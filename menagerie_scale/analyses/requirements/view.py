"""What became of each condition, in the summary and the report."""

from typing import Any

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
            count = f"all {total} requirements are met"
        title = f"{'Failed' if failed else 'Passed'}: {count}"
        return Banner(not failed, title, [each.reason for each in failed or self.own])

    def failures(self) -> list[str]:
        failed = [each for each in self.own if not each.passed]
        return [f"--require {each.expression!r} failed. {each.reason}" for each in failed]

    def steps(self) -> list[Step]:
        """The reasons, with their figures, are on the same screen."""
        texts = []
        for each in self.own:
            if "too little data" in each.reason.lower():
                texts.append("Test more subjects: this trial cannot show that the limit is met.")
            elif each.value is not None and not each.passed:
                texts.append("Run menagerie improve on these scores, to see what would cut errors.")
        evidence = anchor("Requirements")
        return [Step(text, evidence, Urgency.REQUIREMENT) for text in dict.fromkeys(texts)]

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
