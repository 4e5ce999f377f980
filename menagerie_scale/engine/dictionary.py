"""Merging the scanning tasks' subject codes into one numbering: the order of the ids as text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.coder import CODER_BYTES_PER_SUBJECT, SubjectCoder
from menagerie_scale.engine.exchange import Run, unpack
from menagerie_scale.engine.ids import in_order
from menagerie_scale.engine.job import Job
from menagerie_scale.io.arrow import from_numpy, text_buffers, text_bytes
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.pairs import pair_type, recode_pairs
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.scratch import write_scratch
from menagerie_scale.runtime.tasks import task

_SKETCH_SIZE = 1 << 12
_SKETCH_MARGIN = 1.05
"""Three standard errors of the estimate from a sketch of that size."""
_FILES_PER_UNION = 64


@dataclass(frozen=True)
class Chapter:
    """Runs that share a numbering: the seed's ids, then the new ones in the order met."""

    runs: dict[str, list[Run]]
    new_ids_file: str | None
    seed_in_use: Array
    """One bit for each of the seed's ids."""
    lowest_hashes: Array
    bytes_per_id: float


def write_chapter(
    folder: Location, runs: dict[str, list[Run]], coder: SubjectCoder, seeded: int
) -> Chapter:
    ids = coder.ids()
    file = _write_ids(folder, ids[seeded:]) if coder.size > seeded else None
    hashes = np.concatenate([coder.hashes[:seeded][coder.is_seed_used], coder.hashes[seeded:]])
    kept = min(_SKETCH_SIZE, len(hashes))
    lowest = np.partition(hashes, kept - 1)[:kept].copy() if kept else hashes
    return Chapter(
        runs, file, np.packbits(coder.is_seed_used), lowest, ids.nbytes / max(coder.size, 1)
    )


def merge_dictionaries(
    job: Job,
    seed: pa.Array,
    chapters: Sequence[Chapter],
    require_room: Callable[[int, float], None],
) -> tuple[pa.Array, dict[str, list[Run]]]:
    """All subject ids, and each stream's runs in their codes.

    `require_room` is told the subjects and the bytes of an id, first from an estimate, so that
    a job too large to merge is refused before it is tried.
    """
    files = [chapter.new_ids_file for chapter in chapters if chapter.new_ids_file]
    in_use = np.unpackbits(reduce(np.bitwise_or, (chapter.seed_in_use for chapter in chapters)))
    ids = seed if in_use.sum() == len(seed) else seed.take(from_numpy(np.flatnonzero(in_use)))
    bytes_per_id = max(chapter.bytes_per_id for chapter in chapters)
    if files:
        require_room(_estimated_subjects(chapters), bytes_per_id)
        ids = _union(job, ids, files)
    require_room(len(ids), bytes_per_id)
    runs = [(c, name, run) for c in chapters for name, own in c.runs.items() for run in own]
    final = [run for _, _, run in runs] if ids is seed else _recoded(job, seed, ids, runs)
    by_stream: dict[str, list[Run]] = {}
    for (_, name, _), run in zip(runs, final, strict=True):
        by_stream.setdefault(name, []).append(run)
    return ids, by_stream


def _estimated_subjects(chapters: Sequence[Chapter]) -> int:
    """A little too many, from how low the lowest hashes are (Bar-Yossef and others, 2002)."""
    lowest = np.unique(np.concatenate([chapter.lowest_hashes for chapter in chapters]))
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


def _recoded(
    job: Job, seed: pa.Array, ids: pa.Array, runs: Sequence[tuple[Chapter, str, Run]]
) -> list[Run]:
    id_files = list({chapter.new_ids_file: None for chapter, _, _ in runs})
    groups = [id_files[i :: job.plan.slots] for i in range(min(job.plan.slots, len(id_files)))]
    inputs = job.shared(seed), job.shared(ids)
    tasks = [task(_write_codes, *inputs, folder=job.scratch, files=group) for group in groups]
    threads = job.threads_for(len(ids) * CODER_BYTES_PER_SUBJECT + 2 * ids.nbytes)
    code_files: dict[str | None, str] = {}
    for written in job.runtime.compute("Numbering subjects", tasks, threads=threads):
        code_files |= written

    # In waves, so that scratch never holds two copies of everything.
    recoded, wave = [], recode_wave(job)
    for start in range(0, len(runs), wave):
        old = runs[start : start + wave]
        tasks = [
            task(
                _recode,
                folder=job.scratch,
                run=run,
                code_file=code_files[chapter.new_ids_file],
                subjects=len(ids),
            )
            for chapter, _, run in old
        ]
        phase = f"Numbering rows ({start // wave + 1} of {-(-len(runs) // wave)})"
        rows = sum(int(run.sizes.sum()) for _, _, run in old)
        recoded += job.runtime.compute(phase, tasks, rows=rows)
        job.discard([run.file for _, _, run in old])
    return recoded


def recode_wave(job: Job) -> int:
    """How many runs exist twice over at a time."""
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
        content = folder.fs.cat_file((folder / run.file).path)
        for columns in unpack(content, run.layout, run.sizes[run.sizes > 0]):
            pairs = np.empty(len(columns["pair"]), layout["pair"])
            recode_pairs(np.require(columns["pair"], requirements="A"), codes, pairs)
            yield from (column.data for column in (columns | {"pair": pairs}).values())
            report_rows(len(pairs))

    return replace(run, file=write_scratch(folder, chunks()), layout=layout)
