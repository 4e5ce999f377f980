"""A real Dask cluster on loopback, started by the commands that users type."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

_DASK = (sys.executable, "-m", "dask")
_ON_LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
_PATIENCE_SECONDS = 120


class Cluster:
    """A scheduler and its workers. Workers have no nanny, so a killed one stays dead."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self.folder = folder
        self.scheduler_file = folder / "scheduler.json"
        self.address = ""
        self.workers: list[subprocess.Popen[bytes]] = []
        self._environment = {**os.environ, **environment}
        self._logs: dict[subprocess.Popen[bytes], Path] = {}

    @property
    def pids(self) -> list[int]:
        """Of the scheduler and the living workers."""
        return [process.pid for process in self._logs if process.poll() is None]

    def log(self, process: subprocess.Popen[bytes]) -> str:
        return self._logs[process].read_text(errors="replace")

    def logs(self) -> str:
        """All that the scheduler and every worker have printed."""
        return "\n".join(map(self.log, self._logs))

    def start_scheduler(self) -> None:
        scheduler = self._start(
            "scheduler", "--port", "0", "--scheduler-file", str(self.scheduler_file)
        )
        self._wait(scheduler, lambda: "}" in _text_if_any(self.scheduler_file))
        self._wait(scheduler, lambda: "Scheduler at:" in self.log(scheduler))
        self.address = self.log(scheduler).partition("Scheduler at:")[2].split()[0]

    def add_worker(
        self,
        *,
        threads: int = 1,
        memory_limit: str = "2GiB",
        wait: bool = True,
        environment: Mapping[str, str] | None = None,
    ) -> subprocess.Popen[bytes]:
        """Start a worker and, by default, wait until it has joined."""
        worker = self._start(
            *("worker", self.address, "--no-nanny", "--nthreads", str(threads)),
            *("--memory-limit", memory_limit, "--local-directory", str(self.folder)),
            environment=environment,
        )
        self.workers.append(worker)
        if wait:
            self.wait_for_workers()
        return worker

    def wait_for_workers(self) -> None:
        for worker in self.workers:
            self._wait_until_joined(worker)

    def kill_worker(self, worker: subprocess.Popen[bytes] | None = None) -> None:
        """SIGKILL a worker: by default, the oldest."""
        worker = worker or self.workers[0]
        self.workers.remove(worker)
        _kill(worker)

    def close(self) -> None:
        for process in self._logs:
            _kill(process)

    def _start(
        self, *arguments: str, environment: Mapping[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        log = self.folder / f"{len(self._logs)}-{arguments[0]}.log"
        with log.open("wb") as stream:
            process = subprocess.Popen(
                [*_DASK, *arguments, *_ON_LOOPBACK],
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                env={**self._environment, **(environment or {})},
                process_group=0,
            )
        self._logs[process] = log
        return process

    def _wait_until_joined(self, worker: subprocess.Popen[bytes]) -> None:
        self._wait(worker, lambda: "Registered to:" in self.log(worker))

    def _wait(self, process: subprocess.Popen[bytes], is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"A Dask process did not start:\n{self.log(process)}")
            time.sleep(0.05)


def _text_if_any(file: Path) -> str:
    return file.read_text() if file.exists() else ""


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def local_cluster(
    workers: int = 2,
    *,
    threads: int = 1,
    memory_limit: str = "2GiB",
    environment: Mapping[str, str] | None = None,
) -> Iterator[Cluster]:
    """Start a scheduler and workers, wait until all have joined, and end them afterwards."""
    with tempfile.TemporaryDirectory(prefix="menagerie-cluster-") as folder:
        cluster = Cluster(Path(folder), environment or {})
        try:
            cluster.start_scheduler()
            for _ in range(workers):
                cluster.add_worker(threads=threads, memory_limit=memory_limit, wait=False)
            cluster.wait_for_workers()
            yield cluster
        finally:
            cluster.close()
