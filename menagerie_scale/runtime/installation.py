"""Checks that run on a scheduler or a worker, which may lack this package.

So they are defined inside functions: Dask then sends their code, and not their names.
"""

import importlib
import pickle
from collections.abc import Callable, Sequence
from typing import Any

from menagerie_scale.version import __version__

Check = Callable[[], str | None]


def installation_check(pickles: Sequence[bytes]) -> Check:
    """Return a function that says what its process lacks to run tasks that hold these objects."""
    version = __version__

    def find_fault() -> str | None:
        try:
            found = importlib.import_module("menagerie_scale").__version__
            if found != version:
                return f"has menagerie-scale {found}, and this is {version}"
            importlib.import_module("menagerie_scale.api")
            for each in pickles:
                pickle.loads(each)
        except ModuleNotFoundError as error:
            return f"lacks the package {str(error.name).partition('.')[0]}"
        except Exception as error:  # A library of the wrong version can fail in any way.
            return f"cannot load what the job needs ({type(error).__name__}: {error})"
        return None

    return find_fault


def reporting_plugin(find_fault: Check, topic: str) -> Any:
    """Return a plugin by which each worker, present or future, logs its fault on the scheduler.

    A worker exits on a task that it cannot unpickle, so asking it later would be too late.
    """
    from distributed import WorkerPlugin

    class ReportFault(WorkerPlugin):
        async def setup(self, worker: Any) -> None:
            if fault := find_fault():
                await worker.scheduler.log_event(topic=topic, msg=f"{worker.address} {fault}")

    return ReportFault()
