"""Joining a `distributed` cluster, and checking that it can do the job."""

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from menagerie_scale.errors import InputError, RunError
from menagerie_scale.options import RunOptions
from menagerie_scale.runtime.budget import DEFAULT_MEMORY_LIMIT, WORKER_SHARE, Budget
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.progress import Phase
from menagerie_scale.runtime.tasks import Task, task
from menagerie_scale.version import __version__

_WAIT_FOR_WORKERS_SECONDS = 600

# Evaluated by the built-in `eval`, which a worker has even if it lacks this package.
_VERSION_OF_PACKAGE = (
    "__import__('importlib.util').util.find_spec('menagerie_scale')"
    " and __import__('menagerie_scale').__version__"
)


@contextmanager
def connected(options: RunOptions) -> Iterator[Any]:
    """The client that was given, named or is active; None for a local run."""
    if options.client is not None and options.scheduler is not None:
        raise InputError("Give either a client or a scheduler, not both.")
    if options.scheduler is None:
        yield options.client or _active_client()
        return
    from distributed import Client

    is_file = os.path.isfile(options.scheduler)
    if not is_file and ":" not in options.scheduler:
        raise InputError(
            f"{options.scheduler}: no such scheduler file. Give one, or an address such as "
            "tcp://127.0.0.1:8786."
        )
    target: dict[str, Any] = {"scheduler_file" if is_file else "address": options.scheduler}
    try:
        client = Client(**target, set_as_default=False)
    except (OSError, RuntimeError, ValueError, TypeError) as error:
        raise RunError(
            f"{options.scheduler}: no Dask scheduler answers: {error}. Check the address, and "
            "Dask's TLS settings if the cluster uses them."
        ) from None
    with client:
        yield client


def _active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].get_client()
    except ValueError:
        return None


def cluster_budget(client: Any, options: RunOptions) -> Budget:
    """Plan for the smallest worker, since a task may land on any."""
    if not client.nthreads():
        if not options.quiet:
            print("Waiting for the cluster's first worker.", file=sys.stderr)
        try:
            # A task, rather than a wait, so that an adaptive cluster starts a worker.
            client.submit(int, pure=False).result(_WAIT_FOR_WORKERS_SECONDS)
        except TimeoutError:
            raise RunError("The cluster has no workers. Start some with `dask worker`.") from None
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    budgets = [
        Budget(
            options.memory_limit
            or int(WORKER_SHARE * (worker["memory_limit"] or DEFAULT_MEMORY_LIMIT)),
            worker["nthreads"],
            len(workers),
            clustered=True,
        )
        for worker in workers
    ]
    return min(budgets, key=lambda budget: budget.task_bytes)


def check_versions(client: Any) -> None:
    for worker, version in client.run(eval, _VERSION_OF_PACKAGE, {}, on_error="ignore").items():
        if version != __version__:
            found = f"menagerie-scale {version}" if version else "no menagerie-scale"
            raise InputError(
                f"Worker {worker} has {found}, and this is {__version__}. Install the same "
                "version for every worker, and start them again."
            )


def _first_unseen(files: Sequence[Location]) -> str | None:
    for file in files:
        try:
            file.fs.info(file.path)
        except Exception as error:  # Each file system has errors of its own.
            return f"{file} ({type(error).__name__})"
    return None


def check_visible(client: Any, files: Sequence[Location], remedy: str) -> None:
    for worker, unseen in client.run(_first_unseen, files, on_error="ignore").items():
        if unseen is not None:
            raise InputError(f"Worker {worker} cannot see {unseen}. {remedy}")


def _finished(result: object) -> None:
    """Stands for a part's result, which need not then be kept."""


def compute_on(client: Any, tasks: Sequence[Task], parts: Sequence[Task], phase: Phase) -> Any:
    from distributed import KilledWorker

    def advance(future: object) -> None:
        phase.rows_done += phase.rows // len(parts)

    with warnings.catch_warnings():
        # Tables by subject travel in the graph on purpose: scattered data dies with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = client.compute([*tasks, *(task(_finished, part) for part in parts)])
    try:
        for future in futures[len(tasks) :]:
            future.add_done_callback(advance)
        return client.gather(futures[: len(tasks)])
    except KilledWorker as error:
        raise RunError(
            f"{phase.name}: workers kept dying on the task {error.task}. Look at their logs; if "
            "they ran out of memory, lower --memory-limit."
        ) from None
    finally:
        if client.status == "running":
            client.cancel(futures)
