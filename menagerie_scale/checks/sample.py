"""A bounded sample of a source's rows, with the files and further columns that they came from."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.groupby import Beside
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.pilot import COMPUTED_PARTITIONS, Inspection
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import decoded, values_of
from menagerie_scale.io.bundles import evenly
from menagerie_scale.io.model import Batch, Partition, ScoreTable, Source
from menagerie_scale.io.rows.where import cell_texts
from menagerie_scale.io.table import BadCell
from menagerie_scale.io.windows import windows
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.tasks import task

_LEAST_ROWS = 1 << 16
_MOST_ROWS = 1 << 19
_SOURCE_ROWS_PER_ROW = 1024
_MOST_FILES = 32
_MOST_COLUMNS = 16
_MOST_VALUES = 32

MATCHER_NAME = re.compile(
    r"(?i)matcher|algo|system|model|engine|vendor|method|sdk|comparator|classifier|backend|version"
)
STATUS_NAME = re.compile(
    r"(?i)status|code|err|fail|valid|success|return|(\b|_)(rc|ret|ok|fta)(\b|_)"
)
INSTANCE_NAME = re.compile(r"(?i)finger|eye|iris|hand|palm|side|position|instance|left|right")


class Coded(NamedTuple):
    """A column of few values: each row's is `values[code]`."""

    codes: Array
    values: list[str]


@dataclass(frozen=True)
class Sample:
    """Rows with finite scores, in ascending order of score. Ids are hashes."""

    score: Array
    probe: Array
    reference: Array
    probe_sample: Array
    reference_sample: Array
    """Zero where the source has none."""
    was_sorted: Array
    """Whether the row's neighbours in the source are in order of score, and so no fair sample."""
    files: Coded
    origins: Coded
    columns: dict[str, Coded]
    """The further columns that have few values, by the names that an option takes."""
    has_every_file: bool

    @cached_property
    def genuine(self) -> Array:
        is_genuine: Array = self.probe == self.reference
        return is_genuine

    @cached_property
    def comparisons(self) -> Array:
        """A code for each row, which is the same for rows whose ids all agree."""
        key = np.zeros(len(self.score), np.uint64)
        for ids in (self.probe, self.reference, self.probe_sample, self.reference_sample):
            key = key * np.uint64(1_000_003) + ids
        return np.unique(key, return_inverse=True)[1]


def inspect_sample(
    source: Source,
    inspect: Callable[[Sample], list[Finding]],
    receive: Callable[[list[Finding]], None],
) -> Inspection | None:
    """Plan to call `inspect` on a worker. A lone table of only ids and scores has no parts."""
    matrices = groupby((each for each in source.partitions if each.name), lambda each: each.name)
    tiles = [[each for each in same if not each.inputs] for _, same in matrices]
    files = len(source.tables) + len(tiles)
    tables = _chosen(source.tables)
    extra = _columns_to_read(tables)
    if files < 2 and not extra:
        return None

    tiles = evenly(tiles, _MOST_FILES)
    source_rows = sum(each.rows for each in source.partitions)
    rows = min(max(source_rows // _SOURCE_ROWS_PER_ROW, _LEAST_ROWS), _MOST_ROWS)
    share = rows // (len(tables) + len(tiles))
    sampled = [window for matrix in tiles for window in windows(matrix, share)]
    computed: list[Partition] = []
    for table in tables:
        if table.is_computed:
            computed += table.partitions(extra)
        else:
            sampled += table.partitions(extra, share)
    computed = evenly(computed, COMPUTED_PARTITIONS)
    sampled += windows(computed, rows // COMPUTED_PARTITIONS)

    reading = [
        task(_read_sample, *each.inputs, read=each.read, file=each.name, origin=each.origin)
        for each in sampled
    ]
    inspecting = task(
        _inspect_sample,
        *reading,
        inspect=inspect,
        origins=[origin.name for origin in source.origins],
        has_every_file=files == len(tables) + len(tiles),
    )
    return Inspection(Beside(inspecting, receive), computed)


def _chosen(tables: Sequence[ScoreTable]) -> list[ScoreTable]:
    """Some at equal steps, and some of each layout and type, lest one odd file be missed."""
    runs = groupby(range(len(tables)), lambda at: tables[at].shape)
    firsts = evenly([next(run) for _, run in runs], _MOST_FILES // 2)
    return [tables[at] for at in sorted({*firsts, *evenly(range(len(tables)), _MOST_FILES)})]


def _columns_to_read(tables: Sequence[ScoreTable]) -> list[str]:
    """The further columns that all the tables have, with the likeliest to matter first."""
    by_table = [table.extra_columns for table in tables]
    types = by_table[0] if tables else {}
    names = [
        name
        for name, kind in types.items()
        if not pa.types.is_nested(kind) and all(name in columns for columns in by_table)
    ]

    def unlikeliness(name: str) -> tuple[bool, bool]:
        is_telling = any(p.search(name) for p in (MATCHER_NAME, STATUS_NAME, INSTANCE_NAME))
        return not is_telling, pa.types.is_floating(types[name])

    return sorted(names, key=unlikeliness)[:_MOST_COLUMNS]


class _Window(NamedTuple):
    score: Array
    ids: list[Array]
    columns: dict[str, Coded | None]
    file: str
    origin: int


def _read_sample(*inputs: Any, read: Callable[..., Any], file: str, origin: int) -> list[_Window]:
    found = []
    # The scan reports bad rows, and starts with the first.
    with suppress(InputError):
        batch: Batch
        for batch in read(*inputs, batch_rows=0):
            rows = len(batch.score)
            if not rows:
                continue
            sides = (batch.probe, batch.reference, batch.probe_sample, batch.reference_sample)
            ids = [np.zeros(rows, np.uint64) if each is None else hashes_of(each) for each in sides]
            columns = {name: _coded(cells) for name, cells in (batch.extra or {}).items()}
            found.append(_Window(batch.score.copy(), ids, columns, file, origin))
    return found


def _coded(cells: pa.Array) -> Coded | None:
    """Return None for a column of many values, or of values that have no text."""
    with suppress(BadCell, pa.ArrowException):
        if len(cells[: 4 * _MOST_VALUES].unique()) > _MOST_VALUES:
            return None
        encoded = decoded(cells).dictionary_encode(null_encoding="encode")
        if len(encoded.dictionary) <= _MOST_VALUES:
            values = cell_texts(encoded.dictionary, "").to_pylist()
            return Coded(values_of(encoded.indices).astype(np.uint8), values)
    return None


def _inspect_sample(
    *by_task: list[_Window],
    inspect: Callable[[Sample], list[Finding]],
    origins: list[str],
    has_every_file: bool,
) -> list[Finding]:
    found = [window for some in by_task for window in some]
    scores = np.concatenate([np.empty(0, np.float32), *(window.score for window in found)])
    order = np.argsort(scores)
    order = order[np.isfinite(scores[order])]
    if not len(order):
        return []
    window_of = np.repeat(np.arange(len(found)), [len(each.score) for each in found])[order]

    def by_window(names: list[str]) -> Coded:
        values, codes = np.unique(names, return_inverse=True)
        return Coded(codes.astype(np.uint8)[window_of], values.tolist())

    columns = {}
    for name in found[0].columns:
        if column := _joined([window.columns.get(name) for window in found]):
            columns[name] = Coded(column.codes[order], column.values)
    probe, reference, probe_sample, reference_sample = (
        np.concatenate(ids)[order] for ids in zip(*(window.ids for window in found), strict=True)
    )
    sample = Sample(
        scores[order],
        probe,
        reference,
        probe_sample,
        reference_sample,
        np.array([_is_sorted(window.score) for window in found])[window_of],
        by_window([window.file for window in found]),
        by_window([origins[window.origin] for window in found]),
        columns,
        has_every_file,
    )
    return inspect(sample)


def _is_sorted(scores: Array) -> bool:
    steps = np.diff(scores[np.isfinite(scores)].astype(np.float64))
    return bool((steps >= 0).all() or (steps <= 0).all())


def _joined(pieces: list[Coded | None]) -> Coded | None:
    known = [piece for piece in pieces if piece is not None]
    values = sorted({value for piece in known for value in piece.values})
    if len(known) < len(pieces) or len(values) > _MOST_VALUES:
        return None
    codes = [np.array([*map(values.index, each.values)], np.uint8)[each.codes] for each in known]
    return Coded(np.concatenate(codes), values)
