"""The scores that --trials joins to its key, read as rows whose "subjects" are the key's ids."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from menagerie_scale.errors import InputError
from menagerie_scale.io import layouts
from menagerie_scale.io.arrow import is_list
from menagerie_scale.io.cells.numbers import FloatType, Marker, float_rows, float_type
from menagerie_scale.io.columns import (
    FurtherOptions,
    describe_table,
    has_column,
    only_column,
    polarity_named_by,
)
from menagerie_scale.io.combining import combine
from menagerie_scale.io.model import SIDES, Batch, Origin, Source
from menagerie_scale.io.rows.comparisons import column_names, comparisons, uniform_runs
from menagerie_scale.io.rows.compound_ids import channel_column
from menagerie_scale.io.table import Chunk, Column, Table, converted
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.sources.pair_columns import PairColumns, Sides, plain_scores

_WHOLE_LABEL = "^.+$"


class Offer(NamedTuple):
    scores: Source
    label: str | None = None
    """The name of the scores' own labels in `Batch.extra`, if they have some."""
    sides: Sides | None = None
    """The columns of their ids, if they are in a table that has some."""
    has_channel: bool = False


def origins_of(tables: Sequence[Table]) -> list[Origin]:
    """Name the tables for the messages of a join, at the places that their partitions state."""
    return [Origin(tables[0].name, None)] * (1 + max(table.origin for table in tables))


def is_score_table(tables: Sequence[Table], options: ReadOptions) -> bool:
    """Whether a row is one comparison, and not a vector or a row of a matrix."""
    table = tables[0]
    names_score = options.score is not None and has_column(table, options.score)
    if names_score and table.layout is None and not any(map(is_list, table.types)):
        return True
    return layouts.layout_of(tables, options) in ("table", "bob")


def lacks_ids(tables: Sequence[Table], options: ReadOptions) -> bool:
    if plain_scores(tables[0]) is not None:
        return True
    only_score = ReadOptions(score=options.score)
    return is_score_table(tables, options) and PairColumns(tables[0], only_score).lacks_ids


def offer_without_ids(table: Table, options: ReadOptions) -> Offer:
    column, labels = plain_scores(table), []
    if column is None:
        found = PairColumns(table, ReadOptions(score=options.score))
        column = int(_score_column(found))
        labels = [] if found.true_labels is None else [found.true_labels]
    score_type = float_type([table], [column])
    as_batches = partial(converted, partial(_without_ids, score_type, options.missing_score))
    parts = [part.through(as_batches) for part in table.slices(labels, [column])]
    named = polarity_named_by(table.title(column))
    source = Source(parts, score_type, table.kind, origins_of([table]), named_polarity=named)
    return Offer(source, "label" if labels else None)


def _without_ids(score_type: FloatType, missing: Marker, chunk: Chunk) -> Batch:
    scores = float_rows(chunk.numbers, score_type, missing, 1).ravel()
    return Batch(scores, None, None, extra=dict(zip(["label"], chunk.fields, strict=False)))


def offer_of_arrays(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> Offer:
    # With a pattern, the labels of a matrix or of vectors become sample ids.
    labelled = replace(options, subject_pattern=_WHOLE_LABEL)
    source = combine(layouts.plan(tables, labelled, runtime), origins_of(tables))
    description = source.description.replace(f", subjects by '{_WHOLE_LABEL}'", "")
    partitions = [part.through(_by_samples) for part in source.partitions]
    return Offer(replace(source, partitions=partitions, description=description))


def _by_samples(batches: Iterator[Batch]) -> Iterator[Batch]:
    for batch in batches:
        yield batch._replace(probe=batch.probe_sample, reference=batch.reference_sample)


def offer_of_tables(
    tables: Sequence[Table], options: FurtherOptions, of_key: Sides, key_has_channel: bool
) -> Offer:
    sources, label = [], None
    for _, alike in groupby(tables, attrgetter("names", "types")):
        first, *others = alike
        found = PairColumns(first, options)
        score, sides = _score_column(found), found.sides(has_scores=True).following(of_key)
        channel = channel_column(first, sides.pair[0]) if key_has_channel else {}
        columns = {**dict(zip(SIDES, sides.pair, strict=True)), **channel, "score": score}
        if first is tables[0] and found.true_labels is not None:
            label = column_names(first)[found.true_labels]
            options = replace(options, further=(*options.further, label))
        description = f"{first.kind}: score = {first.title(score)}"
        description += "".join(f", where {condition}" for condition in options.where)
        runs = (comparisons(run, columns, options) for run in uniform_runs([first, *others]))
        sources += [replace(source, description=description) for source in runs]
    source = combine(sources, origins_of(tables))
    return Offer(source, label if label in source.further_columns else None, sides, bool(channel))


def _score_column(found: PairColumns) -> Column:
    table = found.table
    if (score := only_column(table, found.scores, "score")) is None:
        raise InputError(
            f"{table.name}: has no scores to join to the key. Name just the file of scores, or "
            f"their column with --score. {describe_table(table)}"
        )
    return score
