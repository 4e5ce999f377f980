"""What the cells of a cross-match's tiles stand for: two vectors, and a level of the grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.coder import SubjectCoder
from menagerie_scale.engine.groupby import Selection
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.io.model import Partition, ScoreTile, Source
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import keys_of
from menagerie_scale.kernels.tiles import Tile, find_levels


class Cells(NamedTuple):
    """Some impostor scores, by the places of their two vectors."""

    rows: Array
    columns: Array
    levels: Array

    @classmethod
    def of(cls, tile: ScoreTile, levels: Array, places: Array) -> "Cells":
        rows = places // levels.shape[1]
        columns = places - rows * levels.shape[1]
        return cls(rows + tile.top, columns + tile.left, levels.take(places))

    @classmethod
    def listed(cls, tile: ScoreTile, listed: Array) -> "Cells":
        """Take a kernel's list, which has a row, a column and a level for each cell."""
        rows, columns, levels = listed.T
        return cls(rows + np.int64(tile.top), columns + np.int64(tile.left), levels.copy())

    @classmethod
    def joined(cls, *parts: "Cells") -> "Cells":
        return cls(*map(np.concatenate, zip(NO_CELLS, *parts, strict=True)))

    def where(self, is_wanted: Array) -> "Cells":
        places = np.flatnonzero(is_wanted)
        return Cells(*(column.take(places) for column in self))


NO_CELLS = Cells(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int32))


@dataclass(frozen=True)
class Grid:
    """What a cross-match's cells stand for."""

    steps: int
    sign: int
    score_type: type
    subjects: int
    probes: Array
    references: Array
    """These two are subject codes, by row and by column."""
    is_triangle: bool
    samples: dict[str, Array]
    """The hashes of the sample ids that passes need, by the name of their column."""

    @classmethod
    def of(cls, source: Source, ids: pa.Array, sample_columns: Sequence[str]) -> "Grid":
        match = source.cross_match
        assert match
        probes, references = map(SubjectCoder(ids).codes, match.subjects)
        samples = {name: hashes_of(match.samples[name]) for name in sample_columns}
        sign = -1 if source.polarity == "distance" else 1
        return cls(
            match.steps,
            sign,
            source.score_type,
            len(ids),
            probes,
            references,
            match.is_triangle,
            samples,
        )

    @property
    def genuine_rows(self) -> int:
        probes, references = self.vectors_by_subject()
        return int(probes @ (probes - 1) // 2 if self.is_triangle else probes @ references)

    @property
    def size(self) -> int:
        """That of a table by level."""
        return 2 * self.steps + 2

    def scores(self, levels: Array) -> Array:
        """High is more alike."""
        scores: Array = ((levels - (self.steps + 1)) / self.steps).astype(self.score_type)
        return scores

    def keys(self, levels: Array) -> Array:
        """As for stored rows: a distance has the complement of its own key."""
        keys = keys_of(self.sign * self.scores(levels))
        return keys if self.sign > 0 else ~keys

    def coded(self, tile: ScoreTile) -> Tile:
        scale = tile.scores.dtype.type(self.sign * self.steps)
        codes = along(tile, self.probes, self.references)
        return Tile(tile.scores, scale, *codes, tile.is_diagonal)

    def levels(self, tile: ScoreTile) -> tuple[Array, int]:
        """Return the tile's levels, and their checksum."""
        levels = np.empty(tile.scores.shape, np.int32)
        return levels, find_levels(self.coded(tile), levels)

    def vectors_by_subject(self) -> tuple[Array, Array]:
        """Count each subject's vectors among the probes, and among the references."""
        count = partial(np.bincount, minlength=self.subjects)
        return count(self.probes), count(self.references)

    def unordered_pairs(self, cells: Cells) -> Array:
        """The lower subject code, times 2**32, plus the higher."""
        one, other = self.probes[cells.rows], self.references[cells.columns]
        pairs: Array = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
        return pairs


def along(tile: ScoreTile, by_probe: Array, by_reference: Array) -> tuple[Array, Array]:
    """Cut out a tile's values: as copies, since Numba would compile again for read-only arrays."""
    height, width = tile.scores.shape
    return by_probe[tile.top :][:height].copy(), by_reference[tile.left :][:width].copy()


class TileRows(NamedTuple):
    """Its batches are `ScoreTile`s."""

    partitions: Sequence[Partition]

    def select(self, selection: Selection) -> Sequence[Partition]:
        return self.partitions
