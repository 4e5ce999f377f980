"""A key as a table with further columns, which a join has brought from the scores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.groupby import Aggregation, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import coded, from_numpy, from_strings, values_of
from menagerie_scale.io.cells.ids import cell_texts
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.io.table import Chunk, Table
from menagerie_scale.kernels.jit import Array
from menagerie_scale.sources.join import Joined, TwoScores
from menagerie_scale.sources.stored_scores import StoredScores

_MOST_TEXTS = 1 << 16


class JoinedColumn(NamedTuple):
    parts: list[StoredScores]
    """For each slice of the key."""
    texts: pa.Array | None = None
    """A join carries only numbers, so a cell of text travels as its place among these."""

    @property
    def type(self) -> pa.DataType:
        return pa.from_numpy_dtype(self.parts[0].dtype) if self.texts is None else pa.string()


def join_texts(
    job: Job, offered: Source, name: str, join: Callable[[Source], Joined]
) -> JoinedColumn:
    """Join a column of `Batch.extra`. A trial without a score gets an empty cell."""
    found = groupby(job, SourceRows(offered.partitions), _Distinct(offered.name, name))
    texts = from_strings(sorted({"", *found}))
    parts = [part.through(partial(_as_places, name, texts)) for part in offered.partitions]
    try:
        joined = join(replace(offered, partitions=parts, score_type=np.float32))
    except TwoScores as error:
        raise InputError(
            f"{offered.name}: the pair {error.pair} has two rows that differ in column {name}. "
            "Keep one of them."
        ) from None
    return JoinedColumn(joined.scores, texts)


def _texts(batch: Batch, name: str) -> pa.Array:
    assert batch.extra is not None
    return cell_texts(batch.extra[name], f"column {name}").cast(pa.string())


@dataclass
class _Distinct(Aggregation[set[str]]):
    phase = "Joining"
    source: str
    name: str

    def empty(self) -> set[str]:
        return set()

    def chunk(self, texts: set[str], batch: Batch) -> None:
        texts.update(_texts(batch, self.name).unique().to_pylist())
        if len(texts) > _MOST_TEXTS:
            raise InputError(
                f"{self.source}: column {self.name} has over {_MOST_TEXTS:,} different values, "
                "which is too many to join to the key. Round them, or put the column in the key."
            )

    def combine(self, *tables: set[str]) -> set[str]:
        return set().union(*tables)


def _as_places(name: str, texts: pa.Array, batches: Iterator[Batch]) -> Iterator[Batch]:
    for batch in batches:
        places = values_of(pc.index_in(_texts(batch, name), texts))
        yield batch._replace(score=places.astype(np.float32))


@dataclass(kw_only=True)
class _JoinedKey(Table):
    key: Table
    joined: list[JoinedColumn]
    """The columns after the key's own. The first has the scores."""

    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        width = len(self.key.names)
        own = [at for at in fields if at < width] or [0]
        added = sorted({width, *fields}.difference(own))
        select = partial(_selected, [[*own, *added].index(at) for at in (*fields, width)])
        slices = []
        for number, part in enumerate(self.key.stored_slices(own, [])):
            for column in (self.joined[at - width] for at in added):
                part = part.through(partial(_with_column, column.parts[number], column.texts))
            slices.append(replace(part.through(select), rows=self.joined[0].parts[number].rows))
        return slices


def with_columns(keys: Sequence[Table], columns: Mapping[str, JoinedColumn]) -> list[Table]:
    """Return the key's files, each with the columns after its own. The first is the score."""
    tables: list[Table] = []
    stop = 0
    for key in keys:
        start, stop = stop, stop + len(key.slices([0]))
        names = key.names if key.has_header else [""] * len(key.names)
        table = _JoinedKey(
            name=key.name,
            kind=key.kind,
            names=(*names, *columns),
            types=[*key.types, *(column.type for column in columns.values())],
            first_row=key.first_row,
            keys=key.keys,
            key=key,
            joined=[each._replace(parts=each.parts[start:stop]) for each in columns.values()],
        )
        tables.append(table)
    return tables


def _with_column(
    stored: StoredScores, texts: pa.Array | None, chunks: Iterator[Chunk]
) -> Iterator[Chunk]:
    for chunk, numbers in stored.beside(chunks, attrgetter("rows")):
        yield chunk._replace(fields=[*chunk.fields, _cells(numbers, texts)])


def _cells(numbers: Array, texts: pa.Array | None) -> pa.Array:
    if texts is None:
        return from_numpy(numbers)
    # NaN stands for a trial without a score, and the empty text is the first.
    return coded(np.nan_to_num(numbers).astype(np.int32), texts)


def _selected(places: Sequence[int], chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """The last of the places is that of the scores."""
    for chunk in chunks:
        *fields, scores = (chunk.fields[at] for at in places)
        yield Chunk(fields, [scores], chunk.place)
