"""What every phase of one audit shares, and the grouped reduction that most of them are."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from menagerie_scale.engine.exchange import Layout, row_bytes
from menagerie_scale.engine.plan import Plan
from menagerie_scale.kernels.jit import Array
from menagerie_scale.runtime.bundles import bundles
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import Task, task, tree

Sums = TypeVar("Sums")

_ROW_COST_IN_TABLE_BYTES = 32
"""Making and merging this much of a table costs about as much as one row."""


class Work(Protocol):
    """Rows in scratch files."""

    @property
    def files(self) -> Array: ...

    def rows(self) -> int: ...


@dataclass(frozen=True)
class Job:
    runtime: Runtime
    plan: Plan
    held_bytes: int = 0
    """Set aside for the results of earlier phases."""

    @property
    def scratch(self) -> Location:
        return self.runtime.scratch

    def block_rows(self, layout: Layout) -> int:
        return self.plan.block_rows(row_bytes(layout))

    def discard(self, files: Collection[str]) -> None:
        if files:
            self.scratch.fs.rm([(self.scratch / file).path for file in files])

    def shared(self, value: object) -> Task:
        """A large constant, put in the graph once however many tasks take it."""
        return task(_constant, value=value)

    def threads_for(self, task_bytes: int) -> int:
        """How many tasks of this size, beside their rows, fit in one process."""
        budget = self.runtime.budget
        room = budget.data_bytes - self.held_bytes
        return max(1, min(budget.threads, room // (task_bytes + self.plan.row_memory)))

    def reduce(
        self,
        phase: str,
        work: Sequence[Work],
        chunk: Callable[..., Sums],
        merge: Callable[..., Sums],
        table_bytes: int,
        *inputs: Task,
        **keywords: Any,
    ) -> Sums:
        """Run `chunk(*inputs, work=..., **keywords)` on stretches of the work; merge in order.

        Each task fills one table of `table_bytes` from many blocks. So the tables in memory
        follow the number of tasks, which the budget sets, and never the number of rows.
        """
        rows, budget = sum(item.rows() for item in work), self.runtime.budget
        count = self.plan.task_count(rows, table_bytes // _ROW_COST_IN_TABLE_BYTES)
        threads = self.threads_for(table_bytes)
        if not budget.clustered:
            room = budget.data_bytes - self.held_bytes - threads * self.plan.row_memory
            # A merge makes one table more, and the tree above four tasks another.
            tables = room // max(table_bytes, 1)
            count = count if count + 2 <= tables else max(1, min(count, threads, tables - 1, 4))
        # On one machine, more tasks would be more tables, and opening a file is cheap.
        stretches = bundles(
            work,
            rows / count,
            lambda item: item.rows(),
            lambda item: item.files.tolist() if budget.clustered else (),
        )
        chunks = [task(chunk, *inputs, work=part, **keywords) for part in [*stretches] or [[]]]
        sums: Sums
        (sums,) = self.runtime.compute(
            phase, [tree(merge, chunks)], rows=rows, parts=chunks, threads=threads
        )
        return sums


def _constant(value: object) -> object:
    return value


def added(*parts: Any) -> Any:
    """The merge for arrays and lists, and tuples of them, that simply add up."""
    if isinstance(parts[0], tuple):
        sums = [added(*fields) for fields in zip(*parts, strict=True)]
        return type(parts[0])(*sums) if hasattr(parts[0], "_fields") else tuple(sums)
    total = parts[0] + parts[1]
    for part in parts[2:]:
        total += part
    return total
