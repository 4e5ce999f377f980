"""From what the engine measured to the figures of an audit, in the order of the paper's method."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from menagerie_scale import figures as f
from menagerie_scale.analysis.corner_animals import worms_doves_chameleons_phantoms, zoo_axes
from menagerie_scale.analysis.culprits import concentration, watch_list
from menagerie_scale.analysis.error_rates import (
    equal_error_rate,
    identification_rates,
    operating_points,
    system_threshold,
)
from menagerie_scale.analysis.groups import groupings
from menagerie_scale.analysis.role_animals import goats_lambs_wolves
from menagerie_scale.analysis.suspects import suspects
from menagerie_scale.findings import find_oddities
from menagerie_scale.measurements import Measurements
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.statistics import blame, distributions, rates
from menagerie_scale.statistics.arrays import Flags
from menagerie_scale.statistics.roles import pool
from menagerie_scale.statistics.sample_effects import sample_effects
from menagerie_scale.subject_table import subject_table


def analyse(measurements: Measurements, options: AnalysisOptions) -> tuple[f.Figures, pa.Table]:
    """The figures of audit.json, and the table of subjects.parquet."""
    m, sign = measurements, measurements.sign
    impostor = pool(m.as_reference, m.as_probe)
    roles = {
        "genuine": m.genuine,
        "as_reference": impostor if m.symmetric else m.as_reference,
        "as_probe": impostor if m.symmetric else m.as_probe,
        "impostor": impostor,
    }
    has_both = (m.genuine.scores > 0) & (impostor.scores > 0)

    old_animals, named = goats_lambs_wolves(m, impostor, options.alpha)
    samples = None
    if options.sample_effects:
        samples, named_whatever_the_sample = sample_effects(m, options.alpha)
        named |= named_whatever_the_sample
    axes = zoo_axes(m, impostor, options.statistic)
    new_animals, corners = worms_doves_chameleons_phantoms(axes, roles, options)
    figures = f.Figures(
        polarity=m.polarity,
        alpha=options.alpha,
        counts=_counts(m, has_both),
        existence=old_animals,
        quartiles=new_animals,
        eer=equal_error_rate(m, impostor.scores),
        system_threshold=system_threshold(m, impostor, options.threshold),
        operating_points=operating_points(m, impostor.scores),
        det=rates.det_curve(m.curve, sign),
        correlation=f.Correlations(
            false_rejects=blame.correlation(m.genuine.mean[has_both], m.genuine.errors[has_both]),
            false_accepts=blame.correlation(impostor.mean[has_both], impostor.errors[has_both]),
        ),
        concentration=concentration(roles, named, corners),
        watch_list=watch_list(m, roles, named),
        separation=distributions.separation(m.genuine_shape, m.impostor_shape),
        degrees_of_freedom=distributions.degrees_of_freedom(
            m.impostor_shape, m.impostor_lattice, sign
        ),
        distributions=f.Distributions(
            genuine=distributions.class_shape(m.genuine_shape, sign),
            impostor=distributions.class_shape(m.impostor_shape, sign),
            histogram=distributions.score_histogram(m.histogram, sign),
        ),
        identification=identification_rates(m, options),
        sample_effects=samples,
        groups=groupings(m, roles, named | corners, axes.placed, options),
        suspects=suspects(m, impostor),
        findings=(),
    )
    figures = replace(figures, findings=find_oddities(m, impostor, figures))
    groups = [counts.membership for counts in m.groups]
    return figures, subject_table(m.subject_ids, roles, sign, axes, corners, named, groups)


def _counts(m: Measurements, has_both: Flags) -> f.RowCounts:
    rows = {
        "genuine": int(m.genuine.scores.sum()),
        "impostor": int(m.as_probe.scores.sum()),
        "missing_genuine": int(m.genuine.failures.sum()),
        "missing_impostor": int(m.as_probe.failures.sum()),
        "self_comparisons": int(m.self_comparisons),
        "attacks": int(m.attacks),
    }
    both = int(np.count_nonzero(has_both))
    return f.RowCounts(sum(rows.values()), **rows, subjects=len(has_both), subjects_with_both=both)
