"""How much memory the tasks of a job may use, and how many may run at once."""

import math
import runpy
from dataclasses import dataclass
from importlib.metadata import distribution

import numpy as np
import psutil
import pyarrow as pa

from menagerie_scale.errors import InputError

MIB = 1 << 20
PROCESS_BYTES = 352 * MIB
"""Python, the libraries and the compiler, before any data."""
LEAST_TASK_BYTES = 96 * MIB
_DEFAULT_SHARE = 0.75
_KEPT_BLOCK_BYTES = 24 * MIB
_LEAST_DEFAULT = 512 * MIB
_MOST_UNRECLAIMED_BYTES = 212 * MIB


@dataclass(frozen=True)
class Budget:
    """The limit of one process, and the number of such processes."""

    memory_limit: int
    threads: int
    processes: int = 1
    clustered: bool = False

    @property
    def slots(self) -> int:
        return self.threads * self.processes

    @property
    def data_bytes(self) -> int:
        return self.memory_limit - PROCESS_BYTES

    @property
    def task_bytes(self) -> int:
        return self.data_bytes // self.threads

    def reclaim(self) -> None:
        """Allocators keep what each thread has freed, where the next phase may not find it."""
        tolerated = min(self.data_bytes // 8, _MOST_UNRECLAIMED_BYTES)
        if psutil.Process().memory_info().rss > PROCESS_BYTES + tolerated:
            for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
                pool.release_unused()

    def require(self, data_bytes: int, purpose: str) -> None:
        """Refuse a job that needs more than the limit, naming a limit that would do."""
        if data_bytes <= self.data_bytes:
            return
        needed = math.ceil((data_bytes + PROCESS_BYTES) / (64 * MIB)) * 64
        remedy = (
            f"Give each worker {math.ceil(needed / WORKER_SHARE)}MiB or more, or fewer threads."
            if self.clustered
            else f"Run with --memory-limit {needed}MiB or more."
        )
        raise InputError(
            f"The memory limit of {self.memory_limit // MIB}MiB is too small: {purpose} "
            f"needs {needed}MiB. {remedy}"
        )


WORKER_SHARE = 0.7
"""Of a Dask worker's own limit: above it, the worker spills and then pauses."""


def keep_freed_memory(most_bytes: int) -> None:
    """Once glibc has freed a block this large, it keeps twice as much for the next batch.

    Otherwise it hands each batch's memory back, and faults it in again.
    """
    np.empty(min(_KEPT_BLOCK_BYTES, most_bytes), np.uint8)


def default_memory_limit() -> int:
    """Return a share of the machine's memory, or of its container's or process's limit."""
    # Dask's module is run by its path, since importing its package would slow every start.
    module = distribution("distributed").locate_file("distributed/system.py")
    usable = runpy.run_path(str(module))["MEMORY_LIMIT"]
    return max(int(_DEFAULT_SHARE * usable), _LEAST_DEFAULT)


def local_budget(memory_limit: int | None, threads: int) -> Budget:
    """Use fewer threads than asked, rather than more memory."""
    limit = default_memory_limit() if memory_limit is None else memory_limit
    affordable = (limit - PROCESS_BYTES) // LEAST_TASK_BYTES
    return Budget(limit, max(1, min(threads, affordable)))
