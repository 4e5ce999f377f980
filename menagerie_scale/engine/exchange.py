"""Rows split by key range, through scratch files.

A row has a `key`, a `pair` of subject codes, perhaps more columns, and one of three kinds. A
*run* is one file of rows ordered by range, then kind, then column. A range's part of a run is a
*slice*, and a *block* is slices of one range.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.split import assign_buckets, guide_to, scatter
from menagerie_scale.runtime.bundles import MOST_FILES
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.scratch import read_scratch, write_scratch

Columns: TypeAlias = dict[str, Array]
Layout: TypeAlias = dict[str, np.dtype[Any]]
Kinds: TypeAlias = tuple[int, ...]

IMPOSTOR, GENUINE, EQUAL_IDS = ALL_KINDS = (0, 1, 2)
"""`EQUAL_IDS` rows are genuine, with one sample id on both sides: perhaps self-comparisons."""

_PART_ROWS = 1 << 19


def row_bytes(layout: Layout) -> int:
    return sum(dtype.itemsize for dtype in layout.values())


@dataclass(frozen=True)
class Run:
    file: str
    layout: Layout
    sizes: Array
    """Rows, by range and kind."""


class Spill:
    """Collects rows, and writes a run whenever it holds `capacity` of them."""

    def __init__(self, folder: Location, cuts: Array, capacity: int) -> None:
        self._folder, self._guide, self._capacity = folder, guide_to(cuts), capacity
        self._held: Columns = {}
        self._ordered: list[Array] = []
        self._buckets = np.empty(capacity, np.uint16)
        self._sizes = np.zeros((len(cuts) + 1, len(ALL_KINDS)), np.int64)
        self._rows = 0
        self._runs: list[Run] = []

    def add(self, columns: Columns, kinds: Array | int) -> None:
        rows = len(columns["key"])
        kinds = np.full(rows, kinds, np.uint8) if isinstance(kinds, int) else kinds
        if not self._held or self._held["pair"].dtype != columns["pair"].dtype:
            self._write()
            self._held = {name: np.empty(self._capacity, c.dtype) for name, c in columns.items()}
            self._ordered = [np.empty_like(column) for column in self._held.values()]
        done = 0
        while done < rows:
            taken = min(rows - done, self._capacity - self._rows)
            source, target = slice(done, done + taken), slice(self._rows, self._rows + taken)
            for name, column in columns.items():
                self._held[name][target] = column[source]
            keys = self._held["key"][target]
            assign_buckets(keys, kinds[source], self._guide, self._buckets[target], self._sizes)
            done, self._rows = done + taken, self._rows + taken
            if self._rows == self._capacity:
                self._write()

    def finish(self) -> list[Run]:
        """Write what is held, and hand over the runs written since the last call."""
        self._write()
        runs, self._runs = self._runs, []
        return runs

    def _write(self) -> None:
        if self._rows == 0:
            return
        sizes = self._sizes.ravel()
        starts = np.cumsum(sizes) - sizes
        for column, ordered in zip(self._held.values(), self._ordered, strict=True):
            scatter(column[: self._rows], self._buckets, starts.astype(np.uint32), ordered)
        chunks = (
            column[start : start + size].data
            for start, size in zip(starts[sizes > 0], sizes[sizes > 0], strict=True)
            for column in self._ordered
        )
        layout = {name: column.dtype for name, column in self._held.items()}
        self._runs.append(Run(write_scratch(self._folder, chunks), layout, self._sizes))
        self._sizes, self._rows = np.zeros_like(self._sizes), 0


def unpack(data: bytes, layout: Layout, sizes: Array) -> Iterator[Columns]:
    """The columns of consecutive buckets, as views of the bytes."""
    offset = 0
    for size in sizes.tolist():
        columns = {}
        for name, dtype in layout.items():
            columns[name] = np.frombuffer(data, dtype, size, offset)
            offset += size * dtype.itemsize
        yield columns


@dataclass(frozen=True)
class Block:
    folder: Location
    layout: Layout
    low: int
    high: int
    """The keys are within `low` and `high`, both included."""
    files: Array
    first_rows: Array
    sizes: Array
    """Rows, by slice and kind."""

    @property
    def is_constant(self) -> bool:
        return self.low == self.high

    def rows(self, kinds: Kinds = ALL_KINDS) -> int:
        return int(self.sizes[:, kinds].sum())

    def fits(self, rows: int) -> bool:
        return self.rows() <= rows and len(self.files) <= MOST_FILES

    def part(self, slices: slice | Array) -> "Block":
        files, first_rows, sizes = self.files[slices], self.first_rows[slices], self.sizes[slices]
        return replace(self, files=files, first_rows=first_rows, sizes=sizes)

    def pieces(self, rows: int) -> Iterator["Block"]:
        """Blocks that each fit, given that no one slice is larger than `rows`."""
        ends, start = np.cumsum(self.sizes.sum(axis=1)), 0
        while start < len(ends):
            stop = int(np.searchsorted(ends, (ends[start - 1] if start else 0) + rows, "right"))
            stop = min(max(stop, start + 1), start + MOST_FILES)
            yield self.part(slice(start, stop))
            start = stop

    def load(self, *classes: Kinds, names: Sequence[str] | None = None) -> list[Columns]:
        """The rows of each class of kinds, by default with all their columns."""
        layout = {name: self.layout[name] for name in names or self.layout}
        loaded = [
            {name: np.empty(self.rows(kinds), dtype) for name, dtype in layout.items()}
            for kinds in classes
        ]
        class_of = {kind: index for index, kinds in enumerate(classes) for kind in kinds}
        filled, width = [0] * len(classes), row_bytes(self.layout)
        reads: list[tuple[str, list[tuple[int, memoryview]]]] = []
        slices = zip(
            self.files.tolist(), self.first_rows.tolist(), self.sizes.tolist(), strict=True
        )
        for file, row, sizes in slices:
            offset, targets = row * width, []
            for kind, size in enumerate(sizes):
                index = class_of.get(kind) if size else None
                for name, dtype in self.layout.items():
                    if index is not None and name in layout:
                        target = loaded[index][name][filled[index] : filled[index] + size]
                        targets.append((offset, target.data.cast("B")))
                    offset += size * dtype.itemsize
                if index is not None:
                    filled[index] += size
            reads += [(file.decode(), targets)] if targets else []
        read_scratch(self.folder, reads)
        return loaded

    def parts(self, kinds: Kinds = ALL_KINDS) -> Iterator[tuple[int, Columns]]:
        """The rows kind by kind, a few slices at a time."""
        for piece in self.pieces(_PART_ROWS):
            for kind, columns in zip(kinds, piece.load(*((k,) for k in kinds)), strict=True):
                if len(columns["key"]):
                    yield kind, columns

    def load_collapsed(self, collapse: Callable[[Columns], Columns], rows: int) -> Columns:
        """All the rows; but if one key has more than `rows`, what `collapse` keeps of them."""
        pieces = self.pieces(rows) if self.is_constant else iter([self])
        (held,) = next(pieces).load(ALL_KINDS)
        for piece in pieces:
            held = collapse(held)
            (more,) = piece.load(ALL_KINDS)
            held = {name: np.concatenate([held[name], more[name]]) for name in held}
        return held


def ranges_of(
    folder: Location, runs: Sequence[Run], cuts: Array, within: Block | None = None
) -> list[Block]:
    """One block for each range that has rows, in ascending order. The runs share a layout."""
    if not runs:
        return []
    lows = [within.low if within else 0, *cuts.tolist()]
    highs = [*(cut - 1 for cut in lows[1:]), within.high if within else np.iinfo(cuts.dtype).max]
    files = np.array([run.file for run in runs], np.bytes_)
    sizes = np.stack([run.sizes for run in runs], axis=1)
    rows = sizes.sum(axis=2)
    first_rows = np.cumsum(rows, axis=0) - rows
    return [
        Block(folder, runs[0].layout, low, high, files, first_rows[i], sizes[i]).part(rows[i] > 0)
        for i, (low, high) in enumerate(zip(lows, highs, strict=True))
        if rows[i].any()
    ]
