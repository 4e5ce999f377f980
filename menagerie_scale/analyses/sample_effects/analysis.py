"""Sample effects in an audit: the passes by sample, then the test of persistence."""

from typing import Any

from menagerie_scale.analyses.base import Analysis, Column, Outcome
from menagerie_scale.analyses.sample_effects.passes import sum_by_sample
from menagerie_scale.analyses.sample_effects.persistence import sample_effects
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.groupby import Aggregation
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.scan import SIDES
from menagerie_scale.engine.trial import Trial
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.stats.measurements import Measurements


class SubjectOrSample(Analysis):
    sample_sides = SIDES

    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> Aggregation[Any]:
        self._sums = sum_by_sample(job, trial, measurements)
        return super().measure(job, trial, measurements)

    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        figures, named = sample_effects(evidence, self._sums)
        columns = {
            f"persistent_{animal}": Column(
                from_numpy(flags), f"Named as a {animal} whatever the sample."
            )
            for animal, flags in named.items()
        }
        return Outcome(figures, columns)
