"""The score table, and what `menagerie import` writes: Parquet parts of it, and a manifest."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from posixpath import basename
from typing import Any

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io import layouts
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.io.combining import common_type
from menagerie_scale.io.files import MANIFEST, File, reading
from menagerie_scale.io.formats.parquet import ParquetTable
from menagerie_scale.io.model import Batch, Origin, Source
from menagerie_scale.io.output.folders import PART_NAME
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import retried
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.version import __version__

FORMAT = "menagerie-scale dataset"
FORMAT_VERSION = 1
PART_MARK = b"menagerie_scale.dataset"
"""A key in the footer of each part, which shows that it needs a manifest."""

_AGAIN = "Import the scores again, or copy the whole folder again."


@dataclass(frozen=True)
class Part:
    name: str
    bytes: int
    rows: int
    set_aside: dict[str, int]


@dataclass(frozen=True, eq=False)
class Manifest:
    polarity: str
    symmetric: bool
    symmetry_is_claimed: bool
    sample_ids: str
    read_as: str
    sources: list[dict[str, Any]]
    parts: list[Part]
    named_polarity: str = "auto"

    def to_json(self) -> bytes:
        head = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
        return json.dumps(head | asdict(self), indent=1).encode()


def is_manifest(location: Location) -> bool:
    return _content(location) is not None


@retried
def _content(location: Location) -> dict[str, Any] | None:
    """Return None unless the file is one of our manifests. Other programs use the name too."""
    with reading(str(location)):
        if not location.is_file():
            return None
        text = location.fs.cat_file(location.path)
    try:
        content = json.loads(text)
    except ValueError:
        return None
    return content if isinstance(content, dict) and content.get("format") == FORMAT else None


def _manifest(folder: Location) -> Manifest | None:
    location = folder / MANIFEST
    if (content := _content(location)) is None:
        return None
    try:
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{location}: the dataset has format version {content['format_version']}, and this "
                f"release reads up to {FORMAT_VERSION}. Upgrade menagerie-scale."
            )
        values = {name: content[name] for name in content.keys() & Manifest.__dataclass_fields__}
        values["parts"] = [Part(**part) for part in content["parts"]]
        manifest = Manifest(**values)
    except (KeyError, TypeError) as error:
        raise InputError(f"{location}: the manifest is damaged ({error}). {_AGAIN}") from None
    has_polarity = manifest.polarity in ("auto", "similarity", "distance")
    if not has_polarity or manifest.sample_ids not in ("auto", "shared", "separate"):
        raise InputError(f"{location}: the manifest is damaged. {_AGAIN}")
    return manifest


def _require_whole(folder: Location, manifest: Manifest, files: Sequence[File]) -> None:
    sizes = {file.location.name: file.size for file in files}
    if strays := sizes.keys() - {part.name for part in manifest.parts}:
        stray = folder / min(strays)
        raise InputError(f"{stray}: is no part of the dataset around it. Move it elsewhere.")
    for part in manifest.parts:
        location = folder / part.name
        if part.name not in sizes and not location.is_file():
            raise InputError(f"{location}: the dataset has lost this part. {_AGAIN}")
        if sizes.get(part.name, part.bytes) != part.bytes:
            raise InputError(
                f"{location}: has {sizes[part.name]:,} bytes, and was written with {part.bytes:,}. "
                f"{_AGAIN}"
            )


def manifests_of(files: Sequence[File], origins: list[Origin]) -> dict[str, Manifest]:
    """Return the manifest of each file that is part of a dataset, by the file's name."""
    folders: dict[Location, list[File]] = {}
    for file in files:
        folders.setdefault(file.location.parent, []).append(file)
    manifests: dict[str, Manifest] = {}
    for folder, members in folders.items():
        has_parts = any(PART_NAME.fullmatch(file.location.name) for file in members)
        if has_parts and (manifest := _manifest(folder)):
            _require_whole(folder, manifest, members)
            manifests |= {file.name: manifest for file in members}
    # A dataset that was written inside its source's folder would count each score twice.
    loose = {file.origin: file for file in files if file.name not in manifests}
    for file in files:
        if file.origin in loose and file.name in manifests:
            raise InputError(
                f"{origins[file.origin].name}: holds both the dataset {file.location.parent} and "
                f"other files, such as {loose[file.origin].name}, from which it may have been "
                "imported. Name the dataset or the files, or each by itself."
            )
    return manifests


def refuse_orphan(table: Table) -> None:
    """Without its manifest, nothing shows that a dataset is whole, or what its scores mean."""
    is_marked = isinstance(table, ParquetTable) and PART_MARK in table.footer_keys
    if is_marked and PART_NAME.fullmatch(basename(table.name)):
        raise InputError(
            f"{table.name}: belongs to an imported dataset whose {MANIFEST} is missing or "
            f"damaged. {_AGAIN}"
        )


def plan(
    tables: Sequence[Table], manifest: Manifest, options: ReadOptions, runtime: Runtime
) -> list[Source]:
    """Plan to read some or all of a dataset's parts, with what the import knew of them."""
    names = {basename(table.name) for table in tables}
    parts = [part for part in manifest.parts if part.name in names]
    is_whole = len(parts) == len(manifest.parts)
    share = "" if is_whole else f" ({len(parts)} of its {len(manifest.parts)} parts)"
    set_aside = sum((Counter(part.set_aside) for part in parts), Counter[str]())
    return [
        replace(
            source,
            description=f"imported dataset{share}, from {manifest.read_as}",
            polarity=manifest.polarity,
            named_polarity=manifest.named_polarity,
            symmetric=manifest.symmetric,
            symmetry_is_claimed=manifest.symmetry_is_claimed,
            sample_ids=manifest.sample_ids,
            set_aside={} if at else dict(set_aside),
        )
        for at, source in enumerate(
            layouts.plan(tables, replace(options, format="parquet"), runtime)
        )
    ]


BATCH_ROWS = 1 << 17
ID_COLUMNS = {
    "probe_subject_id": "probe",
    "reference_subject_id": "reference",
    "probe_sample_id": "probe_sample",
    "reference_sample_id": "reference_sample",
}
"""The field of `Batch` that fills each."""


def table_schema(source: Source) -> pa.Schema:
    """The columns. Both sides' ids get one type, so that a query can compare them."""

    def id_fields(names: list[str]) -> list[tuple[str, pa.DataType]]:
        types = [source.id_types.get(ID_COLUMNS[name], pa.string()) for name in names]
        return [(name, common_type(types)) for name in names]

    fields = [
        *id_fields(["probe_subject_id", "reference_subject_id"]),
        ("score", pa.from_numpy_dtype(source.score_type)),
        *id_fields([f"{name}_id" for name in source.sample_fields]),
    ]
    return pa.schema(pa.field(name, kind, nullable=False) for name, kind in fields)


def as_records(batch: Batch, schema: pa.Schema) -> pa.RecordBatch:
    columns = []
    for field in schema:
        if field.name == "score":
            columns.append(from_numpy(batch.score))
            continue
        ids = getattr(batch, ID_COLUMNS[field.name])
        if pa.types.is_dictionary(field.type):
            ids = ids.dictionary_encode()
        columns.append(ids.cast(field.type))
    return pa.RecordBatch.from_arrays(columns, schema=schema)
