"""The Dask groupby that every pass over the scores is: chunk, combine in a tree, finalize."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

from menagerie_scale.engine.job import Job
from menagerie_scale.io.model import Partition
from menagerie_scale.io.partitions import bundled, bundles, chained
from menagerie_scale.runtime.progress import read_ahead
from menagerie_scale.runtime.tasks import Task, constant, named_task, tree

Result = TypeVar("Result")

CLASSES = ("genuine", "impostor", "failed_genuine", "failed_impostor")
COLUMNS = ("score", "pair", "rank", "probe_sample", "reference_sample")
_TABLE_BYTES_PER_ROW = 32
"""Making and combining this much of a table costs about as much as one row."""
_LARGE_TABLE_BYTES = 1 << 27


class Selection(NamedTuple):
    """What an aggregation reads of the ranked scores. It may be handed more."""

    classes: tuple[str, ...] = ("genuine", "impostor")
    """Of `CLASSES`."""
    columns: tuple[str, ...] = ("score", "pair")
    """Of `COLUMNS`."""
    least_score: float = -math.inf
    """Partitions that lie wholly below it are skipped."""
    pairs: frozenset[int] | None = None
    """If given, only these pairs matter: the lower code times 2**32, plus the higher."""
    as_tiles: bool = False
    """Whether it takes a cross-match's impostor scores as whole `ScoreTile`s, and not as rows."""


class Aggregation(ABC, Generic[Result]):
    """A grouped reduction. Each task fills one table from many batches, and the tables combine.

    A task may run twice, and on any machine. So `chunk` changes only its table, and the other
    methods change nothing.
    """

    phase = "Counting"
    """Names the pass in the progress bar, and its tasks in Dask's dashboard."""
    carried_bytes = 0
    """If it shares the scan, those of the columns that it adds to each row for later passes."""

    @abstractmethod
    def empty(self) -> Any:
        """Return the table of no rows. A subject's code is their place in it."""

    @abstractmethod
    def chunk(self, table: Any, batch: Any) -> None:
        """Add a batch of rows to the table."""

    def is_complete(self, table: Any) -> bool:
        """Say whether the task can stop reading."""
        return False

    def close(self, table: Any) -> Any:
        """Return what leaves the task, after its last batch."""
        return table

    def combine(self, *tables: Any) -> Any:
        """Merge two or more closed tables, which come in the order of their partitions."""
        return added(*tables)

    def finalize(self, table: Any) -> Result:
        """Turn the table of all rows into the result."""
        result: Result = table
        return result

    def selection(self) -> Selection:
        """Return the classes and columns that `chunk` reads."""
        return Selection()

    def nbytes(self) -> int:
        """Return the size of one table, which limits how many tasks there are."""
        return 0


class Collection(Protocol):
    """Rows that are read in partitions: a source, the ranked scores, or a shuffle's output."""

    def select(self, selection: Selection) -> Sequence[Partition]: ...


@runtime_checkable
class Computed(Protocol):
    """A collection whose partitions may yield something that has yet to be made into rows."""

    def adapt(self, aggregation: Aggregation[Result]) -> Aggregation[Result]: ...


class Beside(NamedTuple):
    """A task that is computed in the graph of a pass, and so can share its inputs."""

    task: Task
    receive: Callable[[Any], None]
    """Is called with its result, on the client."""


def groupby(
    job: Job,
    rows: Collection,
    aggregation: Aggregation[Result],
    *,
    tasks: int | None = None,
    threads: int | None = None,
    in_turn: bool = False,
    beside: Beside | None = None,
) -> Result:
    """Run an aggregation over the rows, as one Dask graph.

    The budget sets the number of tasks, and so of tables: memory never follows the rows.
    With `in_turn`, one task reads all the partitions, in order.
    """
    partitions = rows.select(aggregation.selection())
    if isinstance(rows, Computed):
        aggregation = rows.adapt(aggregation)
    total = sum(partition.rows for partition in partitions)
    threads = threads or job.threads_for(aggregation.nbytes())
    tasks = tasks or _task_count(job, total, aggregation.nbytes(), threads)
    ahead = _reads_ahead(job, min(tasks, threads), aggregation.nbytes())
    name, shared = aggregation.phase.lower().replace(" ", "_"), constant(aggregation)

    def chunk(bundle: Sequence[Partition]) -> Task:
        read, inputs = chained(bundle)
        return named_task(
            name, _chunk, shared, *inputs, read=read, batch_rows=job.plan.batch_rows, ahead=ahead
        )

    def combine(tables: Sequence[Task]) -> Task:
        return named_task(f"combine_{name}", _combine, shared, *tables)

    by_task = [partitions] if in_turn or not partitions else _bundle(job, partitions, total / tasks)
    chunks = [chunk(bundle) for bundle in by_task]
    graph = named_task(f"finalize_{name}", _finalize, shared, tree(combine, chunks))
    wanted = [graph, beside.task] if beside else [graph]
    results: list[Result] = job.runtime.compute(
        aggregation.phase, wanted, rows=total, parts=chunks, threads=threads
    )
    if beside:
        beside.receive(results[1])
    return results[0]


def _bundle(job: Job, partitions: Sequence[Partition], rows: float) -> list[Sequence[Partition]]:
    """Share consecutive partitions among tasks, about so many rows to each."""
    # Only the rows in scratch list their files.
    if not any(len(partition.files) for partition in partitions):
        return [*bundled(partitions, rows)]

    def requests(partition: Partition) -> Iterable[object]:
        # On one machine, opening a scratch file is cheap, and more tasks would be more tables.
        return partition.files if job.runtime.budget.clustered else ()

    return [*bundles(partitions, rows, lambda partition: partition.rows, requests)]


def _chunk(
    aggregation: Aggregation[Any],
    *inputs: Any,
    read: Callable[..., Any],
    batch_rows: int,
    ahead: bool,
) -> Any:
    table = aggregation.empty()
    batches = read(*inputs, batch_rows=batch_rows)
    with closing(read_ahead(batches) if ahead else batches) as batches:
        for batch in batches:
            aggregation.chunk(table, batch)
            del batch  # Or it would stay in memory while the next is read.
            if aggregation.is_complete(table):
                break
    return aggregation.close(table)


def _combine(aggregation: Aggregation[Any], *tables: Any) -> Any:
    return aggregation.combine(*tables)


def _finalize(aggregation: Aggregation[Result], table: Any) -> Result:
    return aggregation.finalize(table)


def _task_count(job: Job, rows: int, table_bytes: int, threads: int) -> int:
    set_up_rows = table_bytes // _TABLE_BYTES_PER_ROW
    if job.runtime.budget.clustered:
        return job.plan.task_count(rows, set_up_rows)
    tasks = replace(job.plan, slots=threads).task_count(rows, set_up_rows)
    tables = (job.free_bytes - threads * job.plan.row_memory) // max(table_bytes, 1)
    # Combining makes one table more, and the tree above four tasks another.
    if tasks + 2 <= tables:
        return tasks
    return max(1, min(tasks, threads, tables - 1, 4))


def _reads_ahead(job: Job, tasks: int, table_bytes: int) -> bool:
    """Where large tables leave threads without a task, those read and rank for the others."""
    budget = job.runtime.budget
    if budget.clustered or table_bytes < _LARGE_TABLE_BYTES or 2 * tasks > budget.threads:
        return False
    return tasks * (table_bytes + 2 * job.plan.row_memory) <= job.free_bytes


def added(*tables: Any) -> Any:
    """Add up arrays, join lists, and do the same for each field of tuples. Dicts do not add."""
    first = tables[0]
    if isinstance(first, tuple):
        sums = [added(*fields) for fields in zip(*tables, strict=True)]
        return type(first)(*sums) if hasattr(first, "_fields") else tuple(sums)
    total = first + tables[1]
    for table in tables[2:]:
        total += table
    return total


class Together(Aggregation[list[Any]]):
    """Aggregations that share one pass. The result is a list of theirs."""

    def __init__(self, *members: Aggregation[Any]) -> None:
        self.members = members
        if members:
            self.phase = members[0].phase

    def _with(self, tables: Sequence[Any]) -> Iterator[tuple[Aggregation[Any], Any]]:
        return zip(self.members, tables, strict=True)

    def empty(self) -> list[Any]:
        return [member.empty() for member in self.members]

    def chunk(self, tables: list[Any], batch: Any) -> None:
        for member, table in self._with(tables):
            if not member.is_complete(table):
                member.chunk(table, batch)

    def close(self, tables: list[Any]) -> list[Any]:
        return [member.close(table) for member, table in self._with(tables)]

    def combine(self, *parts: list[Any]) -> list[Any]:
        by_member = list(zip(*parts, strict=True))
        return [member.combine(*tables) for member, tables in self._with(by_member)]

    def finalize(self, tables: list[Any]) -> list[Any]:
        return [member.finalize(table) for member, table in self._with(tables)]

    def selection(self) -> Selection:
        selections = [member.selection() for member in self.members]
        pairs = [each.pairs for each in selections if each.classes]
        return Selection(
            classes=tuple({name for each in selections for name in each.classes}),
            columns=tuple({name for each in selections for name in each.columns}),
            least_score=min((each.least_score for each in selections), default=math.inf),
            pairs=None if None in pairs else frozenset().union(*filter(None, pairs)),
        )

    def nbytes(self) -> int:
        return sum(member.nbytes() for member in self.members)
