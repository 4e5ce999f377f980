"""What the columns of a table mean."""

from collections.abc import Sequence
from types import ModuleType

from menagerie_scale.errors import InputError
from menagerie_scale.io.embeddings import layout as embeddings
from menagerie_scale.io.matrix import bee, layout as matrix
from menagerie_scale.io.model import Source
from menagerie_scale.io.rows import bob, score_table, true_pairs
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions, flag_name
from menagerie_scale.runtime.running import Runtime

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
# The options that only some layouts use.
_USERS: dict[str, tuple[ModuleType, ...]] = {
    **dict.fromkeys(["metric", "features", "gallery"], (embeddings,)),
    **dict.fromkeys(["probe_ids", "reference_ids"], (bee, embeddings, matrix)),
    **dict.fromkeys(["reference", "reference_sample"], (bob, score_table)),
    **dict.fromkeys(["probe", "score"], (bob, matrix, score_table)),
    "label": (bob, embeddings, score_table),
    "probe_sample": (bob, embeddings, matrix, score_table),
}


def _refuse_unused(options: ReadOptions, groups: list[tuple[ModuleType, list[Table]]]) -> None:
    for keyword, users in _USERS.items():
        is_unused = groups and not any(layout in users for layout, _ in groups)
        if is_unused and getattr(options, keyword) is not None:
            layout, tables = groups[0]
            name = next(name for name, module in _LAYOUTS.items() if module is layout)
            raise InputError(
                f"{tables[0].name}: is read as --format {name}, which has no use for "
                f"{flag_name(keyword)}. Leave that out, or name another format."
            )


def _layout_of(tables: Sequence[Table], options: ReadOptions) -> ModuleType:
    if (name := tables[0].layout or options.format) in _LAYOUTS:
        return _LAYOUTS[name]
    known = (layout for layout in _RECOGNISABLE if layout.recognises(tables, options))
    return next(known, score_table)  # Whose message says what is missing.


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    if options.format in ("auto", "table") and true_pairs.recognises(tables):
        _refuse_unused(options, [(score_table, list(tables))])
        return true_pairs.plan(tables, options)
    alike: dict[object, list[Table]] = {}
    for table in tables:
        alike.setdefault((table.layout, tuple(table.names), *table.keys), []).append(table)
    groups = [(_layout_of(group, options), group) for group in alike.values()]
    _refuse_unused(options, groups)
    # Vectors are compared across all the files, so those cannot be planned apart.
    vectors = [table for layout, group in groups if layout is embeddings for table in group]
    groups = [(layout, group) for layout, group in groups if layout is not embeddings]
    groups += [(embeddings, vectors)] if vectors else []
    return [source for layout, group in groups for source in layout.plan(group, options, runtime)]
