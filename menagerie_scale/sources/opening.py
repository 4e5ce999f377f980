"""The one way in which a command gets its scores.

A step's module is loaded only if an option calls for it, which shortens the start of a run.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from menagerie_scale.engine.job import Job
from menagerie_scale.errors import Advice, InputError, advised
from menagerie_scale.io import layouts
from menagerie_scale.io.files import File
from menagerie_scale.io.model import Source
from menagerie_scale.io.opening import open_source
from menagerie_scale.io.rows import true_pairs
from menagerie_scale.io.rows.score_table import UnknownColumns
from menagerie_scale.io.side_files.tables import open_side_tables
from menagerie_scale.io.table import Table
from menagerie_scale.options import MeaningOptions, ReadOptions
from menagerie_scale.runtime.running import Runtime


class Recipe(ABC):
    """What `normalize` and `fuse` return. Nothing is read until a command is given it."""

    @abstractmethod
    def open(self, job: Job, reading: ReadOptions, meaning: MeaningOptions) -> Source:
        """Open its own inputs with the command's options, and make the passes that it needs."""


def open_scores(
    job: Job,
    inputs: Sequence[object],
    reading: ReadOptions,
    meaning: MeaningOptions | None = None,
    side_files: Sequence[File] = (),
) -> Source:
    """Plan to read the inputs, with all that the reading options do to their rows.

    `side_files` are the command's own, which may lie among the scores.
    """
    if recipes := [each for each in inputs if isinstance(each, Recipe)]:
        if len(inputs) > 1:
            raise InputError(
                "Normalized or fused scores cannot be read together with others. Give all the "
                "files to `normalize` or `fuse`, as a list."
            )
        return recipes[0].open(job, reading, meaning or MeaningOptions())
    runtime = job.runtime
    key, listed = (open_side_tables(s, reading, runtime) for s in (reading.trials, reading.samples))
    runtime.require_visible([file.location for file in key.files[:1]])
    instances = None
    if listed.tables:
        from menagerie_scale.sources import samples

        table = samples.read_samples(listed.tables, reading, runtime.budget)
        reading = replace(reading, samples=table)
        instances = samples.listed_instances(reading)
    planning = _Planning(job, key.tables, inputs)
    options = reading if instances is None else replace(reading, instance=None)
    side_files = [*side_files, *key.files, *listed.files]
    source = open_source(inputs, options, runtime, meaning, planning.plan, side_files, key.tables)
    if source.tables and not key.tables:
        source = replace(source, advise=partial(planning.advise, options))
    if key.tables or reading.label is not None:
        from menagerie_scale.sources.links import linked

        source = linked(job, source)
    if listed.tables:
        source = samples.with_samples(source, reading, listed.tables[0])
    if instances is not None:
        source = samples.by_instance(source, instances)
    if reading.self_scores or reading.exclude is not None or reading.merge:
        from menagerie_scale.sources.narrowing import narrowed

        source = narrowed(job, source, reading)
    return source


@dataclass
class _Planning:
    """Plans to read tables, and remembers them for advice."""

    job: Job
    keys: Sequence[Table]
    inputs: Sequence[object]
    tables: Sequence[Table] = ()

    def plan(self, tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
        self.tables = tables
        # A key of nothing but words would fail only once its rows are read.
        if any(len(each.types) > 2 and set(each.types) == {pa.string()} for each in tables):
            self._refuse_side_tables(options)
        try:
            if self.keys:
                from menagerie_scale.sources.trials import plan_trials

                return plan_trials(self.job, self.keys, tables, options)
            return layouts.plan(tables, options, runtime)
        except InputError as error:
            if error.advice:
                error.advice.named = self.named
                raise
            self._refuse_side_tables(options)
            if isinstance(error, UnknownColumns) and (advice := self.advise(options)).options:
                raise advised(error.problem, advice) from None
            raise

    def _refuse_side_tables(self, options: ReadOptions) -> None:
        """Stop if a key or a table of samples is among the files of scores."""
        if len(self.tables) < 2 or true_pairs.recognises(self.tables):
            return
        advice = self.advise(options)
        for table in self.tables:
            if table.name in advice.options.values():
                problem = f"{table.name}: seems to say who is who, and to hold no scores."
                raise advised(problem, advice) from None

    @property
    def named(self) -> list[str]:
        return [each for each in self.inputs if isinstance(each, str)]

    def advise(self, options: ReadOptions) -> Advice:
        from menagerie_scale.sources.advice import advise

        return replace(advise(self.tables, options, self.job.runtime), named=self.named)
