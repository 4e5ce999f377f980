"""PyEER's identification files: `query template score`, and the true pairs in a second file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded, from_numpy, from_strings, is_number, values_of
from menagerie_scale.io.cells.ids import clean_ids, first_linked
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
    return [pa.concat_arrays(side).dictionary_encode() for side in zip(first, *chunks, strict=True)]


def _subjects(side: str, samples: pa.Array, subjects: pa.Array, ids: pa.Array) -> pa.Array:
    """A sample that is in no pair is a subject of its own. Queries are numbered apart."""
    ids = whole_numbers(ids).cast(pa.string())
    own = pc.replace_substring_regex(ids, "^(.)", r"query \1") if side == "probe" else ids
    return pc.coalesce(subjects.take(pc.index_in(ids, samples)), own)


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
    on_both_sides = queries.dictionary.filter(pc.is_in(queries.dictionary, templates.dictionary))
    probes, references = scores.peek([columns[side] for side in SIDES])
    if not on_both_sides and set(probes).isdisjoint(references):
        return False
    # No sample is its own true pair, so an id beside itself stands for two samples.
    if pc.equal(decoded(queries), decoded(templates)).true_count:
        return False
    if not pc.all(pc.ascii_is_decimal(queries.dictionary)).as_py():
        return True
    if any(probe == reference for probe, reference in zip(probes, references, strict=True)):
        return False
    raise InputError(
        f"{pairs.name}: the same numbers stand for queries and for templates. Give --sample-ids "
        "shared if a number is one sample on both sides, or --sample-ids separate if the two "
        "sides are numbered apart."
    )


def _linked_as_one_set(queries: pa.Array, templates: pa.Array) -> dict[str, SubjectLookup]:
    samples = pa.concat_arrays([decoded(templates), decoded(queries)]).dictionary_encode()
    left, right = np.split(values_of(samples.indices), 2)
    first = first_linked(len(samples.dictionary), left, right)
    subjects = samples.dictionary.take(from_numpy(first))
    return dict.fromkeys(SIDES, partial(_subjects, "reference", samples.dictionary, subjects))


def _linked_apart(queries: pa.Array, templates: pa.Array) -> dict[str, SubjectLookup]:
    count = len(templates.dictionary)
    first = first_linked(
        count + len(queries.dictionary),
        values_of(templates.indices),
        values_of(queries.indices) + count,
    )
    subjects = templates.dictionary.take(from_numpy(first))
    return {
        "reference": partial(_subjects, "reference", templates.dictionary, subjects[:count]),
        "probe": partial(_subjects, "probe", queries.dictionary, subjects[count:]),
    }


def plan(tables: Sequence[Table], options: ReadOptions) -> list[Source]:
    pairs = next(filter(_lists_pairs, tables))
    scores = [table for table in tables if table is not pairs]
    columns = _COLUMNS | given_columns(scores[0], options)
    if options.subject_pattern is not None or options.lists_subjects:
        layout = f", leaving the true pairs in {pairs.name} unread"
        return [comparisons([table], columns, options, layout=layout) for table in scores]
    queries, templates = _pairs(pairs, options)
    if _share_ids(queries, templates, pairs, scores[0], columns, options):
        sample_ids, known = "shared", _linked_as_one_set(queries, templates)
    else:
        sample_ids, known = "separate", _linked_apart(queries, templates)
    layout = f", with subjects from the true pairs in {pairs.name}"
    sources = (
        comparisons([table], columns, options, layout=layout, subjects=known) for table in scores
    )
    return [replace(source, sample_ids=sample_ids) for source in sources]
