"""Vectors, checked and made ready once, in scratch files from which any task can take a block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrow import (
    bytes_as_lists,
    compact,
    flags_of,
    is_binary,
    is_list,
    values_of,
)
from menagerie_scale.io.cells.ids import clean_ids
from menagerie_scale.io.cells.numbers import Floats, FloatType, Marker, float_rows, list_values
from menagerie_scale.io.combining import joined_ids
from menagerie_scale.io.embeddings.features import Columns
from menagerie_scale.io.formats.npy import StoredArray, stored
from menagerie_scale.io.model import Partition
from menagerie_scale.io.partitions import bundled, reading_task
from menagerie_scale.io.table import BadCell, Chunk, ChunkReader, Table
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.running import Runtime

_CHUNK_VALUES = 1 << 18
_VECTORS_A_TASK = 4096
_WORDS = (pa.int8(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64())


@dataclass(frozen=True)
class Recipe:
    metric: str
    width: int
    """The length of a vector as it is given: its numbers, or the items that hold its bits."""
    float_type: FloatType
    missing: Marker
    has_single_bits: bool
    """Whether each number is one bit of a code, and not eight."""

    def vectors(self, chunk: Chunk, has_masks: bool) -> NDArray[Any]:
        if self.metric != "hamming":
            rows = float_rows(chunk.numbers, self.float_type, self.missing, self.width)
            return prepared(rows, self.metric)
        codes, valid = self._bytes(chunk.numbers)
        if has_masks:
            masks, given = self._bytes(chunk.fields[-1:])
            if masks.shape != codes.shape:
                raise BadCell(0, "the mask is not packed as the code is. Give both one type.")
            valid &= masks & given
        return packed(codes, valid)

    def _bytes(self, columns: list[pa.Array]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Return the bits packed in bytes, and a mask of those that are present."""
        columns = [_as_numbers(column) for column in columns]
        first = columns[0]
        # Signed integers are how Python's ints arrive, whatever their range, so they are bytes.
        is_packed = is_list(first.type) and first.type.value_type in _WORDS
        if is_packed and not self.has_single_bits:
            values = list_values(first, self.width)
            present = flags_of(values.is_valid()).reshape(len(first), -1)
            codes = values_of(values).reshape(len(first), -1).view(np.uint8)
            return codes, np.repeat(present * np.uint8(255), values.type.byte_width, axis=1)
        numbers = float_rows(columns, np.float64, self.missing, self.width)
        present = ~np.isnan(numbers)
        numbers = np.where(present, numbers, 0)
        wrong = numbers != np.rint(numbers.clip(0, 1 if self.has_single_bits else 255))
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            unit = "bit, as the first vectors' numbers are" if self.has_single_bits else "byte"
            raise BadCell(
                row,
                f"{numbers[row, column]:g} is not a {unit}. For --metric hamming, give zeros and "
                "ones, or bits packed in bytes (as numpy.packbits does) or unsigned integers.",
            )
        if self.has_single_bits:
            return np.packbits(numbers > 0, axis=1), np.packbits(present, axis=1)
        return numbers.astype(np.uint8), present * np.uint8(255)


def _as_numbers(column: pa.Array) -> pa.Array:
    if is_list(column.type) and column.type.value_type == pa.bool_():
        return column.cast(pa.large_list(pa.uint8()))
    return column.cast(pa.uint8()) if column.type == pa.bool_() else bytes_as_lists(column)


def _starts_with_bits(*inputs: Any, read: ChunkReader) -> bool:
    for chunk in read(*inputs, batch_rows=64):
        numbers = (c.flatten() if is_list(c.type) else c for c in map(_as_numbers, chunk.numbers))
        bounds = [bound for c in numbers for bound in pc.min_max(c).as_py().values() if bound]
        if bounds:
            return all(bound == 1 for bound in bounds)
    return False


def holds_single_bits(tables: Sequence[Table], columns: Columns, runtime: Runtime) -> bool:
    """Whether the first codes are all zeros and ones, as packed codes never are."""
    if is_binary(tables[0].types[columns.vector[0]]):
        return False
    parts = [part for table in tables for part in table.slices([], columns.vector) if part.rows]
    first = reading_task(_starts_with_bits, parts[:1])
    return bool(runtime.compute("Reading the first codes", [first])[0])


class Staged(NamedTuple):
    """Vectors in scratch files, whose parts follow one another."""

    parts: list[StoredArray]
    origins: list[int]
    """The origin of each part."""

    def rows(self, start: int, size: int) -> "Staged":
        """Some of the vectors. Nothing is read."""
        chosen = Staged([], [])
        for part, origin in zip(self.parts, self.origins, strict=True):
            if -size < start < len(part):
                chosen.parts.append(part[max(start, 0) : start + size])
                chosen.origins.append(origin)
            start -= len(part)
        return chosen


def _stage(
    *inputs: Any,
    read: ChunkReader,
    titles: list[str],
    has_masks: bool,
    recipe: Recipe,
    scratch: Location,
) -> tuple[StoredArray | None, list[list[pa.Array]]]:
    ids: list[list[pa.Array]] = []

    def blocks() -> Iterator[NDArray[Any]]:
        for chunk in read(*inputs, batch_rows=max(1, _CHUNK_VALUES // recipe.width)):
            with chunk.located():
                ids.append([compact(a) for a in map(clean_ids, chunk.fields, titles)])
                vectors = recipe.vectors(chunk, has_masks)
            report_rows(len(vectors))
            yield vectors

    array = stored(blocks(), scratch)
    return (array, ids) if len(array) else (None, [])


def stage(
    tables: Sequence[Table], columns: Columns, recipe: Recipe, runtime: Runtime
) -> tuple[Staged, list[pa.Array]]:
    """Write the vectors to scratch. Also return their subjects and samples, where there are any."""
    ids = [column for column in (columns.subject, columns.sample) if column is not None]
    fields = ids if columns.mask is None else [*ids, columns.mask]
    by_origin: dict[int, list[Partition]] = {}
    for table in tables:
        by_origin.setdefault(table.origin, []).extend(table.slices(fields, columns.vector))
    bundles = [each for slices in by_origin.values() for each in bundled(slices, _VECTORS_A_TASK)]
    titles = [tables[0].describe_column(column) for column in ids]
    shared = {"recipe": recipe, "scratch": runtime.scratch, "has_masks": columns.mask is not None}
    tasks = [reading_task(_stage, bundle, titles=titles, **shared) for bundle in bundles]
    rows = sum(part.rows for bundle in bundles for part in bundle)
    results = runtime.compute("Reading the vectors", tasks, rows=rows)
    staged = Staged(
        [part for part, _ in results if part],
        [bundle[0].origin for bundle, (part, _) in zip(bundles, results, strict=True) if part],
    )
    chunks = [chunk for _, chunks in results for chunk in chunks]
    return staged, [joined_ids(arrays) for arrays in zip(*chunks, strict=True)]


def prepared(vectors: Floats, metric: str) -> Floats:
    """A vector that is zero or not finite becomes NaN, so that all its comparisons fail."""
    largest = np.abs(vectors).max(axis=1, keepdims=True)
    sound = np.isfinite(largest) & (largest > 0)
    if metric == "cosine":
        # Scaled by a power of two first, the squares neither overflow nor vanish.
        scaled = np.ldexp(np.where(sound, vectors, 1).astype(np.float64), -np.frexp(largest)[1])
        vectors = (scaled / np.linalg.norm(scaled, axis=1, keepdims=True)).astype(vectors.dtype)
    return np.where(sound, vectors, vectors.dtype.type("nan"))


def packed(codes: NDArray[np.uint8], masks: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Return each code in whole words, followed by its mask."""
    padding = [(0, 0), (0, -codes.shape[1] % 8)]
    return np.hstack([np.pad(codes, padding), np.pad(masks, padding)]).view(np.uint64)
