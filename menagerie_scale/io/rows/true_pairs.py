"""PyEER's identification files: `query template score`, and the true pairs in a second file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.io.arrow import from_numpy, from_strings, is_number, values_of
from menagerie_scale.io.columns import is_header_of_scores
from menagerie_scale.io.ids import clean_ids, first_linked
from menagerie_scale.io.model import Source
from menagerie_scale.io.rows.comparisons import comparisons
from menagerie_scale.io.rows.score_table import given_columns
from menagerie_scale.io.table import Chunk, Column, Table
from menagerie_scale.options import ReadOptions

_COLUMNS: dict[str, Column] = {"probe": 0, "reference": 1, "score": 2}


def _lists_pairs(table: Table) -> bool:
    return len(table.names) == 2 and not any(map(pa.types.is_floating, table.types))


def recognises(tables: Sequence[Table]) -> bool:
    scores = [table for table in tables if not _lists_pairs(table)]
    return 0 < len(scores) == len(tables) - 1 and all(
        len(table.names) == 3 and not table.has_header and is_number(table.types[2])
        for table in scores
    )


def _clean_pairs(chunk: Chunk) -> list[pa.Array]:
    return [clean_ids(ids, "the pair").cast(pa.string()) for ids in chunk.fields]


def _pairs(table: Table, options: ReadOptions) -> list[pa.Array]:
    # With no numbers below it, the first pair passes for a header.
    is_pair = table.has_header and not is_header_of_scores(table.names, options)
    first = [from_strings([name] if is_pair else []) for name in table.names]
    chunks = table.read_all([0, 1], _clean_pairs)
    return [pa.concat_arrays(side).dictionary_encode() for side in zip(first, *chunks, strict=True)]


def _subjects(side: str, samples: pa.Array, subjects: pa.Array, ids: pa.Array) -> pa.Array:
    """A sample that is in no pair is a subject of its own. Queries are numbered apart."""
    own = pc.replace_substring_regex(ids, "^(.)", r"query \1") if side == "probe" else ids
    return pc.coalesce(subjects.take(pc.index_in(ids, samples)), own)


def plan(tables: Sequence[Table], options: ReadOptions) -> list[Source]:
    pairs = next(filter(_lists_pairs, tables))
    scores = [table for table in tables if table is not pairs]
    columns = _COLUMNS | given_columns(scores[0], options)
    if options.subject_pattern is not None:
        layout = f", leaving the true pairs in {pairs.name} unread"
        return [comparisons([table], columns, options, layout=layout) for table in scores]
    queries, templates = _pairs(pairs, options)
    count = len(templates.dictionary)
    first = first_linked(
        count + len(queries.dictionary),
        values_of(templates.indices),
        values_of(queries.indices) + count,
    )
    subjects = templates.dictionary.take(from_numpy(first))
    known = {
        "reference": partial(_subjects, "reference", templates.dictionary, subjects[:count]),
        "probe": partial(_subjects, "probe", queries.dictionary, subjects[count:]),
    }
    layout = f", with subjects from the true pairs in {pairs.name}"
    sources = (
        comparisons([table], columns, options, layout=layout, subjects=known) for table in scores
    )
    return [replace(source, sample_ids="separate") for source in sources]
