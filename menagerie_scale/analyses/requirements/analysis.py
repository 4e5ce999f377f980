"""Each condition, parsed before the scores are read and judged after."""

from typing import Any

from menagerie_scale.analyses.base import Analysis, Outcome
from menagerie_scale.analyses.requirements.judging import judge_rate, judge_verdict
from menagerie_scale.analyses.requirements.options import RequirementOptions
from menagerie_scale.analyses.requirements.parsing import RateLimit, parse
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.options import ReadOptions


class Requirements(Analysis):
    def __init__(self, options: RequirementOptions, reading: ReadOptions) -> None:
        super().__init__(options, reading)
        self._asked = [parse(expression) for expression in options.require]
        limits = [each for each in self._asked if isinstance(each, RateLimit)]
        self.fmr_targets = [limit.at_fmr for limit in limits if limit.at_fmr]

    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        judgements = [
            judge_rate(each, evidence)
            if isinstance(each, RateLimit)
            else judge_verdict(each, evidence.figures)
            for each in self._asked
        ]
        return Outcome(tuple(judgements))
