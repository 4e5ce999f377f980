"""--by: the error rates of the searches of each group of subjects, or under each condition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.analyses.by_options import ByOptions
from menagerie_scale.analyses.groups.privacy import concealed
from menagerie_scale.analyses.groups.table import GroupTable
from menagerie_scale.analyses.groups.values import Membership
from menagerie_scale.analyses.identification.figures import Identified
from menagerie_scale.analyses.identification.hashed_ids import names_of
from menagerie_scale.analyses.identification.rates import Rates
from menagerie_scale.analyses.identification.trial import SearchTrial, Unlogged
from menagerie_scale.analyses.privacy import holds_id, people_of
from menagerie_scale.engine.candidates import changes, id_hashes, joined, search_keys
from menagerie_scale.engine.groupby import Aggregation, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import values_of
from menagerie_scale.io.model import Batch, Source
from menagerie_scale.kernels.jit import Array
from menagerie_scale.options import ReadOptions
from menagerie_scale.sources.conditions.columns import ConditionColumn
from menagerie_scale.sources.conditions.keys import Seen
from menagerie_scale.sources.conditions.values import values_for
from menagerie_scale.tools.identify.result import GroupSearches

_LOOSE_ROWS = 1 << 20


class Breakdown:
    def __init__(self, options: ByOptions, reading: ReadOptions) -> None:
        self._quantiles, self._reading = options.quantiles, reading
        self._table = None if options.groups is None else GroupTable(options, reading)
        self.conditions = tuple(self._table.other_columns if self._table else options.by)

    def check(self, job: Job, source: Source) -> None:
        """Refuse a bad table or column before the searches are read."""
        if self._table:
            self._table.check(source.subjects, job.runtime.budget, source.uses_subject_option)
        self._columns = [
            ConditionColumn.find(source, name, self._quantiles, self._reading)
            for name in self.conditions
        ]

    def rates(
        self,
        job: Job,
        source: Source,
        found: Identified,
        unlogged: Unlogged | None,
        pseudonym: Callable[[str], str] | None,
    ) -> dict[str, dict[str, GroupSearches]]:
        if not (self._table or self._columns):
            return {}
        trial = found.trial
        ids = names_of(trial.subjects, trial.probe_ids)
        groups = self._table.join(ids, find_ids=pseudonym is not None) if self._table else []
        by_search = [each._replace(codes=each.codes[trial.codes]) for each in groups]
        by_search += [_of_condition(job, source, trial, unlogged, each) for each in self._columns]
        if pseudonym:
            people = trial.codes
            if self._reading.instance is not None:
                coded = people_of(ids)
                ids, people = coded.dictionary, values_of(coded.indices)[people]
            by_search = [_concealed(each, people, ids, pseudonym) for each in by_search]
        return {each.column: dict(_rates(found, each)) for each in by_search}


def _rates(found: Identified, groups: Membership) -> Iterator[tuple[str, GroupSearches]]:
    for code, name in enumerate(groups.names):
        is_member = groups.codes == code
        rates = Rates(found.trial, found.figures.top, found.is_open, is_member)
        if searches := int(np.count_nonzero(is_member)):
            at = None if found.threshold is None else rates.at(found.threshold)
            rank_1 = next(iter(rates.cmc()), None)
            yield name, GroupSearches(len(rates.mated), searches - len(rates.mated), rank_1, at)


def _concealed(
    groups: Membership, people: Array, ids: pa.Array, pseudonym: Callable[[str], str]
) -> Membership:
    """A group's size is that of its people, however often each of them searches."""
    by_search = groups._replace(
        people=people,
        title_holds_id=groups.title_holds_id or holds_id([groups.column], ids),
        names_hold_ids=groups.names_hold_ids or holds_id(groups.names, ids),
    )
    (hidden,), _, _ = concealed([by_search], pseudonym)
    return hidden


def _of_condition(
    job: Job, source: Source, trial: SearchTrial, unlogged: Unlogged | None, column: ConditionColumn
) -> Membership:
    finding = _FindValues(column, trial.is_symmetric)
    table = groupby(job, SourceRows(source.partitions), finding)
    if unlogged and len(unlogged.keys):
        if column.samples is None or unlogged.samples is None:
            raise InputError(
                f"--by {column.title!r}: the searches that found nothing have no row to give their "
                "value, and the others alone would mislead. Put the column in --samples."
            )
        ids, samples = unlogged.subjects.ids, unlogged.samples
        finding.add(table, Batch(np.empty(0), ids, ids, samples, samples), sides=1)
    keys, cells = table.distinct()
    if not changes(keys).all():
        raise InputError(
            f"--by {column.title!r}: it differs among the rows of one search, so it is no "
            "condition of the search. Name a column of the probe."
        )
    values = values_for(column.seen_in_samples or table.seen, column.quantiles)
    codes = values.codes_of(cells[keys.searchsorted(trial.searches.key)]).astype(np.uint8)
    names = values.names[: int(codes.max()) + 1]
    return Membership(column.title, tuple(names), codes, names == values.names, quantiles=False)


class _Part(NamedTuple):
    """The keys of some searches, and the key of each one's value."""

    keys: Array
    cells: Array


@dataclass
class _Values:
    seen: Seen = field(default_factory=Seen)
    parts: list[_Part] = field(
        default_factory=lambda: [_Part(np.empty(0, "u8"), np.empty(0, "u4"))]
    )

    def distinct(self) -> _Part:
        keys, cells = joined(self.parts)
        order = np.lexsort((cells, keys))
        order = order[changes(keys[order]) | changes(cells[order])]
        self.parts = [_Part(keys[order], cells[order])]
        return self.parts[0]


@dataclass
class _FindValues(Aggregation[_Values]):
    """Finds each search's value of a column. Of a pair of columns, that is the probe's."""

    phase = "Reading conditions"
    column: ConditionColumn
    is_symmetric: bool

    def empty(self) -> _Values:
        return _Values()

    def chunk(self, table: _Values, batch: Batch) -> None:
        self.add(table, batch, sides=2 if self.is_symmetric else 1)
        if sum(len(part.keys) for part in table.parts) > 2 * len(table.parts[0].keys) + _LOOSE_ROWS:
            table.distinct()

    def add(self, table: _Values, batch: Batch, sides: int) -> None:
        by_field = replace(self.column, fields=self.column.fields[:sides]).keys(batch, table.seen)
        probes = batch.probe, batch.probe_sample, by_field[0]
        references = batch.reference, batch.reference_sample, by_field[-1]
        for subjects, samples, cells in [probes, references][:sides]:
            keys = search_keys(id_hashes(subjects), samples)
            firsts = np.flatnonzero(changes(keys) | changes(cells))
            table.parts.append(_Part(keys[firsts], cells[firsts]))

    def combine(self, *tables: _Values) -> _Values:
        total = _Values()
        for table in tables:
            total.seen.add(table.seen)
            total.parts += table.parts
        total.distinct()
        return total
