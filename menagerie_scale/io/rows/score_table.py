"""The score table: one comparison a row, in columns that are named or that the user points out."""

from collections.abc import Sequence

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import is_list
from menagerie_scale.io.columns import (
    REQUIRED,
    describe_table,
    named_column,
    only_column,
    usual_columns,
)
from menagerie_scale.io.model import SAMPLES, SIDES, Source
from menagerie_scale.io.rows.comparisons import comparisons, uniform_runs
from menagerie_scale.io.rows.compound_ids import channel_column
from menagerie_scale.io.table import Column, Table
from menagerie_scale.options import ReadOptions, flag_name
from menagerie_scale.runtime.running import Runtime

_HOW_TO_GIVE_LISTS = (
    "If it is a list of ids, give it to --probe-ids, --exclude or, for `identify`, --enrolled."
)
_HOW_TO_GIVE_ARRAYS = (
    "If each row is a sample's vector, give --format embeddings, with --subject and --metric. If "
    "each row is a probe's scores, give --format matrix. If it is one comparison, name the "
    "columns with --probe, --reference and --score."
)
_HOW_TO_GIVE_SUBJECTS = (
    "Per-subject analysis needs subject ids, and genuine/impostor labels cannot stand in for them. "
    "Add a column for each side, or give --trials the list of pairs, in the order of the scores."
)
MOST_SCORE_COLUMNS = 4


class UnknownColumns(InputError):
    problem: str
    """The message without its remedy, for a caller that can find a better one."""


def given_columns(table: Table, options: ReadOptions) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for part in (*REQUIRED, *SAMPLES, "label"):
        if (given := getattr(options, part)) is None:
            continue
        column = named_column(table, part, given)
        for other in REQUIRED:
            if columns.get(other) == column and part != f"{other}_sample":
                raise InputError(
                    f"{table.name}: {flag_name(other)} and {flag_name(part)} both name "
                    f"{table.title(column)}. Give each its own column. {describe_table(table)}"
                )
        columns[part] = column
    return columns


def _columns(table: Table, options: ReadOptions) -> dict[str, Column]:
    columns = given_columns(table, options)
    for part in (*REQUIRED, *SAMPLES, "attack", "assigned", "return_code"):
        if part in columns:
            continue
        found = usual_columns(table, part, columns.values())
        if not found and part in SIDES and (options.finds_subjects or options.label):
            sample = f"{part}_sample"
            found = [columns.pop(sample)] if sample in columns else []
            found = found or usual_columns(table, sample, columns.values())
        if part in SAMPLES:
            found = [c for c in found if isinstance(c, str) or table.types[c] != pa.null()]
        if (column := only_column(table, found, part)) is not None:
            columns[part] = column
    if absent := [part for part in REQUIRED if part not in columns]:
        if absent == ["probe"] and "assigned" in columns:
            raise InputError(
                f"{table.name}: is a log of NIST's 1:N driver, whose ids do not say who is who. "
                "Give --subject-pattern, or --samples with the subject of each search and template."
            )
        raise _unknown_columns(table, absent)
    columns |= channel_column(table, columns.get("probe_sample", columns["probe"]))
    return {part: columns[part] for part in REQUIRED} | columns


def recognises(tables: Sequence[Table], options: ReadOptions) -> bool:
    """Whether the three columns are named, by the user or the header."""
    return all(getattr(options, part) or usual_columns(tables[0], part) for part in REQUIRED)


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    return [
        comparisons(group, _columns(group[0], options), options) for group in uniform_runs(tables)
    ]


def _unknown_columns(table: Table, absent: list[str]) -> UnknownColumns:
    problem = f"{table.name}: cannot tell which column is the {' or the '.join(absent)}."
    problem += f" {describe_table(table)}"
    floats = sum(map(pa.types.is_floating, table.types))
    remedy = f"Add what is missing, or name the columns with {', '.join(map(flag_name, absent))}."
    if absent != ["score"] and (floats > MOST_SCORE_COLUMNS or any(map(is_list, table.types))):
        remedy = _HOW_TO_GIVE_ARRAYS
    elif list(table.types) == [pa.string()]:
        remedy = _HOW_TO_GIVE_LISTS
    elif absent[:2] == list(SIDES) and len(table.names) < 3:
        remedy = _HOW_TO_GIVE_SUBJECTS
    error = UnknownColumns(f"{problem} {remedy}")
    error.problem = problem
    return error
