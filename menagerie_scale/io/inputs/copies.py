"""Files that were delivered twice. An exact copy is read once, and a likely one is a doubt."""

import hashlib
import math
import re
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import combinations, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import decoded, is_list, values_of
from menagerie_scale.io.cells.ids import clean_ids
from menagerie_scale.io.cells.numbers import floats_of
from menagerie_scale.io.cells.spelling import whole_numbers
from menagerie_scale.io.columns import REQUIRED, named_column, usual_columns
from menagerie_scale.io.files import File, reading
from menagerie_scale.io.formats.detection import open_file
from menagerie_scale.io.formats.parquet import ParquetTable
from menagerie_scale.io.table import BadCell, Column, Table
from menagerie_scale.io.text.lines import unpacked
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import retried
from menagerie_scale.text import plural

Item = TypeVar("Item")

_PACKED = re.compile(r"\.(gz|bz2|zst|xz)$")
_FORMAT = re.compile(r"(\.(csv|tsv|txt|parquet|pq|gz|bz2|zst|xz))+$|\.xlsx?, sheet .*")
_END_BYTES = 4096
_FEWEST_ROWS = 4
"""Shorter files may be equal by chance."""
_FIRST_ROWS, _FIRST_COLUMNS = 32, 16
_FEWEST_VALUES = 8
"""Rows with fewer distinct scores, such as clipped ones, may be equal by chance."""
_MOST_COMPARED = 16
_SMALL_ROWS = 1 << 20
_ROUNDING = 0.01
"""How far a copy's scores may differ, as a share of their range."""


def _alike(items: Iterable[Item], keys: Iterable[Hashable]) -> list[list[Item]]:
    """Return the groups of two or more items that have one key."""
    groups: dict[Hashable, list[Item]] = {}
    for item, key in zip(items, keys, strict=True):
        groups.setdefault(key, []).append(item)
    return [group for group in groups.values() if len(group) > 1]


def _side_by_side(read: Callable[..., Item], sources: Sequence[object], local: bool) -> list[Item]:
    if local:
        return list(map(read, sources))
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(read, sources))


@retried
def without_copies(
    files: list[File], options: ReadOptions, scratch: Location
) -> tuple[list[File], list[Finding]]:
    """Keep one of the files that are equal byte for byte, once they are unpacked."""
    # OpenBR's masks hold no scores, and two matrices may well have equal ones.
    found = [file for file in files if not file.name.endswith(".mask")]
    suspects = [file for group in _alike(found, (file.size for file in found)) for file in group]
    ends = _side_by_side(_end, suspects, all(file.location.is_local for file in suspects))
    twins = _alike(found, (_PACKED.sub("", str(file.location)) for file in found))
    originals: dict[File, File] = {}
    for group in _alike(suspects, ends) + twins:
        group = [file for file in group if file not in originals]
        for equal in _alike(group, ((_digest(file), *file.keys.items()) for file in group)):
            original, *copies = sorted(equal, key=lambda file: len(file.name))
            (first_cells,) = open_file(original, options, scratch).peek([0], _FEWEST_ROWS)
            if len(first_cells) >= _FEWEST_ROWS:
                originals.update(dict.fromkeys(copies, original))
    if not originals:
        return files, []
    copy, original = next(iter(originals.items()))
    message = (
        f"{copy.name} is an exact copy of {original.name}, so their scores count once "
        f"({plural(len(originals), 'such file')} in all)."
    )
    kept = [file for file in files if file not in originals]
    return kept, [Finding.of("copied_files", message)]


def _end(file: File) -> tuple[object, ...]:
    with reading(file.name), file.open() as stream:
        stream.seek(max(0, file.size - _END_BYTES))
        return file.size, hash(stream.read(_END_BYTES)), *file.keys.items()


def _digest(file: File) -> bytes:
    digest = hashlib.sha256()
    with closing(unpacked(file, 1 << 20)) as pieces:
        for piece in pieces:
            digest.update(piece)
    return digest.digest()


class _FirstRows(NamedTuple):
    table: Table
    ids: tuple[str, ...]
    scores: list[float]


def likely_copies(tables: Sequence[Table], options: ReadOptions) -> Iterator[Finding]:
    """Find tables that hold the same comparisons, whatever their format and precision."""
    pairs = _beginning_alike(tables, options)
    evidence = "begin with the same ids and scores"
    if not pairs:
        pairs = _in_any_order(tables, options)
        evidence = "have scores of the same number, mean and spread"
    if pairs:
        one, other = pairs[0]
        message = (
            f"{one.name} and {other.name} {evidence}, so one seems to be a copy, and its "
            f"comparisons would count twice ({plural(len(pairs), 'such pair')} in all). Of each "
            "pair keep the file that is complete, and move the other out of the sources."
        )
        yield Finding.of("repeated_files", message)


def _in_any_order(tables: Sequence[Table], options: ReadOptions) -> list[tuple[Table, Table]]:
    """Read the likeliest pairs whole, since a copy's rows may be in any order."""
    named = _alike(tables, (_FORMAT.sub("", table.name) for table in tables))
    suspects = [(*pair, True) for group in named for pair in pairwise(group)]
    suspects += [(*pair, False) for pair in _sized_alike(tables)]
    moments: dict[str, tuple[int, float, float]] = {}
    pairs = {}
    for one, other, is_named_alike in suspects:
        with suppress(InputError, BadCell):
            for table in (one, other):
                moments[table.name] = moments.get(table.name) or _moments(table, options)
            count, mean, spread = moments[one.name]
            # Other scores would differ by about a standard error, and rounded ones by far less.
            error = spread / math.sqrt(max(count, 1))
            distance = math.dist((mean, spread), moments[other.name][1:])
            if count != moments[other.name][0] or distance >= 0.05 * error:
                continue
            if not (is_named_alike and distance < 0.02 * error):
                sums = [_sums_by_ids(table, mean, options) for table in (one, other)]
                if count < _FIRST_ROWS or not abs(sums[0] - sums[1]).max() < 0.05 * error * count:
                    continue
            pairs[one.name, other.name] = one, other
    return list(pairs.values())


def _sized_alike(tables: Sequence[Table]) -> Iterator[tuple[Table, Table]]:
    """Yield the pairs that may have equal numbers of rows, and are worth the reading."""
    tables = [table for table in tables if table.layout is None and table.names]
    series = [re.sub(r"[0-9a-f-]{32,}|\d+", "", table.name) for table in tables]
    numbered = {table.name for group in _alike(tables, series) for table in group}
    if len(tables) > _MOST_COMPARED:
        tables = [table for table in tables if table.name not in numbered]
    if not 1 < len(tables) <= _MOST_COMPARED:
        return
    rows = {table.name: table.estimated_rows() for table in tables}
    is_small = sum(rows.values()) <= _SMALL_ROWS
    for one, other in combinations(tables, 2):
        in_parquet = sum(isinstance(table, ParquetTable) for table in (one, other))
        # The rows of text are estimated, and parsing it twice would slow a large audit.
        if math.isclose(rows[one.name], rows[other.name], rel_tol=0 if in_parquet == 2 else 0.5):
            are_parts = one.name in numbered or other.name in numbered
            if is_small or (in_parquet and not are_parts):
                yield one, other


def _sums_by_ids(table: Table, mean: float, options: ReadOptions) -> NDArray[np.float64]:
    """Sum the scores in 16 random halves, which the ids choose. NaN if the columns are unknown."""
    named = [_column(table, part, options) for part in REQUIRED]
    if not all(named) or isinstance(named[2][0], str):
        return np.full(16, np.nan)
    sums = np.zeros(16)
    for chunk in table.chunks([named[0][0], named[1][0]], [named[2][0]]):
        probes, references = map(_checksums, chunk.fields)
        halves = np.unpackbits((probes + 3 * references).view(np.uint8)).reshape(-1, 16)
        scores = floats_of(chunk.numbers[0], np.float64, options.missing_score)
        sums += np.where(np.isfinite(scores), scores - mean, 0) @ halves
    return sums


def _checksums(cells: pa.Array) -> NDArray[np.uint16]:
    ids = whole_numbers(clean_ids(decoded(cells), "the ids")).dictionary_encode()
    checksums = [zlib.crc32(str(text).encode()) % (1 << 16) for text in ids.dictionary.to_pylist()]
    return np.array(checksums, np.uint16).take(values_of(ids.indices))


def _moments(table: Table, options: ReadOptions) -> tuple[int, float, float]:
    """Return the number, mean and standard deviation of the scores."""
    columns = [at for at in _column(table, "score", options) if isinstance(at, int)]
    count, origin, sums = 0, 0.0, np.zeros(2)
    if not columns:
        return 0, 0.0, 0.0
    for chunk in table.chunks([], columns[:1]):
        scores = floats_of(chunk.numbers[0], np.float64, options.missing_score)
        scores = scores[np.isfinite(scores)]
        if len(scores) and not count:
            origin = float(scores[0])
        count += len(scores)
        sums += (scores - origin).sum(), np.square(scores - origin).sum()
    mean, square = sums / max(count, 1)
    return count, origin + mean, math.sqrt(max(square - mean**2, 0))


def _beginning_alike(tables: Sequence[Table], options: ReadOptions) -> list[tuple[Table, Table]]:
    suspects = [table for table in tables if table.layout is None]
    footers = [table.outline for table in suspects if isinstance(table, ParquetTable)]
    if len(footers) == len(suspects):
        suspects = [table for group in _alike(suspects, footers) for table in group]
    if len(suspects) < 2:
        return []
    local = all(table.is_local_file for table in suspects)
    heads = _side_by_side(partial(_first_rows, options), suspects, local)
    varied = [head for head in heads if head and len(set(head.scores)) >= _FEWEST_VALUES]
    return [
        (one.table, other.table)
        for group in _alike(varied, ((head.ids, len(head.scores)) for head in varied))
        for one, other in pairwise(sorted(group, key=lambda head: head.scores))
        if np.allclose(one.scores, other.scores, 0, _ROUNDING * np.ptp(one.scores))
        and _differ_by_rounding(one.scores, other.scores)
    ]


def _differ_by_rounding(one: list[float], other: list[float]) -> bool:
    """Whether the scores agree to the last decimal of the shorter, or as far as float32 can."""
    places = min(
        max(len(np.format_float_positional(score).partition(".")[2]) for score in scores)
        for scores in (one, other)
    )
    return bool(np.allclose(one, other, 1e-6, 0.51 * 10.0**-places))


def _first_rows(options: ReadOptions, table: Table) -> _FirstRows | None:
    """Return None for a table that its layout will refuse, with a better message."""
    try:
        named = [_column(table, part, options) for part in REQUIRED]
        if all(named):
            *sides, scores = table.peek([found[0] for found in named], _FIRST_ROWS)
            ids = [cell.removesuffix(".0") for side in sides for cell in side]
            return _FirstRows(table, tuple(ids), _numbers(scores))
        columns = table.peek(range(min(len(table.names), _FIRST_COLUMNS)), _FIRST_ROWS)
    except InputError:
        return None
    ids, numbers = [str(value) for value in table.keys.values()], []
    for kind, cells in zip(table.types, columns, strict=False):
        if pa.types.is_floating(kind) or is_list(kind):
            numbers += _numbers(cells)
        else:
            ids += cells
    return _FirstRows(table, tuple(ids), numbers)


def _column(table: Table, part: str, options: ReadOptions) -> Sequence[Column]:
    given = getattr(options, part)
    return usual_columns(table, part) if given is None else [named_column(table, part, given)]


def _numbers(cells: list[str]) -> list[float]:
    """Return the first number in each cell that has one."""
    matches = (re.search(r"-?\d*[.,]?\d+([eE][-+]?\d{1,2})?", cell) for cell in cells)
    return [float(match[0].replace(",", ".")) for match in matches if match]
