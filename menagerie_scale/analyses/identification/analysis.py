"""The figures of `identify`, within an audit."""

from dataclasses import replace
from typing import Any

from menagerie_scale.analyses.base import Analysis, Outcome
from menagerie_scale.analyses.identification.figures import Questions, identified
from menagerie_scale.analyses.identification.result import AuditIdentification
from menagerie_scale.analyses.identification.searching import Searcher
from menagerie_scale.analyses.identification.shape import judge_shape, not_searches
from menagerie_scale.analyses.identification.trial import Gallery, Shape
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.trial import Trial
from menagerie_scale.findings import settled
from menagerie_scale.stats.arrays import in_units
from menagerie_scale.stats.measurements import Measurements


class IdentificationRates(Analysis):
    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> None:
        design, threshold = trial.design, self.settings.threshold
        if isinstance(threshold, str):
            threshold = in_units(measurements.threshold.threshold, design.sign)
        sample_ids = "shared" if design.sample_ids == "shared" else "separate"
        source = replace(trial.source, polarity=design.polarity, sample_ids=sample_ids)
        searcher = Searcher(job, source, self.reading, threshold, lists_gallery=True)
        gallery = Gallery.of(searcher.found.references)
        shape, findings = judge_shape(searcher, gallery)
        if shape.kind in ("top-k", "floor"):
            shape = Shape("partial")
            findings.append(not_searches(searcher, gallery, ""))
        # The audit has its own word on labels, and raises the other doubts again at its end.
        self._findings = [each for each in findings if each.kind != "label_conflicts"]
        settled(self._findings, self.reading.accept, source.name)
        asked = Questions(self.settings.top, self.settings.alpha)
        self._figures = identified(searcher, gallery, shape, None, asked).figures

    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        found = self._figures
        figures = AuditIdentification(
            **vars(found), mated_probes=found.mated_searches, unmated_probes=found.unmated_searches
        )
        return Outcome(figures, findings=self._findings)
