"""An audit with pseudonyms for its ids, and without its paths."""

import os
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.analyses import parts
from menagerie_scale.io.arrow import from_strings
from menagerie_scale.io.provenance import Provenance
from menagerie_scale.options import SHAREABLE
from menagerie_scale.report.view import View
from menagerie_scale.results.audit import AuditResult
from menagerie_scale.results.pseudonyms.by_type import Namers, renamed
from menagerie_scale.results.pseudonyms.keys import Namer, namer, read_key
from menagerie_scale.results.pseudonyms.order import reordered_watch_list
from menagerie_scale.stats.figures import Figures

_IDS_AT_ONCE = 1 << 16


def pseudonymize(result: AuditResult, key: bytes | str | os.PathLike[str]) -> AuditResult:
    """`key` is a key file, or what `read_key` gave. Pseudonyms are not hashed again."""
    if result.provenance.pseudonymized:
        return result
    secret = key if isinstance(key, bytes) else read_key(key)
    namers = {kind: namer(secret, kind) for kind in ("subject", "sample")}
    figures = _renamed_figures(result.figures, namers)
    provenance = _without_paths(result.provenance)
    # Any other column of text might hold ids, so it is left out.
    known = {"subject_id", "animal", *(each.column for each in result.colourings().values())}
    schema = pa.schema(
        field
        for field in result.subjects.schema
        if field.name in known or pa.types.is_primitive(field.type)
    )
    columns = {name: result.subjects[name] for name in schema.names}
    # If the caller has let go of it too, each column is freed as soon as it has been reordered.
    del result
    columns["subject_id"] = _renamed_ids(columns["subject_id"], namers["subject"])
    order = pc.sort_indices(columns["subject_id"])
    for name in columns:
        columns[name] = columns[name].take(order)
    subjects = pa.table(columns, schema=schema)
    figures = replace(figures, watch_list=reordered_watch_list(figures.watch_list, subjects))
    return AuditResult(figures, subjects, provenance)


def _renamed_figures(real: Figures, namers: Namers) -> Figures:
    figures: Figures = renamed(replace(real, analyses={}), Figures, namers)
    analyses, findings = dict(real.analyses), list(figures.findings)
    for name, view in parts("view", View).items():
        if analyses[name] != view.absent():
            own = renamed(analyses[name], view.figures_type(), namers)
            analyses[name], more = view(own, figures).without_id_order()
            findings += more
    return replace(figures, analyses=analyses, findings=tuple(dict.fromkeys(findings)))


def _renamed_ids(ids: pa.ChunkedArray, pseudonym: Namer) -> pa.ChunkedArray:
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
    )
