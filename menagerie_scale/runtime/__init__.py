"""Where Dask graphs run: the scheduler, the memory budget, scratch space and progress."""

from menagerie_scale.runtime.budget import Budget
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.running import Runtime, open_runtime
from menagerie_scale.runtime.tasks import Task, task, tree

__all__ = ["Budget", "Runtime", "Task", "open_runtime", "report_rows", "task", "tree"]
