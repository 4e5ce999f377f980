"""The one way in which a command gets its scores."""

from collections.abc import Sequence

from menagerie_scale.engine.job import Job
from menagerie_scale.io.model import Source
from menagerie_scale.io.opening import open_source
from menagerie_scale.options import MeaningOptions, ReadOptions
from menagerie_scale.sources.narrowing import narrowed


def open_scores(
    job: Job, inputs: Sequence[object], reading: ReadOptions, meaning: MeaningOptions | None = None
) -> Source:
    """Plan to read the inputs, with all that the reading options do to their rows."""
    source = open_source(inputs, reading, job.runtime, meaning)
    return narrowed(job, source, reading)
