"""Conditions in the conclusion, the summary and the report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from menagerie_scale.analyses.conditions.result import (
    Condition,
    ConditionRates,
    Conditions,
    Contrast,
)
from menagerie_scale.report.terminal import tabulated
from menagerie_scale.report.view import (
    Section,
    Statement,
    Step,
    Urgency,
    View,
    anchor,
    file_endings,
    picture,
)
from menagerie_scale.report.wording.numbers import p_value, rate
from menagerie_scale.report.wording.part_rates import ERRORS, quoted, table_of_rates
from menagerie_scale.report.wording.table import Cell, Row, Table, figure
from menagerie_scale.stats.part_rates import Rates
from menagerie_scale.text import clipped, listing, visible

_MOST_IN_SUMMARY = 6
_HEADINGS = {
    "value": "Value",
    "probe": "Probe's",
    "either side": "Either side's",
    "agreement": "Sides",
    "time between": "Time between",
}
_WHOSE = {"probe": "the probe's", "either side": "a side's"}


class Effect(NamedTuple):
    """An error rate that differs beyond chance under one value."""

    value: str
    """In words."""
    errors: str
    rate: float
    test: Contrast


def effects(condition: Condition) -> list[Effect]:
    """List the higher rates first, and the clearest first among them."""
    by_words = {}
    if condition.rates_by != "agreement":
        whose = _WHOSE.get(condition.rates_by, "it")
        for name, rates in condition.rates.items():
            by_words[f"where {whose} is {quoted(name)}"] = rates
    for name, verb in (("same", "agree"), ("different", "differ")):
        if name in condition.agreement:
            by_words[f"where the two sides {verb}"] = condition.agreement[name]
    found = [
        Effect(words, errors, getattr(rates, kind), test)
        for words, rates in by_words.items()
        for kind, errors in ERRORS.items()
        if (test := getattr(rates, f"{kind}_test")) and test.verdict in ("higher", "lower")
    ]
    return sorted(found, key=lambda each: (each.test.verdict != "higher", each.test.log10_p))


def shown_rates(condition: Condition, most: int) -> dict[str, ConditionRates]:
    """Return the values that differ most clearly or are commonest, in order, and the agreement."""

    def importance(name: str) -> tuple[float, int]:
        rates = condition.rates[name]
        least = min((t.log10_p or 0 for t in _tests(rates) if t.verdict == "higher"), default=0)
        return least, -rates.genuine - rates.impostor

    kept = sorted(condition.rates, key=importance)[:most]
    shown = {name: rates for name, rates in condition.rates.items() if name in kept}
    if condition.rates_by != "agreement":
        shown |= {f"({name})": r for name, r in condition.agreement.items() if not r.missing}
    return shown


def _what(column: str, condition: Condition) -> str:
    name = clipped(column, 48)
    is_time = condition.rates_by == "time between"
    return f"the time between the two sides ({name})" if is_time else name


def _dependence(column: str, condition: Condition) -> str:
    clearest: dict[str, str] = {}
    for each in effects(condition):
        rates = f"{rate(each.rate)} {each.value}, and {rate(each.test.others)} elsewhere"
        clearest.setdefault(each.errors, f"{each.errors} are {rates}")
    return f"Errors depend on {_what(column, condition)}: {'; '.join(clearest.values())}."


def _without_effects(conditions: Conditions) -> list[str]:
    sentences, alike, untested = [], [], []
    for column, condition in conditions.items():
        if effects(condition):
            continue
        values = [*condition.rates.values(), *condition.agreement.values()]
        if any(test.verdict == "not found" for rates in values for test in _tests(rates)):
            alike.append(_what(column, condition))
        else:
            untested.append(_what(column, condition))
    if alike:
        sentences.append(f"Errors vary with {listing(alike)} no more than chance explains.")
    if untested:
        sentences.append(f"The data allow no test for {listing(untested, 'or')}.")
    return sentences


def _title(column: str) -> str:
    return f"Conditions: {column}"


def _tests(rates: ConditionRates) -> list[Contrast]:
    return [test for test in (rates.fmr_test, rates.fnmr_test) if test]


class ConditionsView(View[Conditions]):
    place = "rates"
    plot_files = ("condition-rates",)

    def headline(self) -> str:
        if columns := [clipped(column) for column, each in self.own.items() if effects(each)]:
            return f"The system's errors depend on {listing(columns)}."
        return ""

    def conclusion(self) -> list[str]:
        return _without_effects(self.own)

    def worst_served(self) -> list[Statement]:
        return [
            Statement(_dependence(column, condition), anchor(_title(column)))
            for column, condition in self.own.items()
            if effects(condition)
        ]

    def steps(self) -> list[Step]:
        for column, condition in self.own.items():
            for each in effects(condition):
                if each.test.verdict == "higher":
                    text = f"Look into {clipped(column)}: {each.errors} are higher {each.value}."
                    return [Step(text, anchor(_title(column)), Urgency.DISPARITY)]
        return []

    def summary(self) -> list[str]:
        return [tabulated(self._table(column, _MOST_IN_SUMMARY)) for column in self.own]

    def sections(self, plots: Any) -> list[Section]:
        return [self._section(column, condition, plots) for column, condition in self.own.items()]

    def plot_stems(self) -> list[str]:
        return [f"condition-rates{ending}" for ending in file_endings(list(self.own)).values()]

    def _section(self, column: str, condition: Condition, plots: Any) -> Section:
        name = clipped(column)
        pairs = {
            f"{probe} against {reference}": rates
            for probe, by_reference in condition.pairs.items()
            for reference, rates in by_reference.items()
        }
        blocks = [
            _dependence(column, condition) if effects(condition) else None,
            *_without_effects({column: condition}),
            picture(
                plots.condition_rates(column), f"Error rates by {name}. Further left is better."
            ),
            self._table(column),
            _effects_table(condition),
            self._rates("Probe against reference", "Values", pairs, []),
        ]
        return Section(_title(column), "Do the errors go with the capture?", blocks)

    def _table(self, column: str, most: int | None = None) -> Table:
        condition, notes = self.own[column], []
        shown = shown_rates(condition, most or len(condition.rates))
        if most and len(condition.rates) > most:
            notes.append(f"These are {most} of {len(condition.rates)} values.")
        if condition.agreement and condition.rates_by != "agreement":
            notes.append("(same), (different): whether the probe's value is the reference's.")
        title = f"Error rates by {clipped(column, 48)}"
        return self._rates(title, _HEADINGS[condition.rates_by], shown, notes, most is not None)

    def _rates(
        self,
        title: str,
        heading: str,
        rates: Mapping[str, Rates],
        notes: list[str],
        is_short: bool = False,
    ) -> Table:
        names: list[Row] = [
            {heading: clipped(name, 31) if is_short else Cell(visible(name), "name")}
            for name in rates
        ]
        failures = self.figures.counts.missing_genuine > 0
        return table_of_rates(title, names, list(rates.values()), failures, notes)


def _effects_table(condition: Condition) -> Table:
    rows: list[Row] = [
        {
            "Errors": f"{each.errors.capitalize()} {each.value}",
            "Verdict": Cell(each.test.verdict, "verdict"),
            "Rate": figure(each.rate, rate),
            "Elsewhere": figure(each.test.others, rate),
            "p": figure(each.test.log10_p, p_value),
        }
        for each in effects(condition)
    ]
    note = (
        "p takes the subject as the unit, and is corrected for testing every value. A link with a "
        "condition is no proof that the condition is the cause."
    )
    return Table("Rates that differ beyond chance", rows, [note])
