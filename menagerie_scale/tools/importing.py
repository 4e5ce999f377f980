"""Any source, rewritten as a dataset: ordinary Parquet that is quick to audit again and again."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.checks.stages import Checks
from menagerie_scale.engine.job import open_job
from menagerie_scale.errors import InputError, redact
from menagerie_scale.io.arrow import flags_of, is_number
from menagerie_scale.io.cells.ids import cell_texts
from menagerie_scale.io.columns import FurtherOptions
from menagerie_scale.io.dataset import (
    BATCH_ROWS,
    ID_COLUMNS,
    PART_MARK,
    Manifest,
    Part,
    as_records,
    is_manifest,
    table_schema,
)
from menagerie_scale.io.files import MANIFEST
from menagerie_scale.io.formats.parquet import write_row_groups
from menagerie_scale.io.model import Batch, Source
from menagerie_scale.io.opening import refuse_unused_subject
from menagerie_scale.io.output.folders import INCOMPLETE, FolderWriter, writing_dataset
from menagerie_scale.io.partitions import bundled, reading_task
from menagerie_scale.io.rows.where_checks import nothing_kept
from menagerie_scale.options import MeaningOptions, ReadOptions, RunOptions, takes_options
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.sources.listed_ids import require_listed_ids
from menagerie_scale.sources.opening import open_scores

_GROUP_ROWS = 1 << 20
_GROUP_BYTES = 24 << 20
_PART_ROWS = 1 << 23


@dataclass(frozen=True)
class Imported:
    """What `import_scores` wrote.

    Attributes
    ----------
    folder : str
        The path or URL to give to `audit`.
    rows, parts : int
        The numbers of comparisons and of Parquet parts.
    set_aside : dict
        Counts that the parts cannot show, and that the manifest keeps for the audit: attacks
        and self-comparisons that were left out, say, or labels that contradict the ids.
    read_as : str
        The layout in which the sources were read, in words.
    left_out : tuple of str
        The sources' further columns that `keep` did not name.
    """

    folder: str
    rows: int
    parts: int
    set_aside: dict[str, int]
    read_as: str
    left_out: tuple[str, ...] = ()


@takes_options(ReadOptions, MeaningOptions, RunOptions)
def import_scores(
    *sources: object, output: str | os.PathLike[str], keep: str | Sequence[str] = (), **options: Any
) -> Imported:
    """Rewrite scores as a Parquet dataset that is quick to audit. Its audit equals theirs.

    `polarity`, `symmetric` and `sample_ids` are recorded, so that they need not be given again.

    Parameters
    ----------
    *sources
        Anything that `audit` reads.
    output : str or path
        A new or empty folder or URL, or an earlier dataset, which is replaced.
    keep : str or list of str
        Further columns to store, as text, for `by` and `where`. They are named as for `by`.

    Returns
    -------
    Imported
        Where the dataset is, and what it holds.

    Examples
    --------
    >>> import pandas as pd
    >>> import menagerie_scale as ms
    >>> scores = pd.DataFrame({"a": ["ann", "ann"], "b": ["ann", "bob"], "score": [0.9, 0.2]})
    >>> ms.import_scores(scores, output="imported", probe="a", reference="b").rows
    2
    """
    keep = (keep,) if isinstance(keep, str) else tuple(keep)
    reading = FurtherOptions(**vars(ReadOptions.pick(options)), further=keep)
    with open_job(RunOptions.pick(options)) as job:
        runtime = job.runtime
        source = open_scores(job, sources, reading, MeaningOptions.pick(options))
        refuse_unused_subject(source, reading)
        schema = _schema(source, keep)
        _refuse_foreign_manifest(Location.of(output))
        require_listed_ids(job, source, reading.accept)
        # The dataset will lack the columns that show its parts, so they are checked now.
        if inspection := Checks(source, reading.accept).before_scan():
            inspection.beside.receive(*runtime.compute("Sampling", [inspection.beside.task]))
        with writing_dataset(output, side_files=[MANIFEST]) as folder:
            runtime.require_visible([folder.marker])
            parts = _write_parts(source, schema, folder, runtime)
            rows = sum(part.rows for part in parts)
            if rows == 0 and source.conditions:
                raise nothing_kept(source, runtime)
            if rows == 0:
                raise InputError(f"{source.origins[0].name}: holds no comparisons. Check the file.")
            manifest = _manifest(source, parts)
            folder.side_files[MANIFEST] = lambda stream: stream.write(manifest.to_json())
    set_aside = sum((Counter(part.set_aside) for part in parts), Counter[str]())
    further = dict.fromkeys(name for table in source.tables for name in table.extra_columns)
    left_out = tuple(name for name in further if name not in schema.names)
    return Imported(
        redact(os.fspath(output)), rows, len(parts), dict(set_aside), manifest.read_as, left_out
    )


def _schema(source: Source, keep: Sequence[str]) -> pa.Schema:
    """Further columns are text, which holds the cells of any file."""
    schema = table_schema(source)
    kept: dict[str, pa.DataType] = {}
    for given in keep:
        names = source.further_columns.get(given, ())
        if not names or set(names) & {*schema.names, *ID_COLUMNS}:
            raise InputError(
                f"{source.name}: --keep {given!r} must name a further column of every file, under "
                "a name that the dataset's own columns do not have."
            )
        kept |= dict.fromkeys(names, pa.string())
    return pa.schema([*schema, *kept.items()])


def _refuse_foreign_manifest(folder: Location) -> None:
    manifest = folder / MANIFEST
    is_unfinished = (folder / INCOMPLETE).exists()
    if not is_unfinished and manifest.is_file() and not is_manifest(manifest):
        raise InputError(
            f"{folder}: its {MANIFEST} is not one that this command wrote. Name a new or empty "
            "folder with -o."
        )


def _manifest(source: Source, parts: list[Part]) -> Manifest:
    return Manifest(
        source.polarity,
        source.symmetric,
        source.symmetry_is_claimed,
        source.sample_ids,
        redact(source.description).removeprefix("imported dataset, from "),
        [{"name": redact(origin.name), "size": origin.size} for origin in source.origins],
        parts,
        source.named_polarity,
    )


def _write_parts(
    source: Source, schema: pa.Schema, folder: FolderWriter, runtime: Runtime
) -> list[Part]:
    rows = sum(partition.rows for partition in source.partitions)
    # Four parts for each worker keep them all busy to the end.
    part_rows = min(_PART_ROWS, max(_GROUP_ROWS, rows // (4 * runtime.budget.slots)))
    tasks = [
        reading_task(
            _write_part,
            bundle,
            schema=schema,
            folder=folder,
            number=number,
            # What was set aside before the reading is counted once, with the first part.
            set_aside=source.set_aside if number == 0 else {},
        )
        for number, bundle in enumerate(bundled(source.partitions, part_rows))
    ]
    return runtime.compute("Importing", tasks, rows=rows)


def _with_dictionary_ids(schema: pa.Schema, batch: Batch) -> pa.Schema:
    """Keep text ids dictionary-encoded if they come so and repeat.

    That spares the writer hashing each row, and the file is the same.
    """
    for index, field in enumerate(schema):
        if field.type == pa.string() and field.name in ID_COLUMNS:
            ids = getattr(batch, ID_COLUMNS[field.name])
            if isinstance(ids, pa.DictionaryArray) and 4 * len(ids.dictionary) < len(ids):
                schema = schema.set(index, field.with_type(pa.dictionary(pa.int32(), field.type)))
    return schema


def _records(batch: Batch, schema: pa.Schema, set_aside: Counter[str]) -> pa.RecordBatch:
    """Convert a batch to rows of the table, and count in `set_aside` what those cannot show."""
    further = [name for name in schema.names if name in (batch.extra or {})]
    records = as_records(batch, pa.schema(field for field in schema if field.name not in further))
    for name in further:
        records = records.append_column(
            name, cell_texts((batch.extra or {})[name], f"column {name!r}")
        )
    set_aside.update(batch.set_aside)
    if batch.labelled_genuine is not None:
        conflicts = flags_of(pc.equal(records[0], records[1])) != batch.labelled_genuine
        set_aside.update(label_conflicts=int(np.count_nonzero(conflicts)))
    return records


def _row_groups(record_batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting = []
    rows = size = 0
    for records in record_batches:
        waiting.append(records)
        rows += records.num_rows
        size += records.nbytes
        report_rows(records.num_rows)
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield pa.Table.from_batches(waiting).unify_dictionaries()
            waiting = []
            rows = size = 0
    if rows:
        yield pa.Table.from_batches(waiting).unify_dictionaries()


def _write_part(
    *inputs: Any,
    read: Callable[..., Iterator[Batch]],
    schema: pa.Schema,
    folder: FolderWriter,
    number: int,
    set_aside: dict[str, int],
) -> Part:
    counts = Counter(set_aside)
    batches = read(*inputs, batch_rows=BATCH_ROWS)
    if (first := next(batches, None)) is not None:
        schema = _with_dictionary_ids(schema, first)
        batches = chain([first], batches)
    with folder.writing_part(number) as stream:
        rows = write_row_groups(
            stream,
            schema,
            _row_groups(_records(batch, schema, counts) for batch in batches),
            footer={PART_MARK: folder.token},
            use_dictionary=[name for name in schema.names if name != "score"],
            dictionary_pagesize_limit=2 << 20,
            # Codes and scores hardly shrink, and unpacking them would slow every audit.
            compression={name: "snappy" if "sample" in name else "none" for name in schema.names},
            write_statistics=[field.name for field in schema if is_number(field.type)],
            write_page_checksum=True,
            store_schema=False,
        )
        size = stream.tell()
    set_aside = {cause: count for cause, count in counts.items() if count}
    return Part(folder.part_name(number), size, rows, set_aside)
