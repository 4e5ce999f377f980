"""Replacing the ids in figures, which their types mark. Text that is not marked is withheld."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from menagerie_scale.results.pseudonyms.keys import Namer
from menagerie_scale.stats.finding import Finding, Template

WITHHELD = "(withheld)"

Namers = Mapping[str, Namer]
"""By kind of id: "subject" and "sample"."""

_hints = cache(get_type_hints)


def renamed(value: Any, hint: Any, namers: Namers) -> Any:
    if value is None:
        return None
    if get_origin(hint) in (Union, UnionType):
        kinds = [kind for kind in get_args(hint) if kind is not type(None)]
        hint = kinds[0] if len(kinds) == 1 else Any
    origin, arguments = get_origin(hint), get_args(hint)
    mark = arguments[-1] if origin is Annotated else ""
    if mark in namers:
        return namers[mark](str(value))
    if mark == "prose" or (origin is Literal and value in arguments):
        return value
    if isinstance(value, int | float):
        return value
    if isinstance(value, Finding):
        return _renamed_finding(value, namers)
    if is_dataclass(value) and not isinstance(value, type):
        hints = _hints(type(value), include_extras=True)
        changes = {
            f.name: renamed(getattr(value, f.name), hints[f.name], namers) for f in fields(value)
        }
        return replace(value, **changes)
    if isinstance(value, tuple):
        return _renamed_tuple(value, arguments if origin is tuple else (Any, ...), namers)
    if isinstance(value, dict):
        key_hint, item_hint = arguments if origin is dict else (Any, Any)
        items = {
            renamed(k, key_hint, namers): renamed(v, item_hint, namers) for k, v in value.items()
        }
        return {} if WITHHELD in items else items
    return WITHHELD


def _renamed_tuple(items: tuple[Any, ...], hints: Any, namers: Namers) -> tuple[Any, ...]:
    if hints[-1] is not ...:
        return tuple(renamed(item, hint, namers) for item, hint in zip(items, hints, strict=True))
    new = tuple(renamed(item, hints[0], namers) for item in items)
    # A plain list of ids is likely in their order, which says much about who they are.
    is_of_ids = get_origin(hints[0]) is Annotated and get_args(hints[0])[-1] in namers
    return tuple(sorted(new)) if is_of_ids else new


def _renamed_finding(finding: Finding, namers: Namers) -> Finding:
    if not finding.subject_ids:
        return finding
    if finding.template is None:
        message = f"A finding ({finding.kind}) names subjects. Read it in the audit with real ids."
        ids = tuple(sorted(map(namers["subject"], finding.subject_ids)))
        return Finding(finding.kind, message, finding.changes_answer, ids)
    template = renamed(finding.template, Template, namers)
    # The first few of many subjects are those whose real ids sort first.
    ids = () if template.more else tuple(sorted(template.ids))
    return Finding.naming(finding.kind, replace(template, ids=ids), finding.changes_answer)
