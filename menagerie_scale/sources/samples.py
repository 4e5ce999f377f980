"""--samples: whose each sample is, and what else is known of it. The table is held in memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.ids import as_text, hashes_of
from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import coded, flags_of, from_numpy, places_in, text_buffers, values_of
from menagerie_scale.io.cells.ids import cell_texts, clean_ids
from menagerie_scale.io.cells.spelling import loosened, whole_numbers
from menagerie_scale.io.columns import (
    describe_table,
    has_column,
    listed,
    named_column,
    only_column,
    simplified,
    usual_columns,
)
from menagerie_scale.io.model import SAMPLES, SIDES, Batch, Samples, Source
from menagerie_scale.io.rows.compound_ids import channel_column, with_channel, with_instances
from menagerie_scale.io.table import BadCell, Chunk, Column, Table
from menagerie_scale.kernels.hashing import UNKNOWN, check_codes, guess_codes, place_hashes
from menagerie_scale.kernels.jit import Array
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.budget import Budget

_BYTES_PER_ROW = 100
"""The memory that indexing the table takes for each row, beside its cells."""


@dataclass(frozen=True)
class SampleTable:
    """The `Samples` of the model."""

    name: str
    ids: pa.Array
    """Distinct, as large_string."""
    subjects: pa.Array | None
    """Dictionary-encoded, if the table has them."""
    columns: Mapping[str, pa.Array]

    @cached_property
    def _slots(self) -> Array:
        """Arrow's `index_in` would hash the whole table again for every batch."""
        slots = np.zeros(2 << len(self.ids).bit_length(), np.uint64)
        place_hashes(hashes_of(self.ids), slots)
        return slots

    def rows_of(self, ids: pa.Array) -> Array:
        """Return the row of each clean id, or -1 if the table lacks it."""
        if pa.types.is_dictionary(ids.type) and len(ids.dictionary) < len(ids):
            by_value: Array = self.rows_of(ids.dictionary)[values_of(ids.indices)]
            return by_value
        rows = np.empty(len(ids), np.int32)
        if not len(ids):
            return rows
        texts = whole_numbers(as_text(ids))
        guess_codes(hashes_of(texts), self._slots, len(self.ids), rows)
        guessed = rows.copy()
        check_codes(*text_buffers(texts), rows, *text_buffers(self.ids), 0)
        # Very rarely, a hash leads first to another id.
        if len(misled := np.flatnonzero(rows != guessed)):
            rows[misled] = places_in(self.ids, texts.take(from_numpy(misled)))
        return rows

    @cached_property
    def _models(self) -> "SampleTable":
        """Kaldi's trials call a speaker's model by the speaker's id. Numbers could be either."""
        assert self.subjects is not None
        names = self.subjects.dictionary
        is_usable = np.ones(len(names), np.bool_)
        if pc.ascii_is_decimal(self.ids).true_count:
            is_usable = ~flags_of(pc.ascii_is_decimal(names))
        codes = np.flatnonzero(is_usable).astype(np.int32)
        return SampleTable(self.name, as_text(coded(codes, names)), coded(codes, names), {})

    def _subject_codes(self, ids: pa.Array) -> Array:
        assert self.subjects is not None
        rows = self.rows_of(ids)
        if not len(self.ids):
            return rows
        return np.where(rows == UNKNOWN, rows, values_of(self.subjects.indices)[rows])

    def subjects_of(self, ids: pa.Array, title: str) -> pa.Array:
        assert self.subjects is not None
        codes = self._subject_codes(ids)
        if len(unlisted := np.flatnonzero(codes == UNKNOWN)):
            codes[unlisted] = self._models._subject_codes(ids.take(from_numpy(unlisted)))
        if codes.min(initial=0) == UNKNOWN:
            row = int(codes.argmin())
            remedy = (
                "Add it there, write the ids alike, or name that table's ids with --sample-column."
            )
            if 2 * pc.equal(self.ids, as_text(self.subjects)).true_count > len(self.ids):
                remedy = (
                    "That table maps samples to themselves, and so names no subjects. Leave out "
                    "--samples: the trials labelled genuine then link the samples into subjects."
                )
            raise BadCell(
                row,
                f"{str(ids[row].as_py())!r} ({title}) is not among the samples of {self.name}, "
                f"which look like {listed(self.ids[:3].to_pylist())}. {remedy}",
            )
        return coded(codes, self.subjects.dictionary)

    def require_agreement(self, ids: pa.Array, subjects: pa.Array) -> None:
        if self.subjects is None:
            return
        codes = self._subject_codes(ids)
        stated = as_text(coded(codes.clip(0), self.subjects.dictionary))
        differs = flags_of(pc.not_equal(stated, as_text(subjects))) & (codes != UNKNOWN)
        if differs.any():
            row = int(differs.argmax())
            raise BadCell(
                row,
                f"the sample {str(ids[row].as_py())!r} is of subject {str(subjects[row].as_py())!r}"
                f" here, and of {stated[row].as_py()!r} in {self.name}. Correct one of them or, to "
                "go by that table, give --probe and --reference the columns of the samples.",
            )


def sample_columns(table: Table, options: ReadOptions) -> tuple[Column, Column | None]:
    """Return the column of the samples' ids, and that of their subjects if there is one."""
    if len(table.names) < 2:
        raise InputError(
            f"{table.name}: has one column. Give --samples a table with each sample's id and its "
            f"subject. {describe_table(table)}"
        )
    sample = subject = None
    if options.sample_column is not None:
        sample = named_column(table, "sample_column", options.sample_column)
    # --subject may be meant for another table.
    if options.subject is not None and has_column(table, options.subject):
        subject = named_column(table, "subject", options.subject)
    elif table.has_header:
        subject = only_column(table, usual_columns(table, "owner", [sample]), "subject")
    # pandas writes its index as a first column without a name.
    free = [at for at, name in enumerate(table.names) if name or not table.has_header]
    free = [at for at in free if at not in (sample, subject)]
    if sample is None:
        sample = next(iter(usual_columns(table, "listed_sample", [subject]) or free), 0)
    if subject is None and not table.has_header:
        subject = next(at for at in free if at != sample)
    return sample, subject


def read_samples(tables: Sequence[Table], options: ReadOptions, budget: Budget) -> SampleTable:
    """A sample may have several rows, as a template has one for each of its images."""
    first = tables[0]
    sample, subject = sample_columns(first, options)
    ids = [sample] if subject is None else [sample, subject]
    further = [
        at
        for at, kind in enumerate(first.types)
        if at not in ids and not pa.types.is_nested(kind) and kind != pa.null()
    ]
    fields = [*ids, *further]
    convert = partial(_as_texts, [first.describe_column(at) for at in fields], len(ids))
    chunks, size = [], 0
    for table in tables:
        for chunk in table.read_all(fields, convert):
            chunks.append(chunk)
            size += 3 * sum(cells.nbytes for cells in chunk) + _BYTES_PER_ROW * len(chunk[0])
            budget.require(size, f"the table of samples, {first.name},")
    if not size:
        raise InputError(f"{first.name}: has no rows. Give a table with a row for each sample.")
    cells = dict(zip(fields, map(pa.concat_arrays, zip(*chunks, strict=True)), strict=True))
    if (channel := channel_column(first, sample).get("channel")) is not None:
        cells[sample] = as_text(with_channel(cells[sample], cells[channel]))
    distinct = cells[sample].dictionary_encode()
    codes = values_of(distinct.indices)
    _, first_rows = np.unique(codes, return_index=True)

    def differing_rows(column: pa.Array) -> Array:
        firsts = column.take(from_numpy(first_rows[codes]))
        return np.flatnonzero(flags_of(pc.not_equal(column, firsts)))

    columns = {}
    for at in further:
        # Where a sample's rows disagree, it has no value.
        has_value = ~np.isin(np.arange(len(first_rows)), codes[differing_rows(cells[at])])
        values = cells[at].take(from_numpy(first_rows))
        name = first.names[at] if first.has_header and first.names[at] else str(at + 1)
        columns[name] = cell_texts(
            pc.if_else(from_numpy(has_value), values, pa.nulls(len(values), values.type)), name
        )
    name = first.name if len(tables) == 1 else f"{first.name} (and {len(tables) - 1} more)"
    samples = SampleTable(name, distinct.dictionary, None, columns)
    if subject is None:
        return samples
    subjects = loosened(cells[subject]) if options.loose_ids else cells[subject]
    if len(rows := differing_rows(subjects)):
        one, other = (subjects[int(at)].as_py() for at in (first_rows[codes[rows[0]]], rows[0]))
        raise InputError(
            f"{first.name}: the sample {cells[sample][int(rows[0])].as_py()!r} is listed under two "
            f"subjects, {one!r} and {other!r}. Keep one of them or, if "
            f"{first.describe_column(sample)} holds no sample ids, give --sample-column."
        )
    subjects = subjects.take(from_numpy(first_rows)).cast(pa.string())
    return replace(samples, subjects=subjects.dictionary_encode())


def with_samples(source: Source, options: ReadOptions, table: Table) -> Source:
    """Attach the samples, which were read from `table`, to a source that was opened with them."""
    if not source.sample_fields:
        raise InputError(
            f"{table.name}: cannot tell which column is the subject. Name it with --subject or, "
            "if the scores have the subjects, name their samples with --probe-sample and "
            f"--reference-sample. {describe_table(table)}"
        )
    uses_subject = options.subject is not None and has_column(table, options.subject)
    return replace(
        source,
        samples=options.samples,
        uses_subject_option=source.uses_subject_option or uses_subject,
    )


def listed_instances(options: ReadOptions) -> str | None:
    """Return the column of the table of samples that --instance names, if it names one."""
    if options.instance is None:
        return None
    columns = options.samples.columns
    return next((c for c in columns if simplified(c) == simplified(options.instance)), None)


def by_instance(source: Source, column: str) -> Source:
    """Make each finger or eye a subject, as a column of the source's samples tells them apart."""
    assert source.samples is not None
    if not (source.has_probe_samples and source.has_reference_samples):
        raise InputError(
            f"{source.name}: --instance names a column of --samples, so both sides need sample "
            "ids. Name them with --probe-sample and --reference-sample."
        )
    return source.through(
        partial(_by_instance, source.samples, column),
        f"instance = {column}",
        id_types={**source.id_types, **dict.fromkeys(SIDES, pa.string())},
        id_bounds=None,
    )


def _by_instance(samples: Samples, column: str, batches: Iterator[Batch]) -> Iterator[Batch]:
    instances = samples.columns[column].dictionary_encode()
    # The row -1 is that of a sample that is not listed.
    has_instance = np.append(values_of(pc.binary_length(samples.columns[column])) > 0, False)
    for batch in batches:
        by_side = []
        for names in (getattr(batch, field) for field in SAMPLES):
            rows = samples.rows_of(names)
            if not has_instance[rows].all():
                name = str(names[int(has_instance[rows].argmin())].as_py())
                raise InputError(f"{samples.name}: has no {column} for {name!r}. Fill it in.")
            by_side.append(instances.take(from_numpy(rows)))
        yield with_instances(batch, *by_side)


def _as_texts(titles: Sequence[str], id_columns: int, chunk: Chunk) -> list[pa.Array]:
    ids = map(clean_ids, chunk.fields[:id_columns], titles)
    further = map(cell_texts, chunk.fields[id_columns:], titles[id_columns:])
    return [*(whole_numbers(as_text(each)) for each in ids), *map(as_text, further)]
