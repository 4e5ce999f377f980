"""What became of each --require."""

from menagerie_scale.report.wording.table import Cell, Table, identifier
from menagerie_scale.stats.figures import Figures


def outcome(figures: Figures) -> str:
    total = len(figures.requirements)
    failed = sum(not judgement.passed for judgement in figures.requirements)
    if total == 1:
        return f"The requirement is {'not met' if failed else 'met'}"
    if not failed:
        return f"All {total} requirements are met"
    return f"{failed} of {total} requirements {'is' if failed == 1 else 'are'} not met"


def requirements_table(figures: Figures) -> Table:
    return Table(
        outcome(figures),
        ["Requirement", "Outcome", "Why"],
        [
            [
                identifier(judgement.expression),
                Cell("passed" if judgement.passed else "failed", "verdict"),
                judgement.reason,
            ]
            for judgement in figures.requirements
        ],
    )
