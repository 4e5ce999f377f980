"""The audit folder: what is in it, and how it is read back."""

import io
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from menagerie_scale.analyses import ANALYSES, parts
from menagerie_scale.analyses.views import view_type, views_of, with_absent
from menagerie_scale.errors import InputError
from menagerie_scale.io.output.folders import Writer, check_writable, publish
from menagerie_scale.io.output.marks import FORMATS, MARK, has_true_seal, is_export, is_ours
from menagerie_scale.io.output.provenance import Provenance
from menagerie_scale.io.output.serial import from_plain, to_json, to_plain
from menagerie_scale.report.view import PLOT_FILES, AuditData
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import naming_outages
from menagerie_scale.stats.figures import Figures

FIGURES, SUBJECTS, REPORT, ZOO_PLOT = "audit.json", "subjects.parquet", "report.html", "zoo.png"
SUBJECTS_CSV, COMPARISON = "subjects.csv", "comparison.json"
FORMAT_VERSION = 1
_PLOT_KINDS = ("png", "pdf", "svg")
_CSV_ROWS = 1 << 13


def document(result: AuditData) -> dict[str, Any]:
    """Return the contents of audit.json."""
    figures = to_plain(result.figures)
    analyses = figures.pop("analyses") | {"min_cllr": result.min_cllr}
    header = {"format": MARK, "format_version": FORMAT_VERSION}
    return {**header, "provenance": to_plain(result.provenance), **figures, **analyses}


def plots_of(result: AuditData) -> Any:
    """Return the plots of the audit itself and of every analysis, as the methods of one object."""
    from menagerie_scale.report.plots.methods import Plots  # Matplotlib is slow to import.

    bases = (*reversed(parts("plots", Plots).values()), Plots)
    return type("Plots", bases, {"__doc__": Plots.__doc__})(result)


def audit_files(report: bool) -> list[str]:
    return [FIGURES, SUBJECTS, REPORT, ZOO_PLOT] if report else [FIGURES, SUBJECTS]


def check_destination(folder: Location, *, report: bool) -> None:
    """Refuse now what `save` would refuse after the work."""
    check_writable(folder, audit_files(report), is_replaceable)
    refuse_other_results(folder, replaceable=[FIGURES, COMPARISON])


def refuse_other_results(folder: Location, replaceable: Collection[str]) -> None:
    """Every kind of result has a report.html, so a folder holds only one kind."""
    for name in FORMATS:
        if name not in replaceable and is_ours(folder / name):
            held = "an audit" if name == FIGURES else name
            raise InputError(
                f"{folder}: it holds {held}, whose {REPORT} would be replaced. "
                "Name another folder with -o."
            )


def save(result: AuditData, folder: Location, *, report: bool) -> None:
    refuse_other_results(folder, replaceable=[FIGURES, COMPARISON])
    files: dict[str, Writer] = {SUBJECTS: partial(write_subjects, result.subjects)}
    if report:
        from menagerie_scale.report.html import report_files

        files[REPORT], files[ZOO_PLOT] = report_files(result, plots_of(result))
    files[FIGURES] = lambda stream: stream.write(to_json(document(result)).encode())
    publish(folder, files, _is_outdated, is_replaceable)


def is_replaceable(file: Location) -> bool:
    """A report that stands beside no result's JSON file is someone's copy."""
    is_stray = file.name == REPORT and not any((file.parent / name).exists() for name in FORMATS)
    return is_ours(file) and not is_stray


def _is_outdated(file: Location) -> bool:
    """Whether the product wrote the file for the audit, or comparison, that is being replaced."""
    folder, (stem, _, kind) = file.parent, file.name.rpartition(".")
    if file.name in (REPORT, COMPARISON):
        return is_replaceable(file)
    is_plot = kind in _PLOT_KINDS and is_ours(file)
    if not (is_plot or file.name == SUBJECTS_CSV) or not (folder / FIGURES).exists():
        return False
    if has_true_seal(file):
        return True
    try:
        figures, _ = load_figures(folder)
        if is_plot:
            return stem in _plot_stems(figures)
        with open_subjects(folder, figures.counts.subjects) as subjects:
            return _is_export_of(file, subjects.iter_batches(_CSV_ROWS))
    except InputError:
        return False


def _plot_stems(figures: Figures) -> list[str]:
    """The first release sealed no figure, so there the name alone tells a copy."""
    return [
        *PLOT_FILES,
        *(stem for view in views_of(figures).values() for stem in view.plot_stems()),
    ]


def save_plots(result: AuditData, folder: Location, files: Mapping[str, Writer]) -> None:
    own = (result.figures, result.provenance)
    if is_ours(folder / FIGURES) and to_plain(load_figures(folder)) != to_plain(own):
        raise InputError(
            f"{folder}: it holds another audit, for whose figures these would be taken. "
            "Name another folder with -o."
        )
    publish(folder, files)


def write_subjects(subjects: pa.Table, stream: BinaryIO) -> None:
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
    with reading(folder / FIGURES):
        stored = read_document(folder / FIGURES, FORMAT_VERSION)
        analyses = {
            name: from_plain(view_type(name).figures_type(), stored[name])
            for name in ANALYSES
            if stored.get(name)
        }
        figures = replace(from_plain(Figures, stored), analyses=with_absent(analyses))
        return figures, from_plain(Provenance, stored.get("provenance"))


@contextmanager
def open_subjects(folder: Location, expected: int) -> Iterator[pq.ParquetFile]:
    """Damage that shows while the block reads is explained too."""
    with reading(folder / SUBJECTS), (folder / SUBJECTS).open() as stream:
        file = pq.ParquetFile(stream, page_checksum_verification=True)
        if (rows := file.metadata.num_rows) != expected:
            raise ValueError(f"it holds {rows:,} subjects, and {FIGURES} says {expected:,}")
        yield file


@contextmanager
def reading(file: Location) -> Iterator[None]:
    """Explain a file of a result that is missing or damaged."""
    is_of_audit = file.name in (FIGURES, SUBJECTS)
    try:
        with naming_outages(file):
            yield
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        writer = "`menagerie audit`" if is_of_audit else "the command"
        raise InputError(
            f"{file.parent}: there is no {file.name} here. Name a folder that {writer} wrote."
        ) from None
    except (OSError, TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{file}: cannot be read: {getattr(error, 'strerror', None) or error}. "
            f"Restore the folder from a copy, or run the {'audit' if is_of_audit else 'command'} "
            "again."
        ) from None


def read_document(file: Location, latest_version: int) -> dict[str, Any]:
    document = json.loads(file.fs.cat_file(file.path))
    if not isinstance(document, dict) or not isinstance(document.get("format_version"), int):
        raise ValueError("it has no format_version, so menagerie did not write it")
    if (version := document["format_version"]) > latest_version:
        raise InputError(
            f"{file}: written in format {version}, and this release reads formats up to "
            f"{latest_version}. Upgrade menagerie-scale."
        )
    return document


# Apostrophes that are already there get one more, so that no two ids become one.
_FORMULA = r"^('*[=+\-@\t\r\n])"


def export_csv(subjects: pa.Table, file: Location) -> None:
    """Replace only an earlier export. An audit's own may have been edited, if it differs."""
    batches = subjects.to_batches(_CSV_ROWS)

    def is_earlier_export(old: Location) -> bool:
        if old.name == SUBJECTS_CSV and (old.parent / FIGURES).exists():
            return _is_export_of(old, batches)
        return is_export(old)

    def write(stream: BinaryIO) -> None:
        for block in csv_blocks(batches):
            stream.write(block)

    publish(file.parent, {file.name: write}, is_replaceable=is_earlier_export)


def _is_export_of(file: Location, subjects: Iterable[pa.RecordBatch]) -> bool:
    if not is_export(file):
        return False
    with file.open() as stream:
        is_same = all(stream.read(len(block)) == block for block in csv_blocks(subjects))
        return is_same and not stream.read(1)


def csv_blocks(subjects: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    for number, batch in enumerate(subjects):
        table = pa.table(list(map(_without_formulas, batch.columns)), batch.schema.names)
        csv.write_csv(table, block := io.BytesIO(), csv.WriteOptions(include_header=number == 0))
        yield block.getvalue()


def _without_formulas(column: pa.Array) -> pa.Array:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if pa.types.is_primitive(column.type):
        return column
    return pc.replace_substring_regex(column.cast(pa.large_string()), _FORMULA, r"'\1")
