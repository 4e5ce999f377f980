"""Two builders of Dask graphs."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias
from uuid import uuid4

from dask.delayed import Delayed, delayed

Task: TypeAlias = Delayed

_TREE_FAN_IN = 4


class Call:
    """Hides the arguments from Dask, which would search them for tasks and print them in logs."""

    def __init__(self, function: Callable[..., Any], keywords: dict[str, Any]) -> None:
        self.function, self.keywords = function, keywords

    def __call__(self, *inputs: Any) -> Any:
        return self.function(*inputs, **self.keywords)

    def __repr__(self) -> str:
        return self.function.__name__


def task(function: Callable[..., Any], /, *inputs: Task, **keywords: Any) -> Task:
    """Call a plain function with other tasks' results, then with constant keywords.

    The key is random, so two jobs on one cluster never share a result.
    """
    key = f"{function.__name__.strip('_')}-{uuid4().hex}"
    call = delayed(Call(function, keywords), name=f"call-{key}", traverse=False)
    result: Task = call(*inputs, dask_key_name=key)
    return result


def tree(merge: Callable[..., Any], parts: Sequence[Task]) -> Task:
    """Merge results a few at a time, in an order that their number alone decides."""
    while len(parts) > 1:
        groups = [parts[i : i + _TREE_FAN_IN] for i in range(0, len(parts), _TREE_FAN_IN)]
        parts = [task(merge, *group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]
