"""Files that were delivered twice. An exact copy is read once, and a likely one is a doubt."""

import hashlib
import math
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import is_list
from menagerie_scale.io.columns import named_column, usual_columns
from menagerie_scale.io.containers import open_file
from menagerie_scale.io.files import File, reading
from menagerie_scale.io.formats.parquet import ParquetTable
from menagerie_scale.io.numbers import floats_of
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
    files: list[tuple[int, File]], options: ReadOptions, scratch: Location
) -> tuple[list[tuple[int, File]], list[Finding]]:
    """Keep one of the files that are equal byte for byte, once they are unpacked."""
    # OpenBR's masks hold no scores, and two matrices may well have equal ones.
    found = [file for _, file in files if not file.name.endswith(".mask")]
    suspects = [file for group in _alike(found, (file.size for file in found)) for file in group]
    ends = _side_by_side(_end, suspects, all(file.location.is_local for file in suspects))
    twins = _alike(found, (_PACKED.sub("", str(file.location)) for file in found))
    originals: dict[File, File] = {}
    for group in _alike(suspects, ends) + twins:
        group = [file for file in group if file not in originals]
        for equal in _alike(group, ((_digest(file), *file.keys.items()) for file in group)):
            original, *copies = sorted(equal, key=lambda file: len(file.name))
            if (
                len(open_file(original, options, scratch).peek([0], _FEWEST_ROWS)[0])
                >= _FEWEST_ROWS
            ):
                originals.update(dict.fromkeys(copies, original))
    if not originals:
        return files, []
    copy, original = next(iter(originals.items()))
    message = (
        f"{copy.name} is an exact copy of {original.name}, so their scores count once "
        f"({plural(len(originals), 'such file')} in all)."
    )
    kept = [(origin, file) for origin, file in files if file not in originals]
    return kept, [Finding("copied_files", message, changes_answer=False)]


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
        pairs = _named_alike(tables, options)
        evidence = "have scores of the same number, mean and spread"
    if pairs:
        one, other = pairs[0]
        message = (
            f"{one.name} and {other.name} {evidence}, so one seems to be a copy, and its "
            f"comparisons would count twice ({plural(len(pairs), 'such pair')} in all). Of each "
            "pair keep the file that is complete, and move the other out of the sources."
        )
        yield Finding("repeated_files", message, changes_answer=True)


def _named_alike(tables: Sequence[Table], options: ReadOptions) -> list[tuple[Table, Table]]:
    """Files such as a.csv and a.parquet are read whole, since their rows may be in any order."""
    pairs = []
    for group in _alike(tables, (_FORMAT.sub("", table.name) for table in tables)):
        for one, other in pairwise(group):
            with suppress(InputError, BadCell):
                count, *moments = _moments(one, options)
                other_count, *other_moments = _moments(other, options)
                # Other scores would differ by about a standard error, and rounded ones by far less.
                tolerance = 0.02 * moments[1] / math.sqrt(max(count, 1))
                if count == other_count and math.dist(moments, other_moments) < tolerance:
                    pairs.append((one, other))
    return pairs


def _moments(table: Table, options: ReadOptions) -> tuple[int, float, float]:
    """Return the number, mean and standard deviation of the scores."""
    columns = [at for at in _column(table, "score", options) if isinstance(at, int)]
    count, origin, sums = 0, 0.0, np.zeros(2)
    if not columns:
        return 0, 0.0, 0.0
    for part in table.slices([], columns[:1]):
        for chunk in part.read(batch_rows=1 << 18):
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
        named = [_column(table, part, options) for part in ("probe", "reference", "score")]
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
