"""What the columns of a table mean."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from types import ModuleType

from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Source
from menagerie_scale.io.rows import true_pairs
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions, flag_name
from menagerie_scale.runtime.running import Runtime

_LAYOUTS = {
    "bee": "matrix.bee",
    "bob": "rows.bob",
    "embeddings": "embeddings.layout",
    "matrix": "matrix.layout",
    "table": "rows.score_table",
}
"""By their names in --format, modules with `plan` for tables that have the same columns."""
# Each of these also has `recognises`. The first to recognise the tables wins.
_RECOGNISABLE = ("bob", "table", "embeddings", "matrix")
# The options that only some layouts use.
_USERS = {
    **dict.fromkeys(["metric", "features", "gallery"], ("embeddings",)),
    **dict.fromkeys(["probe_ids", "reference_ids"], ("bee", "embeddings", "matrix")),
    **dict.fromkeys(["reference", "reference_sample"], ("bob", "table")),
    **dict.fromkeys(["probe", "score"], ("bob", "matrix", "table")),
    "diagonal": ("matrix",),
    "label": ("bob", "embeddings", "table"),
    "probe_sample": ("bob", "embeddings", "matrix", "table"),
}


def _module(layout: str) -> ModuleType:
    """A layout is loaded only when it is needed, which shortens the start of a run."""
    return import_module(f"menagerie_scale.io.{_LAYOUTS[layout]}")


def _refuse_unused(options: ReadOptions, layouts: list[str], first: Table) -> None:
    for keyword, users in _USERS.items():
        if keyword == "reference" and first.column_ids is not None:
            continue  # It has named an array of the file.
        if getattr(options, keyword) is not None and set(layouts).isdisjoint(users):
            raise InputError(
                f"{first.name}: is read as --format {layouts[0]}, which has no use for "
                f"{flag_name(keyword)}. Leave that out, or name another format."
            )


def layout_of(tables: Sequence[Table], options: ReadOptions) -> str:
    if (name := tables[0].layout or options.format) in _LAYOUTS:
        return name
    known = (name for name in _RECOGNISABLE if _module(name).recognises(tables, options))
    return next(known, "table")  # The score table's message then says what is missing.


def _refuse_matrix_among_tables(groups: list[list[Table]], options: ReadOptions) -> None:
    """Columns that are given by number would be taken from a matrix too."""
    narrow, *_, wide = sorted(groups, key=lambda group: len(group[0].names))
    is_wider = len(wide[0].names) > 2 * len(narrow[0].names)
    unnamed = replace(options, probe=None, reference=None, score=None)
    if (
        is_wider
        and (options.score or "").isdecimal()
        and _module("matrix").recognises(wide, unnamed)
    ):
        raise InputError(
            f"{wide[0].name} is a matrix and {narrow[0].name} is a table, so the files have "
            "different layouts, and --score cannot fit both. Name just one of them as the source."
        )


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    if not tables:
        return []
    if options.format in ("auto", "table") and true_pairs.recognises(tables):
        _refuse_unused(options, ["table"], tables[0])
        return true_pairs.plan(tables, options)
    groups: dict[object, list[Table]] = {}
    for table in tables:
        groups.setdefault((table.layout, tuple(table.names), *table.keys), []).append(table)
    if len(groups) > 1:
        _refuse_matrix_among_tables(list(groups.values()), options)
    layouts = [layout_of(group, options) for group in groups.values()]
    _refuse_unused(options, layouts, tables[0])
    for layout, group in zip(layouts, groups.values(), strict=True):
        if layout not in ("bob", "table") and (options.where or options.instance):
            raise InputError(
                f"{group[0].name}: is read as --format {layout}, whose scores have no columns for "
                f"{'--where' if options.where else '--instance'} to name. Leave that out."
            )
    sources: list[Source] = []
    vectors = []  # These are compared across all their files, and so are planned together.
    for layout, group in zip(layouts, groups.values(), strict=True):
        if layout == "embeddings":
            vectors += group
            continue
        try:
            sources += _module(layout).plan(group, options, runtime)
        except InputError as error:
            if error.advice and len(groups) > 1:  # Its options may not suit the other files.
                error.advice.sources = [table.name for table in group]
            raise
    if vectors:
        sources += _module("embeddings").plan(vectors, options, runtime)
    return sources
