"""Files that were passed over for their names, but that seem to hold scores."""

import re
from collections.abc import Iterator, Sequence

from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import is_number
from menagerie_scale.io.columns import REQUIRED, has_usual_name
from menagerie_scale.io.files import File
from menagerie_scale.io.formats.detection import open_file
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location
from menagerie_scale.text import plural

_MOST_OPENED = 100
_JSON_BYTES = 1 << 20
_FEWEST_NUMBERS = 20
"""A JSON file with fewer may only describe the columns."""


def unread_scores(
    passed_over: Sequence[File], read: Sequence[Table], options: ReadOptions, scratch: Location
) -> Iterator[Finding]:
    """Look into the largest of each series of files whose names differ only by numbers."""
    series: dict[str, list[File]] = {}
    for file in sorted(passed_over, key=lambda file: -file.size):
        series.setdefault(re.sub(r"\d+", "", file.name), []).append(file)
    found = [
        file
        for files in list(series.values())[:_MOST_OPENED]
        if _holds_scores(files[0], read, options, scratch)
        for file in files
    ]
    if found:
        names = ", ".join(file.name for file in found[:3])
        remedy = "Name each as a further source, or move it away if its scores do not belong."
        if any(map(_is_json, found)):
            remedy += " JSON cannot be read: put a CSV file with its rows in its place."
        message = (
            f"{plural(len(found), 'file')} with scores would be passed over, since hidden files, "
            f"logs, JSON and the folders of audits are not read: {names}. {remedy}"
        )
        yield Finding.of("unread_files", message)


def _is_json(file: File) -> bool:
    return file.name.lower().endswith(".json")


def _holds_scores(
    file: File, read: Sequence[Table], options: ReadOptions, scratch: Location
) -> bool:
    try:
        if _is_json(file):
            return _json_holds_scores(file, read)
        table = open_file(file, options, scratch)
    except InputError:
        return False
    if table.layout is not None or _names_comparisons(table.names):
        return True
    return any(_has_columns_of(table, other) for other in read)


def _names_comparisons(names: Sequence[str]) -> bool:
    return all(any(has_usual_name(name, part) for name in names) for part in REQUIRED)


def _has_columns_of(table: Table, other: Table) -> bool:
    if table.has_header or other.has_header:
        return table.names == other.names
    return (
        table.kind == other.kind and table.types == other.types and any(map(is_number, table.types))
    )


def _json_holds_scores(file: File, read: Sequence[Table]) -> bool:
    text = file.start(_JSON_BYTES).decode(errors="replace")
    words = set(re.findall(r'"([^"\n]*)"', text))
    has_columns = any(table.has_header and words.issuperset(table.names) for table in read)
    numbers = re.findall(r"[:,\[]\s*-?\d", text)
    return len(numbers) >= _FEWEST_NUMBERS and (has_columns or _names_comparisons(list(words)))
