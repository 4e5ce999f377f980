"""PyEER's identification files: `query template score`, and the true pairs in a second file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import from_numpy, from_strings, is_number, values_of
from menagerie_scale.io.cells.ids import APART, clean_ids, first_linked
from menagerie_scale.io.cells.spelling import as_subjects, whole_numbers
from menagerie_scale.io.columns import is_header_of_scores
from menagerie_scale.io.model import SIDES, Source
from menagerie_scale.io.rows.checking import SubjectLookup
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
    return [whole_numbers(clean_ids(ids, "the pair")).cast(pa.string()) for ids in chunk.fields]


def _pairs(table: Table, options: ReadOptions) -> list[pa.Array]:
    # With no numbers below it, the first pair passes for a header.
    is_pair = table.has_header and not is_header_of_scores(table.names, options)
    names = (from_strings([name] if is_pair else []) for name in table.names)
    first = [as_subjects(name, loose=False) for name in names]
    chunks = table.read_all([0, 1], _clean_pairs)
    return [pa.concat_arrays(side) for side in zip(first, *chunks, strict=True)]


def _sample_ids(ids: pa.Array, prefix: str) -> pa.Array:
    return pc.utf8_replace_slice(whole_numbers(ids).cast(pa.string()), 0, 0, prefix)


def _subjects(samples: pa.Array, subjects: pa.Array, prefix: str, ids: pa.Array) -> pa.Array:
    """A sample that is in no pair is a subject of its own."""
    ids = _sample_ids(ids, prefix)
    return pc.coalesce(subjects.take(pc.index_in(ids, samples)), ids)


def _linked(queries: pa.Array, templates: pa.Array, are_shared: bool) -> dict[str, SubjectLookup]:
    """The pairs link the samples into subjects, each called after their first template."""
    prefix = "" if are_shared else APART
    samples = pa.concat_arrays([templates, _sample_ids(queries, prefix)]).dictionary_encode()
    first = first_linked(len(samples.dictionary), *np.split(values_of(samples.indices), 2))
    find = partial(_subjects, samples.dictionary, samples.dictionary.take(from_numpy(first)))
    return {"probe": partial(find, prefix), "reference": partial(find, "")}


def _share_ids(
    queries: pa.Array,
    templates: pa.Array,
    pairs: Table,
    scores: Table,
    columns: dict[str, Column],
    options: ReadOptions,
) -> bool:
    """Whether an id is the same sample as a query and as a template."""
    if options.sample_ids != "auto":
        return options.sample_ids == "shared"
    probes, references = scores.peek([columns[side] for side in SIDES])
    if not pc.is_in(queries, templates).true_count and set(probes).isdisjoint(references):
        return False
    # No sample is its own true pair, so an id beside itself stands for two samples.
    if pc.equal(queries, templates).true_count:
        return False
    if not pc.all(pc.ascii_is_decimal(queries)).as_py():
        return True
    if any(probe == reference for probe, reference in zip(probes, references, strict=True)):
        return False
    raise InputError(
        f"{pairs.name}: the same numbers stand for queries and for templates. Give --sample-ids "
        "shared if a number is one sample on both sides, or --sample-ids separate if the two "
        "sides are numbered apart."
    )


def plan(tables: Sequence[Table], options: ReadOptions) -> list[Source]:
    pairs = next(filter(_lists_pairs, tables))
    scores = [table for table in tables if table is not pairs]
    columns = _COLUMNS | given_columns(scores[0], options)
    if options.subject_pattern is not None or options.lists_subjects:
        layout = f", leaving the true pairs in {pairs.name} unread"
        return [comparisons([table], columns, options, layout=layout) for table in scores]
    queries, templates = _pairs(pairs, options)
    are_shared = _share_ids(queries, templates, pairs, scores[0], columns, options)
    known = _linked(queries, templates, are_shared)
    layout = f", with subjects from the true pairs in {pairs.name}"
    sources = (
        comparisons([table], columns, options, layout=layout, subjects=known) for table in scores
    )
    return [
        replace(source, sample_ids="shared" if are_shared else "separate") for source in sources
    ]
