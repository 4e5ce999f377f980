"""The one way in which a command gets its scores."""

from collections.abc import Sequence
from dataclasses import replace

from menagerie_scale.engine.job import Job
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Source
from menagerie_scale.io.opening import open_source
from menagerie_scale.options import MeaningOptions, ReadOptions
from menagerie_scale.sources.narrowing import narrowed
from menagerie_scale.sources.recipes import Recipe
from menagerie_scale.sources.samples import read_samples, with_samples
from menagerie_scale.sources.side_tables import open_side_tables


def open_scores(
    job: Job, inputs: Sequence[object], reading: ReadOptions, meaning: MeaningOptions | None = None
) -> Source:
    """Plan to read the inputs, with all that the reading options do to their rows."""
    if recipes := [each for each in inputs if isinstance(each, Recipe)]:
        if len(inputs) > 1:
            raise InputError(
                "Normalized or fused scores cannot be read together with others. Give all the "
                "files to `normalize` or `fuse`, as a list."
            )
        return recipes[0].open(job, reading, meaning or MeaningOptions())
    runtime = job.runtime
    listed = open_side_tables(reading.samples, reading, runtime)
    if listed.tables:
        reading = replace(reading, samples=read_samples(listed.tables, reading, runtime.budget))
    source = open_source(inputs, reading, runtime, meaning, side_files=listed.files)
    if listed.tables:
        source = with_samples(source, reading, listed.tables[0])
    return narrowed(job, source, reading)
