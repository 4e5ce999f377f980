"""Error rates by condition: rows carry their values through the scan, and are then counted."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.analyses.base import Analysis, Outcome
from menagerie_scale.analyses.conditions.breakdown import Breakdown, conditions_of
from menagerie_scale.analyses.conditions.counting import CountByCondition, Counted
from menagerie_scale.analyses.conditions.options import ConditionOptions
from menagerie_scale.analyses.privacy import POOL, SMALLEST_GROUP, holds_id, people_of
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.engine.trial import Trial
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import values_of
from menagerie_scale.io.cells.categories import unused_name
from menagerie_scale.io.model import Source
from menagerie_scale.options import ReadOptions
from menagerie_scale.sources.conditions.columns import CarryKeys, ConditionColumn, carried_names
from menagerie_scale.sources.conditions.keys import Seen
from menagerie_scale.sources.conditions.values import Values, values_for
from menagerie_scale.stats.arrays import Counts
from menagerie_scale.stats.measurements import Measurements


class Conditions(Analysis):
    def __init__(self, options: ConditionOptions, reading: ReadOptions) -> None:
        super().__init__(options, reading)
        self.further_columns = options.by

    def before_scan(self, job: Job, source: Source) -> CarryKeys:
        found = [
            ConditionColumn.find(source, name, self.options.quantiles, self.reading)
            for name in self.options.by
        ]
        self._columns = list({column.title: column for column in found}.values())
        return CarryKeys(self._columns)

    def after_scan(self, scanned: Scanned, aggregated: list[Seen]) -> None:
        self._values = [
            values_for(seen, column.quantiles, column.is_paired)
            for column, seen in zip(self._columns, aggregated, strict=True)
        ]

    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> None:
        """Count in passes of its own, which need not read the scores as the shared one may."""
        threshold = measurements.threshold.threshold
        self._counted = []
        for place, (column, values) in enumerate(zip(self._columns, self._values, strict=True)):
            names = carried_names(place, column)
            counting = CountByCondition(names, values, trial.subjects, threshold)
            self._counted.append(groupby(job, trial.scores, counting))

    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        breakdowns, findings = {}, []
        ids = evidence.measurements.subject_ids
        people = np.arange(len(ids))
        if self.reading.instance is not None:
            coded = people_of(ids)
            ids, people = coded.dictionary, values_of(coded.indices)
        for column, values, counted in zip(self._columns, self._values, self._counted, strict=True):
            title = column.title
            if self.pseudonym is not None:
                title = self.pseudonym(title) if holds_id([title], ids) else title
                values = _concealed(values, counted, ids, people, self.pseudonym)
            breakdowns[title] = Breakdown(values, counted, evidence)
            if values.is_respelled:
                message = f"By {title}, spellings that differ only in letter case are one value."
                findings.append(Finding("respelled_values", message, changes_answer=False))
        if self.pseudonym is not None and holds_id(self.options.by, ids):
            self.options = replace(self.options, by=list(breakdowns))
        return Outcome(conditions_of(breakdowns, evidence.figures.alpha), findings=findings)


def _concealed(
    values: Values, counted: Counted, ids: pa.Array, people: Counts, pseudonym: Callable[[str], str]
) -> Values:
    """Pool the values that few people have, such as one person's phone, and hide any ids."""
    if values.kind in ("any", "time between"):
        return values
    genuine = (counted.rejected_genuine + counted.accepted_genuine).sum(axis=2)
    by_value = genuine.sum(axis=1)
    if genuine.shape[1] == len(values.names):
        by_value += genuine.sum(axis=0)
    *names, missing = values.names
    if by_value.shape[1] == len(people):
        sizes = np.array([np.count_nonzero(np.bincount(people[counts > 0])) for counts in by_value])
    else:
        # Subjects are bundled, and each of one person's fingers may be in another bundle.
        sizes = np.count_nonzero(by_value, axis=1) // np.bincount(people).max()
    pool = unused_name(POOL, names)
    kept = {name: name for at, name in enumerate(names) if sizes[at] >= SMALLEST_GROUP}
    if holds_id(kept, ids):
        kept, values = {name: pseudonym(name) for name in kept}, values._replace(kind="hidden")
    return values._replace(names=[*(kept.get(name, pool) for name in names), missing])
