"""What all the passes over one source share."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from menagerie_scale.engine.plan import Plan
from menagerie_scale.kernels.jit import announcing_compilation
from menagerie_scale.options import RunOptions
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.running import Runtime, open_runtime
from menagerie_scale.runtime.scratch import discard_scratch


@dataclass
class Job:
    runtime: Runtime
    plan: Plan
    held_bytes: int = 0
    """The memory that the results of earlier passes take."""
    figure_threads: int = 1
    """How many have room to work out figures from the sums, once the passes are over."""

    @property
    def scratch(self) -> Location:
        return self.runtime.scratch

    @property
    def free_bytes(self) -> int:
        return self.runtime.budget.data_bytes - self.held_bytes

    def threads_for(self, table_bytes: int) -> int:
        """Return how many tasks fit in one process, if each holds a table beside its rows."""
        affordable = self.free_bytes // (table_bytes + self.plan.row_memory)
        return max(1, min(self.runtime.budget.threads, affordable))

    def discard(self, files: Collection[str]) -> None:
        """Remove scratch files that no later pass reads."""
        discard_scratch(self.scratch, files)


@contextmanager
def open_job(options: RunOptions) -> Iterator[Job]:
    with ExitStack() as stack:
        if not options.quiet:
            stack.enter_context(announcing_compilation())
        runtime = stack.enter_context(open_runtime(options))
        yield Job(runtime, Plan.within(runtime.budget))
