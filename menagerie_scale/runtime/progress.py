"""The progress bar, and the point at which a local task notices that its job has ended."""

import sys
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

_PATIENCE_SECONDS = 1.0
_thread = threading.local()


class Phase:
    """One computation's count of finished rows."""

    def __init__(self, name: str, rows: int) -> None:
        self.name, self.rows = name, rows
        self.rows_done = 0
        self.started = time.monotonic()
        self.ended = threading.Event()

    def adopt_thread(self) -> None:
        _thread.phase = self


def report_rows(rows: int) -> None:
    """Called by a task after each piece of work. On a cluster, finished tasks are counted."""
    phase: Phase | None = getattr(_thread, "phase", None)
    if phase is not None:
        if phase.ended.is_set():
            raise CancelledError
        phase.rows_done += rows


def read_ahead(batches: Generator[Any, None, None]) -> Generator[Any, None, None]:
    """In a local task: make each batch on a second thread, while the one before is in use."""
    with closing(batches), ThreadPoolExecutor(1, "menagerie", _thread.phase.adopt_thread) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def pause(seconds: float) -> None:
    """Sleep. A local task is cancelled as soon as its job ends."""
    phase: Phase | None = getattr(_thread, "phase", None)
    if phase is None:
        time.sleep(seconds)
    elif phase.ended.wait(seconds):
        raise CancelledError


def notify(message: str) -> None:
    """Tell of trouble that does not end the job. Even a quiet job does."""
    if sys.stderr is not None:
        sys.stderr.write(f"menagerie: {message}\n")


@contextmanager
def watched(name: str, rows: int, quiet: bool) -> Iterator[Phase]:
    phase = Phase(name, rows)
    painter = threading.Thread(target=_paint, args=(phase,), daemon=True)
    if not quiet and sys.stderr is not None and sys.stderr.isatty():
        painter.start()
    try:
        yield phase
    finally:
        phase.ended.set()
        if painter.is_alive():
            painter.join()


def _paint(phase: Phase) -> None:
    if phase.ended.wait(_PATIENCE_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = (phase.name, BarColumn(), TaskProgressColumn(), "{task.description}")
    with Progress(
        *columns,
        TimeRemainingColumn(),
        "left",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bars:
        bar = bars.add_task("", total=phase.rows or None)
        while not phase.ended.wait(0.2):
            rate = phase.rows_done / (time.monotonic() - phase.started)
            # Some readers only estimate their rows, so the bar stops short of full.
            done = min(phase.rows_done, 0.99 * phase.rows)
            note = f"{rate / 1e6:.2f}M rows/s" if rate else "starting (a first run compiles)"
            bars.update(bar, completed=done, description=note)
