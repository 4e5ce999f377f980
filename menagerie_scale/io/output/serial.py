"""Dataclasses as strict JSON and back, driven by their type hints."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

_hints = cache(get_type_hints)


def to_plain(value: Any) -> Any:
    """Only dicts, lists, text, finite numbers, booleans and None."""
    if type(value) in (int, str, bool, NoneType):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if is_dataclass(value):
        stored = [field.name for field in fields(value) if field.metadata.get("stored", True)]
        return {name: to_plain(getattr(value, name)) for name in stored}
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return to_plain(value.tolist()) if hasattr(value, "tolist") else value


def to_json(value: Any) -> str:
    return json.dumps(to_plain(value), indent=2, allow_nan=False) + "\n"


def from_plain(kind: type[T], value: Any) -> T:
    """Keys that are missing take their defaults, and unknown ones are ignored.

    Raises TypeError where the value has another shape.
    """
    return cast(T, _build(kind, value))


def _build(hint: Any, value: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        kinds = [kind for kind in arguments if kind is not NoneType]
        return value if value is None or len(kinds) > 1 else _build(kinds[0], value)
    if isinstance(hint, type) and is_dataclass(hint):
        hints, given = _hints(hint), _checked(dict, value)
        names = [field.name for field in fields(hint) if field.name in given]
        return hint(**{name: _build(hints[name], given[name]) for name in names})
    if origin is tuple:
        items = _checked(list, value)
        each = [arguments[0]] * len(items) if arguments[-1] is ... else arguments
        return tuple(_build(kind, item) for kind, item in zip(each, items, strict=True))
    if origin in (dict, Mapping):
        return {key: _build(arguments[1], item) for key, item in _checked(dict, value).items()}
    if hint is float:
        return math.nan if value is None else _checked(int | float, value)
    return _checked(hint, value) if hint in (int, str, bool) else value


def _checked(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {getattr(kind, '__name__', 'a number')}, found {value!r:.40}")
    return value
