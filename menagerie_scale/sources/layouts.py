"""What the columns of a table mean."""

from collections.abc import Sequence
from types import ModuleType

from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime import Runtime
from menagerie_scale.sources import bee, bob, embeddings, matrix, score_table, true_pairs
from menagerie_scale.sources.model import Source
from menagerie_scale.sources.table import Table

# By their names in --format. Each has `plan`, which takes tables that have the same columns.
_LAYOUTS: dict[str, ModuleType] = {
    "bee": bee,
    "bob": bob,
    "embeddings": embeddings,
    "matrix": matrix,
    "table": score_table,
}
# Each of these also has `recognises`. The first to recognise the tables wins.
_RECOGNISABLE = (bob, score_table, embeddings, matrix)


def _layout_of(tables: Sequence[Table], options: ReadOptions) -> ModuleType:
    if (name := tables[0].layout or options.format) in _LAYOUTS:
        return _LAYOUTS[name]
    known = (layout for layout in _RECOGNISABLE if layout.recognises(tables, options))
    return next(known, score_table)  # Whose message says what is missing.


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    if options.format in ("auto", "table") and true_pairs.recognises(tables):
        return true_pairs.plan(tables, options)
    alike: dict[object, list[Table]] = {}
    for table in tables:
        alike.setdefault((table.layout, tuple(table.names), *table.keys), []).append(table)
    groups = [(_layout_of(group, options), group) for group in alike.values()]
    # Vectors are compared across all the files, so those cannot be planned apart.
    vectors = [table for layout, group in groups if layout is embeddings for table in group]
    groups = [(layout, group) for layout, group in groups if layout is not embeddings]
    groups += [(embeddings, vectors)] if vectors else []
    return [source for layout, group in groups for source in layout.plan(group, options, runtime)]
