"""A list of errors as a summary, as JSON, and as a file."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, BinaryIO

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.formats.parquet import write_row_groups
from menagerie_scale.io.output.folders import check_writable, publish
from menagerie_scale.io.output.marks import ERRORS_MARK, is_error_list
from menagerie_scale.report.terminal import joined, passage, tabulated
from menagerie_scale.report.wording.numbers import threshold
from menagerie_scale.report.wording.table import Cell, Row, Table, identifier, score_cell
from menagerie_scale.results.errors.finding import ERRORS, ErrorList
from menagerie_scale.results.saving import FIGURES, csv_blocks
from menagerie_scale.runtime.location import Location

_SHOWN = 10
_TITLES = dict(zip(ERRORS, ("false matches", "false non-matches"), strict=True))


def check_destination(output: str, sources: Sequence[str]) -> Location:
    file = Location.of(output)
    if not file.name.lower().endswith((".csv", ".parquet")):
        raise InputError(f"{output}: name a file that ends in .csv or .parquet.")
    is_in_source = any(file.path.startswith(f"{Location.of(each).path}/") for each in sources)
    if is_in_source and not (file.parent / FIGURES).exists():
        raise InputError(
            f"{output}: is among the sources, where the next audit would read it as scores. Name "
            "another place, such as the audit's folder."
        )
    check_writable(file.parent, [file.name], is_error_list)
    return file


def write(errors: ErrorList, file: Location) -> None:
    def write_csv(stream: BinaryIO) -> None:
        header = pa.RecordBatch.from_pylist([], errors.schema)
        batches = (batch for table in errors.tables() for batch in table.to_batches())
        for block in csv_blocks(chain([header], batches)):
            stream.write(block)

    def write_parquet(stream: BinaryIO) -> None:
        tables = filter(len, errors.tables())
        write_row_groups(stream, errors.schema, tables, {b"format": ERRORS_MARK})

    writer = write_csv if file.name.lower().endswith(".csv") else write_parquet
    publish(file.parent, {file.name: writer}, is_replaceable=is_error_list)


def document(errors: ErrorList) -> dict[str, Any]:
    return {
        "format": ERRORS_MARK,
        "format_version": 1,
        "subject_id": errors.subject_id,
        "threshold": errors.figures.system_threshold.threshold,
        "false_matches": errors.counts["false_match"],
        "false_non_matches": errors.counts["false_non_match"],
        "worst": [row for error in ERRORS for row in _worst(errors, error)],
    }


def _worst(errors: ErrorList, error: str) -> list[dict[str, Any]]:
    rows = (row for table in errors.tables([error]) for row in table[:_SHOWN].to_pylist())
    return list(islice(rows, _SHOWN))


def styled_summary(errors: ErrorList, file: Location | None) -> str:
    title = "Errors" if errors.subject_id is None else f"Errors of subject {errors.subject_id}"
    counts = [f"{_TITLES[error]}: {count:,}" for error, count in errors.counts.items()]
    at = threshold(errors.figures.system_threshold.threshold, errors.figures)
    text = f"At the threshold {at}, as in the audit. {'; '.join(counts).capitalize()}."
    if file is not None:
        text += f" All are in {file}"
    elif max(errors.counts.values()) > _SHOWN:
        text += " -o FILE writes them all, as .csv or .parquet."
    tables = [tabulated(_table(errors, error)) for error in ERRORS]
    return joined([passage(title, [text]), *tables])


def _table(errors: ErrorList, error: str) -> Table:
    def cell(row: dict[str, Any], name: str) -> Cell | None:
        return identifier(row[name]) if name in row else None

    is_of_two = error == "false_match"
    rows: list[Row] = [
        {
            "Score": score_cell(row["score"], errors.figures),
            "Probe" if is_of_two else "Subject": cell(row, "probe_subject_id"),
            "Reference": cell(row, "reference_subject_id") if is_of_two else None,
            "Probe sample": cell(row, "probe_sample_id"),
            "Reference sample": cell(row, "reference_sample_id"),
        }
        for row in _worst(errors, error)
    ]
    return Table(f"The worst {_TITLES[error]}", rows)
