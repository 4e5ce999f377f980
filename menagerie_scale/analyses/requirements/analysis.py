"""Conditions that an audit must meet: `--require`."""

from collections.abc import Sequence

import pyarrow as pa

from menagerie_scale.analyses.requirements.judging import judge_rate, judge_verdict
from menagerie_scale.analyses.requirements.parsing import RateLimit, Requirement, parse
from menagerie_scale.analyses.requirements.result import Judgement
from menagerie_scale.stats.figures import Figures


def parse_requirements(expressions: Sequence[str]) -> list[Requirement]:
    """Raises `InputError` for the first that has no known form."""
    return [parse(expression) for expression in expressions]


def fmr_targets(requirements: Sequence[Requirement]) -> list[float]:
    """The FMRs at which the audit must find an operating point."""
    return [each.at_fmr for each in requirements if isinstance(each, RateLimit) and each.at_fmr]


def judge(
    requirements: Sequence[Requirement], figures: Figures, subjects: pa.Table
) -> tuple[Judgement, ...]:
    return tuple(
        judge_rate(each, figures, subjects)
        if isinstance(each, RateLimit)
        else judge_verdict(each, figures)
        for each in requirements
    )
