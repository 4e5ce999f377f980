"""`improve`: audit the scores as they are, and again after each remedy."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from menagerie_scale.analyses.groups.analysis import Groups
from menagerie_scale.analyses.groups.options import GroupOptions
from menagerie_scale.checks.stages import Checks
from menagerie_scale.checks.trial import check_trial
from menagerie_scale.engine.job import Job, open_job
from menagerie_scale.engine.scan import SIDES, scan
from menagerie_scale.engine.trial import Trial
from menagerie_scale.errors import InputError
from menagerie_scale.io.inputs.listing import withholding
from menagerie_scale.io.opening import refuse_unused_subject
from menagerie_scale.io.output.provenance import Provenance
from menagerie_scale.options import MeaningOptions, ReadOptions, RunOptions, takes_options
from menagerie_scale.results.keys import Namer, namer, read_key
from menagerie_scale.sources.opening import open_scores
from menagerie_scale.stats.differences import difference
from menagerie_scale.tools.improve.assessing import Assessment, Assessor
from menagerie_scale.tools.improve.audited import as_audited
from menagerie_scale.tools.improve.comparisons import rescored, sample_comparisons
from menagerie_scale.tools.improve.fusion import Matchers, open_matchers
from menagerie_scale.tools.improve.improvements import Improvements, pseudonymized
from menagerie_scale.tools.improve.normalization import Normalizations
from menagerie_scale.tools.improve.options import ImproveOptions
from menagerie_scale.tools.improve.recipes import as_inputs
from menagerie_scale.tools.improve.result import Fusion, Method, Remedy, RemedyName
from menagerie_scale.tools.improve.trials import Unsupported, discard
from menagerie_scale.tools.improve.what_ifs import WhatIfs
from menagerie_scale.tools.improve.wording import beyond_chance

_BYTES_PER_SUBJECT = 1000
"""This covers one audit, and what is kept of the earlier ones and of the cohorts."""
_VERDICTS: dict[str, Any] = {"better": "helps", "not shown": "not shown", "worse": "hurts"}


@takes_options(ReadOptions, MeaningOptions, ImproveOptions, GroupOptions, RunOptions)
def improve(
    *sources: object,
    fuse: object = None,
    pseudonymize: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Improvements:
    """Try remedies, and rank them by what they gain on scores that they were not fitted to.

    Parameters
    ----------
    *sources
        One matcher's scores, as for `audit`. A finished audit's folder stands for its scores, its
        options for reading them, its groups and its threshold.
    fuse : source or list of sources, optional
        Other matchers' scores of the same comparisons. The reading options apply to them too.
    pseudonymize : path, optional
        A file with a secret. Ids are replaced by hashes under it, and paths are dropped.

    Returns
    -------
    Improvements
        The remedies, the what-ifs, and what a deployment needs. Nothing is written until `save`.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> scores = ms.simulate("scores", subjects=200, rows=50_000, lambs=10, animal_effect=3)
    >>> ms.improve(scores.folder, threshold="fmr=1e-3").remedies[0].verdict
    'helps'
    """
    inputs, options = as_audited(sources, options)
    others = () if fuse is None else as_inputs(fuse)
    if pseudonymize is None:
        return _improve(inputs, others, options, None)
    key = read_key(pseudonymize)
    with withholding(key):
        return pseudonymized(_improve(inputs, others, options, namer(key, "group")), key)


def _improve(
    sources: Sequence[object],
    others: Sequence[object],
    options: dict[str, Any],
    pseudonym: Namer | None,
) -> Improvements:
    reading, meaning = ReadOptions.pick(options), MeaningOptions.pick(options)
    settings, grouping = ImproveOptions.pick(options), GroupOptions.pick(options)
    groups = Groups(grouping, reading) if grouping.is_on else None
    if unknown := (groups.left_over()["by"] if groups else grouping.by):
        raise InputError(
            f"--by {unknown[0]!r}: remedies are compared only by the columns of a table of "
            "subjects. Give one that has this column with --groups FILE."
        )

    with open_job(RunOptions.pick(options)) as job:
        source = open_scores(job, sources, reading, meaning)
        if groups:
            groups.pseudonym = pseudonym
            groups.before_scan(job, source)
        else:
            refuse_unused_subject(source, reading)
        checks = Checks(source, reading.accept)
        scanned = scan(job, source, SIDES, inspection=checks.before_scan())
        checks.after_scan(scanned)
        if groups:
            groups.after_scan(scanned, None)
        trial = check_trial(job, source, scanned)
        if not job.runtime.budget.clustered:
            needed = _BYTES_PER_SUBJECT * trial.subjects
            job.runtime.budget.require(needed, f"trying remedies on {trial.subjects:,} subjects")
        assessor = Assessor.of(job, trial, settings.threshold, settings.alpha)
        ranked = assessor.rank(trial)
        checks.after_ranking(job, trial, ranked)
        evidence = assessor.audit(trial, ranked)
        before = assessor.assess(trial, evidence, groups)
        if before.performance.fnmr == 1 and before.performance.fmr == 0:
            raise InputError(
                f"{source.name}: so many impostors tie for the best score that an FMR of "
                f"{assessor.target_fmr:g} rejects everyone. Give the system's own --threshold."
            )
        findings = checks.at_end(evidence, before.findings)
        matchers = open_matchers(job, [as_inputs(each) for each in others], reading, meaning)

        what_if = tuple(WhatIfs(job, trial, evidence, assessor, settings.threshold).all())
        remedies = _Remedies(assessor, before, groups)
        del ranked, evidence  # Their sums by subject make room for the remedies'.

        normalizations = Normalizations(job, trial)
        remedies.normalize(trial, normalizations)
        discard(job, trial)
        fusion = remedies.fuse(Matchers(job, [trial, *matchers])) if matchers else None

    given = [reading, meaning, settings, groups.options if groups else grouping]
    found = Improvements(
        target_fmr=assessor.target_fmr,
        is_target_given=settings.threshold is not None,
        allowed_false_matches=before.allowed_false_matches,
        alpha=settings.alpha,
        remedies=remedies.ranked(),
        what_if=what_if,
        fusion=fusion,
        findings=findings,
        provenance=Provenance.of(source, scanned.counts.rows_by_origin, given),
        offsets=normalizations.deployment(),
    )
    return replace(found, what_if=tuple(sorted(what_if, key=lambda w: -beyond_chance(found, w)[0])))


class _Remedies:
    """Tries the remedies one by one, and then judges them together."""

    def __init__(self, assessor: Assessor, before: Assessment, groups: Groups | None) -> None:
        self._assessor, self._before, self._groups = assessor, before, groups
        self._job: Job = assessor.job
        self._after: dict[RemedyName, Assessment] = {}
        self._lacks: dict[RemedyName, str] = {}

    def normalize(self, trial: Trial, normalizations: Normalizations) -> None:
        sample = sample_comparisons(self._job, trial)
        for method in get_args(Method):
            try:
                normalizer = normalizations.normalizer(method)
                self._assess(method, rescored(self._job, trial, normalizer, sample))
            except Unsupported as refusal:
                self._lacks[method] = refusal.command_message

    def fuse(self, matchers: Matchers) -> Fusion | None:
        try:
            fused = matchers.fuse()
        except Unsupported as refusal:
            self._lacks["fusion"] = refusal.command_message
            return None
        source = fused.of_first
        self._assess("fusion", check_trial(self._job, source, scan(self._job, source)))
        return fused.fusion

    def _assess(self, name: RemedyName, trial: Trial) -> None:
        held = self._job.held_bytes
        assessor = self._assessor.held_to(self._before.allowed_false_matches, trial)
        evidence = assessor.audit(trial)
        self._after[name] = assessor.assess(trial, evidence, self._groups, self._before.lambs)
        discard(self._job, trial)
        self._job.held_bytes = held

    def ranked(self) -> tuple[Remedy, ...]:
        before = self._before
        alpha = self._assessor.alpha / max(len(self._after), 1)
        remedies = []
        for name, after in self._after.items():
            change = difference(before.estimate, after.estimate, alpha=alpha)
            low, high = change.interval
            verdict, gain = _VERDICTS[change.verdict], change.before - change.after
            remedies.append(
                Remedy(name, before.performance, after.performance, verdict, gain, (-high, -low))
            )
        remedies.sort(key=lambda each: (each.verdict != "helps", -(each.gain or 0)))
        lacking = [Remedy(name, before.performance, lacks=why) for name, why in self._lacks.items()]
        return (*remedies, *lacking)
