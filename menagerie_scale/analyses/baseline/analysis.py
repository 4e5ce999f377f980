"""The rates, groups and animals of an audit against those of an earlier one."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.analyses.base import Analysis, EarlierAudit, Outcome
from menagerie_scale.analyses.baseline.options import BaselineOptions
from menagerie_scale.analyses.baseline.result import AnimalChange, Changes
from menagerie_scale.checks.evidence import Evidence
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.trial import Trial
from menagerie_scale.io.arrow import from_strings
from menagerie_scale.options import ReadOptions
from menagerie_scale.report.subject_columns import GROUP_PREFIX, as_numpy, shared_places
from menagerie_scale.report.wording.animals import ANIMALS, verdicts
from menagerie_scale.stats.arrays import Flags
from menagerie_scale.stats.differences import Difference, Estimate, Residuals, Shared, difference
from menagerie_scale.stats.estimates import Estimates, is_count_column, rate_differences
from menagerie_scale.stats.intervals import Tally
from menagerie_scale.stats.measurements import Measurements
from menagerie_scale.stats.part_rates import Rates

_BYTES_PER_SUBJECT = 180
"""The baseline's counts, the join of the ids, and the residuals of one figure."""


class Baseline(Analysis):
    def __init__(self, options: BaselineOptions, reading: ReadOptions) -> None:
        super().__init__(options, reading)
        self.earlier: EarlierAudit = options.baseline
        # Groups and animals are read one at a time, many of them from the same column.
        self._column = lru_cache(1)(self.earlier.column)

    def measure(self, job: Job, trial: Trial, measurements: Measurements) -> None:
        subjects = max(self.earlier.figures.counts.subjects, trial.subjects)
        if not job.runtime.budget.clustered:
            needed = job.held_bytes + _BYTES_PER_SUBJECT * subjects + 3 * self.earlier.id_bytes
            job.runtime.budget.require(needed, f"a baseline of up to {subjects:,} subjects")

    def conclude(self, evidence: Evidence, aggregated: Any) -> Outcome:
        earlier = self.earlier
        ids = earlier.respelled(pa.chunked_array([evidence.measurements.subject_ids]))
        shared = shared_places(_in_one_piece(earlier.column("subject_id")), _in_one_piece(ids))
        names = filter(is_count_column, earlier.column_names)
        before = Estimates(earlier.figures, {n: as_numpy(earlier.column(n)) for n in names})
        after = _estimates(evidence)
        changes = Changes(
            threshold=earlier.figures.system_threshold.threshold,
            subjects=earlier.figures.counts.subjects,
            shared_subjects=len(shared[0]),
            **rate_differences(before, after, shared, evidence.figures.alpha),
            groups=self._groups(before, after, shared),
            animals=dict(self._animals(evidence, shared)),
        )
        return Outcome(changes)

    def _groups(
        self, before: Estimates, after: Estimates, shared: Shared
    ) -> dict[str, dict[str, dict[str, Difference]]]:
        common = list(self._common_groups())
        tallies = before.rejects, after.rejects
        alpha = after.figures.alpha / max(2 * len(common), 1)
        changes: dict[str, dict[str, dict[str, Difference]]] = defaultdict(dict)
        for column, name, old, new in common:
            rates = changes[column][name] = {}
            # No audit keeps its subjects' false matches within a group, so these are not paired.
            if old.fmr_interval and new.fmr_interval:
                assert old.fmr is not None and new.fmr is not None
                fmrs = Estimate(old.fmr, old.fmr_interval), Estimate(new.fmr, new.fmr_interval)
                rates["fmr"] = difference(*fmrs, alpha=alpha)
            if old.fnmr_with_failures_interval and new.fnmr_with_failures_interval:
                members = self._members(GROUP_PREFIX + column, name)
                first, second = map(_group_fnmr, (old, new), tallies, members)
                rates["fnmr"] = difference(first, second, shared, alpha)
        return dict(changes)

    def _common_groups(self) -> Iterator[tuple[str, str, Rates, Rates]]:
        """Yield the column, the name and the two audits' rates of each group or condition."""
        for analysis in ("groups", "conditions"):
            if analysis not in self.outcomes:
                continue
            earlier = self.earlier.figures.analyses[analysis]
            for column, breakdown in self.outcomes[analysis].figures.items():
                for name, new in breakdown.rates.items():
                    old = earlier[column].rates.get(name) if column in earlier else None
                    if old is None or old.missing or new.missing:
                        continue
                    # Under pseudonyms, a baseline with real ids may have a group of one person.
                    if not (self.pseudonym and old.thin):
                        yield column, name, old, new

    def _members(self, column: str, group: str) -> tuple[Flags | None, Flags | None]:
        """Flag a group's subjects in each audit, if both subject tables have the column."""
        later = self.outcomes["groups"].columns if "groups" in self.outcomes else {}
        if column not in self.earlier.column_names or column not in later:
            return None, None
        groups = pa.chunked_array([later[column].values])
        return _flag(self._column(column), group), _flag(groups, group)

    def _animals(self, evidence: Evidence, shared: Shared) -> Iterator[tuple[str, AnimalChange]]:
        before, after = verdicts(self.earlier.figures), verdicts(evidence.figures)
        members = evidence.subjects.named | evidence.subjects.corners
        for animal in ANIMALS:
            new = members[animal.singular]
            if animal.singular in evidence.subjects.named:
                old = as_numpy(self._column(animal.singular))
            else:
                old = _flag(self._column("animal"), animal.singular)
            was, is_now = old[shared[0]], new[shared[1]]
            flags = old, new, was & is_now, is_now & ~was, was & ~is_now
            counts = [int(each.sum()) for each in flags]
            yield animal.name, AnimalChange(before[animal.name], after[animal.name], *counts)


def _in_one_piece(ids: pa.ChunkedArray) -> pa.Array:
    return ids.cast(pa.large_string()).combine_chunks()


def _flag(column: pa.ChunkedArray, value: str) -> Flags:
    return as_numpy(pc.is_in(column, from_strings([value])))


def _estimates(evidence: Evidence) -> Estimates:
    failures = evidence.measurements.genuine.failures
    columns = evidence.subjects.other_errors | {"genuine_failures": failures}
    for name in ("genuine", "impostor"):
        role = evidence.subjects.roles[name]
        columns[f"{name}_count"], columns[f"{name}_errors"] = role.n, role.errors
    return Estimates(evidence.figures, columns)


def _group_fnmr(rates: Rates, rejects: Tally, members: Flags | None) -> Estimate:
    assert rates.fnmr_with_failures is not None and rates.fnmr_with_failures_interval
    residuals = None
    if members is not None:
        residuals = Residuals.of_fnmr(Tally(rejects.errors * members, rejects.n * members))
    return Estimate(rates.fnmr_with_failures, rates.fnmr_with_failures_interval, residuals)
