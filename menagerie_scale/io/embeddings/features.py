"""Which columns of a table are the vector, and which say whose it is."""

import re
from collections import Counter
from typing import NamedTuple

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import is_binary, is_list, is_number
from menagerie_scale.io.columns import (
    describe_table,
    has_usual_name,
    listed,
    named_column,
    only_column,
    simplified,
    usual_columns,
)
from menagerie_scale.io.rows.score_table import UnknownColumns
from menagerie_scale.io.table import Column, Table
from menagerie_scale.options import ReadOptions

_NOT_FEATURES = re.compile(
    r"(session|rep|repetition|trial|attempt|take|time|timestamp|date|row|frame|)(id|index|no|number)?"
    r"|indexlevel0|unnamed0"
)


class Columns(NamedTuple):
    vector: list[int]
    subject: Column | None
    sample: Column | None
    mask: int | None
    notes: list[str]


def holds_vectors(kind: pa.DataType, metric: str | None) -> bool:
    return is_list(kind) or (metric == "hamming" and is_binary(kind))


def vector_columns(table: Table, options: ReadOptions, has_id_list: bool) -> Columns:
    sample: Column | None = next(iter(usual_columns(table, "sample")), None)
    if options.probe_sample is not None:
        sample = named_column(table, "probe_sample", options.probe_sample)
    if options.subject is not None:
        subject: Column | None = named_column(table, "subject", options.subject)
    elif options.label is not None:
        subject = named_column(table, "label", options.label)
    else:
        subject = only_column(table, usual_columns(table, "subject", [sample]), "subject")
    if subject is None and options.finds_subjects:
        subject, sample = sample, None
    if subject is None and not table.has_header and table.types.count(pa.string()) == 1:
        subject = table.types.index(pa.string())
    if subject is None and not has_id_list:
        problem = f"{table.name}: cannot tell whose each vector is."
        error = UnknownColumns(
            f"{problem} Name the column with --subject, or give one id a line with --probe-ids "
            "FILE (--reference-ids for a gallery). If samples are named, give --samples FILE or "
            f"--subject-pattern. {describe_table(table)}"
        )
        error.problem = problem
        raise error
    sample = None if sample == subject else sample
    whole = [at for at, kind in enumerate(table.types) if holds_vectors(kind, options.metric)]
    mask = next((at for at in whole if has_usual_name(table.names[at], "mask")), None)
    free = [at for at in range(len(table.names)) if at not in (subject, sample, mask)]
    if options.features is not None:
        vector = _named_features(table, options.features)
    elif whole := [at for at in whole if at in free]:
        vector = [at for at in whole if has_usual_name(table.names[at], "vector")] or whole
        only_column(table, vector, "features")  # It refuses several.
    else:
        vector = _likely_features(table, free)
    has_lists = any(is_list(table.types[at]) for at in vector)
    if not vector or subject in vector or (len(vector) > 1 and has_lists):
        raise InputError(
            f"{table.name}: --features must name one column of lists, or columns of numbers, and "
            f"not the subject. {describe_table(table)}"
        )
    unused = [
        table.title(at)
        for at in sorted(set(free) - set(vector))
        if table.names[at] or table.types[at] != pa.null()
    ]
    notes = [] if subject is None else [f"subject = {table.title(subject)}"]
    if unused and len(vector) > 1:
        notes.append(f"leaving out {listed(unused)}")
    mask = mask if options.metric == "hamming" else None
    return Columns(vector, subject, sample, mask, notes)


def _named_features(table: Table, given: str) -> list[int]:
    columns: list[Column] = []
    for name in map(str.strip, given.split(",")):
        if span := re.fullmatch(r"(\d+)-(\d+)", name):
            first, last = (int(named_column(table, "features", end)) for end in span.groups())
            columns += range(min(first, last), max(first, last) + 1)
        else:
            columns.append(named_column(table, "features", name))
    return [column for column in dict.fromkeys(columns) if isinstance(column, int)]


def _likely_features(table: Table, free: list[int]) -> list[int]:
    """Where most columns are numbered, as in f0, f1 and so on, the others are not features."""
    names, types = table.names, table.types
    if table.has_header:
        free = [
            at
            for at in free
            if not _NOT_FEATURES.fullmatch(simplified(names[at]))
            and not has_usual_name(names[at], "subject")
        ]
    stems = {at: stem for at in free if (stem := re.sub(r"\d+", "0", names[at])).endswith("0")}
    sizes = Counter(stems.values())
    numbered = [at for at, stem in stems.items() if sizes[stem] > 1]
    numeric = [at for at in free if is_number(types[at]) or types[at] == pa.bool_()]
    if len(numeric) < 2:
        raise InputError(
            f"{table.name}: has too few columns of numbers. Name the vector's with --features. "
            f"{describe_table(table)}"
        )
    whole = [at for at in numeric if pa.types.is_integer(types[at])]
    if not table.has_header and len(numeric) > 2 * len(whole) and _lie_at_edges(whole, numeric):
        first, *_, last = (at + 1 for at in numeric if at not in whole)
        raise InputError(
            f"{table.name}: column {whole[0] + 1} holds whole numbers beside fractions, so it may "
            f"be a label or a row number. Give --features {first}-{last} to leave it out, or "
            f"--features {numeric[0] + 1}-{numeric[-1] + 1} to keep it."
        )
    return numbered if len(numbered) > len(numeric) / 2 else numeric


def _lie_at_edges(some: list[int], columns: list[int]) -> bool:
    others = set(columns) - set(some)
    first, last = min(others), max(others)
    return bool(some) and not any(first < at < last for at in some)
