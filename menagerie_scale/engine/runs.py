"""Rows in scratch files, split by key range.

A row has a `key`, a `pair` of subject codes, perhaps more columns, and one of three kinds. A
*run* is one file of rows ordered by range, then kind, then column. So a range is one contiguous
slice of each run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from menagerie_scale.io.partitions import MOST_FILES
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.split import assign_buckets, guide_to, scatter
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.scratch import Target, read_scratch, write_scratch

Columns: TypeAlias = dict[str, Array]
Layout: TypeAlias = dict[str, np.dtype[Any]]
Kinds: TypeAlias = tuple[int, ...]

IMPOSTOR, GENUINE, EQUAL_IDS = ALL_KINDS = (0, 1, 2)
"""`EQUAL_IDS` rows are genuine, with one sample id on both sides: perhaps self-comparisons."""


def row_bytes(layout: Layout) -> int:
    return sum(dtype.itemsize for dtype in layout.values())


@dataclass(frozen=True)
class Run:
    file: str
    layout: Layout
    sizes: Array
    """Rows, by range and kind."""

    def read(self, folder: Location) -> Iterator[Columns]:
        """Yield the rows of each range and kind in turn, as views of the file's bytes."""
        data = folder.fs.cat_file((folder / self.file).path)
        offset = 0
        for size in self.sizes[self.sizes > 0].tolist():
            columns = {}
            for name, dtype in self.layout.items():
                columns[name] = np.frombuffer(data, dtype, size, offset)
                offset += size * dtype.itemsize
            yield columns


class RunWriter:
    """Collects rows, and writes a run whenever it holds `capacity` of them."""

    def __init__(self, folder: Location, cuts: Array, capacity: int) -> None:
        self._folder = folder
        self._guide = guide_to(cuts)
        self._capacity = capacity
        self._held: Columns = {}
        self._ordered: list[Array] = []
        self._buckets = np.empty(capacity, np.uint16)
        self._sizes = np.zeros((len(cuts) + 1, len(ALL_KINDS)), np.int64)
        self._rows = 0
        self._runs: list[Run] = []

    def add(self, columns: Columns, kinds: Array) -> None:
        # Pairs of codes get wider when the subjects pass 65,536.
        if not self._held or self._held["pair"].dtype != columns["pair"].dtype:
            self._write()
            self._held = {name: np.empty(self._capacity, c.dtype) for name, c in columns.items()}
            self._ordered = [np.empty_like(column) for column in self._held.values()]
        done = 0
        while done < len(kinds):
            taken = min(len(kinds) - done, self._capacity - self._rows)
            source, target = slice(done, done + taken), slice(self._rows, self._rows + taken)
            for name, column in columns.items():
                self._held[name][target] = column[source]
            keys = self._held["key"][target]
            assign_buckets(keys, kinds[source], self._guide, self._buckets[target], self._sizes)
            done += taken
            self._rows += taken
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
            # As plain words, floats and integers share their compiled code.
            words = f"u{column.itemsize}"
            places = starts.astype(np.uint32)
            scatter(column[: self._rows].view(words), self._buckets, places, ordered.view(words))
        chunks = (
            column[start : start + size].data
            for start, size in zip(starts[sizes > 0], sizes[sizes > 0], strict=True)
            for column in self._ordered
        )
        layout = {name: column.dtype for name, column in self._held.items()}
        self._runs.append(Run(write_scratch(self._folder, chunks), layout, self._sizes))
        self._sizes = np.zeros_like(self._sizes)
        self._rows = 0


@dataclass(frozen=True)
class KeyRange:
    """The rows whose keys are from `low` to `high`, both included: all of them, or some runs'."""

    folder: Location
    layout: Layout
    low: int
    high: int
    files: Array
    first_rows: Array
    sizes: Array
    """Rows, by run and kind."""

    @property
    def is_constant(self) -> bool:
        return self.low == self.high

    @cached_property
    def _rows_by_kind(self) -> list[int]:
        return [int(rows) for rows in self.sizes.sum(axis=0)]

    def rows(self, kinds: Kinds = ALL_KINDS) -> int:
        return sum(self._rows_by_kind[kind] for kind in kinds)

    def of_runs(self, runs: slice | Array) -> "KeyRange":
        return replace(
            self, files=self.files[runs], first_rows=self.first_rows[runs], sizes=self.sizes[runs]
        )

    def split(self, rows: int) -> Iterator["KeyRange"]:
        """Yield the range a few runs at a time: up to so many rows, or one run's if more."""
        ends = np.cumsum(self.sizes.sum(axis=1))
        start = done = 0
        while start < len(ends):
            stop = int(np.searchsorted(ends, done + rows, "right"))
            stop = min(max(stop, start + 1), start + MOST_FILES)
            yield self.of_runs(slice(start, stop))
            start, done = stop, ends[stop - 1]

    def load(self, *classes: Kinds, names: Sequence[str]) -> list[Columns]:
        """Read the named columns for each class, which is a set of kinds."""
        loaded = [
            {name: np.empty(self.rows(kinds), self.layout[name]) for name in names}
            for kinds in classes
        ]
        class_of = {kind: index for index, kinds in enumerate(classes) for kind in kinds}
        filled, width = [0] * len(classes), row_bytes(self.layout)
        reads = []
        slices = zip(
            self.files.tolist(), self.first_rows.tolist(), self.sizes.tolist(), strict=True
        )
        for file, first_row, sizes in slices:
            offset = first_row * width
            targets: list[Target] = []
            for kind, size in enumerate(sizes):
                if size == 0 or kind not in class_of:
                    offset += size * width
                    continue
                index = class_of[kind]
                for name, dtype in self.layout.items():
                    if name in names:
                        target = loaded[index][name][filled[index] : filled[index] + size]
                        targets.append((offset, target.data.cast("B")))
                    offset += size * dtype.itemsize
                filled[index] += size
            if targets:
                reads.append((file.decode(), targets))
        read_scratch(self.folder, reads)
        return loaded

    def load_all(self, kinds: Kinds = ALL_KINDS) -> Columns:
        return self.load(kinds, names=list(self.layout))[0]


def ranges_of(
    folder: Location, runs: Sequence[Run], cuts: Array, within: KeyRange | None = None
) -> list[KeyRange]:
    """Return the ranges that have rows, in ascending order. The runs share a layout."""
    if not runs:
        return []
    lowest, highest = (within.low, within.high) if within else (0, np.iinfo(cuts.dtype).max)
    lows = [lowest, *cuts.tolist()]
    highs = [*(cut - 1 for cut in cuts.tolist()), highest]
    files = np.array([run.file for run in runs], np.bytes_)
    sizes = np.stack([run.sizes for run in runs], axis=1)
    rows = sizes.sum(axis=2)
    first_rows = np.cumsum(rows, axis=0) - rows
    ranges = (
        KeyRange(folder, runs[0].layout, lows[i], highs[i], files, first_rows[i], sizes[i])
        for i in range(len(lows))
    )
    return [each.of_runs(rows[i] > 0) for i, each in enumerate(ranges) if rows[i].any()]
