"""From the text of a --require to what it asks. The text is matched, never evaluated."""

import re
from dataclasses import dataclass

from menagerie_scale.errors import InputError
from menagerie_scale.option_values import proportion
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS

FORMS = """The forms are:
  eer<RATE                 the equal error rate, as in 'eer<0.03'
  fnmr@FMR<RATE            the FNMR at an FMR, as in 'fnmr@1e-4<2%'
  tmr@FMR>RATE             1 - FNMR at an FMR, as in 'tmr@0.1%>=98%'
  fmr<RATE, fnmr<RATE      at --threshold, or else at the EER's threshold
  ANIMAL!=VERDICT          as in 'worms!=present'; or with ==
  no-worse                 no error rate is shown to have risen since --baseline
An ANIMAL is goats, lambs, wolves, worms, doves, chameleons or phantoms. A VERDICT is present,
not found or, for the last four, absent. Give each condition its own --require, in quotes."""
SEARCH_FORMS = """The forms are:
  fnir@FPIR<RATE           the FNIR at an FPIR, as in 'fnir@1e-3<2%'
  fpir<RATE, fnir<RATE     at --threshold
  rankN>RATE               the mates within rank N, as in 'rank1>95%'
  ANIMAL!=VERDICT          as in 'lambs!=present'; or with ==
An ANIMAL is goats, lambs or wolves. A VERDICT is present or not found. Give each condition its own
--require, in quotes."""

_LONGEST = 200
_SYMBOLS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "\N{MINUS SIGN}": "-"})
_RATES = ("eer", "fmr", "fnmr", "tmr")
_SEARCH_RATE = re.compile(r"f[np]ir|rank[1-9]\d*")
_OTHER_NAMES = {"far": "fmr", "frr": "fnmr", "tar": "tmr"}
_ANIMALS = {
    word: animal
    for animal in (*ROLE_ANIMALS, *CORNER_ANIMALS)
    for word in (animal.name, animal.singular)
}
_CONDITION = re.compile(
    r"(?P<name>rank[ -]?\d+|[a-z]+) ?(?:@ ?(?:(?:fmr|far|fpir) ?=? ?)?(?P<at>[^<>=!]+?))? ?"
    r"(?P<operator><=|>=|==|!=|<|>|=) ?(?P<limit>[^<>=!]+)"
)


@dataclass(frozen=True)
class RateLimit:
    expression: str
    rate: str
    """eer, fmr, fnmr or tmr; or, of searches, fpir, fnir, rank1, rank2 and so on."""
    at_fmr: float | None
    """For the FNIR, it is an FPIR."""
    limit: float
    inclusive: bool

    @property
    def is_floor(self) -> bool:
        return _is_success_rate(self.rate)


def _is_success_rate(rate: str) -> bool:
    return rate.startswith(("tmr", "rank"))


@dataclass(frozen=True)
class VerdictCondition:
    expression: str
    animal: str
    verdict: str
    wanted: bool


@dataclass(frozen=True)
class NoWorse:
    expression: str


Requirement = RateLimit | VerdictCondition | NoWorse


def parse(expression: str, *, of_searches: bool = False) -> Requirement:
    try:
        return _parse(expression, of_searches)
    except ValueError as error:
        forms = SEARCH_FORMS if of_searches else FORMS
        raise InputError(f"--require {expression[:_LONGEST]!r}: {error}. {forms}") from None


def _parse(expression: str, of_searches: bool) -> Requirement:
    if len(expression) > _LONGEST:
        raise ValueError(f"it is over {_LONGEST} characters long")
    text = " ".join(expression.lower().translate(_SYMBOLS).split()).strip("'\" ")
    if re.fullmatch("no[ _-]?worse", text) and not of_searches:
        return NoWorse(expression)
    if not (match := _CONDITION.fullmatch(text)):
        if not set(text) & set("<>="):
            raise ValueError(
                "it compares nothing (a shell takes < and > outside quotes as its own)"
            )
        raise ValueError("it is not one condition of a known form")
    name, at, operator, limit = match.groups()
    rate = _OTHER_NAMES.get(name, re.sub("[ -]", "", name))
    if rate in _RATES or _SEARCH_RATE.fullmatch(rate):
        if of_searches == (rate in _RATES):
            raise ValueError(
                f"that rate is for `menagerie {'audit' if of_searches else 'identify'}`"
            )
        return _rate_limit(expression, rate, at, operator, limit)
    if name not in _ANIMALS:
        raise ValueError(f"{name!r} is neither a rate nor an animal")
    if at or operator[0] in "<>":
        raise ValueError("an animal takes only == or !=, and a verdict")
    animal = _ANIMALS[name]
    if of_searches and animal not in ROLE_ANIMALS:
        raise ValueError(f"{animal.name} are for `menagerie audit`")
    verdict = re.sub(r"not[ _-]?found", "not found", limit.strip("'\""))
    if verdict == "absent" and animal in ROLE_ANIMALS:
        raise ValueError(f"no test shows {animal.name} to be absent: ask for {name}!=present")
    if verdict == "untestable":
        raise ValueError("an untestable verdict fails every condition, so none can name it")
    if verdict not in ("present", "absent", "not found"):
        raise ValueError(f"{limit!r} is no verdict")
    return VerdictCondition(expression, animal.name, verdict, wanted=operator != "!=")


def _rate_limit(expression: str, rate: str, at: str | None, operator: str, limit: str) -> RateLimit:
    # The other way round, a slip of the finger would pass only the worst systems.
    side, sign = ("a lower", ">") if _is_success_rate(rate) else ("an upper", "<")
    if operator[0] != sign:
        raise ValueError(f"the {rate.upper()} takes {side} limit, with {sign} or {sign}=")
    if at and rate not in ("fnmr", "tmr", "fnir"):
        raise ValueError(f"the {rate.upper()} takes no @")
    at_fmr = proportion(at) if at else None
    return RateLimit(expression, rate, at_fmr, proportion(limit), operator.endswith("="))
