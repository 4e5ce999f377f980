"""The audit, and the parts of it that stand alone."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from menagerie_scale.analyses import parts
from menagerie_scale.analyses.base import Analyses, Column, Outcome
from menagerie_scale.analyses.views import with_absent
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.checks.stages import Checks
from menagerie_scale.checks.trial import check_trial
from menagerie_scale.engine.batches import ByClass
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.job import open_job
from menagerie_scale.engine.measure import measure, rank
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.engine.runs import ALL_KINDS
from menagerie_scale.engine.scan import scan
from menagerie_scale.engine.searches import searching_sides
from menagerie_scale.engine.subjects import rank_by_subject
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.columns import FurtherOptions
from menagerie_scale.io.inputs.listing import withholding
from menagerie_scale.io.inputs.stamps import noting_files, stamp_of
from menagerie_scale.io.keyed_values import typed_keys
from menagerie_scale.io.opening import open_columns, refuse_unused_subject
from menagerie_scale.io.output.provenance import Provenance
from menagerie_scale.options import (
    AnalysisOptions,
    MeaningOptions,
    Options,
    ReadOptions,
    RunOptions,
    takes_options,
)
from menagerie_scale.results.audit import AuditResult
from menagerie_scale.results.baseline import with_baseline
from menagerie_scale.results.keys import Namer, namer, read_key
from menagerie_scale.results.pseudonyms import pseudonymize as with_pseudonyms
from menagerie_scale.results.subject_table import COLUMNS, statistics_table, subject_table
from menagerie_scale.sources.opening import open_scores
from menagerie_scale.stats.figures import compute_figures
from menagerie_scale.stats.kruskal import KruskalResult, RankSums
from menagerie_scale.stats.measurements import pooled_roles

if TYPE_CHECKING:
    import dask.dataframe as dd

_OWN_OPTIONS = parts("options", Options).values()
_ROWS_PER_PARTITION = 1 << 20


@takes_options(ReadOptions, MeaningOptions, AnalysisOptions, *_OWN_OPTIONS, RunOptions)
def audit(
    *sources: object, pseudonymize: str | os.PathLike[str] | None = None, **options: Any
) -> AuditResult:
    """Audit a biometric system's scores subject by subject.

    Parameters
    ----------
    *sources
        Files, folders, globs or URLs; pandas, Polars or Dask DataFrames; Arrow tables; or what
        `matrix` or `embeddings` returns.
    pseudonymize : path, optional
        A file with a secret. Ids are replaced by hashes under it, and paths are dropped.

    Returns
    -------
    AuditResult
        The verdicts, error rates and table of subjects. Nothing is written until `save`.

    Raises
    ------
    InputError, RunError
        For bad input or options; and for a run that fails for another reason.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> result = ms.audit(ms.simulate("scores", preset="demo").folder)
    >>> result.existence.goats.verdict
    'present'
    """
    if pseudonymize is None:
        return _audit(sources, with_baseline(options), None)
    key = read_key(pseudonymize)
    with withholding(key):
        options = with_baseline(options, key)
        return with_pseudonyms(_audit(sources, options, namer(key, "group")), key, overwrite=True)


def _audit(
    sources: tuple[object, ...], options: dict[str, Any], pseudonym: Namer | None
) -> AuditResult:
    reading, meaning = ReadOptions.pick(options), MeaningOptions.pick(options)
    settings = AnalysisOptions.pick(options)
    analyses = Analyses(options, reading, pseudonym)

    with open_job(RunOptions.pick(options)) as job:
        with_columns = FurtherOptions(**vars(reading), further=analyses.further_columns)
        with noting_files() as files:
            source = open_scores(job, sources, with_columns, meaning)
        stamp = stamp_of(files, job.scratch)
        if not analyses.uses_subject_option:
            refuse_unused_subject(source, reading)
        checks = Checks(source, reading.accept)
        sample_sides = set(analyses.sample_sides)
        if settings.needs_searches:
            sample_sides |= searching_sides(source)
        aggregations = analyses.before_scan(job, source)
        scanned = scan(job, source, sample_sides, aggregations, checks.before_scan())
        checks.after_scan(scanned)
        analyses.after_scan(scanned)
        trial = check_trial(job, source, scanned)
        ranked = rank(job, trial, analyses.fmr_targets, settings.threshold)
        checks.after_ranking(job, trial, ranked)
        measurements = measure(job, trial, ranked, settings)
        aggregated = groupby(job, trial.scores, analyses.measure(job, trial, measurements))

    evidence = Evidence(measurements, *compute_figures(measurements, settings, job.figure_threads))
    outcomes = analyses.conclude(evidence, aggregated)
    given = [reading, meaning, settings, *analyses.options]
    provenance = Provenance.of(source, scanned.counts.rows_by_origin, given).stamped(stamp)
    findings = checks.at_end(evidence, (f for each in outcomes.values() for f in each.findings))
    measurements.operating_points.clear()  # Their counts make room for the subject table.
    return _assemble(evidence, outcomes, findings, provenance)


def _assemble(
    evidence: Evidence,
    outcomes: Mapping[str, Outcome],
    findings: tuple[Finding, ...],
    provenance: Provenance,
) -> AuditResult:
    analyses = with_absent({name: outcome.figures for name, outcome in outcomes.items()})
    columns: dict[str, Column] = {}
    for name, outcome in outcomes.items():
        if taken := outcome.columns.keys() & (columns.keys() | COLUMNS.keys()):
            raise TypeError(f"The analysis {name} repeats the columns {sorted(taken)}.")
        columns.update(outcome.columns)
    figures = replace(evidence.figures, analyses=analyses, findings=findings)
    subjects = subject_table(evidence.measurements, evidence.subjects, columns)
    return AuditResult(figures, subjects, provenance)


@takes_options(ReadOptions, MeaningOptions, RunOptions)
def subject_stats(*sources: object, **options: Any) -> "dd.DataFrame":
    """Group the scores by subject: the audit's own groupby, without its thresholds and tests.

    The scores are read at once, out of core. Memory follows only the subjects.

    Parameters
    ----------
    *sources
        As for `audit`.

    Returns
    -------
    dask.dataframe.DataFrame
        One row a subject, in the order of `subject_id`. For each of the roles `genuine`,
        `as_reference`, `as_probe` and `impostor`, the columns of subjects.parquet that end in
        `count`, `mean`, `sd`, `min`, `max`, `mean_percentile`, `failures` and `partners`.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> stats = ms.subject_stats(ms.simulate("scores", subjects=50, rows=5000).folder)
    >>> int((stats.genuine_count + stats.as_probe_count).sum().compute())
    5000
    """
    import dask.dataframe as dd

    reading, meaning = ReadOptions.pick(options), MeaningOptions.pick(options)
    with open_job(RunOptions.pick(options)) as job:
        source = open_scores(job, sources, reading, meaning)
        refuse_unused_subject(source, reading)
        checks = Checks(source, reading.accept)
        scanned = scan(job, source, inspection=checks.before_scan())
        checks.after_scan(scanned)
        trial = check_trial(job, source, scanned)
        ranked = rank(job, trial)
        checks.after_ranking(job, trial, ranked)
    roles = pooled_roles(*ranked.roles, trial.design)
    table = statistics_table(trial.subject_ids, roles, trial.design.sign)
    frame: dd.DataFrame = dd.from_pandas(table.to_pandas(), chunksize=_ROWS_PER_PARTITION)
    return frame


@takes_options(RunOptions, reading=("missing_score", "encoding", "decimal", "sheet", "accept"))
def kruskal(
    *sources: object, value: str | int = "score", by: str | int, **options: Any
) -> KruskalResult:
    """Test whether one column's values depend on another column: the Kruskal-Wallis H test.

    It equals `scipy.stats.kruskal` on the same groups, ties included, but works out of core and
    on a cluster. Like it, it takes the rows as independent. The comparisons of one subject are
    not, so a small p-value here may be due to a few subjects.

    Parameters
    ----------
    *sources
        Tables with any columns: files, folders, globs or URLs, or DataFrames.
    value, by : str or int
        The column to rank, and the column of groups: each a label, or else a number from 1. A
        row that lacks either is left out. Blanks around a key are ignored.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> table = {"device": ["a", "a", "a", "b", "b", "b"], "score": [1, 2, 3, 3, 5, 6]}
    >>> test = ms.kruskal(table, value="score", by="device")
    >>> round(test.h, 3), test.df, test.groups.mean_rank.round(2).to_dict()
    (3.137, 1, {'a': 2.17, 'b': 4.83})
    """
    with open_job(RunOptions.pick(options)) as job:
        source = open_columns(sources, value, by, ReadOptions.pick(options), job.runtime)
        scanned = scan(job, source)
        # To the engine, a group is a subject and each of its rows is genuine.
        values = RankedScores.of(job, scanned.scores.ranges, ByClass(ALL_KINDS, ()))
        if not values.ranges:
            raise InputError(f"{source.name}: no row has both a value and a group.")
        (sums, _, _), distribution, _ = rank_by_subject(job, values, len(scanned.subject_ids))
    ranks = RankSums(sums.n, sums.rank_sum, distribution.genuine.rank_moments())
    keys = typed_keys(scanned.subject_ids, source.id_types["probe"])
    return KruskalResult.of(ranks, keys, missing=int(sums.failures.sum()))
