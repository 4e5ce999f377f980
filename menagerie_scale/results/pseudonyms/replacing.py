"""An audit that can leave the building: ids become keyed hashes, and paths go."""

import os
import re
from dataclasses import fields, is_dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.checks.finding import Finding
from menagerie_scale.io.arrow import from_strings
from menagerie_scale.io.provenance import Provenance
from menagerie_scale.results.audit import AuditResult
from menagerie_scale.results.pseudonyms.keys import Namer, namer, read_key
from menagerie_scale.results.pseudonyms.leads import reordered_leads
from menagerie_scale.results.pseudonyms.order import reordered_finding, reordered_watch_list

__all__ = ["pseudonymize", "read_key"]

_IDS_AT_ONCE = 1 << 16
_ID_FIELD = re.compile(r"(?:.*_)?(subject|sample)_ids?")
_HARMLESS_TEXT = {"format", "sample_ids", "metric", "polarity", "statistic", "by", "require"}
"""Options whose text can hold neither a path nor an id."""


def pseudonymize(result: AuditResult, key: bytes | str | os.PathLike[str]) -> AuditResult:
    """`key` is a key file, or what `read_key` gave. Pseudonyms are not hashed again."""
    if result.provenance.pseudonymized:
        return result
    secret = key if isinstance(key, bytes) else read_key(key)
    namers = {kind: namer(secret, kind) for kind in ("subject", "sample")}
    figures, provenance = _renamed(result.figures, namers), _without_paths(result.provenance)
    schema, columns = result.subjects.schema, result.subjects.columns
    # If the caller has let go of it too, each column is freed as soon as it has been reordered.
    del result
    place = schema.names.index("subject_id")
    columns[place] = _renamed_ids(columns[place], namers["subject"])
    order = pc.sort_indices(columns[place])
    for place in range(len(columns)):
        columns[place] = columns[place].take(order)
    subjects = pa.Table.from_arrays(columns, schema=schema)
    figures = replace(figures, watch_list=reordered_watch_list(figures.watch_list, subjects))
    return AuditResult(reordered_leads(figures), subjects, provenance)


def _renamed_ids(ids: pa.ChunkedArray, pseudonym: Namer) -> pa.ChunkedArray:
    parts = (ids.slice(at, _IDS_AT_ONCE).to_pylist() for at in range(0, len(ids), _IDS_AT_ONCE))
    return pa.chunked_array(from_strings([*map(pseudonym, part)]).cast(ids.type) for part in parts)


def _renamed(value: Any, namers: dict[str, Namer]) -> Any:
    """Ids are known by the names of their fields, wherever those are."""
    if isinstance(value, Finding):
        return _renamed_finding(value, namers["subject"])
    if isinstance(value, dict):
        return {key: _renamed(item, namers) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_renamed(item, namers) for item in value)
    if not is_dataclass(value) or isinstance(value, type):
        return value
    changes = {}
    for field in fields(value):
        item = getattr(value, field.name)
        if not (match := _ID_FIELD.fullmatch(field.name)) or item is None:
            changes[field.name] = _renamed(item, namers)
        elif isinstance(item, str):
            changes[field.name] = namers[match[1]](item)
        else:
            changes[field.name] = tuple(sorted(map(namers[match[1]], item)))
    return replace(value, **changes)


def _renamed_finding(finding: Finding, pseudonym: Namer) -> Finding:
    if not finding.subject_ids:
        return finding
    longest_first = sorted(finding.subject_ids, key=len, reverse=True)
    quoted = re.compile(f"'({'|'.join(map(re.escape, longest_first))})'")
    message = quoted.sub(lambda match: f"'{pseudonym(match[1])}'", finding.message)
    ids = tuple(map(pseudonym, finding.subject_ids))
    return reordered_finding(replace(finding, message=message, subject_ids=ids))


def _without_paths(provenance: Provenance) -> Provenance:
    return replace(
        provenance,
        options={
            name: value
            for name, value in provenance.options.items()
            if name in _HARMLESS_TEXT or isinstance(value, int | float)
        },
        sources=tuple(
            replace(source, name=f"source {number}")
            for number, source in enumerate(provenance.sources, 1)
        ),
        read_as="Ids are replaced by pseudonyms, and the names of files and columns are withheld.",
        pseudonymized=True,
    )
