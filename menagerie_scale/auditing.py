"""The audit: read the scores, measure them, and draw the conclusions."""

import os
from contextlib import nullcontext
from dataclasses import fields, replace
from typing import Any

from menagerie_scale import pseudonyms
from menagerie_scale.analysis import analyse
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.measure import measure
from menagerie_scale.engine.plan import Plan
from menagerie_scale.errors import redact
from menagerie_scale.grouping import name_of, read_groups
from menagerie_scale.kernels.jit import announcing_compilation
from menagerie_scale.options import (
    AnalysisOptions,
    MeaningOptions,
    Options,
    ReadOptions,
    RunOptions,
    refuse_unknown,
)
from menagerie_scale.requirements import fmr_targets, judge, parse_requirements
from menagerie_scale.results.audit import AuditResult, Provenance, SourceRecord
from menagerie_scale.runtime import open_runtime
from menagerie_scale.sources import as_told, open_source, refuse_unused_subject
from menagerie_scale.version import __version__


def audit(
    *sources: object, pseudonymize: str | os.PathLike[str] | None = None, **options: Any
) -> AuditResult:
    """Audit a biometric system's scores subject by subject.

    A source is a file, folder, glob or URL; a pandas, Polars or Dask DataFrame; an Arrow table;
    or what `matrix` or `embeddings` returns. The options are those of `menagerie audit`, as
    keywords (`subject_pattern=...`), and `client`, a Dask `Client`. Bad input raises
    `InputError`, and a run that fails for another reason `RunError`.
    """
    refuse_unknown(options, ReadOptions, MeaningOptions, AnalysisOptions, RunOptions)
    reading, meaning = ReadOptions.pick(options), MeaningOptions.pick(options)
    analysis, running = AnalysisOptions.pick(options), RunOptions.pick(options)
    requirements = parse_requirements(analysis.require)
    key = None if pseudonymize is None else pseudonyms.read_key(pseudonymize)
    groups = read_groups(analysis, reading)

    announcing = nullcontext() if running.quiet else announcing_compilation()
    with announcing, open_runtime(running) as runtime:
        source = as_told(open_source(sources, reading, runtime), reading, meaning)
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
