"""Embeddings: vectors whose comparisons are computed when they are read, and never stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrays import ArrayTable, described, id_array, number_array
from menagerie_scale.io.arrow import is_binary, is_list
from menagerie_scale.io.columns import is_margin, simplified, usual_columns
from menagerie_scale.io.containers import gather, open_files
from menagerie_scale.io.embeddings.features import Columns, holds_vectors, vector_columns
from menagerie_scale.io.embeddings.metrics import POLARITIES
from menagerie_scale.io.embeddings.staging import Recipe, holds_single_bits, stage
from menagerie_scale.io.embeddings.tiles import Vectors, partitions
from menagerie_scale.io.id_lists import read_ids
from menagerie_scale.io.matrix.grid import Axis, id_traits
from menagerie_scale.io.model import Source
from menagerie_scale.io.numbers import list_width
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime


@dataclass(kw_only=True, repr=False)
class _Given(ArrayTable):
    metric: str | None
    gallery: Table | None


def embeddings(
    vectors: Any,
    subjects: Any,
    *,
    metric: str | None = None,
    samples: Any = None,
    masks: Any = None,
    gallery: Any = None,
    gallery_subjects: Any = None,
    gallery_samples: Any = None,
    gallery_masks: Any = None,
) -> Table:
    """A source for `audit`: each pair of the vectors once or, given a gallery, each against it.

    `vectors` and `gallery` are NumPy or Dask arrays with one row a sample. `metric` is "cosine"
    (the default), "dot", "euclidean", "manhattan" or "hamming". For "hamming" the rows are packed
    bits or booleans, and `masks`, in the same form, have 1 where a bit is valid.
    """
    if (gallery is None) != (gallery_subjects is None):
        raise InputError("Give gallery and gallery_subjects together, or neither.")
    references = None
    if gallery is not None:
        parts = _arrays("the gallery", gallery, gallery_subjects, gallery_samples, gallery_masks)
        references = ArrayTable(**parts)
    return _Given(
        **_arrays("the embeddings", vectors, subjects, samples, masks),
        layout="embeddings",
        metric=ReadOptions(metric=metric).metric,
        gallery=references,
    )


def _arrays(name: str, vectors: Any, subjects: Any, samples: Any, masks: Any) -> dict[str, Any]:
    arrays = {
        "vectors": number_array(vectors, "vectors"),
        "subjects": id_array(subjects, "subjects"),
    }
    arrays |= {} if samples is None else {"samples": id_array(samples, "samples")}
    arrays |= {} if masks is None else {"masks": number_array(masks, "masks")}
    return described(name, "Array", arrays)


def recognises(tables: Sequence[Table], options: ReadOptions) -> bool:
    table = tables[0]
    if options.metric or options.gallery or options.features:
        return True
    has_lists = any(map(is_list, table.types))
    return has_lists and options.reference_ids is None and bool(usual_columns(table, "subject"))


def _item_type(table: Table, column: int) -> pa.DataType:
    kind = table.types[column]
    return kind.value_type if is_list(kind) else pa.uint8() if is_binary(kind) else kind


@dataclass(frozen=True)
class _Set:
    """The probes or the gallery, before they are read."""

    tables: Sequence[Table]
    columns: Columns
    id_list: str | None
    width: int

    @classmethod
    def of(
        cls, tables: Sequence[Table], id_list: str | None, options: ReadOptions, runtime: Runtime
    ) -> "_Set":
        first = tables[0]
        for table in tables:
            if table.names != first.names:
                raise InputError(
                    f"{table.name} and {first.name} have different columns. Give every file of "
                    "one set of vectors the same."
                )
        columns = vector_columns(first, options, id_list is not None)
        is_whole = holds_vectors(first.types[columns.vector[0]], options.metric)
        width = list_width(tables, columns.vector[0], runtime) if is_whole else len(columns.vector)
        return cls(tables, columns, id_list, width)

    @property
    def item_types(self) -> set[pa.DataType]:
        return {_item_type(table, at) for table in self.tables for at in self.columns.vector}

    @property
    def features(self) -> list[str]:
        return [simplified(self.tables[0].names[at]) for at in self.columns.vector]

    def in_order_of(self, other: "_Set") -> "_Set":
        """Columns that have the same names are the same dimensions, wherever they stand."""
        places = dict(zip(self.features, self.columns.vector, strict=True))
        if sorted(places) != sorted(other.features) or len(places) < len(self.features):
            return self
        vector = [places[name] for name in other.features]
        return replace(self, columns=self.columns._replace(vector=vector))

    def read(self, recipe: Recipe, options: ReadOptions, runtime: Runtime) -> Vectors:
        name = self.tables[0].name
        staged = stage(self.tables, self.columns, recipe, runtime)
        if not staged.parts:
            raise InputError(f"{name}: holds no vectors. Check that it is the right file.")
        subjects = None if self.columns.subject is None else staged.ids[0]
        samples = None if self.columns.sample is None else staged.ids[-1]
        if self.id_list is not None:
            count, what = staged.starts[-1], f"vectors of {name}"
            subjects = read_ids(self.id_list, count, what, options.encoding, runtime.scratch)
        if subjects is not None and is_margin(last := str(subjects[-1].as_py())):
            raise InputError(
                f"{self.tables[-1].name}: the last row is called {last!r}, so it seems to sum up "
                "the others. Remove it or, if it is a subject, rename it."
            )
        return Vectors(
            staged, Axis.of(subjects, samples, options.subject_pattern, f"{name}, vector")
        )


def _gallery_tables(probes: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Table]:
    first = probes[0]
    if options.gallery is None and options.reference_ids is not None:
        raise InputError(
            f"{first.name}: is read as embeddings, where --reference-ids labels a --gallery. Give "
            "one, or leave it out."
        )
    if options.gallery is None:
        return [first.gallery] if isinstance(first, _Given) and first.gallery else []
    _, files, _ = gather([options.gallery], runtime)
    runtime.require_visible([files[0][1].location])
    gallery, names = open_files(files, options, runtime), {table.name for table in probes}
    for name in (table.name for table in gallery if table.name in names):
        raise InputError(
            f"{name}: is both a source and in --gallery, so each sample would be compared with "
            "itself. Leave out --gallery to compare all pairs, or name other files."
        )
    return gallery


def _with_metric(tables: Sequence[Table], options: ReadOptions) -> ReadOptions:
    metrics = {options.metric, *(t.metric for t in tables if isinstance(t, _Given))} - {None}
    if len(metrics) > 1:
        raise InputError(f"The metrics {sorted(map(str, metrics))} are all asked for. Give one.")
    return replace(options, metric=next(iter(metrics), None))


def _recipe(sets: list[_Set], options: ReadOptions, runtime: Runtime) -> Recipe:
    name, metric = sets[0].tables[0].name, options.metric or "cosine"
    kinds = {kind for one in sets for kind in one.item_types}
    if options.metric is None and kinds & {pa.uint8(), pa.bool_()}:
        raise InputError(
            f"{name}: the vectors may be bits or small numbers. Say how to compare them: --metric "
            "hamming for bits, or cosine, dot, euclidean or manhattan."
        )
    if sets[0].width != sets[-1].width:
        raise InputError(
            f"{name}: its vectors have {sets[0].width} numbers, and those of "
            f"{sets[-1].tables[0].name} have {sets[-1].width}. Give vectors of one model."
        )
    has_masks = any(usual_columns(one.tables[0], "mask") for one in sets)
    if has_masks and metric != "hamming" and isinstance(sets[0].tables[0], _Given):
        raise InputError(f"Masks are for metric='hamming', not {metric!r}. Leave them out.")
    float_type = np.float32 if kinds <= {pa.float16(), pa.float32()} else np.float64
    are_bits = metric == "hamming" and (
        kinds == {pa.bool_()} or holds_single_bits(sets[0].tables, sets[0].columns, runtime)
    )
    return Recipe(metric, sets[0].width, float_type, options.missing_score, are_bits)


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    options = _with_metric(tables, options)
    sets = [_Set.of(tables, options.probe_ids, options, runtime)]
    if gallery_tables := _gallery_tables(tables, options, runtime):
        sets.append(_Set.of(gallery_tables, options.reference_ids, options, runtime))
        sets[1] = sets[1].in_order_of(sets[0])
    recipe = _recipe(sets, options, runtime)
    probes, *others = (one.read(recipe, options, runtime) for one in sets)
    gallery = others[0] if others else None
    references = (gallery or probes).axis
    if gallery and gallery.staged.parts[0].shape[1] != probes.staged.parts[0].shape[1]:
        raise InputError(
            f"{gallery_tables[0].name}: its bits are packed unlike the probes'. Use one type."
        )
    if gallery is None:
        pairs, sample_ids = f"all pairs of {probes.axis.size:,} vectors", "shared"
    else:
        pairs = f"{probes.axis.size:,} vectors against a gallery of {references.size:,}"
        named = options.subject_pattern or all(one.columns.sample is not None for one in sets)
        sample_ids = "auto" if named else "separate"
    unit = "bits " if recipe.has_single_bits else ""
    notes = [
        f"{recipe.metric} on {pairs}, {recipe.width:,} {unit}long",
        sets[0].columns.description,
    ]
    return [
        Source(
            partitions(recipe.metric, probes, gallery),
            [],
            recipe.float_type if POLARITIES[recipe.metric] == "similarity" else np.float64,
            f"{tables[0].kind}, as embeddings: {', '.join(filter(None, notes))}",
            polarity=POLARITIES[recipe.metric],
            symmetric=gallery is None,
            sample_ids=sample_ids,
            uses_subject_option=True,
            **id_traits(probes.axis, references),
        )
    ]
