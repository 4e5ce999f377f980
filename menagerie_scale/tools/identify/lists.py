"""--enrolled and --searches. Their columns are those that fit the rows of the scores."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import permutations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.analyses.identification.hashed_ids import among
from menagerie_scale.analyses.identification.searching import Searcher
from menagerie_scale.analyses.identification.trial import Gallery, Unlogged
from menagerie_scale.engine.candidates import Ids, changes, id_hashes, search_keys
from menagerie_scale.engine.job import Job
from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded, from_numpy, one_array, text_buffers
from menagerie_scale.io.cells.ids import as_text, subjects_in
from menagerie_scale.io.cells.spelling import as_subjects
from menagerie_scale.io.columns import has_usual_name
from menagerie_scale.io.formats.arrays import id_array
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.io.side_files.tables import open_side_tables
from menagerie_scale.io.table import BadCell, Chunk
from menagerie_scale.options import ReadOptions
from menagerie_scale.sources.narrowing import narrowed

_ID_PARTS = ("subject", "probe", "reference", "sample", "probe_sample", "reference_sample")
_MOST_COLUMNS = 6
_BYTES_PER_ROW = 32
"""The hashes of a row take this much, beside its cells."""


class SideList:
    """The rows of a file, a frame or a sequence of ids."""

    def __init__(self, given: Any, option: str, reading: ReadOptions, job: Job) -> None:
        self._option, self._reading, self._job = option, reading, job
        if isinstance(given, list | tuple | set | range) or getattr(given, "ndim", 2) == 1:
            given = {"id": id_array(list(given) if isinstance(given, set) else given, option)}
        self._tables, self.files = open_side_tables(given, reading, job.runtime)
        self.name = self._tables[0].name if self.files else f"the list of {option[2:]}"
        self._spelling = "as the scores write them"
        if reading.instance is not None:
            self._spelling = "joining each person's id to the finger or eye, as in 17:L"

    @classmethod
    def of(cls, given: Any, option: str, reading: ReadOptions, job: Job) -> "SideList | None":
        return None if given is None else cls(given, option, reading, job)

    @cached_property
    def _columns(self) -> list[list[pa.Array]]:
        """Each column, in chunks. Those that are named like ids come first."""
        first = self._tables[0]
        chunks, size = [], 0
        usable = [at for at, kind in enumerate(first.types) if not pa.types.is_nested(kind)]
        usable.sort(key=lambda at: not any(has_usual_name(first.names[at], p) for p in _ID_PARTS))
        for table in self._tables:
            for chunk in table.read_all(usable[:_MOST_COLUMNS], _cells):
                chunks.append(chunk)
                size += 2 * sum(c.nbytes for c in chunk) + _BYTES_PER_ROW * len(chunk[0])
                self._job.runtime.budget.require(size, f"the list of {self._option}")
        if not size:
            raise InputError(f"{self.name}: has no rows. Give {self._option} one id a line.")
        return [list(column) for column in zip(*chunks, strict=True)]

    def galleries(self, source: Source) -> Iterator[Gallery]:
        """Yield each way to read the list as a gallery, the likeliest first."""
        for column in self._columns:
            for subjects in self._as_subjects(column, source):
                parts = [self._narrowed(ids, None, source)[0] for ids in subjects]
                yield Gallery.of(list(map(Ids.of, parts)), is_listed=True)

    def fitting(self, galleries: Iterable[Gallery], searcher: Searcher) -> Gallery:
        """Return the first that holds every subject who was returned."""
        searches = searcher.searches
        returned = [searcher.found.candidates[0].reference, searches.subject[searches.has_mate]]
        named = np.sort(np.concatenate(returned))
        named = named[changes(named)]
        lacking = len(named)
        for gallery in galleries:
            lacking = min(lacking, int((~among(named, gallery.subjects)).sum()))
            if not lacking:
                return gallery
        raise InputError(
            f"{self.name}: lacks {lacking:,} of {len(named):,} subjects whom the searches "
            f"returned. Give --enrolled every subject of the gallery, {self._spelling}. If "
            "an id stands for no candidate, give the score of its rows to --missing-score."
        )

    def unlogged(self, searcher: Searcher) -> Unlogged:
        """Return the searches that have no row. The list must hold all those that have one."""
        source, logged = searcher.source, np.sort(searcher.searches.key)
        lacking = len(logged)
        for subjects, samples in self._searches(source):
            keys, firsts = np.unique(search_keys(id_hashes(subjects), samples), return_index=True)
            lacking = min(lacking, int((~among(logged, keys)).sum()))
            if not lacking:
                is_new = ~among(keys, logged)
                new = from_numpy(firsts[is_new])
                new_samples = None if samples is None else samples.take(new)
                return Unlogged(keys[is_new], Ids.of(subjects.take(new)), new_samples)
        form = "its id"
        if source.has_probe_samples and not self._reading.finds_subjects:
            form = "its subject and its sample id, in two columns"
        raise InputError(
            f"{self.name}: lacks {lacking:,} of the {len(logged):,} searches in the scores. "
            f"Give --searches a row for every search, with {form}, {self._spelling}."
        )

    def _searches(self, source: Source) -> Iterator[tuple[pa.Array, pa.Array | None]]:
        """Yield each way to read the list as the subjects and the samples of searches."""
        columns = self._columns
        pairs: list[tuple[list[pa.Array], list[pa.Array] | None]] = [(c, None) for c in columns]
        if source.has_probe_samples:
            pairs = [*permutations(columns, 2), *zip(columns, columns, strict=True)]
        for column, samples in pairs:
            sample_ids = None if samples is None else _whole(samples)
            for subjects in self._as_subjects(column, source):
                yield self._narrowed(_whole(subjects), sample_ids, source)

    def _as_subjects(self, column: list[pa.Array], source: Source) -> Iterator[list[pa.Array]]:
        """Yield the ids as they stand, and then the subjects of whom they may be samples."""
        spelled = partial(_spelled, loose=self._reading.loose_ids)
        yield list(map(spelled, column))
        with suppress(BadCell):
            if pattern := self._reading.subject_pattern:
                yield [spelled(subjects_in(ids, pattern, self._option)) for ids in column]
            elif source.samples and source.samples.subjects is not None:
                yield [decoded(source.samples.subjects_of(ids, self._option)) for ids in column]

    def _narrowed(
        self, subjects: pa.Array, samples: pa.Array | None, source: Source
    ) -> tuple[pa.Array, pa.Array | None]:
        """Drop the empty rows, and apply --exclude and --merge as they were to the scores."""
        batch = Batch(np.zeros(len(subjects), np.float32), subjects, subjects, samples, samples)
        if not pa.types.is_integer(subjects.type):
            batch = batch.filter(np.diff(text_buffers(subjects)[0]) > 0)
        if source.listed_ids:
            rows = [Partition(lambda batch_rows: (each for each in [batch]), len(subjects))]
            listed = replace(source, partitions=rows, tables=(), id_types={})
            (batch,) = narrowed(self._job, listed, self._reading).partitions[0].read(batch_rows=0)
        return batch.probe, batch.probe_sample


def _cells(chunk: Chunk) -> list[pa.Array]:
    cells = []
    for column in map(decoded, chunk.fields):
        if column.null_count or not pa.types.is_integer(column.type):
            column = as_text(column, "a column")
            if column.null_count:
                column = pc.fill_null(column, "")
            column = as_subjects(column, loose=False)
        cells.append(column)
    return cells


def _spelled(ids: pa.Array, loose: bool) -> pa.Array:
    return as_subjects(ids.cast(pa.string()), loose=True) if loose else ids


def _whole(chunks: list[pa.Array]) -> pa.Array:
    if len({chunk.type for chunk in chunks}) > 1:
        chunks = [chunk.cast(pa.string()) for chunk in chunks]
    return one_array(pa.chunked_array(chunks))
