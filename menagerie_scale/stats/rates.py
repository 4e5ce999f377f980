"""Error rates at the thresholds that the engine found."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from menagerie_scale.option_values import target_fmr
from menagerie_scale.stats.arrays import Counts, Floats, in_units
from menagerie_scale.stats.intervals import (
    ENOUGH_ERRORS,
    Clustering,
    Interval,
    RateOf,
    Tally,
    allowing_for_threshold,
    eer_interval,
    genuine_rate,
    impostor_rate,
)
from menagerie_scale.stats.measurements import (
    EqualError,
    ErrorCounts,
    Measurements,
    NearMisses,
    SubjectErrors,
)


@dataclass(frozen=True)
class EqualErrorRate:
    """Where the false match rate (FMR) equals the false non-match rate (FNMR).

    Attributes
    ----------
    value, interval
        The rate, interpolated between two thresholds, and its 95% interval by subject.
    threshold, fmr, fnmr, false_matches, false_non_matches
        The nearer of those thresholds, in the input's units, and the rates and errors there.
    thin, approximate
        Whether either rate rests on fewer than 30 errors; the interval, on 30 subjects or fewer.
    """

    value: float
    interval: Interval
    threshold: float
    fmr: float
    fnmr: float
    false_matches: int
    false_non_matches: int
    thin: bool
    approximate: bool


@dataclass(frozen=True)
class ErrorRates:
    """The false match rate (FMR) and false non-match rate (FNMR) at one threshold.

    Attributes
    ----------
    threshold
        In the input's units. A score at least this alike is a match.
    fmr, fnmr, fmr_interval, fnmr_interval, false_matches, false_non_matches
        The rates, their 95% intervals by subject, and the numbers of errors.
    fnmr_with_failures, fnmr_with_failures_interval
        With each failed genuine comparison counted as a rejection.
    fmr_thin, fnmr_thin, approximate
        Whether a rate rests on fewer than 30 errors; an interval, on 30 subjects or fewer.
    """

    threshold: float
    fmr: float
    fnmr: float
    fmr_interval: Interval
    fnmr_interval: Interval
    false_matches: int
    false_non_matches: int
    fnmr_with_failures: float
    fnmr_with_failures_interval: Interval
    fmr_thin: bool
    fnmr_thin: bool
    approximate: bool


@dataclass(frozen=True)
class OperatingPoint(ErrorRates):
    """The error rates at one target FMR.

    Attributes
    ----------
    target_fmr
        The threshold is the most permissive one whose FMR is at most this.
    threshold, fmr, fnmr, false_matches, false_non_matches, ...
        The rates and errors there, with 95% intervals. See `stats.rates.ErrorRates` for each.
        The FNMR's intervals allow for the threshold having been set on these scores.
    effective_attempts
        The independent genuine attempts that would say as much at this threshold. None in an
        audit whose intervals took the threshold as fixed.
    """

    target_fmr: float
    effective_attempts: float | None = None


@dataclass(frozen=True)
class SystemThreshold(ErrorRates):
    """The error rates where subjects' errors are counted.

    Attributes
    ----------
    source
        Whether the threshold is the EER's, or was given: as a score, as a target or by a baseline.
    target_fmr
        That target, if any. The FNMR's intervals are then those of its operating point.
    threshold, fmr, fnmr, false_matches, false_non_matches, ...
        The rates and errors there, with 95% intervals. See `stats.rates.ErrorRates` for each.
    """

    source: Literal["eer", "given"]
    target_fmr: float | None = None


@dataclass(frozen=True)
class DetCurve:
    """The trade-off between the two errors, as operating points. Neighbours may coincide.

    Attributes
    ----------
    target_fmr, thresholds
        20 targets a decade, from 1 down, and the most permissive threshold that meets each.
    false_matches, false_non_matches
        Divide them by `counts.impostor` and `counts.genuine` for the rates.
    """

    target_fmr: tuple[float, ...]
    thresholds: tuple[float, ...]
    false_matches: tuple[int, ...]
    false_non_matches: tuple[int, ...]


FEW_SUBJECTS = 30
_PLENTY_OF_ERRORS = 1000
_MOST_SUBJECTS_BY_POINT = 100_000


class Tallies(NamedTuple):
    """The errors at one threshold."""

    rejects: Tally
    accepts: Tally

    def at(self, errors: SubjectErrors, near: NearMisses) -> "Tallies":
        """Tally the same comparisons at another threshold."""
        rejects = self.rejects.with_errors(errors.false_non_matches)
        accepts = self.accepts.with_errors(errors.false_matches)
        return Tallies(
            clustered(rejects, near.genuine, genuine_rate),
            clustered(accepts, near.impostor, impostor_rate),
        )

    @classmethod
    def of(
        cls,
        errors: SubjectErrors,
        near: NearMisses,
        genuine_counts: Counts,
        impostor_counts: Counts,
    ) -> "Tallies":
        """`impostor_counts` are by subject, of both roles."""
        rejects = Tally(errors.false_non_matches, genuine_counts)
        return cls(rejects, Tally(errors.false_matches, impostor_counts)).at(errors, near)


def clustered(tally: Tally, near_misses: Counts, rate_of: RateOf) -> Tally:
    """Learn how errors cluster from them and the near misses together.

    One more error adds one comparison to that set and takes none away, so the bound does not fall.
    """
    most = int(tally.errors.max(initial=0)) + len(near_misses)
    errors = tally.errors.astype(np.min_scalar_type(-1 - most))
    np.add.at(errors, near_misses, 1)
    looser = rate_of(tally.with_errors(errors))
    own = looser.total * tally.total_errors // tally.total
    effect = 1.0
    if own < looser.errors < looser.total:
        # A tie can bring far more near misses than 30, and the effect grows with their number.
        effect += (looser.own_effect - 1) * min(1, (own + 2 * ENOUGH_ERRORS) / looser.errors)
    is_blind = looser.errors == looser.total or looser.errors < own + ENOUGH_ERRORS
    assumed = looser.worst_effect if is_blind and own < _PLENTY_OF_ERRORS else 1
    return tally.with_errors(tally.errors, Clustering(effect, assumed))


def equal_error_rate(
    crossing: EqualError,
    curve: Iterable[ErrorCounts],
    tallies: Tallies,
    sign: int,
) -> EqualErrorRate:
    """`tallies` are at the chosen threshold."""
    chosen = crossing.chosen
    genuine, impostor = tallies
    totals = genuine.total, impostor.total // 2
    value = interpolated_eer(crossing.permissive, crossing.strict, *totals)
    weight = _fnmr_weight(value, crossing, curve, *totals)
    threshold, false_matches, false_non_matches = chosen.total
    return EqualErrorRate(
        value=value,
        interval=eer_interval(value, genuine, impostor, weight),
        threshold=in_units(threshold, sign),
        fmr=impostor.rate,
        fnmr=genuine.rate,
        false_matches=int(false_matches),
        false_non_matches=int(false_non_matches),
        thin=int(min(false_matches, false_non_matches)) < ENOUGH_ERRORS,
        approximate=has_few_subjects(genuine, impostor),
    )


def interpolated_eer(
    before: ErrorCounts, after: ErrorCounts, genuines: int, impostors: int
) -> float:
    """Where the line between two points of the curve meets FMR = FNMR, in exact integers."""
    fm_before, fnm_before = int(before.false_matches), int(before.false_non_matches)
    fm_after, fnm_after = int(after.false_matches), int(after.false_non_matches)
    fall = (fm_before - fm_after) * genuines + (fnm_after - fnm_before) * impostors
    return (fm_before * fnm_after - fm_after * fnm_before) / fall


def _fnmr_weight(
    eer: float, crossing: EqualError, curve: Iterable[ErrorCounts], genuines: int, impostors: int
) -> float:
    """How far the EER follows the FNMR rather than the FMR: the flatter the curve, the more.

    The slope is a chord's, across the points where both rates are within a factor e of the EER.
    """

    def rates(point: ErrorCounts) -> tuple[float, float]:
        return int(point.false_matches) / impostors, int(point.false_non_matches) / genuines

    near = [at for at in map(rates, curve) if eer / math.e <= min(at) and max(at) <= eer * math.e]
    fmr, fnmr = zip(*near, rates(crossing.permissive), rates(crossing.strict), strict=True)
    across, up = max(fmr) - min(fmr), max(fnmr) - min(fnmr)
    return float(across / (across + up))


def error_rates(genuine: Tally, impostor: Tally, failures: Counts) -> dict[str, Any]:
    """The fields that the system's rates and a group's share. Without comparisons, None."""
    fmr, fmr_ends = _estimate(impostor, impostor_rate)
    fnmr, fnmr_ends = _estimate(genuine, genuine_rate)
    with_failures, with_failures_ends = fnmr, fnmr_ends
    if failures.any():
        with_failures, with_failures_ends = _estimate(genuine.plus(failures), genuine_rate)
    false_matches = impostor.total_errors // 2
    false_non_matches = genuine.total_errors
    return {
        "fmr": fmr,
        "fnmr": fnmr,
        "fmr_interval": fmr_ends,
        "fnmr_interval": fnmr_ends,
        "false_matches": false_matches,
        "false_non_matches": false_non_matches,
        "fnmr_with_failures": with_failures,
        "fnmr_with_failures_interval": with_failures_ends,
        "fmr_thin": false_matches < ENOUGH_ERRORS,
        "fnmr_thin": false_non_matches < ENOUGH_ERRORS,
    }


def _estimate(tally: Tally, rate_of: RateOf) -> tuple[float | None, Interval | None]:
    return (tally.rate, rate_of(tally).interval()) if tally.total else (None, None)


def has_few_subjects(*tallies: Tally) -> bool:
    """Whether an interval from any of the tallies is only approximate."""
    return min((tally.subjects for tally in tallies if tally.total), default=0) <= FEW_SUBJECTS


def det_curve(curve: dict[float, ErrorCounts], sign: int) -> DetCurve:
    return DetCurve(
        target_fmr=tuple(map(float, curve)),
        thresholds=tuple(in_units(point.threshold, sign) for point in curve.values()),
        false_matches=tuple(int(point.false_matches) for point in curve.values()),
        false_non_matches=tuple(int(point.false_non_matches) for point in curve.values()),
    )


def system_threshold(
    measured: Measurements,
    tallies: Tallies,
    given: float | str | None,
    points: Sequence[OperatingPoint],
) -> SystemThreshold:
    if isinstance(given, str):
        at_target = next(vars(each) for each in points if each.target_fmr == target_fmr(given))
        rates = {name: value for name, value in at_target.items() if name != "effective_attempts"}
        return SystemThreshold(source="given", **rates)
    rejects, accepts = tallies
    return SystemThreshold(
        source="eer" if given is None else "given",
        threshold=in_units(measured.threshold.threshold, measured.sign) if given is None else given,
        approximate=has_few_subjects(rejects, accepts),
        **error_rates(rejects, accepts, measured.genuine.failures),
    )


def operating_points(measured: Measurements, system: Tallies) -> tuple[OperatingPoint, ...]:
    det, failures = det_curve(measured.curve, measured.sign), measured.genuine.failures
    return tuple(
        operating_point(
            target,
            in_units(errors.total.threshold, measured.sign),
            system.at(errors, measured.near_misses[errors.total.threshold]),
            failures,
            det,
        )
        for target, errors in measured.operating_points.items()
    )


def operating_point(
    target: float, threshold: float, tallies: Tallies, failures: Counts, det: DetCurve
) -> OperatingPoint:
    rejects, accepts = tallies
    fields = error_rates(rejects, accepts, failures)
    # Ties can hold the FMR below its target, so its margins are laid around the target.
    targets = [target + end - fields["fmr"] for end in fields["fmr_interval"]]
    for name, failed in (("fnmr", 0), ("fnmr_with_failures", int(failures.sum()))):
        curve = (np.array(det.false_non_matches) + failed) / (rejects.total + failed)
        along_curve = fnmr_at(targets, det.target_fmr, curve)
        fields[f"{name}_interval"] = allowing_for_threshold(
            fields[name], fields[f"{name}_interval"], along_curve
        )
    return OperatingPoint(
        target_fmr=float(target),
        threshold=threshold,
        approximate=has_few_subjects(rejects, accepts),
        effective_attempts=genuine_rate(rejects.plus(failures)).trials,
        **fields,
    )


def point_suffix(target_fmr: float) -> str:
    """Return how the columns of the subjects' errors at an operating point end."""
    return f"_at_1_in_{1 / target_fmr:.13g}"


def errors_by_point(measured: Measurements, is_given: bool) -> dict[str, Counts]:
    """Return, by column, the errors that a later comparison needs beside the system threshold's."""
    points = {}
    if is_given:
        points["_at_eer"] = measured.equal_error.chosen
    # With more subjects the columns would cost time, and unpaired intervals are narrow.
    if len(measured.subject_ids) <= _MOST_SUBJECTS_BY_POINT:
        for target, errors in measured.operating_points.items():
            if math.log10(target).is_integer():
                points[point_suffix(target)] = errors
    columns = {}
    for suffix, errors in points.items():
        columns[f"genuine_errors{suffix}"] = errors.false_non_matches
        columns[f"impostor_errors{suffix}"] = errors.false_matches
    return columns


def fnmr_at(ends: Sequence[float], targets: Sequence[float], fnmr: Floats) -> Interval:
    """Read a DET curve, whose targets descend, at the two ends of an interval of the FMR."""
    strict, lenient = np.interp(ends, targets[::-1], fnmr[::-1])
    return float(lenient), float(strict)
