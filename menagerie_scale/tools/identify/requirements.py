"""Whether the searches show that each condition is met. What they cannot show has failed."""

from menagerie_scale.analyses.identification.rates import LEAST_ERRORS
from menagerie_scale.analyses.identification.result import Identification
from menagerie_scale.analyses.identification.wording import animal_tests, score
from menagerie_scale.analyses.requirements.analysis import ErrorRate, against_limit, verdict_reason
from menagerie_scale.analyses.requirements.parsing import RateLimit, Requirement, VerdictCondition
from menagerie_scale.analyses.requirements.result import Judgement


def rank_of(asked: RateLimit) -> int | None:
    return int(asked.rate.removeprefix("rank")) if asked.rate.startswith("rank") else None


def judge(asked: Requirement, found: Identification) -> Judgement:
    if isinstance(asked, VerdictCondition):
        test = animal_tests(found.menagerie)[asked.animal]
        passed = test.verdict != "untestable" and (test.verdict == asked.verdict) == asked.wanted
        reason = f"{verdict_reason(asked, test.verdict)} {test.reason}"
        return Judgement(asked.expression, passed, reason.strip())
    assert isinstance(asked, RateLimit)
    if rank := rank_of(asked):
        return _judge_rank(asked, rank, found)
    point = found.at_threshold
    if asked.at_fmr:
        point = next((p for p in found.operating_points if p.target_fpir == asked.at_fmr), None)
    if point is None:
        reason = "The lists lack the scores at that threshold."
        searches = found.unmated_searches + (found.mated_searches if found.mates_withheld else 0)
        if asked.at_fmr and searches * asked.at_fmr < LEAST_ERRORS:
            reason = (
                f"Too little data: an FPIR of {asked.at_fmr:g} takes "
                f"{LEAST_ERRORS / asked.at_fmr:,.0f} searches without a mate, and there are "
                f"{searches:,}."
            )
        return Judgement(asked.expression, False, reason)
    value, ends = getattr(point, asked.rate), getattr(point, f"{asked.rate}_interval")
    if value is None:
        lacking = "mated" if asked.rate == "fnir" else "unmated"
        return Judgement(asked.expression, False, f"There are no {lacking} searches.")
    where = f" at the given threshold ({score(point.threshold)})"
    if asked.at_fmr:
        where = f" at an FPIR of {asked.at_fmr:g}"
    is_withheld = found.mates_withheld and (asked.at_fmr or asked.rate == "fpir")
    notes = ["The FPIR is with mates withheld."] if is_withheld else []
    return against_limit(asked, ErrorRate(value, ends[1], where, notes, approximate=False))


def _judge_rank(asked: RateLimit, rank: int, found: Identification) -> Judgement:
    """The share at the last known rank is a floor under those of later ranks."""
    if not found.cmc:
        return Judgement(asked.expression, False, "The rows cannot show the CMC.")
    known = min(rank, len(found.cmc))
    is_cut = known < rank and found.kind in ("top-k", "floor")
    notes = [f"That is the share within rank {known}, where the lists end."] if is_cut else []
    low = dict(found.cmc_intervals)[known][0]
    misses = ErrorRate(1 - found.cmc[known - 1], 1 - low, "", notes, approximate=False)
    return against_limit(asked, misses)
