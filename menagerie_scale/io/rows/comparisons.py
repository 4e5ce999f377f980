"""The plan to read tables with one comparison a row, once the part of each column is known."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.cells.ids import subjects_in
from menagerie_scale.io.cells.numbers import float_type
from menagerie_scale.io.columns import (
    FurtherOptions,
    further_columns,
    instance_columns,
    polarity_named_by,
)
from menagerie_scale.io.model import SAMPLES, SIDES, Partition, ScoreTable, Source
from menagerie_scale.io.partitions import sampled_slices, slices_of
from menagerie_scale.io.rows.checking import INSTANCES, Rules, SubjectLookup, checked_batches
from menagerie_scale.io.rows.where import Condition
from menagerie_scale.io.table import Column, Table, outer_columns, spanning
from menagerie_scale.options import ReadOptions


def _extras(table: Table, used: Collection[Column]) -> dict[str, Column]:
    """The other columns, by the names that find them in an option, or else by their numbers."""
    extras: dict[str, Column] = {key: key for key in table.keys if key not in table.names}
    names = Counter(table.names)
    for at in outer_columns(len(table.names)):
        name = table.names[at]
        is_usable = table.has_header and name and names[name] == 1 and not name.isdecimal()
        extras[name if is_usable else str(at + 1)] = at
    return {name: column for name, column in extras.items() if column not in used}


def column_names(table: Table) -> dict[Column, str]:
    return {column: name for name, column in _extras(table, ()).items()}


def uniform_runs(tables: Sequence[Table]) -> list[list[Table]]:
    """Group the neighbouring tables that have the same origin, container and column types."""
    runs = groupby(tables, lambda table: (table.origin, table.kind, table.types))
    return [list(run) for _, run in runs]


def names_samples_apart(columns: Mapping[str, Column]) -> bool:
    """Whether a side has a column for its sample, so that its own column must hold subjects."""
    return any(columns.get(f"{side}_sample", columns[side]) != columns[side] for side in SIDES)


def comparisons(
    tables: Sequence[Table],
    columns: Mapping[str, Column],
    options: ReadOptions,
    *,
    layout: str = "",
    marks_attacks: bool = False,
    subjects: Mapping[str, SubjectLookup] | None = None,
) -> Source:
    """Plan to read tables that have the same names and types, given the column for each part.

    With `marks_attacks`, the probe subject "attack" or "attack/..." is a presentation attack.
    """
    table, pattern = tables[0], options.subject_pattern
    subjects = subjects or {}
    are_listed = options.lists_subjects and not names_samples_apart(columns)
    if options.instance is not None:
        instances = instance_columns(table, options.instance)
        columns = {**columns, **dict(zip(INSTANCES, instances, strict=True))}
    where = [Condition.of(text, table, options.date_format) for text in options.where]
    fields = dict(columns)
    score = fields.pop("score")
    if isinstance(score, str):
        raise InputError(f"{table.name}: the score is a folder's key. Store it as a column.")
    titles = {part: table.describe_column(column) for part, column in fields.items()}
    if pattern is not None:
        subjects = {s: partial(subjects_in, pattern=pattern, title=titles[s]) for s in SIDES}
    id_types = _id_types(table, fields, finds_subjects=are_listed or bool(subjects))
    score_type = float_type(tables, [score])
    # Tasks carry these options, and have no use for a key or a list, which may be a large frame.
    lean = replace(options, trials=None, exclude=None)
    rules = Rules(lean, titles, score_type, marks_attacks, subjects, score, where, are_listed)
    id_ranges = (
        one.integer_range(column) if isinstance(column, int) else None
        for one in tables
        for column in (fields["probe"], fields["reference"])
    )
    are_renamed = subjects or are_listed or options.instance or "channel" in fields
    read = [*fields.values(), *(each.column for each in where if each.column != score)]
    others = _extras(table, [score])
    wanted = options.further if isinstance(options, FurtherOptions) else ()
    further = {given: names for given in wanted if (names := further_columns(others, given))}
    carried = {name: others[name] for names in further.values() for name in names}
    slices = slices_of(tables, [*read, *carried.values()], [score])
    checking = partial(checked_batches, replace(rules, extra=tuple(carried)))
    return Source(
        [part.through(checking) for part in slices],
        score_type,
        f"{table.kind}{layout}: {_describe(table, columns, rules)}",
        has_probe_samples="probe_sample" in id_types,
        has_reference_samples="reference_sample" in id_types,
        id_types=id_types,
        id_bounds=None if are_renamed else spanning(id_ranges),
        conditions=options.where,
        further_columns=further,
        tables=_score_tables(tables, columns, read, rules),
        named_polarity=polarity_named_by(table.title(score)),
    )


def _id_types(
    table: Table, fields: Mapping[str, Column], finds_subjects: bool
) -> dict[str, pa.DataType]:
    """An id that is looked up, joined to another or filled in becomes text."""
    types = {part: table.id_type(fields[part]) for part in (*SIDES, *SAMPLES) if part in fields}
    if finds_subjects:
        types = {f"{side}_sample": types[side] for side in SIDES} | types
    texts = set(SIDES) if finds_subjects or INSTANCES[0] in fields else set()
    if "channel" in fields:
        texts.add("probe_sample" if "probe_sample" in types else "probe")
    if "assigned" in fields or "return_code" in fields:
        texts.update(["reference", "reference_sample"])
    return {part: pa.string() if part in texts else kind for part, kind in types.items()}


def _describe(table: Table, columns: Mapping[str, Column], rules: Rules) -> str:
    options = rules.options
    clauses = [f"{part.replace('_', ' ')} = {table.title(at)}" for part, at in columns.items()]
    if options.subject_pattern:
        clauses.append(f"subjects by '{options.subject_pattern}'")
    if rules.are_listed:
        clauses.append(f"subjects from {options.samples.name}")
    if options.where:
        clauses.append(f"where {' and '.join(options.where)}")
    return ", ".join(clauses)


def _score_tables(
    tables: Sequence[Table], columns: Mapping[str, Column], read: Sequence[Column], rules: Rules
) -> list[ScoreTable]:
    """`read` are the fields that the rules check, in order."""
    first = tables[0]
    names, extras = column_names(first), _extras(first, columns.values())
    types = {n: pa.string() if isinstance(c, str) else first.types[c] for n, c in extras.items()}

    def plan(table: Table, extra: Sequence[str], rows: int | None) -> list[Partition]:
        fields = [*read, *(extras[name] for name in extra)]
        if rows is None:
            slices = table.slices(fields, [rules.score])
        else:
            slices = sampled_slices(table, fields, [rules.score], rows)
        checking = partial(checked_batches, replace(rules, extra=tuple(extra)))
        return [replace(part.through(checking), name=table.name) for part in slices]

    return [
        ScoreTable(
            table.is_computed,
            (table.origin, table.kind, table.names, table.types),
            [names.get(columns[side], side) for side in SIDES],
            types,
            # The scores are read too, since hive keys alone would not say how many rows there are.
            partial(table.slices, [each.column for each in rules.where], [rules.score]),
            partial(plan, table),
        )
        for table in tables
    ]
