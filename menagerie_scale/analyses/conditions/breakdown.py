"""From a condition's counts to its rates: by value, by agreement, and by pair of values."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.analyses.conditions.counting import Counted
from menagerie_scale.analyses.conditions.result import (
    Condition,
    ConditionRates,
    Conditions,
    Contrast,
    Meaning,
    Verdict,
)
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.kernels.jit import Array
from menagerie_scale.sources.conditions.values import Values
from menagerie_scale.stats.contrasts import contrasts, rest_of
from menagerie_scale.stats.intervals import Tally, genuine_rate, impostor_rate
from menagerie_scale.stats.overlap import OverlapTest, holm
from menagerie_scale.stats.part_rates import Rates, rate_fields


class _Tallies(NamedTuple):
    fnmr: Tally
    fmr: Tally
    failures: Array


class _Test(NamedTuple):
    uncorrected: OverlapTest
    others: float | None
    identity: object
    """Two values that are tested against each other share it, and so count as one test."""


class _Part(NamedTuple):
    """The comparisons that have one value."""

    fields: dict[str, Any]
    tests: dict[str, _Test]


class Breakdown:
    """One column's figures, before its tests are corrected together with the other columns'."""

    def __init__(self, values: Values, counted: Counted, evidence: Evidence) -> None:
        self._counted = counted
        self._missing = values.names[-1]
        probes, references, are_equal = np.indices(counted.failed_genuine.shape[:3])
        is_paired = are_equal.any()
        is_pooled = evidence.measurements.symmetric
        has_pairs = is_paired and values.has_pairs
        # Subjects may be counted in bundles, so the system is measured in the same way.
        whole = self._tallies(np.ones(probes.shape, np.bool_))
        system = evidence.subjects.tallies
        self._system = (
            genuine_rate(replace(whole.fnmr, clustering=system.rejects.clustering)),
            impostor_rate(replace(whole.fmr, clustering=system.accepts.clustering)),
        )

        names = np.array(values.names, object)
        # The order of real names would say whose pseudonyms they are.
        known = sorted(set(names[:-1])) if values.kind == "hidden" else dict.fromkeys(names[:-1])
        by_probe = {name: names[probes] == name for name in known}
        by_reference = {name: names[references] == name for name in known}
        both_known = (probes < probes.max()) & (references < references.max())

        self.agreement: dict[str, _Part] = {}
        if is_paired and values.kind != "fractions":
            same, different = both_known & (are_equal == 1), both_known & (are_equal == 0)
            self.agreement = self._parts({"same": same, "different": different})

        self.rates_by: Meaning = "probe" if is_paired else "value"
        if values.kind == "time between":
            self.rates_by = "time between"
        if is_pooled and has_pairs:
            self.rates_by = "either side"
            self.rates = self._parts({name: by_probe[name] | by_reference[name] for name in known})
        elif self.agreement and (is_pooled or values.kind == "any"):
            self.rates_by, self.rates = "agreement", self.agreement
        else:
            self.rates = self._parts(by_probe)

        self.pairs: dict[str, dict[str, Rates]] = {}
        if not has_pairs:
            return
        for probe, reference in product(known, known):
            cells = by_probe[probe] & by_reference[reference]
            if is_pooled:
                cells |= by_probe[reference] & by_reference[probe]
            if tallies := self._if_any(cells):
                self.pairs.setdefault(probe, {})[reference] = Rates(**self._fields(tallies))

    def _tallies(self, cells: Array) -> _Tallies:
        own = Counted(*(counts[cells].sum(axis=0) for counts in self._counted))
        return _Tallies(
            Tally(own.rejected_genuine // 2, (own.rejected_genuine + own.accepted_genuine) // 2),
            Tally(own.accepted_impostor, own.rejected_impostor + own.accepted_impostor),
            own.failed_genuine // 2,
        )

    def _if_any(self, cells: Array) -> _Tallies | None:
        tallies = self._tallies(cells)
        return tallies if tallies.fnmr.total + tallies.fmr.total + tallies.failures.sum() else None

    def _fields(self, tallies: _Tallies, missing: bool = False) -> dict[str, Any]:
        return rate_fields(*tallies, self._system, missing)

    def _parts(self, cells_by_name: Mapping[str, Array]) -> dict[str, _Part]:
        """Test each value that has comparisons against the rest, and add the missing value."""
        found = {name: own for name, cells in cells_by_name.items() if (own := self._if_any(cells))}
        is_known = np.zeros(self._counted.failed_genuine.shape[:3], np.bool_)
        for cells in cells_by_name.values():
            is_known |= cells
        parts = {name: _Part(self._fields(own), {}) for name, own in found.items()}
        for rate, sides in (("fmr", 2), ("fnmr", 1)):
            whole = getattr(self._tallies(is_known), rate)
            tallies = [getattr(own, rate) for own in found.values()]
            are_two_halves = len(tallies) == 2 and whole.total == sum(t.total for t in tallies)
            tests, both = contrasts(tallies, whole, sides), object()
            for name, own, test in zip(found, tallies, tests, strict=True):
                others = rest_of(whole, own).rate if own.total < whole.total else None
                parts[name].tests[rate] = _Test(test, others, both if are_two_halves else object())
        if unknown := self._if_any(~is_known):
            parts[self._missing] = _Part(self._fields(unknown, missing=True), {})
        return parts


def conditions_of(breakdowns: Mapping[str, Breakdown], alpha: float) -> Conditions:
    """Judge all their tests as one family, of which those that cannot be made are no part."""
    family = {
        test.identity: test.uncorrected
        for each in breakdowns.values()
        for part in (*each.rates.values(), *each.agreement.values())
        for test in part.tests.values()
        if test.uncorrected.log10_p is not None
    }
    corrected = holm(family)

    def contrast(test: _Test | None) -> Contrast | None:
        if test is None:
            return None
        log10_p = corrected.get(test.identity, test.uncorrected).log10_p
        verdict: Verdict = test.uncorrected._replace(log10_p=log10_p).verdict(
            alpha, "higher", "lower"
        )
        return Contrast(verdict, test.others, log10_p)

    def judged(parts: Mapping[str, _Part]) -> dict[str, ConditionRates]:
        return {
            name: ConditionRates(
                **fields, fmr_test=contrast(tests.get("fmr")), fnmr_test=contrast(tests.get("fnmr"))
            )
            for name, (fields, tests) in parts.items()
        }

    return {
        title: Condition(judged(each.rates), each.rates_by, judged(each.agreement), each.pairs)
        for title, each in breakdowns.items()
    }
