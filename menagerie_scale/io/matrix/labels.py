"""Which of a matrix's columns are scores, and what its rows and columns are called."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.errors import Advice, InputError, advised
from menagerie_scale.io.arrow import from_numpy, from_strings, is_list, is_number
from menagerie_scale.io.cells.ids import clean_ids
from menagerie_scale.io.cells.numbers import list_width
from menagerie_scale.io.columns import (
    describe_table,
    named_column,
    refuse_total,
    simplified,
    usual_columns,
)
from menagerie_scale.io.combining import joined_ids
from menagerie_scale.io.side_files.id_lists import read_ids, require_count
from menagerie_scale.io.table import ChunkReader, Column, Table, located_in
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import task

_INDEX_NAMES = ("", "index", "indexlevel0", "unnamed0")


class Columns(NamedTuple):
    probe: Column | None
    sample: Column | None
    scores: list[int]

    @property
    def fields(self) -> list[Column]:
        return [column for column in (self.probe, self.sample) if column is not None]


def matrix_columns(table: Table, options: ReadOptions) -> Columns:
    sample = None
    if options.probe_sample is not None:
        sample = named_column(table, "probe_sample", options.probe_sample)
    elif found := usual_columns(table, "probe_sample"):
        sample = found[0]
    probe = _probe_column(table, options, sample)
    if probe is None:
        probe, sample = sample, None
    others = [at for at in range(len(table.names)) if at not in (probe, sample)]
    lists = [at for at in others if is_list(table.types[at])]
    if options.score is not None:
        if (score := named_column(table, "score", options.score)) not in lists:
            raise InputError(
                f"{table.name}: is read as a matrix, where --score can only name a column of "
                "lists. Leave it out, or name --probe and --reference too."
            )
        lists = [int(score)]
    elif len(lists) > 1:
        lists = [at for at in lists if at in usual_columns(table, "score")] or lists
    if len(lists) > 1 or not others:
        raise InputError(
            f"{table.name}: name the list of scores with --score. {describe_table(table)}"
        )
    # A delimiter at the end of each line makes a last column with no name and no values.
    if table.has_header and not table.names[others[-1]] and table.types[others[-1]] == pa.null():
        others.pop()
    return Columns(probe, sample, lists or others)


def _probe_column(table: Table, options: ReadOptions, sample: Column | None) -> Column | None:
    if options.probe is not None:
        return named_column(table, "probe", options.probe)
    names, types = table.names, table.types
    edges = [at for at in (0, len(names) - 1) if at != sample and not is_list(types[at])]
    found = [
        *(c for c in usual_columns(table, "probe") if c in edges or len(names) < 16),
        *(at for at in edges if not is_number(types[at]) and types[at] != pa.null()),
        *(at for at in edges if names[at] and simplified(names[at]) in _INDEX_NAMES),
    ]
    if found:
        return found[0]
    is_label = pa.types.is_integer(types[0]) and not names[0].isdecimal()
    holds_labels = not names[0] or (is_label and options.probe_ids is None)
    return 0 if holds_labels and 0 in edges and table.has_header else None


def _row_labels(
    *inputs: Any, read: ChunkReader, titles: list[str]
) -> tuple[int, list[list[pa.Array]]]:
    rows, labels = 0, []
    for chunk in read(*inputs, batch_rows=1 << 16):
        with chunk.located():
            labels.append(list(map(clean_ids, chunk.fields, titles)))
        rows += chunk.rows
    return rows, labels


def row_labels(
    tables: Sequence[Table], columns: Columns, options: ReadOptions, runtime: Runtime
) -> tuple[list[int], pa.Array, pa.Array | None]:
    """The number of rows in each slice of the tables, the rows' labels, and their sample ids."""
    first, fields = tables[0], columns.fields
    names = map(first.title, fields)
    titles = [f"column {name!r}" if name in first.names else "the row's label" for name in names]
    slices = [part for table in tables for part in table.slices(fields or [0])]
    if fields or not all(part.is_exact for part in slices):
        tasks = [task(_row_labels, *part.inputs, read=part.read, titles=titles) for part in slices]
        results = runtime.compute("Reading the labels", tasks)
    else:
        results = [(part.rows, []) for part in slices]
    counts = [rows for rows, _ in results]
    if not sum(counts):
        raise InputError(f"{first.name}: the matrix has no rows. Check that it is the right file.")
    chunks = [chunk for _, chunks in results for chunk in chunks]
    labels = [joined_ids(arrays) for arrays in zip(*chunks, strict=True)]
    if options.probe_ids is not None:
        what = f"rows of {first.name}"
        ids, samples = read_ids(options.probe_ids, sum(counts), what, options, runtime)
        labels = [ids, *labels[1:]] if samples is None else [ids, samples]
    elif not fields:
        width = _width(tables, squared(first, columns, sum(counts)), runtime)
        labels = [_labels_by_position(tables, counts, width, options)]
    return counts, labels[0], labels[1] if len(labels) > 1 else None


def squared(table: Table, columns: Columns, rows: int) -> Columns:
    """Without a header, only its shape shows that each line of a square ends in a delimiter."""
    *others, last = columns.scores
    has_extra = not table.has_header and table.types[last] == pa.null() and len(others) == rows
    return columns._replace(scores=others) if has_extra else columns


def index_labels(table: Table) -> list[str]:
    """An index that only counts the rows labels nothing, unless it has a name or is a square's."""
    if table.row_ids is None:
        return []
    count = len(table.row_ids)
    only_counts = np.array_equal(table.row_ids, np.arange(count))
    if only_counts and table.index_name is None and count != len(table.names):
        return []
    return list(map(str, table.row_ids))


def _labels_by_position(
    tables: Sequence[Table], counts: list[int], width: int, options: ReadOptions
) -> pa.Array:
    rows = sum(counts)
    if len(labels := [label for table in tables for label in index_labels(table)]) == rows:
        return from_strings(labels)
    if options.diagonal:
        return from_numpy(np.arange(rows) % width + 1)
    problem = f"{tables[0].name}: the rows have no labels."
    lists = (
        "score matrix, give --probe-ids FILE and --reference-ids FILE, with one id a line. For "
        "vectors, give --format embeddings --probe-ids FILE."
    )
    if rows != width * len(tables):
        raise InputError(f"{problem} For a {lists}")
    meaning = f"That takes them for {width:,} subjects, in the order of the columns."
    raise advised(problem, Advice({"diagonal": "genuine"}, [meaning, f"For any other {lists}"]))


def _width(tables: Sequence[Table], columns: Columns, runtime: Runtime) -> int:
    scores = columns.scores
    as_list = is_list(tables[0].types[scores[0]])
    return list_width(tables, scores[0], runtime) if as_list else len(scores)


def diagonal_labels(
    tables: Sequence[Table], columns: Columns, rows: pa.Array, runtime: Runtime
) -> pa.Array:
    """With --diagonal genuine, each column has the subject of the row in its place."""
    table, width = tables[0], _width(tables, columns, runtime)
    labels = rows[:width]
    if len(rows) not in (width, width * len(tables)) or len(labels.unique()) < width:
        raise InputError(
            f"{table.name}: --diagonal genuine needs a square matrix with one row a subject, but "
            f"this has {len(rows):,} rows of {len(rows.unique()):,} subjects, and {width:,} "
            "columns. Leave it out, and give --probe-ids FILE and --reference-ids FILE."
        )
    own = [table.names[at] for at in columns.scores]
    if table.column_ids is not None:
        own = table.column_ids.cast(pa.string()).to_pylist()
    given = labels.cast(pa.string()).to_pylist()
    if own != given and set(own) == set(given):
        raise InputError(
            f"{table.name}: its columns have the labels of its rows in another order, which "
            "contradicts --diagonal genuine. Leave that out."
        )
    return labels


def column_labels(
    tables: Sequence[Table], columns: Columns, options: ReadOptions, runtime: Runtime
) -> tuple[pa.Array, pa.Array | None]:
    """The columns' labels, and their sample ids."""
    table, scores = tables[0], columns.scores
    width = _width(tables, columns, runtime)
    what = f"columns of {table.name}"
    if options.reference_ids is not None:
        return read_ids(options.reference_ids, width, what, options, runtime)
    if table.column_ids is not None:
        labels = table.column_ids
        require_count(table.name, labels, width, "columns")
    elif table.has_header and not is_list(table.types[scores[0]]):
        labels = from_strings([table.names[at] for at in scores])
    else:
        raise InputError(
            f"{table.name}: the {width:,} columns of scores have no labels. Give --reference-ids "
            "FILE, with one id a line or, if they are vectors, --format embeddings."
        )
    with located_in(f"{table.name}, column of scores"):
        return joined_ids([clean_ids(labels, "its label")]), None


def refuse_totals(name: str, rows: pa.Array, columns: pa.Array) -> None:
    is_pivot_table = rows[-1].as_py() == columns[-1].as_py() == "All"
    refuse_total(name, "row", rows[-1].as_py(), is_total=is_pivot_table)
    refuse_total(name, "column", columns[-1].as_py())


def refuse_renamed(name: str, rows: pa.Array, columns: pa.Array) -> None:
    """pandas reads the repeated heading "a" as "a.1", which would turn genuine cells impostor."""
    rows, columns = rows.cast(pa.string()), columns.cast(pa.string())
    strangers = columns.filter(pc.invert(pc.is_in(columns, rows)))
    stems = pc.replace_substring_regex(strangers, r"\.[1-9]\d*$", "")
    renamed = strangers.filter(pc.and_(pc.is_in(stems, rows), pc.is_in(stems, columns)))
    if len(renamed):
        raise InputError(
            f"{name}: the column {renamed[0].as_py()!r} seems to be a repeated label that pandas "
            "has numbered. Restore the labels or, if they are right, give them as --reference-ids."
        )
