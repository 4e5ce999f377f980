"""The columns that --by names in the scores or in --samples, and their keys for each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.coding import CodedBatch
from menagerie_scale.engine.groupby import Aggregation
from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import from_numpy, values_of
from menagerie_scale.io.cells.categories import MOST_GROUPS
from menagerie_scale.io.columns import further_columns, listed
from menagerie_scale.io.model import Batch, Samples, Source
from menagerie_scale.io.table import BadCell
from menagerie_scale.kernels.jit import Array
from menagerie_scale.options import ReadOptions
from menagerie_scale.sources.conditions.cells import Notation, cell_keys
from menagerie_scale.sources.conditions.keys import NO_KEY, Seen
from menagerie_scale.sources.conditions.values import has_too_many

_NUMBERS_PER_SAMPLE = 4


class _SampleKeys:
    """A column of --samples, as the key of each sample."""

    def __init__(self, samples: Samples, keys: Array, has_integer_ids: bool) -> None:
        # The last key is that of a sample which the table lacks.
        self._samples, self._by_row = samples, np.append(keys, np.uint32(NO_KEY))
        # Small whole numbers can be their own places, which spares spelling and hashing them.
        numbers = np.arange(_NUMBERS_PER_SAMPLE * len(keys) if has_integer_ids else 0)
        self._by_number = self._by_row[samples.rows_of(from_numpy(numbers))]

    def of(self, ids: pa.Array) -> Array:
        if pa.types.is_integer(ids.type) and len(ids):
            numbers = values_of(ids)
            if numbers.min() >= 0 and numbers.max() < len(self._by_number):
                return self._by_number.take(numbers)
        return self._by_row.take(self._samples.rows_of(ids))


@dataclass
class ConditionColumn:
    """`keys` codes a batch's cells. Once all are seen, `values_for` names those keys."""

    fields: Sequence[str]
    """One name, or the probe's and the reference's: in `Batch.extra`, or of the sample ids."""
    quantiles: int
    notation: Notation
    samples: _SampleKeys | None = None
    seen_in_samples: Seen | None = None

    @classmethod
    def find(
        cls, source: Source, name: str, quantiles: int, reading: ReadOptions
    ) -> "ConditionColumn":
        in_scores, samples = source.further_columns.get(name), source.samples
        in_samples = further_columns(samples.columns, name)[:1] if samples else ()
        if in_scores and in_samples:
            raise InputError(
                f"{source.name}: --by {name!r} names a column both of the scores and of --samples. "
                "Rename one of them."
            )
        if in_scores:
            title = in_scores[0] if len(in_scores) == 1 else name
            return cls(in_scores, quantiles, Notation(title, reading.decimal, reading.date_format))
        if samples is None or not in_samples:
            raise InputError(_not_found(source, name))
        sides = source.sample_fields
        notation = Notation(in_samples[0], reading.decimal, reading.date_format)
        column = cls(sides, quantiles, notation)
        column.seen_in_samples = Seen()
        keys = column._keys_of(samples.columns[column.title], column.seen_in_samples)
        has_integer_ids = pa.types.is_integer(source.id_types.get(sides[0], pa.string()))
        column.samples = _SampleKeys(samples, keys, has_integer_ids)
        return column

    @property
    def title(self) -> str:
        return self.notation.title

    @property
    def is_paired(self) -> bool:
        return len(self.fields) == 2

    def keys(self, batch: Batch, seen: Seen) -> list[Array]:
        """Return the keys of each of its fields, and note their values in `seen`."""
        if self.samples is not None:
            return [self.samples.of(getattr(batch, side)) for side in self.fields]
        return [self._keys_of((batch.extra or {})[name], seen) for name in self.fields]

    def _keys_of(self, cells: pa.Array, seen: Seen) -> Array:
        try:
            keys = cell_keys(cells, seen, self.notation)
        except BadCell as bad:
            raise InputError(bad.problem[0].upper() + bad.problem[1:]) from None
        self.refuse_too_many(seen)
        return keys

    def refuse_too_many(self, seen: Seen) -> None:
        """A pair of columns may have any number, since its two values can still be compared."""
        if not self.is_paired and has_too_many(seen, self.quantiles):
            raise InputError(
                f"--by {self.title!r}: the column has over {MOST_GROUPS} different values. Merge "
                "some, or name another. Only dates, and numbers under 4 million, are cut into "
                "ranges. Some need --decimal comma, --date-format unix or --date-format day-first."
            )


def _not_found(source: Source, name: str) -> str:
    message = (
        f"{source.name}: --by {name!r} names a column that is not there, or not in every file."
    )
    names = [name for table in source.tables[:1] for name in table.extra_columns]
    if names := [*names, *(source.samples.columns if source.samples else ())]:
        message += f" The further columns are {listed(names)}."
    if not source.tables:
        message += " Matrices, embeddings and normalized or fused scores have no further columns."
    if " to the key " in source.description:
        message += " With --trials, it may also be the scores' own, if they have ids and a header."
    if source.description.startswith("imported dataset"):
        message += " An import keeps only ids and scores, and the columns that --keep names."
    return (
        f"{message} Give a table of subjects with --groups FILE, or of samples with --samples FILE."
    )


def carried_names(place: int, column: ConditionColumn) -> list[str]:
    """Return the names under which the rows carry the keys of the column at that place."""
    return [f"condition {place} {side}" for side in range(len(column.fields))]


class CarryKeys(Aggregation[list[Seen]]):
    """Shares the scan: it gives the rows their keys, and finds what each column holds."""

    def __init__(self, columns: Sequence[ConditionColumn]) -> None:
        self.columns = columns
        self.carried_bytes = sum(4 * len(column.fields) for column in columns)

    def empty(self) -> list[Seen]:
        return [Seen() for _ in self.columns]

    def chunk(self, seen: list[Seen], batch: CodedBatch) -> None:
        for place, column in enumerate(self.columns):
            keys = column.keys(batch.source, seen[place])
            batch.columns.update(zip(carried_names(place, column), keys, strict=True))

    def combine(self, *tables: list[Seen]) -> list[Seen]:
        totals = self.empty()
        for table in tables:
            for total, seen in zip(totals, table, strict=True):
                total.add(seen)
        return totals

    def finalize(self, table: list[Seen]) -> list[Seen]:
        for column, seen in zip(self.columns, table, strict=True):
            column.refuse_too_many(seen)
        return [c.seen_in_samples or seen for c, seen in zip(self.columns, table, strict=True)]
