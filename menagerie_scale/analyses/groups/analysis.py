"""Error rates and animals by group: the table is joined to the subjects, who are then counted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.analyses.base import Analysis, Column, Outcome
from menagerie_scale.analyses.groups.options import GroupOptions
from menagerie_scale.analyses.groups.privacy import concealed
from menagerie_scale.analyses.groups.rates import (
    CountByGroup,
    GroupCounts,
    fairness,
    group_matrix,
    group_rates,
)
from menagerie_scale.analyses.groups.representation import (
    censuses,
    judge_overlaps,
    variance_inflation,
)
from menagerie_scale.analyses.groups.result import Grouping, GroupRates
from menagerie_scale.analyses.groups.table import GroupTable
from menagerie_scale.analyses.groups.values import Membership
from menagerie_scale.analyses.privacy import holds_id
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.scan import Scanned
from menagerie_scale.engine.subjects import count_type
from menagerie_scale.engine.trial import Trial
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import from_numpy, from_strings
from menagerie_scale.io.model import Source
from menagerie_scale.options import ReadOptions
from menagerie_scale.report.subject_columns import GROUP_PREFIX
from menagerie_scale.stats.intervals import Tally, genuine_rate, impostor_rate
from menagerie_scale.stats.measurements import Measurements


class Groups(Analysis):
    uses_subject_option = True

    def __init__(self, options: GroupOptions, reading: ReadOptions) -> None:
        super().__init__(options, reading)
        self._table = GroupTable(options, reading)

    def left_over(self) -> dict[str, Any]:
        return {"by": self._table.other_columns}

    def before_scan(self, job: Job, source: Source) -> None:
        self._table.check(source.subjects, job.runtime.budget, source.uses_subject_option)

    def after_scan(self, scanned: Scanned, aggregated: Any) -> None:
        real = self._table.join(scanned.subject_ids, find_ids=self.pseudonym is not None)
        self._findings = list(similar_groups(real))
        if self.pseudonym is None:
            self._columns = self._in_subject_table = real
            self._findings += missing_groups(real)
            return
        self._columns, self._in_subject_table, notes = concealed(real, self.pseudonym)
        self._findings += [*missing_groups(self._columns), *notes]
        if holds_id(self._table.other_columns, scanned.subject_ids) or any(
            each.title_holds_id for each in real
        ):
            self.options = replace(self.options, by=[each.column for each in self._columns])

    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> CountByGroup:
        dtype = count_type(measurements.genuine, measurements.as_reference, measurements.as_probe)
        return CountByGroup(self._columns, measurements.threshold.threshold, dtype)

    def conclude(self, evidence: Evidence, aggregated: Sequence[GroupCounts]) -> Outcome:
        groupings = _groupings(evidence, self._columns, aggregated)
        columns = {
            GROUP_PREFIX + each.column: _subject_column(each) for each in self._in_subject_table
        }
        return Outcome(groupings, columns, self._findings)


def _groupings(
    evidence: Evidence, columns: Sequence[Membership], counts: Sequence[GroupCounts]
) -> dict[str, Grouping]:
    subjects, figures = evidence.subjects, evidence.figures
    animals = subjects.named | subjects.corners
    by_animal = dict(censuses(subjects.roles, animals, subjects.axes, figures.quartiles.statistic))
    genuine = subjects.roles["genuine"]
    system = genuine_rate(subjects.tallies.rejects), impostor_rate(subjects.tallies.accepts)
    rates: dict[str, dict[str, GroupRates]] = defaultdict(dict)
    overlaps, inflations = {}, {}
    for membership, (comparisons, false_matches) in zip(columns, counts, strict=True):
        inflations[membership.column] = variance_inflation(comparisons.matrix)
        for name, members in membership.members():
            rates[membership.column][name] = group_rates(
                Tally(genuine.errors[members], genuine.n[members]),
                Tally(false_matches.inside[members], comparisons.inside[members]),
                genuine.failures[members],
                system,
                missing=membership.has_missing and name == membership.names[-1],
            )
            for animal, census in by_animal.items():
                overlaps[membership.column, name, animal] = census.overlap(members)
    judged = judge_overlaps(overlaps, figures.alpha, inflations)

    groupings = {}
    for membership, counted in zip(columns, counts, strict=True):
        column, names = membership.column, membership.names
        known = {name: group for name, group in rates[column].items() if not group.missing}
        solid = {name: group for name, group in known.items() if not group.thin}
        groupings[column] = Grouping(
            rates=rates[column],
            matrix=group_matrix(names, counted, figures.existence.pooled),
            fairness=fairness(known),
            fairness_without_thin=fairness(solid) if len(solid) < len(known) else None,
            animals={name: {a: judged[column, name, a] for a in by_animal} for name in names},
            quantiles=membership.quantiles,
        )
    return groupings


def _subject_column(membership: Membership) -> Column:
    codes = from_numpy(membership.codes.astype(np.int16))
    groups = pa.DictionaryArray.from_arrays(codes, from_strings(membership.names))
    return Column(groups, f"The subject's group by {membership.column}.")


def missing_groups(columns: Sequence[Membership]) -> Iterator[Finding]:
    for each in columns:
        if each.has_missing and not each.is_pooled:
            message = (
                f"The table of groups gives no {each.column} for "
                f"{np.bincount(each.codes)[-1]:,} of the {len(each.codes):,} subjects. They form "
                f'the group "{each.names[-1]}", which takes no part in the fairness summaries.'
            )
            yield Finding("missing_groups", message, changes_answer=False)


def similar_groups(columns: Sequence[Membership]) -> Iterator[Finding]:
    for each in columns:
        column, spellings = each.column, defaultdict(list)
        for name in each.names:
            spellings[" ".join(name.casefold().split())].append(f'"{name}"')
        if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
            message = (
                f"In the column {column}, some groups differ only in letter case or blanks, such "
                f"as {alike[0]}. They are kept apart: if they are one group, spell them alike."
            )
            yield Finding("similar_groups", message, changes_answer=True)
