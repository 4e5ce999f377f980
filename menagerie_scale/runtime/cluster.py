"""Joining a `distributed` cluster, checking that it can do the job, and never hanging on it."""

import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

import dask.config
from dask.utils import parse_timedelta

from menagerie_scale.errors import InputError, MenagerieError, RunError
from menagerie_scale.options import RunOptions
from menagerie_scale.runtime.budget import MIB, WORKER_SHARE, Budget
from menagerie_scale.runtime.installation import installation_check, reporting_plugin
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import outage_behind
from menagerie_scale.runtime.progress import Phase, notify
from menagerie_scale.runtime.tasks import Task, task

_UNLIMITED_WORKER_BYTES = 2048 * MIB
"""What a worker that has no limit of its own is taken to have."""
_POLL_SECONDS = 2
_REPLY_SECONDS = 5
_NOTICE_SECONDS = 15
_INSTALL = "Install the same packages for the scheduler and every worker, and start them again."
_LOST_SCHEDULER = "The scheduler was lost. Look at its log, start it again, and run this again."


@contextmanager
def connected(options: RunOptions) -> Iterator["Cluster | None"]:
    """The cluster that was given, named or is active; None for a local run."""
    with _client(options) as client:
        if client is None:
            yield None
            return
        cluster = Cluster(client)
        try:
            cluster.check_installations()
            yield cluster
        finally:
            cluster.leave()


@contextmanager
def _client(options: RunOptions) -> Iterator[Any]:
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
    try:
        yield client
    finally:
        with suppress(TimeoutError):
            client.close(_REPLY_SECONDS)


def _active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].get_client()
    except ValueError:
        return None


class Cluster:
    """One job's use of a client. Each wait ends if the workers or the scheduler are gone."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._name = f"menagerie-{uuid4().hex}"
        """Of the job's worker plugin, and of the topic under which that reports."""
        self._file_systems: set[bytes] = set()
        self._timeout = parse_timedelta(dask.config.get("menagerie.cluster-timeout", "600s"))

    def check_installations(self) -> None:
        """Check each worker, now and as it joins, and the scheduler, which unpickles tasks too."""
        find_fault = installation_check(list(self._file_systems))
        plugin = reporting_plugin(find_fault, self._name)
        self._call(lambda: self._client.register_plugin(plugin, name=self._name))
        if fault := self._call(lambda: self._client.run_on_scheduler(find_fault)):
            raise InputError(f"The scheduler {fault}. {_INSTALL}")

    def leave(self) -> None:
        with suppress(Exception):  # The scheduler may be gone, or may never have had the plugin.
            self._ask("unregister_worker_plugin", name=self._name)

    def budget(self, options: RunOptions) -> Budget:
        """Plan for the smallest worker, since a task may land on any."""
        while not (workers := self._call(lambda: self._client.scheduler_info(-1)["workers"])):
            if not options.quiet:
                notify("Waiting for the cluster's first worker.")
            # A task, rather than a wait, so that an adaptive cluster starts a worker.
            self._call(lambda: self._client.submit(int, pure=False).result())
        budgets = [
            Budget(
                options.memory_limit
                or int(WORKER_SHARE * (worker["memory_limit"] or _UNLIMITED_WORKER_BYTES)),
                worker["nthreads"],
                len(workers),
                clustered=True,
            )
            for worker in workers.values()
        ]
        return min(budgets, key=lambda budget: budget.task_bytes)

    def require_access(
        self, files: Sequence[Location], remedy: str, *, to_write: bool = False
    ) -> None:
        """Refuse unless every worker sees the files and, if asked, can write beside them."""
        file_systems = {pickle.dumps(file.fs) for file in files if not file.is_local}
        if not file_systems <= self._file_systems:
            self._file_systems |= file_systems
            self.check_installations()
        faults = self._call(
            lambda: self._client.run(_access_fault, files, to_write, on_error="ignore")
        )
        for worker, fault in faults.items():
            if fault is not None:
                raise InputError(f"Worker {worker} {fault}. {remedy}")

    def compute(self, tasks: Sequence[Task], parts: Sequence[Task], phase: Phase) -> list[Any]:
        from distributed import KilledWorker

        def advance(future: object) -> None:
            phase.rows_done += phase.rows // len(parts)

        futures = []
        try:
            with self._explaining_errors(), warnings.catch_warnings():
                # Tables by subject travel in the graph: scattered data dies with its worker.
                warnings.filterwarnings("ignore", "Sending large graph")
                futures = self._client.compute([*tasks, *(task(_finished, part) for part in parts)])
                for future in futures[len(tasks) :]:
                    future.add_done_callback(advance)
            return list(self._call(lambda: self._client.gather(futures[: len(tasks)])))
        except KilledWorker as error:
            raise RunError(
                f"{phase.name}: workers kept dying on the task {error.task}. Look at their logs; "
                "if they ran out of memory, lower --memory-limit."
            ) from None
        finally:
            if self._client.status == "running":
                self._client.cancel(futures)

    def _call(self, request: Callable[[], Any]) -> Any:
        """Make a request that Dask would let wait for ever, and watch the cluster meanwhile."""
        reply: Future[Any] = Future()

        def make_request() -> None:
            try:
                reply.set_result(request())
            except BaseException as error:
                reply.set_exception(error)

        threading.Thread(target=make_request, daemon=True).start()
        self._watch(reply)
        # An unfit worker explains any error, and casts doubt on any result.
        self._refuse_unfit_workers()
        with self._explaining_errors():
            return reply.result()

    def _watch(self, reply: Future[Any]) -> None:
        """Wait while some worker's heartbeat advances, and only so long while none does."""
        last_heartbeat, heard_at, has_told = None, time.monotonic(), False
        while not wait([reply], min(_POLL_SECONDS, self._timeout / 4)).done:
            if self._client.status != "running":
                raise RunError(_LOST_SCHEDULER)
            trouble, heartbeat = "The cluster has no workers that answer", None
            try:
                workers = self._ask("identity", n_workers=-1)["workers"].values()
            except OSError:
                trouble = "The scheduler does not answer"
            else:
                self._refuse_unfit_workers()
                heartbeat = max((worker["last_seen"] for worker in workers), default=None)
            if heartbeat not in (None, last_heartbeat):
                if has_told:
                    notify("The cluster is at work again.")
                last_heartbeat, heard_at, has_told = heartbeat, time.monotonic(), False
            silence = time.monotonic() - heard_at
            if not has_told and silence >= min(_NOTICE_SECONDS, self._timeout / 2):
                notify(f"{trouble}. Waiting for up to {self._timeout:g} s in all.")
                has_told = True
            if silence >= self._timeout:
                raise RunError(
                    f"{trouble}, after a wait of {self._timeout:g} s. Look at the cluster's "
                    "logs, start it again, and run this again."
                )

    def _ask(self, handler: str, **keywords: Any) -> Any:
        """Call the scheduler, and raise `OSError` if no answer comes soon."""
        scheduler = self._client.scheduler
        if scheduler is None or self._client.status != "running":
            raise ConnectionError(_LOST_SCHEDULER)
        seconds = min(_REPLY_SECONDS, self._timeout)
        return self._client.sync(getattr(scheduler, handler), callback_timeout=seconds, **keywords)

    def _refuse_unfit_workers(self) -> None:
        with suppress(OSError):
            for _, fault in self._ask("events", topic=self._name):
                raise InputError(f"Worker {fault}. {_INSTALL}")

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        from distributed.comm.core import CommClosedError

        try:
            yield
        except MenagerieError:
            raise
        except ModuleNotFoundError as error:
            raise InputError(f"The cluster lacks a package: {error}. {_INSTALL}") from None
        except Exception as error:
            if isinstance(error, CommClosedError) or self._client.status != "running":
                raise RunError(_LOST_SCHEDULER) from None
            if isinstance(error, CancelledError):
                raise RunError(f"The cluster cancelled the job: {error}") from None
            raise


def _access_fault(files: Sequence[Location], to_write: bool) -> str | None:
    for file in files:
        fault = f"cannot see {file}"
        try:
            file.fs.info(file.path)
            if to_write:
                fault = f"cannot write in {file.parent}"
                file.fs.pipe_file((file.parent / uuid4().hex).path, b"")
        except Exception as error:  # Each file system has errors of its own.
            # An outage is left to the tasks, which can wait for its end.
            return None if outage_behind(error) else f"{fault} ({type(error).__name__})"
    return None


def _finished(result: object) -> None:
    """Stands for a part's result, which need not then be kept."""
