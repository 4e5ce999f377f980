"""A finished audit's error rates, with the counts by subject that pair them with another's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.stats.arrays import Floats
from menagerie_scale.stats.differences import (
    Difference,
    Estimate,
    Residuals,
    Shared,
    difference,
    pairing_factor,
)
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.intervals import (
    Rate,
    Tally,
    clopper_pearson,
    genuine_rate,
    impostor_rate,
)
from menagerie_scale.stats.precision import is_same_threshold, least_accepted
from menagerie_scale.stats.rates import Tallies, point_suffix


def is_count_column(name: str) -> bool:
    """Whether `Estimates` needs this column of the subject table."""
    counts = ("genuine_count", "impostor_count", "genuine_failures")
    return name in counts or name.startswith(("genuine_errors", "impostor_errors"))


@dataclass(frozen=True)
class Estimates:
    """Failed genuine comparisons count as rejections, except in the EER."""

    figures: Figures
    columns: Mapping[str, NDArray[Any]]

    @property
    def rejects(self) -> Tally:
        return self._scored("").rejects.plus(self.columns["genuine_failures"])

    @property
    def accepts(self) -> Tally:
        return self._scored("").accepts

    def _scored(self, suffix: str) -> Tallies:
        return Tallies(
            Tally(self.columns[f"genuine_errors{suffix}"], self.columns["genuine_count"]),
            Tally(self.columns[f"impostor_errors{suffix}"], self.columns["impostor_count"]),
        )

    def fmr(self) -> Estimate:
        system = self.figures.system_threshold
        return Estimate(system.fmr, system.fmr_interval, Residuals.of_fmr(self.accepts))

    def fnmr(self, other: Figures) -> Estimate:
        """A threshold that was set by a target is an estimate, unless the other audit shares it."""
        system, rejects = self.figures.system_threshold, self.rejects
        value, interval = system.fnmr_with_failures, system.fnmr_with_failures_interval
        if system.target_fmr and not is_same_threshold(
            system.threshold, other.system_threshold.threshold
        ):
            return Estimate(value, interval, self.residuals_at(system.target_fmr))
        for point in self.figures.operating_points:
            if point.target_fmr == system.target_fmr and point.effective_attempts:
                interval = clopper_pearson(value, point.effective_attempts)
        return Estimate(value, interval, Residuals.of_fnmr(rejects))

    def read_at(self, other: Figures) -> tuple[Estimate, Estimate] | None:
        """Interpolate the FMR and FNMR at another audit's threshold, if the curve reaches it."""
        det, counts = self.figures.det, self.figures.counts
        sign = 1 if self.figures.polarity == "similarity" else -1
        scores = [other.system_threshold.threshold, *det.thresholds]
        similarities = np.array([least_accepted(sign * each, are_float32=True) for each in scores])
        wanted, thresholds = similarities[0], similarities[1:]
        # The first point is the lowest score, far from the next.
        if other.polarity != self.figures.polarity or not thresholds[1] <= wanted <= thresholds[-1]:
            return None
        around = [thresholds.searchsorted(wanted, "right") - 1, thresholds.searchsorted(wanted)]

        def read(errors: Sequence[int], rate: Rate) -> Estimate:
            rates = np.array(errors) / rate.total
            ends = [end for at in around for end in clopper_pearson(rates[at], rate.trials)]
            return Estimate(float(np.interp(wanted, thresholds, rates)), (min(ends), max(ends)))

        rejected = [errors + counts.missing_genuine for errors in det.false_non_matches]
        fmr, fnmr = impostor_rate(self.accepts), genuine_rate(self.rejects)
        return read(det.false_matches, fmr), read(rejected, fnmr)

    def eer(self) -> Estimate:
        eer, residuals = self.figures.eer, None
        suffix = "" if eer.threshold == self.figures.system_threshold.threshold else "_at_eer"
        if f"genuine_errors{suffix}" in self.columns:
            residuals = Residuals.of_eer(self._scored(suffix), self.figures.det, eer.value)
        return Estimate(eer.value, eer.interval, residuals)

    def residuals_at(self, target_fmr: float) -> Residuals | None:
        """Return those of the FNMR at an operating point, if the audit kept its errors."""
        is_system = target_fmr == self.figures.system_threshold.target_fmr
        suffix = "" if is_system else point_suffix(target_fmr)
        if f"genuine_errors{suffix}" not in self.columns:
            return None
        rejects, accepts = self._scored(suffix)
        tallies = Tallies(rejects.plus(self.columns["genuine_failures"]), accepts)
        return Residuals.of_fnmr_at(tallies, self.figures.det, target_fmr)


def rate_differences(
    before: Estimates, after: Estimates, shared: Shared, alpha: float
) -> dict[str, Difference]:
    """Judge together the FMR and FNMR at each one's system threshold, and the EER."""
    return _judge_together(_own_rates(before, after), shared, alpha)


def system_differences(
    first: Estimates, second: Estimates, shared: Shared, alpha: float
) -> dict[str, Difference]:
    """An EER's or a target's threshold follows the scores, so their drift shows at the first's."""
    a, b = first.figures.system_threshold, second.figures.system_threshold
    rates = _own_rates(first, second)
    if not is_same_threshold(a.threshold, b.threshold):
        both_given = a.source == b.source == "given"
        if not both_given:
            del rates["fmr"], rates["fnmr"]
        if (b.target_fmr or not both_given) and (read := second.read_at(first.figures)):
            rates["fmr_at_first_threshold"] = first.fmr(), read[0]
            rates["fnmr_at_first_threshold"] = first.fnmr(first.figures), read[1]
    return _judge_together(rates, shared, alpha)


def _own_rates(before: Estimates, after: Estimates) -> dict[str, tuple[Estimate, Estimate]]:
    return {
        "fmr": (before.fmr(), after.fmr()),
        "fnmr": (before.fnmr(after.figures), after.fnmr(before.figures)),
        "eer": (before.eer(), after.eer()),
    }


def _judge_together(
    rates: Mapping[str, tuple[Estimate, Estimate]], shared: Shared, alpha: float
) -> dict[str, Difference]:
    # The EER keeps its third when it stands alone, since a comparison also judges the curves.
    share = alpha / max(len(rates), 3)
    return {name: difference(*estimates, shared, share) for name, estimates in rates.items()}


def pairing_factors(
    first: Estimates, second: Estimates, shared: Shared, targets: Sequence[float]
) -> Floats:
    """Return `pairing_factor` for the FNMR at each target FMR, or 1 beyond the points kept."""
    known = {}
    for point in reversed(first.figures.operating_points):
        a, b = first.residuals_at(point.target_fmr), second.residuals_at(point.target_fmr)
        if a and b:
            known[point.target_fmr] = pairing_factor(a, b, shared)
    if not known:
        return np.ones(len(targets))
    return np.interp(np.log(targets), np.log(list(known)), list(known.values()), left=1, right=1)
