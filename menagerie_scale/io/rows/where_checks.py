"""Conditions of --where that keep no row, or leave out none: a value may be mistyped."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.cells.ids import cell_texts
from menagerie_scale.io.columns import listed
from menagerie_scale.io.model import Partition, Source
from menagerie_scale.io.partitions import evenly
from menagerie_scale.io.rows.where import NUMBER, Condition, folders_match, split_condition
from menagerie_scale.io.table import WINDOW_ROWS, BadCell, ChunkReader, Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.runtime.tasks import task

_SMALL_ROWS = 1 << 20
_LISTED_SLICES = 16
_LISTED_VALUES = 1000


def require_kept_row(source: Source, runtime: Runtime) -> None:
    """For a source that is not read yet: refuse conditions that keep nothing, if it is small."""
    parts = source.partitions
    is_small = sum(part.rows for part in parts) <= _SMALL_ROWS and not any(p.inputs for p in parts)
    if source.conditions and is_small:
        batches = (batch for part in parts for batch in part.read(batch_rows=WINDOW_ROWS))
        if not any(len(batch.score) or any(batch.set_aside.values()) for batch in batches):
            raise nothing_kept(source, runtime)


def nothing_kept(source: Source, runtime: Runtime) -> InputError:
    """Return the error for conditions that no row meets, with some of their columns' values."""
    tables = evenly(source.tables, _LISTED_SLICES)
    slices = [part for table in tables for part in table.condition_slices()]
    values = _describe_columns(source.conditions, slices, runtime)
    return InputError(f"{source.name}: --where keeps no row. {values} Change the condition.")


def unmatched_values(
    tables: Sequence[Table], options: ReadOptions, runtime: Runtime
) -> Iterator[Finding]:
    """Doubt each value after `!=` that no row has, in any of the columns that are tested for it."""
    by_value: dict[str, list[str]] = {}
    for text in options.where:
        _, sign, value = split_condition(text)
        if sign == "!=":
            by_value.setdefault(value, []).append(text)
    # The folders that --where leaves unread come last, and so are read only as a last resort.
    tables = sorted(tables, key=lambda table: not folders_match(table, options))
    for texts in by_value.values():
        tests = []
        for text, table in product(texts, tables):
            with suppress(InputError):  # The column may be in only the key, or only the scores.
                tests.append((Condition.of(text, table, options.date_format), table))
        if tests and not _any_leaves_out(tests, runtime):
            text = tests[0][0].text
            # The first column is read too, since a hive key alone would give no rows.
            own = [p for c, t in tests if c.text == text for p in t.slices([c.column, 0])]
            message = (
                f"--where {text!r} leaves out no row, as none has that value. "
                f"{_describe_columns([text], own, runtime)} Correct the condition, or remove it."
            )
            yield Finding.of("unmatched_values", message)


def _any_leaves_out(tests: Sequence[tuple[Condition, Table]], runtime: Runtime) -> bool:
    """A value that occurs is usually met early, so ever more slices are read until it is."""
    if not all(condition.holds_for_folders(table) for condition, table in tests):
        return True
    tasks = (
        task(_leaves_out, *part.inputs, read=part.read, condition=condition)
        for condition, table in tests
        if isinstance(condition.column, int)
        for part in table.slices([condition.column])
    )
    count = 1
    while some := list(islice(tasks, count)):
        if any(runtime.compute("Finding values", some)):
            return True
        count *= 4
    return False


def _leaves_out(*inputs: Any, read: ChunkReader, condition: Condition) -> bool:
    with suppress(BadCell, InputError):  # If these rows are wanted, their reader will explain.
        chunks = read(*inputs, batch_rows=1 << 16)
        return not all(condition.holds(chunk.fields[0]).all() for chunk in chunks)
    return True


def _describe_columns(texts: Sequence[str], slices: list[Partition], runtime: Runtime) -> str:
    """Say what each condition's column holds. Those columns are the slices' first fields."""
    slices = evenly(slices, _LISTED_SLICES)
    tasks = [task(_distinct_cells, *part.inputs, read=part.read) for part in slices]
    by_slice = runtime.compute("Listing values", tasks)
    sentences = []
    for at, text in enumerate(texts):
        values = sorted({cell for columns in by_slice if columns for cell in columns[at]})
        if all(re.match(NUMBER, value) for value in values):
            values.sort(key=lambda value: float(value.replace(",", ".")))
        shown = listed(values)
        if len(values) > 12:
            shown = f"values from {values[0][:60]!r} to {values[-1][:60]!r}"
        sentences.append(f"The column of {text!r} holds {shown}.")
    return " ".join(sentences)


def _distinct_cells(*inputs: Any, read: ChunkReader) -> list[list[str]]:
    """For each field, the values in the first rows of a slice."""
    for chunk in read(*inputs, batch_rows=1 << 18):
        with chunk.located():
            distinct = [cell_texts(cells, "the column").unique() for cells in chunk.fields]
        return [evenly(sorted(cells.to_pylist()), _LISTED_VALUES) for cells in distinct]
    return []
