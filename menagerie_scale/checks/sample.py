"""A bounded sample of a source's rows, with the files and further columns that they came from."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.engine.groupby import Beside
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.pilot import COMPUTED_PARTITIONS, Inspection
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import decoded, values_of
from menagerie_scale.io.cells.ids import cell_texts
from menagerie_scale.io.model import Batch, Partition, ScoreTable, Source
from menagerie_scale.io.partitions import evenly, windows
from menagerie_scale.io.table import WINDOW_ROWS, BadCell
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.tasks import named_task, task

_LEAST_ROWS = 1 << 16
_MOST_ROWS = 1 << 19
_SOURCE_ROWS_PER_ROW = 1024
_MOST_FILES = 32
_MOST_FILES_IN_DOUBT = 512
_MOST_COLUMNS = 16
_MOST_VALUES = 32

MATCHER_NAME = re.compile(
    r"(?i)matcher|algo|system|model|engine|vendor|method|sdk|comparator|classifier|backend|version"
)
STATUS_NAME = re.compile(
    r"(?i)status|code|err|fail|valid|success|return|(\b|_)(rc|ret|ok|fta)(\b|_)"
)
INSTANCE_NAME = re.compile(
    r"(?i)finger|fgp|eye|iris|hand|palm|side|pos(?![et])|instance|left|right"
)
CAPTURE_NAME = re.compile(r"(?i)session|visit|day|date|attempt|device|phone|sensor|cam|site|pose")
_RANK_NAME = re.compile(r"(?i)rank")
_FIELD, _SEPARATOR = "[^/_.-]*", "[/_.-]"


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
    ranks: dict[str, Array]
    """The further columns of whole numbers, which may be ranks. An empty cell is NaN."""
    name_fields: dict[str, tuple[Coded, Coded]]
    """The field after the subject in both sample ids, by the pattern that takes it in too."""
    has_every_file: bool
    has_whole_files: bool
    conditions: Sequence[str] = ()
    """The further columns that --by names."""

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
    tables = _chosen(source.tables)
    has_names = source.has_reference_samples and any(not table.is_computed for table in tables)
    files = len(source.tables) + len(_matrices(source))
    if files < 2 and not has_names and not _columns_to_read(tables):
        return None
    sampled, computed, inspecting = _plan(source, tables, _MOST_FILES, inspect)

    def receive_for_every_file(findings: list[Finding]) -> None:
        """Advice must place every file, which is worth the time only once there is a doubt."""
        is_of_files = any(each.kind in ("mixed_matchers", "key_as_scores") for each in findings)
        if is_of_files and not computed and _MOST_FILES < files <= _MOST_FILES_IN_DOUBT:
            every, _, inspect_all = _plan(source, source.tables, files, inspect)
            read = (_read_sample(read=p.read, file=p.name, origin=p.origin) for p in every)
            findings = inspect_all(*read) or findings
        receive(findings)

    reading = [
        task(_read_sample, *each.inputs, read=each.read, file=each.name, origin=each.origin)
        for each in sampled
    ]
    return Inspection(
        Beside(named_task("inspect_sample", inspecting, *reading), receive_for_every_file), computed
    )


def _matrices(source: Source) -> list[list[Partition]]:
    by_name = groupby((each for each in source.partitions if each.name), lambda each: each.name)
    return [[each for each in tiles if not each.inputs] for _, tiles in by_name]


def _plan(
    source: Source,
    tables: Sequence[ScoreTable],
    most_matrices: int,
    inspect: Callable[[Sample], list[Finding]],
) -> tuple[list[Partition], list[Partition], Callable[..., list[Finding]]]:
    """Return the windows to read, the partitions computed for them, and what inspects them."""
    conditions = [name for names in source.further_columns.values() for name in names]
    extra, matrices = _columns_to_read(tables, conditions), _matrices(source)
    files = len(source.tables) + len(matrices)
    matrices = evenly(matrices, most_matrices)
    source_rows = sum(each.rows for each in source.partitions)
    rows = min(max(source_rows // _SOURCE_ROWS_PER_ROW, _LEAST_ROWS), _MOST_ROWS)
    share = max(rows // (len(tables) + len(matrices)), WINDOW_ROWS)
    sampled = [window for matrix in matrices for window in windows(matrix, share)]
    computed: list[Partition] = []
    for table in tables:
        if table.is_computed:
            computed += table.partitions(extra)
        else:
            sampled += table.partitions(extra, share)
    computed = evenly(computed, COMPUTED_PARTITIONS)
    sampled += windows(computed, rows // COMPUTED_PARTITIONS)
    inspecting = partial(
        _inspect_sample,
        inspect=inspect,
        origins=[origin.name for origin in source.origins],
        has_every_file=files == len(tables) + len(matrices),
        has_whole_files=not computed and source_rows <= share * files,
        conditions=conditions,
    )
    return sampled, computed, inspecting


def _chosen(tables: Sequence[ScoreTable]) -> list[ScoreTable]:
    """Choose tables at equal steps, and some of each layout, so that no odd file is missed."""
    runs = groupby(range(len(tables)), lambda at: tables[at].shape)
    firsts = evenly([next(run) for _, run in runs], _MOST_FILES // 2)
    return [tables[at] for at in sorted({*firsts, *evenly(range(len(tables)), _MOST_FILES)})]


def _columns_to_read(tables: Sequence[ScoreTable], conditions: Sequence[str] = ()) -> list[str]:
    """The further columns that all the tables have, with the likeliest to matter first."""
    by_table = [table.extra_columns for table in tables]
    types = by_table[0] if tables else {}
    names = [
        name
        for name, kind in types.items()
        if not pa.types.is_nested(kind) and all(name in columns for columns in by_table)
    ]

    def unlikeliness(name: str) -> tuple[bool, bool]:
        is_telling = name in conditions or any(
            p.search(name) for p in (MATCHER_NAME, STATUS_NAME, INSTANCE_NAME, _RANK_NAME)
        )
        return not is_telling, pa.types.is_floating(types[name])

    return sorted(names, key=unlikeliness)[:_MOST_COLUMNS]


class _Window(NamedTuple):
    score: Array
    ids: list[Array]
    columns: dict[str, Coded | None]
    ranks: dict[str, Array | None]
    name_fields: dict[tuple[str, int], Coded | None]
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
            ranks = {name: _ranks(cells) for name, cells in (batch.extra or {}).items()}
            fields = _name_fields(batch)
            found.append(_Window(batch.score.copy(), ids, columns, ranks, fields, file, origin))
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


def _ranks(cells: pa.Array) -> Array | None:
    """Return None unless the column holds whole numbers."""
    with suppress(BadCell, pa.ArrowException):
        if all(re.fullmatch(r"\d*(\.0)?", c) for c in cell_texts(cells[:4], "").to_pylist()):
            if not pa.types.is_integer(cells.type) or cells.null_count:
                cells = pc.replace_substring_regex(cell_texts(cells, ""), "^$", "nan")
            return values_of(cells.cast(pa.float32(), safe=False))
    return None


def _name_fields(batch: Batch) -> dict[tuple[str, int], Coded | None]:
    """For ids such as S3_L_1.bmp, return each side's L, by the pattern for S3_L and the side."""
    if batch.probe_sample is None or batch.reference_sample is None:
        return {}
    subject = str(batch.probe[0].as_py())
    fields = re.split(_SEPARATOR, str(batch.probe_sample[0].as_py()))
    # The last field tells the samples apart, or is the file's ending.
    if subject not in fields[:-2]:
        return {}
    start = "^" + (_FIELD + _SEPARATOR) * fields.index(subject)
    pattern = f"{start}({_FIELD}{_SEPARATOR}{_FIELD})"
    found = {}
    for side, ids in enumerate([batch.probe_sample, batch.reference_sample]):
        matches = pc.extract_regex(
            cell_texts(ids, ""), f"{start}{_FIELD}{_SEPARATOR}(?P<f>{_FIELD})"
        )
        found[pattern, side] = _coded(matches.flatten()[0])
    return found


def _inspect_sample(
    *by_task: list[_Window],
    inspect: Callable[[Sample], list[Finding]],
    origins: list[str],
    has_every_file: bool,
    has_whole_files: bool,
    conditions: Sequence[str],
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
        return Coded(codes.astype(np.uint16)[window_of], values.tolist())

    columns, ranks, name_fields = {}, {}, {}
    was_sorted = np.array([_is_sorted(window.score) for window in found])
    for name in found[0].columns:
        if column := _joined([window.columns.get(name) for window in found], order):
            columns[name] = column
        pieces = [piece for window in found if (piece := window.ranks.get(name)) is not None]
        # The start of a long table that is sorted by rank holds only the first ranks.
        if len(pieces) == len(found) and (has_whole_files or not all(map(_is_sorted, pieces))):
            ranks[name] = np.concatenate(pieces)[order]
    for pattern in {pattern for pattern, _ in found[0].name_fields}:
        one, other = (
            _joined([window.name_fields.get((pattern, side)) for window in found], order)
            for side in (0, 1)
        )
        if one and other:
            name_fields[pattern] = one, other
    probe, reference, probe_sample, reference_sample = (
        np.concatenate(ids)[order] for ids in zip(*(window.ids for window in found), strict=True)
    )
    sample = Sample(
        scores[order],
        probe,
        reference,
        probe_sample,
        reference_sample,
        was_sorted[window_of],
        by_window([window.file for window in found]),
        by_window([origins[window.origin] for window in found]),
        columns,
        ranks,
        name_fields,
        has_every_file,
        has_whole_files,
        conditions,
    )
    return inspect(sample)


def _is_sorted(scores: Array) -> bool:
    steps = np.diff(scores[np.isfinite(scores)].astype(np.float64))
    return bool((steps >= 0).all() or (steps <= 0).all())


def _joined(pieces: list[Coded | None], order: Array) -> Coded | None:
    known = [piece for piece in pieces if piece is not None]
    values = sorted({value for piece in known for value in piece.values})
    if len(known) < len(pieces) or len(values) > _MOST_VALUES:
        return None
    codes = [np.array(list(map(values.index, each.values)), np.uint8)[each.codes] for each in known]
    return Coded(np.concatenate(codes)[order], values)
