"""Merging the scanning tasks' subject codes into one numbering: the order of the ids as text."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.coder import CODER_BYTES_PER_SUBJECT, SubjectCoder
from menagerie_scale.engine.ids import in_order, order_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Run
from menagerie_scale.io.arrow import from_numpy, text_buffers, text_bytes
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.pairs import pair_type, recode_pairs
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.scratch import write_scratch
from menagerie_scale.runtime.tasks import constant, task

_SKETCH_SIZE = 1 << 12
_SKETCH_MARGIN = 1.05
"""Three standard errors of the estimate from a sketch of that size."""
_FILES_PER_UNION = 64


Files = tuple[str, ...]


@dataclass(frozen=True)
class LocalDictionary:
    """A process's own numbering of subjects: the seed's ids, then the new ones in the order met."""

    runs: list[list[Run]]
    """Those of one task that use it, for each shuffle."""
    new_id_files: Files
    """A task that finishes later, in the same numbering, lists these and then more."""
    seed_in_use: Array
    """One bit for each of the seed's ids."""
    lowest_hashes: Array
    bytes_per_id: float


class Numbering:
    """The codes that the scanning tasks of one process share, and the files that list their ids."""

    def __init__(self, folder: Location, seed: pa.Array, expected_subjects: int) -> None:
        self.coder = SubjectCoder(seed, expected_subjects)
        self._folder, self._seeded = folder, len(seed)
        self._files: Files = ()
        self._written = len(seed)
        self._writing = threading.Lock()

    def dictionary(self, runs: list[list[Run]], fork: SubjectCoder) -> LocalDictionary:
        """Write the ids that no other task has, and describe the runs that a fork has coded."""
        with self._writing:
            first, ids = self._written, fork.ids()
            if len(ids) > first:
                self._files += (_write_ids(self._folder, ids[first:]),)
                self._written = len(ids)
            files = self._files
        in_use = fork.is_seed_used
        hashes = np.concatenate(
            [fork.hashes[: self._seeded][in_use], fork.hashes[first : len(ids)]]
        )
        if len(hashes) > _SKETCH_SIZE:
            hashes = np.partition(hashes, _SKETCH_SIZE - 1)[:_SKETCH_SIZE].copy()
        return LocalDictionary(runs, files, np.packbits(in_use), hashes, fork.bytes_per_id)


class Numberings:
    """Hands all the tasks of a process one numbering, and a new one when that is full."""

    def __init__(self, start: Callable[[], Numbering]) -> None:
        self._start = start
        self._current: Numbering | None = None
        self._starting = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Numberings, (self._start,)  # Another process starts a numbering of its own.

    def current(self, full: Numbering | None = None) -> Numbering:
        with self._starting:
            if self._current is None or self._current is full:
                self._current = self._start()
            return self._current


def merge_dictionaries(
    job: Job,
    seed: pa.Array,
    dictionaries: Sequence[LocalDictionary],
    require_room: Callable[[int, float], None],
) -> tuple[pa.Array, list[list[Run]]]:
    """Return all subject ids, and each shuffle's runs in their codes.

    `require_room` is told the subjects and the bytes of an id. Before several numberings are
    merged it is told an estimate, so that a job too large for that is refused untried.
    """
    # A numbering is known by its first file. Runs that use only the seed fit any numbering.
    by_length = sorted((each.new_id_files for each in dictionaries), key=len)
    numberings = {files[:1]: files for files in by_length if files}
    bits = reduce(np.bitwise_or, (each.seed_in_use for each in dictionaries))
    in_use = np.unpackbits(bits, count=len(seed)).view(np.bool_)
    bytes_per_id = max(each.bytes_per_id for each in dictionaries)
    if not numberings and in_use.all():
        require_room(len(seed), bytes_per_id)
        by_shuffle = zip(*(each.runs for each in dictionaries), strict=True)
        return seed, [list(chain(*runs)) for runs in by_shuffle]
    if len(numberings) <= 1:
        sorting = task(_sort_ids, seed=seed, in_use=in_use, folder=job.scratch, files=by_length[-1])
        ((ids, any_file),) = job.runtime.compute("Numbering subjects", [sorting])
        code_files = {}
        require_room(len(ids), bytes_per_id)
    else:
        require_room(_estimated_subjects(dictionaries), bytes_per_id)
        files = list(chain(*numberings.values()))
        ids = _union(job, seed.filter(from_numpy(in_use)), files)
        require_room(len(ids), bytes_per_id)
        code_files = _number_subjects(job, seed, ids, list(numberings.values()))
        any_file = next(iter(code_files.values()))
    recoded = []
    for shuffle in range(len(dictionaries[0].runs)):
        runs = [
            (run, code_files.get(each.new_id_files[:1], any_file))
            for each in dictionaries
            for run in each.runs[shuffle]
        ]
        recoded.append(_recode_runs(job, runs, len(ids)))
    return ids, recoded


def _sort_ids(
    seed: pa.Array, in_use: Array, folder: Location, files: Files
) -> tuple[pa.Array, str]:
    """One numbering repeats no id. Return those in use, in order, and a file of final codes."""
    ids = pa.concat_arrays([seed, *(_read_ids(folder, file) for file in files)])
    order = order_of(ids)
    order = order[np.pad(in_use, (0, len(ids) - len(seed)), constant_values=True)[order]]
    codes = np.zeros(len(ids), np.int32)
    codes[order] = np.arange(len(order), dtype=np.int32)
    return ids.take(from_numpy(order)), write_scratch(folder, [codes.data])


def _estimated_subjects(dictionaries: Sequence[LocalDictionary]) -> int:
    """Estimate a little too many, from the lowest hashes (Bar-Yossef and others, 2002)."""
    lowest = np.unique(np.concatenate([each.lowest_hashes for each in dictionaries]))
    if len(lowest) < _SKETCH_SIZE:
        return len(lowest)
    return int(_SKETCH_MARGIN * (_SKETCH_SIZE - 1) * 2.0**64 / lowest[_SKETCH_SIZE - 1])


def _write_ids(folder: Location, ids: pa.Array) -> str:
    offsets, _ = text_buffers(ids)
    chunks = (np.array([len(ids)]), offsets - offsets[0], text_bytes(ids))
    return write_scratch(folder, [chunk.data for chunk in chunks])


def _read_ids(folder: Location, file: str) -> pa.Array:
    content = pa.py_buffer(folder.fs.cat_file((folder / file).path))
    count = int(np.frombuffer(content, np.int64, 1)[0])
    buffers = [None, content[8 : 8 * (count + 2)], content[8 * (count + 2) :]]
    return pa.Array.from_buffers(pa.large_string(), count, buffers)


def _union(job: Job, seed: pa.Array, files: list[str]) -> pa.Array:
    while len(files) > _FILES_PER_UNION:
        groups = [files[i : i + _FILES_PER_UNION] for i in range(0, len(files), _FILES_PER_UNION)]
        tasks = [task(_write_union, folder=job.scratch, files=group) for group in groups]
        files = job.runtime.compute("Merging subjects", tasks, threads=1)
    (ids,) = job.runtime.compute(
        "Merging subjects", [task(_ordered_union, seed=seed, folder=job.scratch, files=files)]
    )
    return ids


def _distinct(seed: pa.Array | None, folder: Location, files: Sequence[str]) -> pa.Array:
    coder = SubjectCoder(seed)
    for file in files:
        coder.codes(_read_ids(folder, file))
        report_rows(0)
    return coder.ids()


def _write_union(folder: Location, files: Sequence[str]) -> str:
    return _write_ids(folder, _distinct(None, folder, files))


def _ordered_union(seed: pa.Array, folder: Location, files: Sequence[str]) -> pa.Array:
    return in_order(_distinct(seed, folder, files))


def _number_subjects(
    job: Job, seed: pa.Array, ids: pa.Array, numberings: Sequence[Files]
) -> dict[Files, str]:
    """For each numbering, write a file of its subjects' final codes."""
    slots = job.plan.slots
    inputs = constant(seed), constant(ids)
    tasks = [
        task(_write_codes, *inputs, folder=job.scratch, numberings=numberings[first::slots])
        for first in range(min(slots, len(numberings)))
    ]
    threads = job.threads_for(len(ids) * CODER_BYTES_PER_SUBJECT + 2 * ids.nbytes)
    written = job.runtime.compute("Numbering subjects", tasks, threads=threads)
    return {first: code_file for some in written for first, code_file in some.items()}


def _recode_runs(job: Job, runs: Sequence[tuple[Run, str]], subjects: int) -> list[Run]:
    """Rewrite runs with the codes of their files: a few at a time, to spare scratch."""
    recoded, at_once = [], recoded_at_once(job)
    for start in range(0, len(runs), at_once):
        some = runs[start : start + at_once]
        tasks = [
            task(_recode, folder=job.scratch, run=run, code_file=file, subjects=subjects)
            for run, file in some
        ]
        phase = f"Numbering rows ({start // at_once + 1} of {math.ceil(len(runs) / at_once)})"
        rows = sum(int(run.sizes.sum()) for run, _ in some)
        recoded += job.runtime.compute(phase, tasks, rows=rows)
        job.discard([run.file for run, _ in some])
    return recoded


def recoded_at_once(job: Job) -> int:
    return 4 * job.plan.slots


def _write_codes(
    seed: pa.Array, ids: pa.Array, folder: Location, numberings: Sequence[Files]
) -> dict[Files, str]:
    coder = SubjectCoder(ids)
    seed_codes, written = coder.codes(seed), {}
    for files in numberings:
        new_codes = [coder.codes(_read_ids(folder, file)).data for file in files]
        written[files[:1]] = write_scratch(folder, [seed_codes.data, *new_codes])
        report_rows(0)
    return written


def _recode(folder: Location, run: Run, code_file: str, subjects: int) -> Run:
    codes = np.frombuffer(folder.fs.cat_file((folder / code_file).path), np.int32)
    layout = run.layout | {"pair": pair_type(subjects)}

    def chunks() -> Iterator[memoryview]:
        for columns in run.read(folder):
            pairs = np.empty(len(columns["pair"]), layout["pair"])
            recode_pairs(np.require(columns["pair"], requirements="A"), codes, pairs)
            yield from (column.data for column in (columns | {"pair": pairs}).values())
            report_rows(len(pairs))

    return replace(run, file=write_scratch(folder, chunks()), layout=layout)
