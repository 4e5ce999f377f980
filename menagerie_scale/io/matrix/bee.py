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
from menagerie_scale.io.cells.numbers import Marker, floats_of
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
_FAILED = float(np.finfo(np.float32).max)
"""OpenBR gives a comparison that failed this score, or its negative."""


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


def _read(
    scores: StoredArray,
    mask: StoredArray | None,
    probes: Axis,
    references: Axis,
    missing: Marker,
    *,
    batch_rows: int,
) -> Iterator[Batch]:
    width = scores.shape[1]
    step = max(1, batch_rows // width)
    for top in range(0, len(scores), step):
        cells = from_numpy(np.asarray(scores[top : top + step]).ravel())
        values = floats_of(cells, np.float32, (*missing, _FAILED, -_FAILED)).reshape(-1, width)
        kept = genuine = None
        if mask is not None:
            marks = np.asarray(mask[top : top + step])
            kept, genuine = marks != _IGNORED, marks == _GENUINE
        rows = probes.view(top, step)
        if width > 1:
            yield from grid_batches(values, rows, references, batch_rows, kept, genuine)
            continue
        own = references.view(top, step)
        pairs = Batch(values[:, 0], rows.subjects, own.subjects, rows.samples, own.samples)
        if kept is None or genuine is None:
            yield pairs
        elif kept.any():
            yield pairs._replace(labelled_genuine=genuine[:, 0]).filter(kept[:, 0])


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


def _listed_axes(scores: _Bee, options: ReadOptions, runtime: Runtime) -> list[Axis]:
    """Return the probes and the references, or nothing if no lists of ids are given."""
    height, width = scores.cells.shape
    labelled = [(height, "rows"), (width, "columns")] if width > 1 else [(height, "pairs")] * 2
    axes = []
    for path, (count, what) in zip(
        (options.probe_ids, options.reference_ids), labelled, strict=True
    ):
        if path is not None:
            ids = read_ids(path, count, f"{what} of {scores.name}", options, runtime)
            axes.append(Axis.of(*ids, options, f"{path}, entry"))
    return axes


def _linked_axes(
    scores: _Bee, links: list[NDArray[np.intp]], prefix: str, options: ReadOptions
) -> list[Axis]:
    """A subject is named after their first column or, if they have none, their first row."""
    height, width = scores.cells.shape
    names = from_strings(
        [
            f"{prefix}column-{first + 1}" if first < width else f"{prefix}row-{first - width + 1}"
            for first in first_linked(width + height, *np.concatenate(links, axis=1)).tolist()
        ]
    )
    return [Axis.of(part, None, options, scores.name) for part in (names[width:], names[:width])]


def _source(
    scores: _Bee, mask: _Bee | None, prefix: str, options: ReadOptions, runtime: Runtime
) -> Source:
    height, width = scores.cells.shape
    is_pairwise = width == 1
    if is_pairwise and options.probe_ids is None:
        raise InputError(
            f"{scores.name}: has {height:,} rows and one column, as OpenBR's pairwise comparison "
            "writes, so each row has its own target and nothing names their subjects. Give "
            "--probe-ids and --reference-ids, each with the subject of every row, one a line."
        )
    step = max(1, 2 * SLICE_ROWS // width)
    spans = [slice(top, top + step) for top in range(0, height, step)]
    summaries: list[_MaskSummary] = []
    if mask is not None and not is_pairwise:
        tasks = [task(_summarise_mask, mask=mask.cells[span]) for span in spans]
        summaries = runtime.compute("Reading the mask", tasks)
    used = {side for summary in summaries for side in summary.sides}
    genuine = {side for summary in summaries for side in summary.genuine_sides}
    same_samples = (
        height == width > 1
        and genuine != {0}
        and (scores.has_one_list or (mask is not None and 0 not in used))
    )
    links = [summary.links for summary in summaries]
    if same_samples:
        links.append(np.arange(2 * width).reshape(2, width))
    axes = _listed_axes(scores, options, runtime) or _linked_axes(scores, links, prefix, options)
    probes, references = axes
    partitions = []
    for span in spans:
        cells, marks = scores.cells[span], None if mask is None else mask.cells[span]
        own = references.part(span.start, step) if is_pairwise else references
        read = partial(
            _read, cells, marks, probes.part(span.start, step), own, options.missing_score
        )
        name = "" if is_pairwise else scores.name
        partitions.append(Partition(read, len(cells) * width, origin=scores.origin, name=name))
    shape = f"matrix of {height:,} probes (rows) by {width:,} references"
    if is_pairwise:
        shape = f"list of {height:,} pairs"
    are_named = options.finds_subjects or all(axis.samples.type == pa.string() for axis in axes)
    source = Source(
        partitions,
        np.float32,
        f"OpenBR {shape}" + ("" if mask is None else f", with the mask {mask.name}"),
        polarity=scores.polarity,
        symmetric=same_samples and len(used - {0}) == 1,
        may_repeat_rows=is_pairwise,
        sample_ids="shared" if same_samples else "auto" if are_named else "separate",
        **id_traits(probes, references),
    )
    if is_pairwise or (
        mask and len(np.unique(np.hstack([s.used for s in summaries]))) < height + width
    ):
        return replace(source, subjects=None)  # The mask may ignore every cell of a subject.
    return source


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
        sources.append(_source(scores, mask, prefix, options, runtime))
    return sources
