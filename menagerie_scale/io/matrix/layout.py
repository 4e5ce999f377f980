"""Score matrices: one row a probe, and one column a reference."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrays import ArrayTable, described, id_array, number_array
from menagerie_scale.io.arrow import is_list, values_of
from menagerie_scale.io.columns import usual_columns
from menagerie_scale.io.matrix import squares
from menagerie_scale.io.matrix.grid import Axis, Tile, grid_batches, id_traits
from menagerie_scale.io.matrix.labels import (
    Columns,
    column_labels,
    matrix_columns,
    refuse_margins,
    refuse_renamed,
    row_labels,
)
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.io.numbers import Marker, float_type
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime


def matrix(scores: Any, probes: Any = None, references: Any = None) -> Table:
    """A source for `audit`: scores with one row a probe and one column a reference.

    `scores` is a NumPy or Dask array. `probes` and `references` give the subject of each row and
    column, or labels from which `subject_pattern` picks it; a pandas DataFrame's own are the
    default. Without `references`, the columns are labelled as the rows are. NaN is a failure,
    except that a wholly empty triangle makes the matrix symmetric.
    """
    if probes is None and hasattr(scores, "columns") and hasattr(scores, "index"):
        probes, references = scores.index, scores.columns if references is None else references
    probe_ids = id_array(probes, "probes")
    arrays = {"probes": probe_ids, "scores": number_array(scores, "scores")}
    return ArrayTable(
        **described("the matrix", "Array", arrays),
        layout="matrix",
        column_ids=probe_ids if references is None else id_array(references, "references"),
    )


def _read(
    tile: Tile,
    probes: Axis,
    places: NDArray[np.int32] | None,
    side: int,
    references: Axis,
    *inputs: Any,
    batch_rows: int,
) -> Iterator[Batch]:
    references = references.view(tile.columns.start, len(tile.columns))
    for top, scores in tile.strips(*inputs, cells=batch_rows):
        kept = None
        if places is not None:
            sides = side * squares.sides(places[top : top + len(scores)], tile.columns)
            kept = (sides > 0) | ((sides == 0) & ~np.isnan(scores))
        yield from grid_batches(scores, probes.view(top, len(scores)), references, batch_rows, kept)


def recognises(tables: Sequence[Table], options: ReadOptions) -> bool:
    """By an empty corner, by labels that head both a row and a column, or by lists of ids."""
    table = tables[0]
    if options.reference_ids is not None or table.column_ids is not None:
        return True
    if any(map(is_list, table.types)):
        return len(table.names) == 1 or bool(usual_columns(table, "probe"))
    if not table.has_header or len(table.names) < 3 or usual_columns(table, "score"):
        return False
    columns = matrix_columns(table, options)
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


def _tiles(
    tables: Sequence[Table], columns: Columns, counts: list[int], width: int, missing: Marker
) -> list[Tile]:
    scores, tiles = columns.scores, []
    score_type = float_type(tables, scores)
    spans = (range(*bounds) for bounds in pairwise([0, *accumulate(counts)]))
    for table in tables:
        band = width if len(scores) < width else table.band or width
        bands = [range(left, min(left + band, width)) for left in range(0, width, band)]
        slices = [table.slices(columns.fields, scores[b.start : b.stop]) for b in bands]
        for parts, rows in zip(zip(*slices, strict=True), spans, strict=False):
            tiles += [
                Tile(part.read, part.inputs, table.name, table.origin, rows, b, score_type, missing)
                for part, b in zip(parts, bands, strict=True)
            ]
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
    columns = matrix_columns(first, options)
    counts, labels, samples = row_labels(tables, columns, options, runtime)
    headings = column_labels(tables, columns, options, runtime)
    refuse_margins(tables[-1].name, labels, headings)
    if options.reference_ids is None and options.subject_pattern is None:
        refuse_renamed(first.name, labels, headings)
    are_whole_matrices = first.column_ids is not None or (
        len(labels) == len(tables) * len(headings)
        and _places(labels[: len(headings)], headings) is not None
    )
    if len(tables) > 1 and are_whole_matrices:  # Rather than each some of the rows of one.
        return [
            replace(source, description=f"{source.description}, one of {len(tables):,} pooled")
            for table in tables
            for source in plan([table], options, runtime)
        ]
    pattern, places = options.subject_pattern, _places(labels, headings)
    probes = Axis.of(labels, samples, pattern, f"{first.name}, row")
    references = Axis.of(headings, None, pattern, f"{first.name}, column of scores")
    tiles = _tiles(tables, columns, counts, references.size, options.missing_score)
    side, sample_ids = 0, "auto" if pattern and samples is None else "separate"
    if places is not None:
        references = references._replace(samples=squares.by_column(probes.samples, places))
        side, sample_ids = squares.judge(first.name, tiles, places, references, options, runtime)
    partitions = [
        Partition(
            partial(
                _read,
                replace(tile, inputs=()),
                probes.part(tile.rows.start, len(tile.rows)),
                places[tile.rows.start : tile.rows.stop] if side and places is not None else None,
                side,
                references,
            ),
            len(tile.rows) * len(tile.columns) // (1 + abs(side)),
            tile.inputs,
            tile.origin,
        )
        for tile in tiles
    ]
    description = (
        f"{first.kind}, as a matrix of {probes.size:,} probes (rows) by {references.size:,} "
        f"references{', one triangle' * abs(side)}"
    ) + (f", subjects by '{pattern}'" if pattern else "")
    return [
        Source(
            partitions,
            [],
            tiles[0].score_type,
            description,
            symmetric=side != 0,
            sample_ids=sample_ids,
            **id_traits(probes, references),
        )
    ]
