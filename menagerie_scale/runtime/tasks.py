"""Builders of Dask graphs."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias
from uuid import uuid4

from dask.delayed import Delayed, delayed

from menagerie_scale.runtime.outages import retry, store_timeout

Task: TypeAlias = Delayed

_TREE_FAN_IN = 4


class Call:
    """Hides the arguments from Dask, which would search them for tasks and print them in logs."""

    def __init__(self, function: Callable[..., Any], keywords: dict[str, Any]) -> None:
        self.function, self.keywords = function, keywords
        self.store_timeout = store_timeout()  # The client's setting holds on every worker.

    def __call__(self, *inputs: Any) -> Any:
        return retry(lambda: self.function(*inputs, **self.keywords), self.store_timeout)

    def __repr__(self) -> str:
        return self.function.__name__


def task(function: Callable[..., Any], /, *inputs: Task, **keywords: Any) -> Task:
    """Call a plain function with other tasks' results, then with constant keywords."""
    return named_task(function.__name__.strip("_"), function, *inputs, **keywords)


def named_task(name: str, function: Callable[..., Any], /, *inputs: Task, **keywords: Any) -> Task:
    # The key is random, so two jobs on one cluster never share a result.
    key = f"{name}-{uuid4().hex}"
    call = delayed(Call(function, keywords), name=f"call-{key}", traverse=False)
    result: Task = call(*inputs, dask_key_name=key)
    return result


def constant(value: object) -> Task:
    """Put a large value in the graph once, however many tasks take it."""
    return task(_constant, value=value)


def _constant(value: object) -> object:
    return value


def tree(combine: Callable[[Sequence[Task]], Task], parts: Sequence[Task]) -> Task:
    """Combine tasks a few at a time, in an order that their number alone decides."""
    while len(parts) > 1:
        groups = [parts[i : i + _TREE_FAN_IN] for i in range(0, len(parts), _TREE_FAN_IN)]
        parts = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]
