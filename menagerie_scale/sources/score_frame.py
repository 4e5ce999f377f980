"""Any source as a lazy Dask DataFrame of the score table."""

import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Any
from uuid import uuid4

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from menagerie_scale.engine.job import Job
from menagerie_scale.engine.plan import Plan
from menagerie_scale.io.dataset import BATCH_ROWS, as_records, table_schema
from menagerie_scale.io.model import Batch, Source
from menagerie_scale.io.opening import refuse_unused_subject
from menagerie_scale.io.partitions import bundled
from menagerie_scale.io.rows.where_checks import require_kept_row
from menagerie_scale.options import ReadOptions, RunOptions, takes_options
from menagerie_scale.runtime.running import open_runtime
from menagerie_scale.runtime.scratch import MARKER, private_folder
from menagerie_scale.runtime.tasks import task
from menagerie_scale.sources.listed_ids import require_listed_ids
from menagerie_scale.sources.opening import open_scores

_USUAL_ROWS = 1 << 20
_MOST_ROWS = 1 << 22
_kept_until_exit: set["StagedFiles"] = set()


@takes_options(ReadOptions, RunOptions)
def read_scores(*sources: object, **options: Any) -> dd.DataFrame:
    """Read any source of scores as a lazy Dask DataFrame, with one comparison a row.

    The running options govern only the opening of the sources. The frame is computed like any
    other: on threads, or by the active client.

    Parameters
    ----------
    *sources
        Whatever `audit` takes: files, folders, globs, URLs, frames, `matrix` or `embeddings`.

    Returns
    -------
    dask.dataframe.DataFrame
        The rows and types that `import_scores` writes: `probe_subject_id`,
        `reference_subject_id`, `score` and, where the sources have them, `probe_sample_id` and
        `reference_sample_id`. The index restarts in each partition.

    Notes
    -----
    A table cannot carry `polarity`, `symmetric` or `sample_ids`, which embeddings, matrices and
    imported datasets may know. Given those, `audit` of the frame equals that of the sources,
    but for the counts of rows that were set aside and of labels that contradict the ids.

    Embeddings, workbooks, streams and archives are copied to `scratch` at once. The copy is
    removed with the last frame that needs it or, if a cluster has used it, when Python exits.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> scores = ms.read_scores(ms.matrix([[9.0, 2.0], [3.0, 7.0]], ["ann", "bo"], ["ann", "bo"]))
    >>> scores.groupby("probe_subject_id").score.max().compute().to_dict()
    {'ann': 9.0, 'bo': 7.0}
    """
    reading, running = ReadOptions.pick(options), RunOptions.pick(options)
    with open_runtime(running, shared_scratch=False) as runtime, ExitStack() as cleanup:
        # The runtime's own folder would be gone before the frame is computed.
        scratch = cleanup.enter_context(private_folder(running.scratch))
        job = Job(replace(runtime, scratch=scratch), Plan.within(runtime.budget))
        source = open_scores(job, sources, reading)
        refuse_unused_subject(source, reading)
        require_kept_row(source, runtime)
        require_listed_ids(job, source, reading.accept)
        staged = None
        if scratch.fs.find(scratch.path) != [(scratch / MARKER).path]:
            runtime.require_visible([scratch / MARKER])
            staged = StagedFiles(cleanup.pop_all())
    return _frame(source, staged)


class StagedFiles:
    """Each task of a frame holds this, so the files last while any graph needs them."""

    def __init__(self, cleanup: ExitStack) -> None:
        weakref.finalize(self, cleanup.close)

    def __reduce__(self) -> tuple[Any, ...]:
        # A cluster may read the files after the frame is gone, as in `read_scores().persist()`.
        _kept_until_exit.add(self)
        return object, ()


@dataclass(frozen=True)
class _FramePartition:
    reads: list[Callable[..., Iterator[Batch]]]
    start: float
    stop: float
    """The partition has the batches of `reads` that begin between these two rows."""
    schema: pa.Schema
    staged: StagedFiles | None
    token: str = field(default_factory=lambda: uuid4().hex)

    def __dask_tokenize__(self) -> str:
        """A random token, so that no cluster reuses a result after a file has changed."""
        return self.token

    def load(self, *inputs: Any, columns: list[str] | None = None) -> pd.DataFrame:
        schema = self.schema if columns is None else pa.schema(map(self.schema.field, columns))
        records, row = [], 0
        batches = (read(*inputs, batch_rows=BATCH_ROWS) for read in self.reads)
        for batch in chain.from_iterable(batches):
            if row >= self.stop:
                break
            if row >= self.start:
                records.append(as_records(batch, schema))
            row += len(batch.score)
        table = pa.Table.from_batches(records, schema)
        return table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)


def _frame(source: Source, staged: StagedFiles | None) -> dd.DataFrame:
    schema, parts, inputs = table_schema(source), [], []
    for bundle in bundled(source.partitions, _USUAL_ROWS):
        # What can only be read from its start, as a gzip file, is read again for each range.
        cuts = range(_MOST_ROWS, sum(partition.rows for partition in bundle), _MOST_ROWS)
        for start, stop in pairwise([0, *cuts, math.inf]):
            parts.append(_FramePartition([p.read for p in bundle], start, stop, schema, staged))
            inputs.append(bundle[0].inputs)
    meta = replace(parts[0], reads=[]).load()
    frame: dd.DataFrame
    if any(inputs):
        tasks = [task(part.load, *given) for part, given in zip(parts, inputs, strict=True)]
        frame = dd.from_delayed(tasks, meta)
    else:
        # Only `from_map` tells its function which columns a query needs.
        frame = dd.from_map(_FramePartition.load, parts, meta=meta, label="read-scores")
    return frame
