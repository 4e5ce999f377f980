"""The audit: read the scores, measure them, and draw the conclusions."""

import os
from contextlib import nullcontext
from dataclasses import fields, replace
from typing import Any

import pyarrow as pa

from menagerie_scale.analyses.groups.analysis import groupings
from menagerie_scale.analyses.groups.table import name_of, read_groups
from menagerie_scale.analyses.identification.analysis import identification_rates
from menagerie_scale.analyses.requirements.analysis import fmr_targets, judge, parse_requirements
from menagerie_scale.analyses.sample_effects.persistence import sample_effects
from menagerie_scale.analyses.suspects.analysis import suspects
from menagerie_scale.checks.findings import find_oddities
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.measure import measure
from menagerie_scale.engine.plan import Plan
from menagerie_scale.errors import redact
from menagerie_scale.io.opening import open_source, refuse_unused_subject
from menagerie_scale.io.provenance import Provenance, SourceRecord
from menagerie_scale.kernels.jit import announcing_compilation
from menagerie_scale.options import (
    AnalysisOptions,
    MeaningOptions,
    Options,
    ReadOptions,
    RunOptions,
    takes_options,
)
from menagerie_scale.results.audit import AuditResult
from menagerie_scale.results.pseudonyms import replacing as pseudonyms
from menagerie_scale.results.subject_table import subject_table
from menagerie_scale.runtime.running import open_runtime
from menagerie_scale.stats import distributions, rates
from menagerie_scale.stats.concentration import Correlations, concentration, correlation
from menagerie_scale.stats.distributions import Distributions
from menagerie_scale.stats.figures import Figures, _counts, equal_error_rate
from menagerie_scale.stats.measurements import Measurements, pool
from menagerie_scale.stats.quartiles import worms_doves_chameleons_phantoms, zoo_axes
from menagerie_scale.stats.rates import operating_points, system_threshold
from menagerie_scale.stats.role_animals import goats_lambs_wolves
from menagerie_scale.stats.watch_list import watch_list
from menagerie_scale.version import __version__


@takes_options(ReadOptions, MeaningOptions, AnalysisOptions, RunOptions)
def audit(
    *sources: object, pseudonymize: str | os.PathLike[str] | None = None, **options: Any
) -> AuditResult:
    """Audit a biometric system's scores subject by subject.

    A source is a file, folder, glob or URL; a pandas, Polars or Dask DataFrame; an Arrow table;
    or what `matrix` or `embeddings` returns. The options are those of `menagerie audit`, as
    keywords (`subject_pattern=...`), and `client`, a Dask `Client`. Bad input raises
    `InputError`, and a run that fails for another reason `RunError`.
    """
    reading, meaning = ReadOptions.pick(options), MeaningOptions.pick(options)
    analysis, running = AnalysisOptions.pick(options), RunOptions.pick(options)
    requirements = parse_requirements(analysis.require)
    key = None if pseudonymize is None else pseudonyms.read_key(pseudonymize)
    groups = read_groups(analysis, reading)

    announcing = nullcontext() if running.quiet else announcing_compilation()
    with announcing, open_runtime(running) as runtime:
        source = open_source(sources, reading, runtime, meaning)
        if groups:
            groups.check(source.subjects, runtime.budget, source.uses_subject_option)
        else:
            refuse_unused_subject(source, reading)
        job = Job(runtime, Plan.within(runtime.budget))
        measurements, rows = measure(
            job, source, analysis, fmr_targets(requirements), groups.join if groups else None
        )
    if groups:
        # Provenance must hold no frame.
        analysis = replace(analysis, groups=name_of(analysis.groups))
    figures, subjects = analyse(measurements, analysis)
    figures = replace(figures, requirements=judge(requirements, figures, subjects))

    records = tuple(
        SourceRecord(redact(origin.name), origin.size, count)
        for origin, count in zip(source.origins, rows, strict=True)
    )
    chosen = _chosen(reading, meaning, analysis)
    provenance = Provenance(__version__, chosen, records, redact(source.description))
    result = AuditResult(figures, subjects, provenance)
    return result if key is None else pseudonyms.pseudonymize(result, key)


def _chosen(*groups: Options) -> dict[str, Any]:
    """The options that can change the answer, where they differ from their defaults."""
    values = ((field, getattr(group, field.name)) for group in groups for field in fields(group))
    return {
        field.name: redact(value) if isinstance(value, str) else value
        for field, value in values
        if value != field.default
    }


def analyse(measurements: Measurements, options: AnalysisOptions) -> tuple[Figures, pa.Table]:
    """The figures of audit.json, and the table of subjects.parquet."""
    m, sign = measurements, measurements.sign
    impostor = pool(m.as_reference, m.as_probe)
    roles = {
        "genuine": m.genuine,
        "as_reference": impostor if m.symmetric else m.as_reference,
        "as_probe": impostor if m.symmetric else m.as_probe,
        "impostor": impostor,
    }
    has_both = (m.genuine.n > 0) & (impostor.n > 0)

    old_animals, named = goats_lambs_wolves(m, impostor, options.alpha)
    samples = None
    if options.sample_effects:
        samples, named_whatever_the_sample = sample_effects(m, options.alpha)
        named |= named_whatever_the_sample
    axes = zoo_axes(m, impostor, options.statistic)
    new_animals, corners = worms_doves_chameleons_phantoms(axes, m.genuine.n, impostor.n, options)
    figures = Figures(
        polarity=m.polarity,
        alpha=options.alpha,
        counts=_counts(m, has_both),
        existence=old_animals,
        quartiles=new_animals,
        eer=equal_error_rate(m, impostor.n),
        system_threshold=system_threshold(m, impostor, options.threshold),
        operating_points=operating_points(m, impostor.n),
        det=rates.det_curve(m.curve, sign),
        correlation=Correlations(
            false_rejects=correlation(m.genuine.mean[has_both], m.genuine.errors[has_both]),
            false_accepts=correlation(impostor.mean[has_both], impostor.errors[has_both]),
        ),
        concentration=concentration(roles, named, corners),
        watch_list=watch_list(m, roles, named),
        separation=distributions.separation(m.genuine_shape, m.impostor_shape),
        degrees_of_freedom=distributions.degrees_of_freedom(
            m.impostor_shape, m.impostor_lattice, sign
        ),
        distributions=Distributions(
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
