"""The error rates of verification and of identification."""

from dataclasses import replace

from menagerie_scale import figures as f
from menagerie_scale.measurements import Counts, Measurements, RoleSums
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.statistics import rates
from menagerie_scale.statistics.arrays import in_units
from menagerie_scale.statistics.identification import identification
from menagerie_scale.statistics.intervals import Tally


def equal_error_rate(m: Measurements, impostor_scores: Counts) -> f.EqualErrorRate:
    crossing = m.equal_error.permissive, m.equal_error.strict
    return rates.equal_error_rate(
        crossing, m.equal_error.chosen, m.curve.values(), m.genuine.scores, impostor_scores, m.sign
    )


def system_threshold(m: Measurements, impostor: RoleSums, given: float | None) -> f.SystemThreshold:
    return f.SystemThreshold(
        source="eer" if given is None else "given",
        threshold=in_units(m.threshold.threshold, m.sign) if given is None else given,
        **rates.error_rates(
            Tally(m.genuine.errors, m.genuine.scores),
            Tally(impostor.errors, impostor.scores),
            m.genuine.failures,
        ),
    )


def operating_points(m: Measurements, impostor_scores: Counts) -> tuple[f.OperatingPoint, ...]:
    return tuple(
        f.OperatingPoint(
            target_fmr=float(target),
            threshold=in_units(errors.total.threshold, m.sign),
            **rates.error_rates(
                Tally(errors.false_non_matches, m.genuine.scores),
                Tally(errors.false_matches, impostor_scores),
                m.genuine.failures,
            ),
        )
        for target, errors in m.operating_points.items()
    )


def identification_rates(m: Measurements, options: AnalysisOptions) -> f.Identification | None:
    if not options.identification:
        return None
    assert m.probes is not None
    curve = (point.threshold for point in m.curve.values())
    figures = identification(m.probes, curve, m.threshold.threshold, options.top, m.sign)
    if options.threshold is None:
        return figures
    return replace(figures, at_threshold=replace(figures.at_threshold, threshold=options.threshold))
