"""The audit folder: what is in it, and how it is read back."""

import json
import os
import re
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from menagerie_scale.errors import InputError
from menagerie_scale.figures import Figures
from menagerie_scale.folder import MARK, Writer, check_writable, publish
from menagerie_scale.result import FORMAT_VERSION, AuditResult, Provenance
from menagerie_scale.serial import from_plain, to_json
from menagerie_scale.storage import Location

FIGURES, SUBJECTS, REPORT, ZOO_PLOT = "audit.json", "subjects.parquet", "report.html", "zoo.png"
SUBJECTS_CSV = "subjects.csv"
_EVER_WRITTEN = re.compile(
    r"report\.html|subjects\.csv|"
    r"(zoo|distributions|det|concentration|cmc|open-set|group-rates|fmr-matrix)(-\d+)?"
    r"\.(png|pdf|svg)"
)
"""By `save`, `plot` and `export`. All of them would be stale beside a new audit."""


def check_destination(folder: Location, *, report: bool) -> None:
    """Refuse now what `save` would refuse after the work."""
    check_writable(folder, [FIGURES, SUBJECTS, *([REPORT, ZOO_PLOT] if report else [])])


def save(result: AuditResult, folder: Location, *, report: bool) -> None:
    files: dict[str, Writer] = {SUBJECTS: partial(_write_subjects, result.subjects)}
    if report:
        from menagerie_scale.report import report_files

        files[REPORT], files[ZOO_PLOT] = report_files(result)
    files[FIGURES] = lambda stream: stream.write(to_json(result.to_dict()).encode())
    publish(folder, files, superseded=_EVER_WRITTEN)


def _write_subjects(subjects: pa.Table, stream: BinaryIO) -> None:
    # Means and ids neither repeat nor compress, and trying takes most of the default's time.
    repeating = [
        field.name
        for field in subjects.schema
        if not pa.types.is_floating(field.type) and field.name != "subject_id"
    ]
    with pq.ParquetWriter(
        stream,
        subjects.schema,
        use_dictionary=repeating,
        compression="none",
        write_statistics=["subject_id"],
        write_page_checksum=True,
    ) as writer:
        writer.write_table(subjects)
        # Kept out of the schema, so that a table written again by its user is not taken for ours.
        writer.add_key_value_metadata({"format": MARK})


def audit_folder(path: str | os.PathLike[str]) -> Location:
    """A file of an audit stands for its folder."""
    location = Location.of(path)
    return location.parent if location.name in (FIGURES, SUBJECTS, REPORT) else location


def load(folder: str | os.PathLike[str]) -> AuditResult:
    """Read the audit that `menagerie audit` or `AuditResult.save` wrote."""
    location = audit_folder(folder)
    file = location / FIGURES
    try:
        document = _read_document(file)
        figures = from_plain(Figures, document)
        provenance = from_plain(Provenance, document.get("provenance"))
        file = location / SUBJECTS
        subjects = _read_subjects(file, figures.counts.subjects)
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{location}: there is no {file.name} here. Name a folder that `menagerie audit` wrote."
        ) from None
    except (OSError, TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{file}: cannot be read: {getattr(error, 'strerror', None) or error}. "
            "Restore the folder from a copy, or run the audit again."
        ) from None
    return AuditResult(figures, subjects, provenance)


def _read_document(file: Location) -> dict[str, Any]:
    document = json.loads(file.fs.cat_file(file.path))
    if not isinstance(document, dict) or not isinstance(document.get("format_version"), int):
        raise ValueError("it has no format_version, so menagerie did not write it")
    if (version := document["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"{file}: written in format {version}, and this release reads formats up to "
            f"{FORMAT_VERSION}. Upgrade menagerie-scale."
        )
    return document


def _read_subjects(file: Location, expected: int) -> pa.Table:
    with file.open() as stream:
        table = pq.ParquetFile(stream, page_checksum_verification=True).read()
    if len(table) != expected:
        raise ValueError(f"it holds {len(table):,} subjects, and {FIGURES} says {expected:,}")
    return table.replace_schema_metadata(None)
