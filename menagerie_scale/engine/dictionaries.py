"""Merging the scanning tasks' subject codes into one numbering: the order of the ids as text."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.coder import CODER_BYTES_PER_SUBJECT, SubjectCoder
from menagerie_scale.engine.ids import in_order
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


@dataclass(frozen=True)
class LocalDictionary:
    """A task's own numbering of subjects: the seed's ids, then the new ones in the order met."""

    runs: list[list[Run]]
    """Those that use it, for each shuffle."""
    new_ids_file: str | None
    seed_in_use: Array
    """One bit for each of the seed's ids."""
    lowest_hashes: Array
    bytes_per_id: float

    @classmethod
    def written(
        cls, folder: Location, runs: list[list[Run]], coder: SubjectCoder
    ) -> "LocalDictionary":
        ids, seeded = coder.ids(), len(coder.is_seed_used)
        file = _write_ids(folder, ids[seeded:]) if coder.size > seeded else None
        hashes = np.concatenate([coder.hashes[:seeded][coder.is_seed_used], coder.hashes[seeded:]])
        if len(hashes) > _SKETCH_SIZE:
            hashes = np.partition(hashes, _SKETCH_SIZE - 1)[:_SKETCH_SIZE].copy()
        return cls(runs, file, np.packbits(coder.is_seed_used), hashes, coder.bytes_per_id)


def merge_dictionaries(
    job: Job,
    seed: pa.Array,
    dictionaries: Sequence[LocalDictionary],
    require_room: Callable[[int, float], None],
) -> tuple[pa.Array, list[list[Run]]]:
    """Return all subject ids, and each shuffle's runs in their codes.

    `require_room` is told the subjects and the bytes of an id, first from an estimate, so that
    a job too large to merge is refused before it is tried.
    """
    files = [each.new_ids_file for each in dictionaries if each.new_ids_file]
    in_use = np.unpackbits(reduce(np.bitwise_or, (each.seed_in_use for each in dictionaries)))
    ids = seed if in_use.sum() == len(seed) else seed.take(from_numpy(np.flatnonzero(in_use)))
    bytes_per_id = max(each.bytes_per_id for each in dictionaries)
    if files:
        require_room(_estimated_subjects(dictionaries), bytes_per_id)
        ids = _union(job, ids, files)
    require_room(len(ids), bytes_per_id)
    by_shuffle = [
        [(run, each.new_ids_file) for each in dictionaries for run in each.runs[shuffle]]
        for shuffle in range(len(dictionaries[0].runs))
    ]
    if ids is seed:
        return ids, [[run for run, _ in runs] for runs in by_shuffle]
    code_files = _number_subjects(job, seed, ids, {each.new_ids_file for each in dictionaries})
    return ids, [
        _recode_runs(job, [(run, code_files[file]) for run, file in runs], len(ids))
        for runs in by_shuffle
    ]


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
    job: Job, seed: pa.Array, ids: pa.Array, id_files: Collection[str | None]
) -> dict[str | None, str]:
    """For each local dictionary, write a file of its subjects' final codes."""
    files, slots = list(id_files), job.plan.slots
    inputs = constant(seed), constant(ids)
    tasks = [
        task(_write_codes, *inputs, folder=job.scratch, files=files[first::slots])
        for first in range(min(slots, len(files)))
    ]
    threads = job.threads_for(len(ids) * CODER_BYTES_PER_SUBJECT + 2 * ids.nbytes)
    written = job.runtime.compute("Numbering subjects", tasks, threads=threads)
    return {id_file: code_file for some in written for id_file, code_file in some.items()}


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
    seed: pa.Array, ids: pa.Array, folder: Location, files: Sequence[str | None]
) -> dict[str | None, str]:
    coder = SubjectCoder(ids)
    seed_codes, written = coder.codes(seed), {}
    for file in files:
        new_codes = coder.codes(_read_ids(folder, file) if file else seed[:0])
        written[file] = write_scratch(folder, [seed_codes.data, new_codes.data])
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
