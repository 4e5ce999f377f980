"""The audit folder: what is in it, and how it is read back."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from menagerie_scale.analyses import parts
from menagerie_scale.errors import InputError
from menagerie_scale.io.folders import MARK, Writer, check_writable, publish
from menagerie_scale.io.provenance import Provenance
from menagerie_scale.io.serial import from_plain, to_json, to_plain
from menagerie_scale.report.view import PLOT_FILES, AuditData, View
from menagerie_scale.runtime.location import Location
from menagerie_scale.stats.figures import Figures

FIGURES, SUBJECTS, REPORT, ZOO_PLOT = "audit.json", "subjects.parquet", "report.html", "zoo.png"
SUBJECTS_CSV = "subjects.csv"
FORMAT_VERSION = 1


def _ever_written() -> re.Pattern[str]:
    """Match the files of `save`, `plot`, `export` and `compare`, which a new audit outdates."""
    plots = [*PLOT_FILES, *(s for view in parts("view", View).values() for s in view.plot_files)]
    others = r"report\.html|subjects\.csv|comparison\.json"
    return re.compile(rf"{others}|({'|'.join(plots)})(-by-.+)?\.(png|pdf|svg)")


def document(result: AuditData) -> dict[str, Any]:
    """Return the contents of audit.json."""
    figures = to_plain(result.figures)
    analyses = figures.pop("analyses")
    header = {"format": MARK, "format_version": FORMAT_VERSION}
    return {**header, "provenance": to_plain(result.provenance), **figures, **analyses}


def plots_of(result: AuditData) -> Any:
    """Return the plots of the audit itself and of every analysis, as the methods of one object."""
    from menagerie_scale.report.plots.methods import Plots  # Matplotlib is slow to import.

    bases = (*reversed(parts("plots", Plots).values()), Plots)
    return type("Plots", bases, {"__doc__": Plots.__doc__})(result)


def check_destination(folder: Location, *, report: bool) -> None:
    """Refuse now what `save` would refuse after the work."""
    check_writable(folder, [FIGURES, SUBJECTS, *([REPORT, ZOO_PLOT] if report else [])])


def save(result: AuditData, folder: Location, *, report: bool) -> None:
    files: dict[str, Writer] = {SUBJECTS: partial(_write_subjects, result.subjects)}
    if report:
        from menagerie_scale.report.html import report_files

        files[REPORT], files[ZOO_PLOT] = report_files(result, plots_of(result))
    files[FIGURES] = lambda stream: stream.write(to_json(document(result)).encode())
    publish(folder, files, superseded=_ever_written())


def _write_subjects(subjects: pa.Table, stream: BinaryIO) -> None:
    # Means and ids neither repeat nor compress, and trying takes most of the default's time.
    repeating = [
        field.name
        for field in subjects.schema
        if not pa.types.is_floating(field.type) and field.name != "subject_id"
    ]
    # A column that admits no nulls is written a third faster.
    subjects = nullable_where(subjects, [column.null_count > 0 for column in subjects.columns])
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


def nullable_where(table: pa.Table, nullable: list[bool]) -> pa.Table:
    fields = map(pa.Field.with_nullable, table.schema, nullable)
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))


def audit_folder(path: str | os.PathLike[str]) -> Location:
    """A file of an audit stands for its folder."""
    location = Location.of(path)
    return location.parent if location.name in (FIGURES, SUBJECTS, REPORT) else location


def load_figures(folder: Location) -> tuple[Figures, Provenance]:
    with _reading(folder / FIGURES):
        stored = _read_document(folder / FIGURES)
        analyses = {
            name: from_plain(view.figures_type(), stored[name])
            if stored.get(name)
            else view.absent()
            for name, view in parts("view", View).items()
        }
        figures = replace(from_plain(Figures, stored), analyses=analyses)
        return figures, from_plain(Provenance, stored.get("provenance"))


@contextmanager
def open_subjects(folder: Location, expected: int) -> Iterator[pq.ParquetFile]:
    """Damage that shows while the block reads is explained too."""
    with _reading(folder / SUBJECTS), (folder / SUBJECTS).open() as stream:
        file = pq.ParquetFile(stream, page_checksum_verification=True)
        if (rows := file.metadata.num_rows) != expected:
            raise ValueError(f"it holds {rows:,} subjects, and {FIGURES} says {expected:,}")
        yield file


@contextmanager
def _reading(file: Location) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{file.parent}: there is no {file.name} here. "
            "Name a folder that `menagerie audit` wrote."
        ) from None
    except (OSError, TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{file}: cannot be read: {getattr(error, 'strerror', None) or error}. "
            "Restore the folder from a copy, or run the audit again."
        ) from None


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


# Apostrophes that are already there get one more, so that no two ids become one.
_FORMULA = r"^('*[=+\-@\t\r\n])"


def export_csv(subjects: pa.Table, file: Location) -> None:
    publish(file.parent, {file.name: partial(_write_csv, subjects)})


def _write_csv(subjects: pa.Table, stream: BinaryIO) -> None:
    columns = [_without_formulas(column) for column in subjects.columns]
    csv.write_csv(pa.Table.from_arrays(columns, subjects.column_names), stream)


def _without_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if pa.types.is_primitive(column.type):
        return column
    return pc.replace_substring_regex(column.cast(pa.large_string()), _FORMULA, r"'\1")
