"""Score matrices: one row a probe, and one column a reference."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrow import from_numpy, is_list, values_of
from menagerie_scale.io.cells.numbers import Marker, float_type
from menagerie_scale.io.columns import has_usual_name, usual_columns
from menagerie_scale.io.formats.arrays import ArrayTable, id_array, number_array
from menagerie_scale.io.matrix import labels
from menagerie_scale.io.matrix.grid import (
    Axis,
    Tile,
    Tiles,
    grid_batches,
    id_traits,
    infer_symmetry,
    sides,
)
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime

_WIDEST_TABLE = 8


def matrix(scores: Any, probes: Any = None, references: Any = None) -> Table:
    """Describe a score matrix, with one row a probe and one column a reference, as a source.

    Parameters
    ----------
    scores : array_like, dask.array.Array or pandas.DataFrame
        The scores, in two dimensions. NaN is a failed comparison, except that a wholly empty
        triangle makes the matrix symmetric. A Dask array is never collected.
    probes : array_like, optional
        The subject of each row, or a label from which the audit's `subject_pattern` picks it.
        A DataFrame's index is the default.
    references : array_like, optional
        The same for each column. The default is `probes` if they are given, and otherwise the
        DataFrame's columns.

    Returns
    -------
    Table
        A source for `audit`, or any other function that reads scores.

    Examples
    --------
    >>> import numpy as np
    >>> import menagerie_scale as ms
    >>> scores = np.random.default_rng(0).normal(size=(50, 50)) + 3 * np.eye(50)
    >>> ms.audit(ms.matrix(scores, probes=np.arange(50))).counts.rows
    2500
    """
    if probes is None and hasattr(scores, "columns") and hasattr(scores, "index"):
        probes = scores.index
        references = scores.columns if references is None else references
    probe_ids = id_array(probes, "probes")
    arrays = {"probes": probe_ids, "scores": number_array(scores, "scores")}
    ids = probe_ids if references is None else id_array(references, "references")
    return ArrayTable(
        name="the matrix", kind="Array", arrays=arrays, layout="matrix", column_ids=ids
    )


def _read(
    tile: Tile,
    probes: Axis,
    places: NDArray[np.int32] | None,
    side: int,
    mask: Any,
    references: Axis,
    *inputs: Any,
    batch_rows: int,
) -> Iterator[Batch]:
    references = references.view(tile.columns.start, len(tile.columns))
    for top, scores in tile.strips(*inputs, cells=batch_rows):
        kept = None
        if places is not None:
            stored = side * sides(places[top : top + len(scores)], tile.columns)
            kept = (stored > 0) | ((stored == 0) & ~np.isnan(scores))
        if mask is not None:
            compared = np.asarray(mask[top : top + len(scores)]) != 0
            kept = compared if kept is None else kept & compared
        yield from grid_batches(scores, probes.view(top, len(scores)), references, batch_rows, kept)


def recognises(tables: Sequence[Table], options: ReadOptions) -> bool:
    """A matrix has an empty corner, labels that head both a row and a column, or lists of ids."""
    table = tables[0]
    if options.reference_ids or options.diagonal or table.column_ids is not None:
        return True
    if _has_labels_as_index(table):
        return True
    if any(map(is_list, table.types)):
        return len(table.names) == 1 or bool(usual_columns(table, "probe"))
    if not table.has_header:
        return options.score is None and _seems_square(table)
    if len(table.names) < 3 or usual_columns(table, "score"):
        return False
    columns = labels.matrix_columns(table, options)
    if columns.probe is None or any(table.types[at] == pa.string() for at in columns.scores):
        return False
    names = [table.names[at] for at in columns.scores]
    # An index beside columns 0, 1, 2... is how pandas writes any array, such as one of vectors.
    numbered = [name for name in names if name.isdecimal()]
    if numbered[:3] == ["0", "1", "2"] and len(numbered) < len(names):
        return False
    has_corner = columns.probe == 0 and not table.names[0] and numbered[:1] != ["0"]
    return has_corner or (
        (not usual_columns(table, "subject") or not numbered)
        and not set(table.peek([columns.probe])[0]).isdisjoint(names)
    )


def _has_labels_as_index(table: Table) -> bool:
    if table.row_ids is None or not all(name.removeprefix("-").isdecimal() for name in table.names):
        return False
    if has_usual_name(table.index_name or "", "probe"):
        return True
    is_square = len(table.row_ids) == len(table.names)
    return is_square and set(labels.index_labels(table)) == set(table.names)


def _seems_square(table: Table) -> bool:
    """The rows of text are only estimated here. A few columns of numbers are rather a table."""
    if len(table.names) <= _WIDEST_TABLE or pa.string() in table.types:
        return False
    return math.isclose(table.estimated_rows(), len(table.names), rel_tol=0.2)


def _tiles(
    tables: Sequence[Table], columns: labels.Columns, counts: list[int], width: int, missing: Marker
) -> Tiles:
    """Cut the matrix into slices of rows and, where a column costs memory, bands of columns."""
    scores = columns.scores
    tiles = []
    score_type = float_type(tables, scores)
    spans = (range(*bounds) for bounds in pairwise([0, *accumulate(counts)]))
    for table in tables:
        band = width if len(scores) < width else table.band or width
        bands = [range(left, min(left + band, width)) for left in range(0, width, band)]
        slices = [table.slices(columns.fields, scores[b.start : b.stop]) for b in bands]
        for parts, rows in zip(zip(*slices, strict=True), spans, strict=False):
            for part, some in zip(parts, bands, strict=True):
                tile = Tile(part.read, table.name, table.origin, rows, some, score_type, missing)
                tiles.append((tile, part.inputs))
    return tiles


def _places(rows: pa.Array, columns: pa.Array) -> NDArray[np.int32] | None:
    """The column that has the label of each row, if rows and columns have the same labels."""
    rows, columns = rows.cast(pa.string()), columns.cast(pa.string())
    if rows.equals(columns):
        return np.arange(len(rows), dtype=np.int32)
    if len(rows) != len(columns) or len(rows.unique()) < len(rows):
        return None
    places = pc.index_in(rows, columns)
    return None if places.null_count else values_of(places)


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    first = tables[0]
    columns = labels.matrix_columns(first, options)
    counts, row_ids, samples = labels.row_labels(tables, columns, options, runtime)
    if options.diagonal and options.reference_ids is None:
        columns = labels.squared(first, columns, len(row_ids))
        column_ids = labels.diagonal_labels(tables, columns, row_ids, runtime)
        column_samples = None
    else:
        column_ids, column_samples = labels.column_labels(tables, columns, options, runtime)
    labels.refuse_totals(tables[-1].name, row_ids, column_ids)
    if options.reference_ids is None and not options.finds_subjects:
        labels.refuse_renamed(first.name, row_ids, column_ids)
    stands_alone = any(t.column_ids is not None or t.cell_mask is not None for t in tables)
    are_whole_matrices = stands_alone or (
        len(row_ids) == len(tables) * len(column_ids)
        and _places(row_ids[: len(column_ids)], column_ids) is not None
    )
    if len(tables) > 1 and are_whole_matrices:  # Rather than each some of the rows of one.
        return [
            replace(source, description=f"{source.description}, one of {len(tables):,} pooled")
            for table in tables
            for source in plan([table], options, runtime)
        ]
    pattern = options.subject_pattern
    probes = Axis.of(row_ids, samples, options, f"{first.name}, row")
    references = Axis.of(column_ids, column_samples, options, f"{first.name}, column of scores")
    tiles = _tiles(tables, columns, counts, references.size, options.missing_score)
    side = 0
    sample_ids = "auto" if options.finds_subjects and samples is None else "separate"
    places = _places(row_ids, column_ids)
    if samples is not None and column_samples is not None:
        places, sample_ids = _places(samples, column_samples), "auto"
    if places is not None:
        in_column_order = probes.samples.take(from_numpy(np.argsort(places)))
        references = references._replace(samples=in_column_order)
        side, sample_ids = infer_symmetry(tiles, places, references, options, runtime)
    partitions = []
    for tile, inputs in tiles:
        rows, cells = tile.rows, len(tile.rows) * len(tile.columns)
        diagonal = places[rows.start : rows.stop] if side and places is not None else None
        mask = None if first.cell_mask is None else first.cell_mask[rows.start : rows.stop]
        own_probes = probes.part(rows.start, len(rows))
        read = partial(_read, tile, own_probes, diagonal, side, mask, references)
        stored = cells // 2 if side else cells
        partitions.append(Partition(read, stored, inputs, tile.origin, name=tile.name))
    notes = [f"as a matrix of {probes.size:,} probes (rows) by {references.size:,} references"]
    if side:
        notes.append("one triangle")
    if options.diagonal:
        notes.append("genuine on the diagonal")
    if pattern:
        notes.append(f"subjects by '{pattern}'")
    source = Source(
        partitions,
        tiles[0][0].score_type,
        ", ".join([first.kind, *notes]),
        symmetric=side != 0,
        may_repeat_rows=False,
        sample_ids=sample_ids,
        **id_traits(probes, references),
    )
    # A mask may leave out every cell of a subject.
    return [source if first.cell_mask is None else replace(source, subjects=None)]
