"""One job's means of running Dask graphs: local threads, or a cluster."""

import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

from dask import threaded
from dask.highlevelgraph import HighLevelGraph
from dask.system import CPU_COUNT

from menagerie_scale.options import RunOptions
from menagerie_scale.runtime.budget import LEAST_TASK_BYTES, Budget, local_budget
from menagerie_scale.runtime.cluster import Cluster, connected
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import watched
from menagerie_scale.runtime.scratch import MARKER, private_folder
from menagerie_scale.runtime.tasks import Task


@dataclass(frozen=True)
class Runtime:
    budget: Budget
    scratch: Location
    cluster: Cluster | None
    quiet: bool

    def compute(
        self,
        phase_name: str,
        tasks: Sequence[Task],
        *,
        rows: int = 0,
        parts: Sequence[Task] | None = None,
        threads: int | None = None,
    ) -> list[Any]:
        """Run the tasks and return their results.

        `rows` is the size of the work, which is done by `parts` (by default the tasks
        themselves). `threads` lowers the number that run at once on this machine.
        """
        if not tasks:
            return []
        with watched(phase_name, rows, self.quiet) as phase:
            if self.cluster is not None:
                return self.cluster.compute(tasks, parts or tasks, phase)
            size = threads or self.budget.threads
            self.budget.reclaim()
            # `dask.compute` would first try to optimize, which takes a fifth of a small audit.
            keys = [each.key for each in tasks]
            graph = HighLevelGraph.merge(*(each.dask for each in tasks)).cull(set(keys))
            with ThreadPoolExecutor(size, "menagerie", phase.adopt_thread) as pool:
                try:
                    return list(threaded.get(graph, keys, pool=pool))
                finally:
                    phase.ended.set()  # Leaving the pool waits for its tasks: let them stop.

    def require_visible(self, files: Sequence[Location]) -> None:
        if self.cluster is not None:
            remedy = "Put it where every worker finds it under that name, or on S3."
            self.cluster.require_access(files, remedy)


def _unwind(number: int, frame: object) -> NoReturn:
    raise SystemExit(128 + number)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default SIGTERM ends Python at once, which would leave the scratch files."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def open_runtime(options: RunOptions, *, shared_scratch: bool = True) -> Iterator[Runtime]:
    """Set up a job. Pass `shared_scratch=False` if its tasks keep nothing in scratch."""
    with ExitStack() as stack:
        stack.enter_context(_unwinding_on_sigterm())
        cluster = stack.enter_context(connected(options))
        if cluster is None:
            budget = local_budget(options.memory_limit, options.workers or CPU_COUNT)
        else:
            budget = cluster.budget(options)
        budget.require(LEAST_TASK_BYTES * budget.threads, "even the smallest job")
        scratch = stack.enter_context(private_folder(options.scratch))
        if cluster is not None and shared_scratch:
            remedy = "Give --scratch a folder or URL that every worker can read and write."
            cluster.require_access([scratch / MARKER], remedy, to_write=True)
        yield Runtime(budget, scratch, cluster, options.quiet)
