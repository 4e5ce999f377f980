"""An audit with pseudonyms for its ids, and without its paths.

The ids in figures are marked by their types, and text that is not marked is withheld. Wherever the
order of the real ids decided something, that of the pseudonyms decides again: ids are often
consecutive numbers, so knowing who sorts first is close to knowing who they are.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from itertools import groupby
from operator import attrgetter
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.analyses.views import views_of
from menagerie_scale.findings import DOUBTS, QUOTING_NOTES, Finding, Template
from menagerie_scale.io.arrow import from_strings
from menagerie_scale.io.output.provenance import Provenance
from menagerie_scale.options import SHAREABLE
from menagerie_scale.report.subject_columns import as_numpy
from menagerie_scale.results.audit import AuditResult
from menagerie_scale.results.keys import Namer, namer, read_key
from menagerie_scale.stats.arrays import PERCENTILE_DECIMALS
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.watch_list import WatchedSubject, WatchList

Namers = Mapping[str, Namer]
"""By kind of id: "subject" and "sample"."""

WITHHELD = "(withheld)"

_IDS_AT_ONCE = 1 << 12
_hints = cache(get_type_hints)


def pseudonymize(
    result: AuditResult, key: bytes | str | os.PathLike[str], *, overwrite: bool = False
) -> AuditResult:
    """`key` is a key file, or what `read_key` gave. Pseudonyms are not hashed again.

    With `overwrite`, the new table takes the memory of the old, which leaves `result` unusable.
    """
    if result.provenance.pseudonymized:
        return result
    secret = key if isinstance(key, bytes) else read_key(key)
    figures = renamed_figures(result.figures, secret)
    provenance = _without_paths(result.provenance)
    # Any other column of text might hold ids, so it is left out.
    known = {"subject_id", "animal", *(each.column for each in result.colourings().values())}
    schema = pa.schema(
        field
        for field in result.subjects.schema
        if field.name in known or pa.types.is_primitive(field.type)
    )
    columns = {name: result.subjects[name] for name in schema.names}
    del result  # This frees the real ids too, if the caller has let go of it.
    columns["subject_id"] = renamed_ids(columns["subject_id"], namer(secret, "subject"))
    order = pc.sort_indices(columns["subject_id"])
    for names in _sharing_memory(columns):
        moved = [columns[name].take(order) for name in names]
        for name, column in zip(names, moved, strict=True):
            columns[name] = _written_over(columns[name], column) if overwrite else column
    subjects = pa.table(columns, schema=schema)
    figures = replace(figures, watch_list=_reordered_watch_list(figures.watch_list, subjects))
    return AuditResult(figures, subjects, provenance)


def _values_buffer(column: pa.ChunkedArray) -> pa.Buffer | None:
    """Return the memory of a column of numbers, if it is in one piece that can be written."""
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if not is_number or column.num_chunks != 1 or column.chunk(0).offset:
        return None
    buffer = column.chunk(0).buffers()[1]
    return buffer if buffer.is_mutable else None


def _sharing_memory(columns: Mapping[str, pa.ChunkedArray]) -> list[list[str]]:
    """Group the names, since pooled roles, for one, have the very same columns."""
    names = defaultdict(list)
    for name, column in columns.items():
        buffer = _values_buffer(column)
        names[name if buffer is None else buffer.address].append(name)
    return list(names.values())


def _written_over(old: pa.ChunkedArray, new: pa.ChunkedArray) -> pa.ChunkedArray:
    """Many columns are parts of one allocation, which no copy of a single one would free."""
    if (buffer := _values_buffer(old)) is None:
        return new
    validity, values = new.chunk(0).buffers()
    size = len(new) * new.type.byte_width
    np.frombuffer(buffer, np.uint8, size)[:] = np.frombuffer(values, np.uint8, size)
    return pa.chunked_array([pa.Array.from_buffers(new.type, len(new), [validity, buffer])])


def _namers(key: bytes) -> Namers:
    return {kind: namer(key, kind) for kind in ("subject", "sample")}


def renamed_result(real: Any, key: bytes) -> Any:
    """Return another command's result with pseudonyms for its ids, and without its paths."""
    hidden = renamed(real, type(real), _namers(key))
    return replace(hidden, provenance=_without_paths(real.provenance))


def renamed_figures(real: Figures, key: bytes) -> Figures:
    namers = _namers(key)
    figures: Figures = renamed(replace(real, analyses={}), Figures, namers)
    analyses, findings = dict(real.analyses), list(figures.findings)
    for name, view in views_of(real).items():
        own = renamed(view.own, view.figures_type(), namers)
        analyses[name], more = type(view)(own, figures).without_id_order()
        findings += more
    return replace(figures, analyses=analyses, findings=tuple(dict.fromkeys(findings)))


def renamed_ids(ids: pa.ChunkedArray, pseudonym: Namer) -> pa.ChunkedArray:
    parts = (ids.slice(at, _IDS_AT_ONCE).to_pylist() for at in range(0, len(ids), _IDS_AT_ONCE))
    return pa.chunked_array(from_strings([*map(pseudonym, part)]).cast(ids.type) for part in parts)


def _without_paths(provenance: Provenance) -> Provenance:
    return replace(
        provenance,
        options={
            name: value
            for name, value in provenance.options.items()
            if name in SHAREABLE or isinstance(value, int | float)
        },
        sources=tuple(
            replace(source, name=f"source {number}")
            for number, source in enumerate(provenance.sources, 1)
        ),
        read_as="Ids are replaced by pseudonyms, and the names of files and columns are withheld.",
        pseudonymized=True,
        working_directory=None,
        stamp=None,
    )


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
    is_fixed_word = origin is Literal and value in arguments
    if mark == "prose" or is_fixed_word or isinstance(value, int | float):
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
        plain = (DOUBTS | QUOTING_NOTES).get(finding.kind)
        return finding if plain is None else Finding(finding.kind, plain, finding.changes_answer)
    if finding.template is None:
        message = f"A finding ({finding.kind}) names subjects. Read it in the audit with real ids."
        ids = tuple(sorted(map(namers["subject"], finding.subject_ids)))
        return Finding(finding.kind, message, finding.changes_answer, ids)
    template = renamed(finding.template, Template, namers)
    # The first few of many subjects are those whose real ids sort first.
    ids = () if template.more else tuple(sorted(template.ids))
    return Finding.naming(finding.kind, replace(template, ids=ids), finding.changes_answer)


def _reordered_watch_list(watched: WatchList, subjects: pa.Table) -> WatchList:
    return WatchList(
        goats=_chosen_again(watched.goats, subjects, "genuine", "goat"),
        lambs=_chosen_again(watched.lambs, subjects, "as_reference", "lamb"),
        wolves=_chosen_again(watched.wolves, subjects, "as_probe", "wolf"),
    )


def _chosen_again(
    listed: tuple[WatchedSubject, ...], subjects: pa.Table, role: str, animal: str
) -> tuple[WatchedSubject, ...]:
    """Each run of equals is refilled from the table, which holds those left off the list too."""
    errors, failures, percentiles = (
        as_numpy(subjects[f"{role}_{name}"]) for name in ("errors", "failures", "mean_percentile")
    )
    percentiles = percentiles.round(PERCENTILE_DECIMALS)
    chosen = []
    for (count, percentile), equals in groupby(listed, attrgetter("standing")):
        if percentile is None:
            tied = np.isnan(percentiles) & (failures == count)
        else:
            tied = (percentiles == percentile) & (errors == count)
        for entry, place in zip(equals, np.flatnonzero(tied), strict=False):
            (row,) = subjects.slice(place, 1).to_pylist()
            own = {name: row[f"{role}_{name}"] for name in ("failures", "mean", "mean_percentile")}
            own |= {"named": row[animal], "scores": row[f"{role}_count"]}
            chosen.append(replace(entry, subject_id=row["subject_id"], **own))
    return tuple(chosen)
