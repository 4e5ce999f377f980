"""The score table: one comparison a row, in columns that are named or that the user points out."""

from collections.abc import Sequence

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import is_list
from menagerie_scale.io.columns import describe_table, named_column, only_column, usual_columns
from menagerie_scale.io.model import Source
from menagerie_scale.io.rows.comparisons import SAMPLES, SIDES, comparisons, uniform_runs
from menagerie_scale.io.table import Column, Table
from menagerie_scale.options import ReadOptions, flag_name
from menagerie_scale.runtime.running import Runtime

REQUIRED = (*SIDES, "score")

_HOW_TO_GIVE_SUBJECTS = (
    "Per-subject analysis needs subject ids, and genuine/impostor labels cannot stand in for them. "
    "Add a column with each side's subject and name them with --probe and --reference or, if the "
    "subject is part of a file name, pick it out with --subject-pattern."
)
_HOW_TO_GIVE_ARRAYS = (
    "If each row is a sample's vector, give --format embeddings, with --subject and --metric. If "
    "each row is a probe's scores, give --format matrix. If it is one comparison, name the "
    "columns with --probe, --reference and --score."
)
_MOST_SCORE_COLUMNS = 4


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
    for part in (*REQUIRED, *SAMPLES, "attack"):
        if part in columns:
            continue
        found = usual_columns(table, part, columns.values())
        if not found and part in SIDES and (options.finds_subjects or options.label):
            sample = f"{part}_sample"
            found = [columns[sample]] if sample in columns else []
            found = found or usual_columns(table, sample, columns.values())
        if part in SAMPLES:
            found = [c for c in found if isinstance(c, str) or table.types[c] != pa.null()]
        if (column := only_column(table, found, part)) is not None:
            columns[part] = column
    if absent := [part for part in REQUIRED if part not in columns]:
        raise InputError(_missing_columns_message(table, columns, absent))
    return {part: columns[part] for part in REQUIRED} | columns


def recognises(tables: Sequence[Table], options: ReadOptions) -> bool:
    """Whether the three columns are named, by the user or the header."""
    return all(getattr(options, part) or usual_columns(tables[0], part) for part in REQUIRED)


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    return [
        comparisons(group, _columns(group[0], options), options) for group in uniform_runs(tables)
    ]


def _missing_columns_message(table: Table, columns: dict[str, Column], absent: list[str]) -> str:
    """Say what is missing, and offer the options that the values make likely."""
    taken = [columns.get(part) for part in (*REQUIRED, "label")]
    free = [at for at in range(len(table.names)) if at not in taken]
    scores = [at for at in free if pa.types.is_floating(table.types[at])]
    ids = [at for at in free if at not in scores]
    sides = [part for part in absent if part in SIDES]
    problem = f"{table.name}: cannot tell which column is the {' or the '.join(absent)}."
    sentences = [problem, describe_table(table)]
    if sides and (len(scores) > _MOST_SCORE_COLUMNS or any(map(is_list, table.types))):
        return " ".join([*sentences, _HOW_TO_GIVE_ARRAYS])
    if not scores and "score" in absent:
        scores = [at for at in ids if pa.types.is_integer(table.types[at])][-1:]
        ids = [at for at in ids if at not in scores]
    texts = [at for at in ids if not pa.types.is_integer(table.types[at])]
    ids = texts if len(texts) >= len(sides) > 0 else ids
    if len(ids) >= len(sides) and (scores or "score" not in absent):
        if len(sides) == 2 and columns.get("reference_sample") == ids[0]:
            ids[0], ids[1] = ids[1], ids[0]
        guess = dict(zip(sides, ids, strict=False))
        if "score" in absent:
            guess["score"] = scores[0]
        sentences.append(_suggestion(table, guess, scores))
    else:
        flags = ", ".join(flag_name(part) for part in absent)
        sentences.append(f"Add what is missing, or name the columns with {flags}.")
    if len(sides) == 2 and not _share_values(table, ids[:8]):
        sentences.append(_HOW_TO_GIVE_SUBJECTS)
    if not table.has_header and len(table.names) in (4, 5) and len(scores) < 2:
        sentences.append("If these are Bob's columns, give --format bob.")
    return " ".join(sentences)


def _suggestion(table: Table, guess: dict[str, int], scores: list[int]) -> str:
    typed = " ".join(f"{flag_name(part)} {column + 1}" for part, column in guess.items())
    other = f" (or --score {scores[1] + 1})" if "score" in guess and len(scores) > 1 else ""
    swap = ", or with the first two exchanged" if all(side in guess for side in SIDES) else ""
    return f"Say which is which, by name or number, as in: {typed}{other}{swap}."


def _share_values(table: Table, columns: list[int]) -> bool:
    """Whether two columns agree in some row, as subjects do in a genuine comparison."""
    if len(columns) < 2:
        return False
    return any(len(set(row)) < len(row) for row in zip(*table.peek(columns), strict=True))
