"""Whether an audit shows that each condition is met. What it cannot show has failed."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.analyses.base import Analysis, Outcome
from menagerie_scale.analyses.requirements.options import RequirementOptions
from menagerie_scale.analyses.requirements.parsing import (
    NoWorse,
    RateLimit,
    Requirement,
    VerdictCondition,
    parse,
)
from menagerie_scale.analyses.requirements.result import Judgement
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.options import ReadOptions
from menagerie_scale.report.wording.animals import corner_tests, role_tests
from menagerie_scale.report.wording.differences import movement, points
from menagerie_scale.report.wording.numbers import rate, threshold
from menagerie_scale.report.wording.table import verdict_words
from menagerie_scale.stats.differences import Difference
from menagerie_scale.stats.doubling import sign_of_doubling
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.intervals import Clustering, Tally, clopper_pearson, fnmr_interval
from menagerie_scale.stats.measurements import RoleSums
from menagerie_scale.stats.rates import FEW_SUBJECTS, ErrorRates
from menagerie_scale.text import listing, plural

_MOST_RISES_TOLD = 3


class Requirements(Analysis):
    def __init__(self, options: RequirementOptions, reading: ReadOptions) -> None:
        super().__init__(options, reading)
        self._asked = [parse(expression) for expression in options.require]
        limits = [each for each in self._asked if isinstance(each, RateLimit)]
        self.fmr_targets = [limit.at_fmr for limit in limits if limit.at_fmr]
        if any(isinstance(each, NoWorse) for each in self._asked):
            self.needs = {
                "baseline": "--require no-worse needs an earlier audit: give --baseline DIR."
            }

    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        return Outcome(tuple(self._judge(each, evidence) for each in self._asked))

    def _judge(self, asked: Requirement, evidence: Evidence) -> Judgement:
        if isinstance(asked, VerdictCondition):
            return judge_verdict(asked, evidence.figures)
        if sign_of_doubling(evidence.measurements) == "self-comparisons":
            reason = "Samples compared with themselves flatter the rates. Leave those rows out."
            return Judgement(asked.expression, False, reason)
        if isinstance(asked, NoWorse):
            changes = self.outcomes["baseline"].figures
            return judge_changes(asked, changes.overall() | changes.by_group())
        return judge_rate(asked, evidence)


def judge_changes(asked: NoWorse, rates: dict[str, Difference]) -> Judgement:
    rises = [movement(name, each) for name, each in rates.items() if each.verdict == "worse"]
    if len(rises) > _MOST_RISES_TOLD + 1:
        rises[_MOST_RISES_TOLD:] = [f"{len(rises) - _MOST_RISES_TOLD} more rates of groups rose"]
    if rises:
        return Judgement(asked.expression, False, f"Since the baseline, {listing(rises)}.")
    fmr, fnmr = (points(rates[name].interval[1]) for name in ("FMR", "FNMR"))
    reason = (
        "No error rate is shown to have risen since the baseline. The data allow a change of up to "
        f"{fmr} percentage points in the FMR, and {fnmr} in the FNMR."
    )
    return Judgement(asked.expression, True, reason)


class ErrorRate(NamedTuple):
    value: float
    high: float
    where: str
    notes: list[str]
    approximate: bool


def verdict_reason(condition: VerdictCondition, verdict: str) -> str:
    stated = f"{condition.animal.title()} are {verdict_words(verdict)}"
    if (verdict == condition.verdict) == condition.wanted:
        return f"{stated}."
    if condition.wanted:
        return f"{stated}, but are required to be {verdict_words(condition.verdict)}."
    return f"{stated}, but are required not to be."


def judge_verdict(condition: VerdictCondition, figures: Figures) -> Judgement:
    tests = {animal.name: test for animal, test in role_tests(figures)}
    corners = {animal.name: test for animal, test in corner_tests(figures)}
    test = (tests | corners)[condition.animal]
    if test.verdict == "untestable":
        reason = f"The data allow no test for {condition.animal}. {test.reason}"
        return Judgement(condition.expression, False, reason)
    passed = (test.verdict == condition.verdict) == condition.wanted
    reason = f"{verdict_reason(condition, test.verdict)} {test.reason}"
    subjects = tests.get(condition.animal, figures.quartiles).subjects
    if passed and test.verdict == "not found" and subjects <= FEW_SUBJECTS:
        passed = False
        reason = (
            f"Too little data: {condition.animal} are not found, but among only {subjects} "
            f"subjects. It takes more than {FEW_SUBJECTS}."
        )
    return Judgement(condition.expression, passed, reason)


def judge_rate(asked: RateLimit, evidence: Evidence) -> Judgement:
    figures, genuine = evidence.figures, evidence.measurements.genuine
    if asked.rate == "eer":
        found = _equal_error(figures, genuine)
    elif asked.at_fmr is None:
        system = figures.system_threshold
        which = "the given" if system.source == "given" else "the EER's"
        where = f" at {which} threshold ({threshold(system.threshold, figures)})"
        found = _at_threshold(asked.rate, system, where, figures)
    elif at_target := [p for p in figures.operating_points if p.target_fmr == asked.at_fmr]:
        where = f" at an FMR of {_typed(asked.at_fmr)}"
        found = _at_threshold(asked.rate, at_target[0], where, figures)
        if at_target[0].fmr_thin:
            errors = plural(at_target[0].false_matches, "false accept")
            found.notes.append(f"The threshold is uncertain: it rests on {errors}.")
    else:
        reason = (
            f"Too little data: an FMR of {_typed(asked.at_fmr)} needs about "
            f"{3 / asked.at_fmr:,.0f} impostor scores, and there are {figures.counts.impostor:,}."
        )
        return Judgement(asked.expression, False, reason)
    judgement = against_limit(asked, found)
    if judgement.passed and found.approximate and not _has_enough_subjects(asked, found, evidence):
        reason = (
            f"{judgement.reason} But that is too little data: with {FEW_SUBJECTS} subjects or "
            "fewer the interval is approximate, and so few cannot show this limit."
        )
        return replace(judgement, passed=False, reason=reason)
    return judgement


def _has_enough_subjects(asked: RateLimit, found: ErrorRate, evidence: Evidence) -> bool:
    """A few subjects may agree by luck, so the limit must also hold with one trial a subject."""
    attempts = evidence.measurements.genuine.n + evidence.measurements.genuine.failures
    genuine = 1 / float(((attempts / attempts.sum()) ** 2).sum())
    impostor = int(np.count_nonzero(evidence.impostor.n)) // 2
    trials = {"fmr": impostor, "eer": min(genuine, impostor)}.get(asked.rate, genuine)
    high = clopper_pearson(found.value, trials)[1]
    return against_limit(asked, found._replace(high=high)).passed


def against_limit(asked: RateLimit, found: ErrorRate) -> Judgement:
    is_floor = asked.is_floor
    value, bound = (1 - found.value, 1 - found.high) if is_floor else (found.value, found.high)

    def is_within(figure: float) -> bool:
        return asked.inclusive if figure == asked.limit else (figure > asked.limit) == is_floor

    passed = is_within(bound)

    def shown(figure: float) -> str:
        """With enough digits to tell the figure from the limit."""
        digits = next((n for n in range(3, 9) if rate(figure, n) != rate(asked.limit, n)), 3)
        return rate(figure, digits)

    is_rank = asked.rate.startswith("rank")
    name = asked.rate.replace("rank", "share within rank ") if is_rank else asked.rate.upper()
    stated = f"The {name}{found.where} is {shown(value)}"
    at_worst = f"could be as {'low' if is_floor else 'high'} as {shown(bound)} (95% interval)"
    limit = f"the limit of {_typed(asked.limit)}"
    beyond = "below" if is_floor else "above"
    if passed:
        reason = f"{stated}, and {at_worst}: within {limit}."
    elif is_within(value):
        reason = f"{stated}, but {at_worst}: too little data to show that it is within {limit}."
    else:
        reason = f"{stated}, {'at' if value == asked.limit else beyond} {limit}."
    return Judgement(asked.expression, passed, " ".join([reason, *found.notes]), value, bound)


def _at_threshold(name: str, rates: ErrorRates, where: str, figures: Figures) -> ErrorRate:
    if name == "fmr":
        return ErrorRate(rates.fmr, rates.fmr_interval[1], where, [], rates.approximate)
    high = rates.fnmr_with_failures_interval[1]
    return ErrorRate(rates.fnmr_with_failures, high, where, _failures(figures), rates.approximate)


def _equal_error(figures: Figures, genuine: RoleSums) -> ErrorRate:
    """A share f of failures lifts the FNMR at the EER's threshold to f + (1 - f) EER.

    The FMR there stays at the EER, so the two rates now meet at or below that figure.
    """
    eer = figures.eer
    notes = _failures(figures)
    if not figures.counts.missing_genuine:
        return ErrorRate(eer.value, eer.interval[1], "", notes, eer.approximate)
    # Failures have no near misses to show how they cluster, so the worst is assumed.
    failed = Tally(genuine.failures, genuine.failures + genuine.n, Clustering(assumed=math.inf))
    most_failed = fnmr_interval(failed)[1]
    value = failed.rate + (1 - failed.rate) * eer.value
    high = most_failed + (1 - most_failed) * eer.interval[1]
    return ErrorRate(value, high, f" ({rate(eer.value)}) plus failures", notes, eer.approximate)


def _failures(figures: Figures) -> list[str]:
    if failed := figures.counts.missing_genuine:
        return [f"Counted as rejections: {plural(failed, 'failed genuine comparison')}."]
    return []


def _typed(value: float) -> str:
    return f"{100 * value:.10g}%" if value >= 1e-6 else f"{value:.10g}"
