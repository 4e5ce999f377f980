"""Wall time, peak memory and peak scratch space of a command, from start to exit."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MENAGERIE = (sys.executable, "-m", "menagerie_scale")
_PROJECT_ROOT = Path(__file__).parent.parent
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
_LEAST_PAUSE_SECONDS = 0.02
_PAUSE_PER_SECOND_WORKED = 200


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    """Of the command and the children that it waited for."""
    peak_memory: int
    """Resident bytes of the command, its descendants and the helpers, at one moment."""
    peak_scratch: int
    status: int
    stdout: str
    stderr: str
    exceeded: str | None
    """Either "time" or "memory", if the command was ended for taking too much."""

    @property
    def failure(self) -> str | None:
        """Why there is no result, in a few words."""
        if self.exceeded:
            return f"out of {self.exceeded}"
        if self.status == 0:
            return None
        last_line = self.stderr.strip().rpartition("\n")[2]
        return f"exit {self.status}: {last_line}"

    def checked(self) -> "Measurement":
        if self.failure:
            raise RuntimeError(f"{self.failure}\n{self.stderr}")
        return self


def folder_bytes(folder: str | os.PathLike[str]) -> int:
    """The size of a folder's files, which may come and go meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.stat(os.path.join(parent, name)).st_size
    return total


class _Family:
    """Some processes and their descendants."""

    def __init__(self, pids: Iterable[int]) -> None:
        self.roots = [psutil.Process(pid) for pid in pids]
        self.members = self.roots

    def refresh(self) -> None:
        members = list(self.roots)
        for root in self.roots:
            with suppress(psutil.Error):
                members += root.children(recursive=True)
        self.members = members

    def resident_bytes(self) -> int:
        total = 0
        for member in self.members:
            with suppress(psutil.Error):
                total += member.memory_info().rss
        return total


class _Sampler(threading.Thread):
    """Takes each reading as often as half a percent of one core allows."""

    def __init__(
        self, pid: int, helpers: Sequence[int], scratch: Path | None, seconds: float, memory: float
    ) -> None:
        super().__init__(daemon=True)
        self.pid, self.family, self.scratch = pid, _Family([pid, *helpers]), scratch
        self.deadline, self.most_memory = time.monotonic() + seconds, memory
        self.peak_memory = self.peak_scratch = 0
        self.exceeded: str | None = None
        self.finished = threading.Event()

    def read_memory(self) -> None:
        self.peak_memory = max(self.peak_memory, self.family.resident_bytes())

    def read_scratch(self) -> None:
        if self.scratch is not None:
            self.peak_scratch = max(self.peak_scratch, folder_bytes(self.scratch))

    def run(self) -> None:
        readings = (self.family.refresh, self.read_memory, self.read_scratch)
        due: dict[Callable[[], None], float] = dict.fromkeys(readings, 0.0)
        while not self.exceeded and not self.finished.wait(_LEAST_PAUSE_SECONDS):
            for reading in readings:
                if time.monotonic() >= due[reading]:
                    started = time.thread_time()
                    reading()
                    cost = time.thread_time() - started
                    due[reading] = time.monotonic() + _PAUSE_PER_SECOND_WORKED * cost
            if self.peak_memory > self.most_memory:
                self.exceeded = "memory"
            elif time.monotonic() > self.deadline:
                self.exceeded = "time"
        if self.exceeded:
            _kill_group(self.pid)


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def _high_water_mark(usage: resource.struct_rusage) -> int:
    """The kernel's exact peak of one process, which no brief spike escapes.

    A child inherits our own mark, so only a higher figure is known to be the child's.
    """
    inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return usage.ru_maxrss * _MAXRSS_UNIT if usage.ru_maxrss > inherited else 0


def measure(
    command: Sequence[object],
    *,
    scratch: Path | None = None,
    helpers: Sequence[int] = (),
    most_seconds: float = float("inf"),
    most_memory: float | None = None,
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
) -> Measurement:
    """Run a command, which can import `benchmarks`, and end it if it passes a limit.

    `helpers` are the ids of other processes whose memory counts, such as a cluster's.
    `most_memory` defaults to nearly all that is free, so that the machine stays usable.
    """
    most_memory = most_memory or 0.9 * psutil.virtual_memory().available
    search_path = os.pathsep.join(filter(None, [str(_PROJECT_ROOT), os.getenv("PYTHONPATH")]))
    variables = {**os.environ, "PYTHONPATH": search_path, **(environment or {})}
    # Without cached bytecode each start compiles every library, which no ordinary install does.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env=variables,
            cwd=folder,
            process_group=0,
        )
        sampler = _Sampler(process.pid, helpers, scratch, most_seconds, most_memory)
        sampler.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
        except BaseException:
            _kill_group(process.pid)
            process.wait()
            raise
        finally:
            sampler.finished.set()
            sampler.join()
        stdout.seek(0)
        stderr.seek(0)
        return Measurement(
            seconds=seconds,
            cpu_seconds=usage.ru_utime + usage.ru_stime,
            peak_memory=max(sampler.peak_memory, _high_water_mark(usage)),
            peak_scratch=sampler.peak_scratch,
            status=process.returncode,
            stdout=stdout.read(),
            stderr=stderr.read(),
            exceeded=sampler.exceeded,
        )
