"""The figures of an audit, in the order of the paper's method."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from menagerie_scale.findings import Finding
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats import distributions, rates
from menagerie_scale.stats.arrays import Counts, Flags, Members
from menagerie_scale.stats.concentration import (
    Concentration,
    Correlations,
    concentration,
    correlation,
)
from menagerie_scale.stats.distributions import DegreesOfFreedom, Distributions, Separation
from menagerie_scale.stats.existence import Existence, goats_lambs_wolves
from menagerie_scale.stats.measurements import (
    Measurements,
    Polarity,
    Roles,
    SubjectErrors,
    pooled_roles,
)
from menagerie_scale.stats.quartiles import (
    Axes,
    Quartiles,
    worms_doves_chameleons_phantoms,
    zoo_axes,
)
from menagerie_scale.stats.rates import DetCurve, EqualErrorRate, OperatingPoint, SystemThreshold
from menagerie_scale.stats.watch_list import WatchList, watch_list
from menagerie_scale.text import Prose


@dataclass(frozen=True)
class RowCounts:
    """What became of the rows.

    Attributes
    ----------
    rows : int
        The sum of the next six.
    genuine, impostor : int
        The comparisons that were scored.
    missing_genuine, missing_impostor : int
        Those that failed.
    self_comparisons, attacks : int
        Samples compared with themselves, and presentation attacks. Both are set aside.
    subjects, subjects_with_both : int
        All subjects, and those who have both genuine and impostor scores.
    """

    rows: int
    genuine: int
    impostor: int
    missing_genuine: int
    missing_impostor: int
    self_comparisons: int
    attacks: int
    subjects: int
    subjects_with_both: int


@dataclass(frozen=True)
class Figures:
    """The contents of audit.json. `AuditResult` explains each field."""

    polarity: Polarity
    alpha: float
    counts: RowCounts
    existence: Existence
    quartiles: Quartiles
    eer: EqualErrorRate
    system_threshold: SystemThreshold
    operating_points: tuple[OperatingPoint, ...]
    det: DetCurve
    correlation: Correlations
    concentration: Concentration
    watch_list: WatchList
    separation: Separation
    degrees_of_freedom: DegreesOfFreedom | None
    distributions: Distributions
    analyses: dict[Prose, Any] = field(default_factory=dict)
    """The figures of each optional analysis, by its name. They are attributes too."""
    findings: tuple[Finding, ...] = ()

    def __post_init__(self) -> None:
        vars(self).update(self.analyses)


class SubjectFigures(NamedTuple):
    """What is known of each subject, in arrays by their code."""

    roles: Roles
    statistic: str
    axes: Axes
    named: Members
    """The goats, lambs and wolves whom a test named."""
    corners: Members
    tallies: rates.Tallies
    """The errors at the system threshold."""
    other_errors: dict[str, Counts]
    """Those at other thresholds, by their column of the subject table."""


def compute_figures(
    measured: Measurements, options: AnalysisOptions, threads: int = 1
) -> tuple[Figures, SubjectFigures]:
    roles = pooled_roles(measured.genuine, measured.as_reference, measured.as_probe, measured)
    genuine, impostor, sign = roles["genuine"], roles["impostor"], measured.sign
    has_both = (genuine.n > 0) & (impostor.n > 0)
    axes = zoo_axes(measured, impostor, options.statistic)
    crossing, curve, near = measured.equal_error, measured.curve, measured.near_misses
    errors = SubjectErrors(measured.threshold, impostor.errors, genuine.errors)
    tallies = rates.Tallies.of(errors, near[errors.total.threshold], genuine.n, impostor.n)
    at_eer = tallies.at(crossing.chosen, near[crossing.chosen.total.threshold])
    with ThreadPoolExecutor(threads) as pool:
        testing = pool.submit(goats_lambs_wolves, measured, impostor, options.alpha)
        placing = pool.submit(worms_doves_chameleons_phantoms, axes, genuine.n, impostor.n, options)
        rating = pool.submit(rates.operating_points, measured, tallies)
        eer = pool.submit(rates.equal_error_rate, crossing, curve.values(), at_eer, sign)
        existence, named = testing.result()
        quartiles, corners = placing.result()
        concentrating = pool.submit(concentration, roles, named, corners)
        watching = pool.submit(watch_list, measured, roles, named)
    figures = Figures(
        polarity=measured.polarity,
        alpha=options.alpha,
        counts=_row_counts(measured, has_both),
        existence=existence,
        quartiles=quartiles,
        eer=eer.result(),
        system_threshold=rates.system_threshold(
            measured, tallies, options.threshold, rating.result()
        ),
        operating_points=rating.result(),
        det=rates.det_curve(curve, sign),
        correlation=Correlations(
            false_rejects=correlation(genuine.mean[has_both], genuine.errors[has_both]),
            false_accepts=correlation(impostor.mean[has_both], impostor.errors[has_both]),
        ),
        concentration=concentrating.result(),
        watch_list=watching.result(),
        separation=distributions.separation(measured.genuine_shape, measured.impostor_shape),
        degrees_of_freedom=distributions.degrees_of_freedom(
            measured.impostor_shape, measured.impostor_lattice, sign
        ),
        distributions=Distributions(
            genuine=distributions.class_shape(measured.genuine_shape, sign),
            impostor=distributions.class_shape(measured.impostor_shape, sign),
            histogram=distributions.score_histogram(measured.histogram, sign),
        ),
    )
    others = rates.errors_by_point(measured, is_given=options.threshold is not None)
    return figures, SubjectFigures(roles, options.statistic, axes, named, corners, tallies, others)


def _row_counts(measured: Measurements, has_both: Flags) -> RowCounts:
    rows = {
        "genuine": int(measured.genuine.n.sum()),
        "impostor": int(measured.as_probe.n.sum()),
        "missing_genuine": int(measured.genuine.failures.sum()),
        "missing_impostor": int(measured.as_probe.failures.sum()),
        "self_comparisons": int(measured.self_comparisons),
        "attacks": int(measured.attacks),
    }
    both = int(np.count_nonzero(has_both))
    return RowCounts(sum(rows.values()), **rows, subjects=len(has_both), subjects_with_both=both)
