"""Sums for telling a subject's effect from that of their samples."""

from collections.abc import Sequence

from menagerie_scale.engine.collect import Collected
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.reading import Reading
from menagerie_scale.measurements import RoleSums
from menagerie_scale.sample_measurements import SampleSums
from menagerie_scale.sources.model import Source


def measure_sample_effects(
    job: Job, source: Source, rows: Collected, reading: Reading, roles: Sequence[RoleSums]
) -> SampleSums:
    raise NotImplementedError
