"""OpenBR's BEE files: a .mtx of scores, and a .mask that says which cells are genuine."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import from_numpy, from_strings
from menagerie_scale.io.cells.ids import first_linked
from menagerie_scale.io.cells.numbers import Marker
from menagerie_scale.io.files import File
from menagerie_scale.io.formats.arrays import ArrayTable
from menagerie_scale.io.formats.npy import StoredArray
from menagerie_scale.io.inputs.stamps import noted
from menagerie_scale.io.matrix.grid import Axis, grid_batches, id_traits, sides
from menagerie_scale.io.model import Batch, Partition, Source
from menagerie_scale.io.side_files.id_lists import read_ids
from menagerie_scale.io.table import SLICE_ROWS, Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import task

_HEADER = re.compile(
    rb"([SD])2\r?\n(.*)\n(.*)\nM([FB]) (\d+) (\d+) (\x78\x56\x34\x12|\x12\x34\x56\x78)\r?\n"
)
_GENUINE, _IMPOSTOR, _IGNORED = 0xFF, 0x7F, 0


@dataclass(kw_only=True, repr=False)
class _Bee(ArrayTable):
    polarity: str
    has_one_list: bool
    """Whether the targets and the queries are the same samples."""

    @property
    def cells(self) -> StoredArray:
        cells: StoredArray = self.arrays["cells"]
        return cells

    @property
    def is_mask(self) -> bool:
        return self.cells.dtype == np.uint8


def recognises(file: File, start: bytes) -> bool:
    return re.match(rb"[SD]2\r?\n", start) is not None


def open_table(file: File, options: ReadOptions, scratch: Location) -> _Bee:
    header = _HEADER.match(file.start(16 << 10))
    if header is None:
        raise InputError(
            f"{file.name}: lines 1 to 4 are not the header of an OpenBR matrix (S2 or D2, the "
            "target list, the query list, then MF or MB with the shape). Write it again."
        )
    kind, targets, queries, cell, rows, columns, order = header.groups()
    dtype = np.dtype("u1" if cell == b"B" else "<f4" if order[0] == 0x78 else ">f4")
    cells = StoredArray(file, header.end(), dtype, (int(rows), int(columns)), range(int(rows)))
    return _Bee(
        name=file.name,
        kind="OpenBR matrix",
        arrays={"cells": cells},
        layout="bee",
        polarity="similarity" if kind == b"S" else "distance",
        has_one_list=queries.strip() in (targets.strip(), b"."),
    )


class _MaskSummary(NamedTuple):
    """What some rows of a mask show. Samples are numbered with the references first."""

    links: NDArray[np.intp]
    """Pairs of samples that have one subject."""
    used: NDArray[np.intp]
    sides: set[int]
    genuine_sides: set[int]


def _summarise_mask(*, mask: StoredArray) -> _MaskSummary:
    cells = np.asarray(mask)
    top = mask.rows.start
    height, width = cells.shape
    used, genuine = cells != _IGNORED, cells == _GENUINE
    if (unknown := used & ~genuine & (cells != _IMPOSTOR)).any():
        row, column = np.argwhere(unknown)[0]
        raise InputError(
            f"{mask.file.name}, row {top + row + 1}, column {column + 1}: the mask holds "
            f"0x{cells[row, column]:02x}. Use 0xff (genuine), 0x7f (impostor) or 0 (ignored)."
        )
    rows, columns = np.nonzero(genuine)
    samples = np.r_[:width, width + top : width + top + height]
    first = samples[first_linked(width + height, columns, rows + width)]
    cell_sides = sides(np.arange(top, top + height), range(width))
    return _MaskSummary(
        np.stack([samples, first])[:, samples != first],
        samples[np.r_[used.any(axis=0), used.any(axis=1)]],
        {side for side in (-1, 0, 1) if (used & (cell_sides == side)).any()},
        set(np.unique(cell_sides[genuine]).tolist()),
    )


def _with_failures(scores: StoredArray, missing: Marker) -> NDArray[np.float32]:
    values = np.asarray(scores, np.float32)
    # OpenBR gives a comparison that failed the most extreme float.
    failed = np.abs(values) == np.finfo(np.float32).max
    failed |= np.isin(values, np.array([m for m in missing if isinstance(m, float)], np.float32))
    return np.where(failed, np.float32("nan"), values)


def _read_pairs(
    scores: StoredArray,
    mask: StoredArray | None,
    probes: Axis,
    missing: Marker,
    references: Axis,
    *,
    batch_rows: int,
) -> Iterator[Batch]:
    for top in range(0, len(scores), batch_rows):
        values = _with_failures(scores[top : top + batch_rows], missing).ravel()
        kept, genuine = np.arange(len(values)), None
        if mask is not None:
            marks = np.asarray(mask[top : top + batch_rows]).ravel()
            kept = np.flatnonzero(marks != _IGNORED)
            genuine = marks[kept] == _GENUINE
        rows = from_numpy(top + kept)
        subjects = probes.subjects.take(rows), references.subjects.take(rows)
        samples = probes.samples.take(rows), references.samples.take(rows)
        if len(kept):
            yield Batch(values[kept], *subjects, *samples, labelled_genuine=genuine)


def _read(
    scores: StoredArray,
    mask: StoredArray | None,
    probes: Axis,
    missing: Marker,
    references: Axis,
    *,
    batch_rows: int,
) -> Iterator[Batch]:
    step = max(1, batch_rows // references.size)
    for top in range(0, len(scores), step):
        values = _with_failures(scores[top : top + step], missing)
        kept = genuine = None
        if mask is not None:
            marks = np.asarray(mask[top : top + step])
            kept, genuine = marks != _IGNORED, marks == _GENUINE
        rows = probes.view(top, step)
        yield from grid_batches(values, rows, references, batch_rows, kept, genuine)


def _mask_for(
    scores: _Bee, masks: list[_Bee], options: ReadOptions, runtime: Runtime
) -> _Bee | None:
    location = scores.cells.file.location
    beside = replace(location, path=os.path.splitext(location.path)[0] + ".mask")
    found = [mask for mask in masks if mask.cells.file.location.path == beside.path]
    if not found and len(masks) == 1:
        found = masks
    if not found and beside.is_file():
        file = noted(File.at(beside))
        found = [open_table(file, options, runtime.scratch)]
    if not found and (options.probe_ids is None or options.reference_ids is None):
        raise InputError(
            f"{scores.name}: there is no {beside.name} beside it to say which cells are genuine. "
            "Name the mask as a second source, or give --probe-ids and --reference-ids."
        )
    if found and (found[0].cells.shape != scores.cells.shape or not found[0].is_mask):
        raise InputError(
            f"{found[0].name}: is not a mask of shape {scores.cells.shape}, as {scores.name} "
            "needs. Name the mask that belongs to these scores."
        )
    return found[0] if found else None


def _axes(
    scores: _Bee, links: list[NDArray[np.intp]], prefix: str, options: ReadOptions, runtime: Runtime
) -> list[Axis]:
    height, width = scores.cells.shape
    if options.probe_ids is not None and options.reference_ids is not None:
        axes = []
        lists = (options.probe_ids, height, "rows"), (options.reference_ids, width, "columns")
        for path, count, what in lists:
            ids = read_ids(path, count, f"{what} of {scores.name}", options, runtime)
            axes.append(Axis.of(*ids, options, f"{path}, entry"))
        return axes
    # A subject is named after its first column or, if it has none, its first row.
    names = from_strings(
        [
            f"{prefix}column-{first + 1}" if first < width else f"{prefix}row-{first - width + 1}"
            for first in first_linked(width + height, *np.concatenate(links, axis=1)).tolist()
        ]
    )
    return [Axis.of(part, None, options, scores.name) for part in (names[width:], names[:width])]


def _are_named(options: ReadOptions, *axes: Axis) -> bool:
    """Whether the samples have names, and not only their positions."""
    return options.finds_subjects or all(axis.samples.type == pa.string() for axis in axes)


def _source(
    scores: _Bee, mask: _Bee | None, prefix: str, options: ReadOptions, runtime: Runtime
) -> Source:
    height, width = scores.cells.shape
    step = max(1, 2 * SLICE_ROWS // width)
    spans = [slice(top, top + step) for top in range(0, height, step)]
    tasks = [] if mask is None else [task(_summarise_mask, mask=mask.cells[span]) for span in spans]
    summaries: list[_MaskSummary] = runtime.compute("Reading the mask", tasks)
    used = {side for summary in summaries for side in summary.sides}
    genuine = {side for summary in summaries for side in summary.genuine_sides}
    same_samples = (
        height == width
        and genuine != {0}
        and (scores.has_one_list or (mask is not None and 0 not in used))
    )
    links = [summary.links for summary in summaries]
    if same_samples:
        links.append(np.arange(2 * width).reshape(2, width))
    probes, references = _axes(scores, links, prefix, options, runtime)
    are_named = _are_named(options, probes, references)
    partitions = []
    for span in spans:
        cells, marks = scores.cells[span], None if mask is None else mask.cells[span]
        rows = probes.part(span.start, step)
        read = partial(_read, cells, marks, rows, options.missing_score, references)
        partitions.append(
            Partition(read, len(cells) * width, origin=scores.origin, name=scores.name)
        )
    source = Source(
        partitions,
        np.float32,
        f"OpenBR matrix of {height:,} probes (rows) by {width:,} references"
        + ("" if mask is None else f", with the mask {mask.name}"),
        polarity=scores.polarity,
        symmetric=same_samples and len(used - {0}) == 1,
        may_repeat_rows=False,
        sample_ids="shared" if same_samples else "auto" if are_named else "separate",
        **id_traits(probes, references),
    )
    if mask is not None and len(np.unique(np.hstack([s.used for s in summaries]))) < height + width:
        return replace(source, subjects=None)  # The mask may ignore every cell of a subject.
    return source


def _pairwise_source(
    scores: _Bee, mask: _Bee | None, options: ReadOptions, runtime: Runtime
) -> Source:
    """OpenBR's pairwise comparison writes one column, in which each row has its own target."""
    count = len(scores.cells)
    if options.probe_ids is None or options.reference_ids is None:
        raise InputError(
            f"{scores.name}: has {count:,} rows and one column, as OpenBR's pairwise comparison "
            "writes, so each row has its own target and nothing names their subjects. Give "
            "--probe-ids and --reference-ids, each with the subject of every row, one a line."
        )
    axes = []
    for path in (options.probe_ids, options.reference_ids):
        ids = read_ids(path, count, f"pairs of {scores.name}", options, runtime)
        axes.append(Axis.of(*ids, options, f"{path}, entry"))
    partitions = []
    for top in range(0, count, SLICE_ROWS):
        span = slice(top, top + SLICE_ROWS)
        cells, marks = scores.cells[span], None if mask is None else mask.cells[span]
        probes, references = (axis.part(top, SLICE_ROWS) for axis in axes)
        read = partial(_read_pairs, cells, marks, probes, options.missing_score, references)
        partitions.append(Partition(read, len(cells), origin=scores.origin))
    source = Source(
        partitions,
        np.float32,
        f"OpenBR list of {count:,} pairs"
        + ("" if mask is None else f", with the mask {mask.name}"),
        polarity=scores.polarity,
        sample_ids="auto" if _are_named(options, *axes) else "separate",
        **id_traits(*axes),
    )
    return replace(source, subjects=None)  # The mask may ignore every pair of a subject.


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    files = [table for table in tables if isinstance(table, _Bee)]
    matrices = [file for file in files if not file.is_mask]
    if not matrices:
        raise InputError(f"{tables[0].name}: is no OpenBR matrix of scores. Name the .mtx file.")
    lists = options.probe_ids, options.reference_ids
    if None in lists and any([*lists, options.finds_subjects]):
        raise InputError(
            f"{matrices[0].name}: its rows and columns have no names of their own. Give both "
            "--probe-ids and --reference-ids, or neither and no --subject-pattern."
        )
    masks = [file for file in files if file.is_mask]
    sources = []
    for number, scores in enumerate(matrices, 1):
        # Nothing links the subjects of two masks, so their names are kept apart.
        prefix = f"matrix-{number}-" if len(matrices) > 1 else ""
        mask = _mask_for(scores, masks, options, runtime)
        if scores.cells.shape[1] == 1:
            sources.append(_pairwise_source(scores, mask, options, runtime))
        else:
            sources.append(_source(scores, mask, prefix, options, runtime))
    return sources
