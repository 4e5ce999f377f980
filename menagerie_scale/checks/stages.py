"""Every check of the data, each at the first stage of an audit that has the evidence for it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from menagerie_scale.checks import (
    codes,
    cut_lists,
    false_subjects,
    instances,
    markers,
    matchers,
    parts,
    rows,
    scores,
    self_comparisons,
)
from menagerie_scale.checks.evidence import Evidence, RankedEvidence
from menagerie_scale.checks.sample import Sample, inspect_sample
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.measure import Ranked
from menagerie_scale.engine.pilot import Inspection
from menagerie_scale.engine.profile import Profile
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.engine.trial import Trial
from menagerie_scale.findings import Finding, settled
from menagerie_scale.io.model import Source
from menagerie_scale.sources.listed_ids import unmatched_ids

_AFTER_THE_SCAN = (
    rows.label_conflicts,
    rows.repeated_rows,
    rows.other_instances,
    rows.narrowed_rows,
    false_subjects.similar_ids,
    false_subjects.float_ids,
)
_AFTER_RANKING = (
    codes.sole_key,
    false_subjects.missing_ids,
    false_subjects.prefixed_ids,
    markers.failure_markers,
    self_comparisons.renamed_samples,
    scores.mixed_scales,
    self_comparisons.self_comparisons,
    cut_lists.cut_lists,
)
"""Each fault here distorts the shape that the later checks judge, so they are told in turn."""
_AT_THE_END = (
    scores.worse_than_chance,
    scores.threshold_out_of_range,
    false_subjects.dominant_subject,
    rows.failures,
    rows.sample_ids,
    rows.genuine_both_ways,
    rows.genuine_twins,
    rows.impostor_both_ways,
    rows.attacks,
    scores.inverted_subjects,
    scores.coarse_scores,
    rows.one_class_only,
)
_OF_A_LIST = re.compile(r"(?i)rank|decision")


def _on_the_sample(sample: Sample) -> list[Finding]:
    """Return at most one doubt of each kind."""
    splits = parts.splits_of(sample)
    # A key would also pass for a second matcher.
    by_kind = (
        chain(map(codes.pooled_key, splits), map(matchers.mixed_matchers, splits)),
        instances.mixed_instances(sample),
        chain(map(codes.failure_codes, splits), map(codes.stale_scores, splits)),
        cut_lists.short_ranks(sample),
    )
    with np.errstate(over="ignore", invalid="ignore"):
        firsts = [next(filter(None, doubts), None) for doubts in by_kind]
    return list(filter(None, firsts))


def _on_the_searches(sample: Sample) -> list[Finding]:
    """A candidate's rank, and the decision on it, follow the score by design."""
    columns = {name: each for name, each in sample.columns.items() if not _OF_A_LIST.search(name)}
    return _on_the_sample(replace(sample, columns=columns, ranks={}))


def check_sample(job: Job, source: Source, accepted: Collection[str]) -> list[Finding]:
    """Run only the checks on a sample of the rows, which may be candidate lists."""
    findings: list[Finding] = []
    if inspection := inspect_sample(source, _on_the_searches, findings.extend):
        task, receive = inspection.beside
        receive(*job.runtime.compute("Sampling", [task]))
    return settled(findings, accepted, source.name)


class Checks:
    """Gathers the findings. Each stage stops the audit at any doubt that is not accepted."""

    def __init__(self, source: Source, accepted: Collection[str]) -> None:
        self._source = source
        self._accepted = accepted
        self._findings = list(source.findings)

    def before_scan(self) -> Inspection | None:
        """Plan the checks on a sample of the rows, which the scan makes before it starts."""
        return inspect_sample(self._source, _on_the_sample, self._add)

    def after_scan(self, scanned: Scanned) -> None:
        self._add(unmatched_ids(self._source, scanned.counts.met_ids))
        self._add(found for check in _AFTER_THE_SCAN for found in check(scanned))

    def after_ranking(self, job: Job, trial: Trial, ranked: Ranked) -> None:
        profile = Profile.joined(ranked.distribution.profiles)
        evidence = RankedEvidence(job, trial, ranked.roles, profile)
        for check in _AFTER_RANKING:
            # Scores may be as large as floats go.
            with np.errstate(over="ignore", invalid="ignore"):
                self._add(check(evidence))

    def at_end(self, evidence: Evidence, others: Iterable[Finding]) -> tuple[Finding, ...]:
        """Return all the findings, with the `others` that the analyses made. Doubts come first."""
        self._add([*(found for check in _AT_THE_END for found in check(evidence)), *others])
        return tuple(sorted(self._findings, key=lambda finding: not finding.changes_answer))

    def _add(self, findings: Iterable[Finding]) -> None:
        self._findings += settled(findings, self._accepted, self._source.name)
