"""Embeddings: vectors whose comparisons are computed when they are read, and never stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import is_list, item_type
from menagerie_scale.io.cells.numbers import list_width
from menagerie_scale.io.columns import refuse_total, simplified, usual_columns
from menagerie_scale.io.embeddings.features import holds_vectors, vector_columns
from menagerie_scale.io.embeddings.repeats import equal_vectors
from menagerie_scale.io.embeddings.staging import Recipe, holds_single_bits, stage
from menagerie_scale.io.embeddings.tiles import POLARITIES, Vectors, plan_tiles
from menagerie_scale.io.formats.arrays import ArrayTable, id_array, number_array
from menagerie_scale.io.formats.detection import open_files
from menagerie_scale.io.inputs.gathering import check_files, gather_distinct
from menagerie_scale.io.matrix.grid import Axis, id_traits
from menagerie_scale.io.model import Source
from menagerie_scale.io.side_files.id_lists import read_ids
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime


@dataclass(kw_only=True, repr=False)
class _InMemory(ArrayTable):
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
    """Describe vectors as a source, whose scores are computed as they are read.

    Each pair of the vectors is compared once or, given a gallery, each vector with each of those.

    Parameters
    ----------
    vectors : array_like or dask.array.Array
        One row a sample. For "hamming", a row is booleans, zeros and ones, or packed bits.
    subjects : array_like
        The subject of each row, or a label from which the audit's `subject_pattern` picks it.
    metric : {"cosine", "dot", "euclidean", "manhattan", "hamming"}, optional
        How two vectors are compared. The default is "cosine", but booleans and bytes have none.
    samples : array_like, optional
        The sample id of each row. The default is its number, from 1.
    masks : array_like or dask.array.Array, optional
        For "hamming" only: 1 where a bit is valid, in the same form as `vectors`.
    gallery, gallery_subjects, gallery_samples, gallery_masks : array_like, optional
        The same for the references. `gallery` and `gallery_subjects` go together.

    Returns
    -------
    Table
        A source for `audit`, or any other function that reads scores.

    Examples
    --------
    >>> import numpy as np
    >>> import menagerie_scale as ms
    >>> rng = np.random.default_rng(0)
    >>> subjects = np.arange(100) % 20
    >>> vectors = rng.normal(size=(20, 32))[subjects] + rng.normal(size=(100, 32))
    >>> ms.audit(ms.embeddings(vectors, subjects, metric="cosine")).counts.rows
    4950
    """
    if (gallery is None) != (gallery_subjects is None):
        raise InputError("Give gallery and gallery_subjects together, or neither.")
    references = None
    if gallery is not None:
        arrays = _arrays(gallery, gallery_subjects, gallery_samples, gallery_masks)
        references = ArrayTable(name="the gallery", kind="Array", arrays=arrays)
    return _InMemory(
        name="the embeddings",
        kind="Array",
        arrays=_arrays(vectors, subjects, samples, masks),
        layout="embeddings",
        metric=ReadOptions(metric=metric).metric,
        gallery=references,
    )


def _arrays(vectors: Any, subjects: Any, samples: Any, masks: Any) -> dict[str, Any]:
    arrays = {
        "vectors": number_array(vectors, "vectors"),
        "subjects": id_array(subjects, "subjects"),
    }
    if samples is not None:
        arrays["samples"] = id_array(samples, "samples")
    if masks is not None:
        arrays["masks"] = number_array(masks, "masks")
    return arrays


def recognises(tables: Sequence[Table], options: ReadOptions) -> bool:
    table = tables[0]
    if options.metric or options.gallery or options.features:
        return True
    has_lists = any(map(is_list, table.types))
    return has_lists and options.reference_ids is None and bool(usual_columns(table, "subject"))


class _VectorTables:
    """The probes or the gallery, before they are read."""

    def __init__(
        self, tables: Sequence[Table], id_list: str | None, options: ReadOptions, runtime: Runtime
    ) -> None:
        first = tables[0]
        for table in tables:
            if table.names != first.names:
                raise InputError(
                    f"{table.name} and {first.name} have different columns. Give every file of "
                    "one set of vectors the same."
                )
        self.tables, self.id_list = tables, id_list
        self.columns = vector_columns(first, options, id_list is not None)
        vector = self.columns.vector
        is_one_column = holds_vectors(first.types[vector[0]], options.metric)
        self.width = list_width(tables, vector[0], runtime) if is_one_column else len(vector)
        self.item_types = {item_type(table.types[at]) for table in tables for at in vector}
        self.features = [simplified(first.names[at]) for at in vector]

    def reorder_as(self, features: list[str]) -> None:
        """Columns that have the same names are the same dimensions, wherever they stand."""
        places = dict(zip(self.features, self.columns.vector, strict=True))
        if len(places) == len(self.features) and sorted(places) == sorted(features):
            self.columns = self.columns._replace(vector=[places[name] for name in features])

    def read(self, recipe: Recipe, options: ReadOptions, runtime: Runtime) -> Vectors:
        name = self.tables[0].name
        staged, ids = stage(self.tables, self.columns, recipe, runtime)
        if not staged.parts:
            raise InputError(f"{name}: holds no vectors. Check that it is the right file.")
        subjects = None if self.columns.subject is None else ids[0]
        samples = None if self.columns.sample is None else ids[-1]
        if self.id_list is not None:
            count = sum(map(len, staged.parts))
            subjects, listed = read_ids(self.id_list, count, f"vectors of {name}", options, runtime)
            samples = samples if listed is None else listed
        if subjects is not None:
            refuse_total(self.tables[-1].name, "row", subjects[-1].as_py())
        axis = Axis.of(subjects, samples, options, f"{name}, vector")
        return Vectors(staged, axis)


def _gallery_tables(
    probes: Sequence[Table], options: ReadOptions, runtime: Runtime
) -> tuple[list[Table], tuple[Finding, ...]]:
    first = probes[0]
    if options.gallery is None and options.reference_ids is not None:
        raise InputError(
            f"{first.name}: is read as embeddings, where --reference-ids labels a --gallery. Give "
            "one, or leave it out."
        )
    if options.gallery is None:
        return ([first.gallery] if isinstance(first, _InMemory) and first.gallery else []), ()
    gathered = gather_distinct([options.gallery], options, runtime)
    gallery = open_files(gathered.files, options, runtime)
    findings = check_files(gathered, gallery, options, runtime)
    if both := {table.name for table in probes} & {table.name for table in gallery}:
        raise InputError(
            f"{min(both)}: is both a source and in --gallery, so each sample would be compared "
            "with itself. Leave out --gallery to compare all pairs, or name other files."
        )
    return gallery, findings


def _with_metric(tables: Sequence[Table], options: ReadOptions) -> ReadOptions:
    metrics = {options.metric, *(t.metric for t in tables if isinstance(t, _InMemory))} - {None}
    if len(metrics) > 1:
        raise InputError(f"The metrics {sorted(map(str, metrics))} are all asked for. Give one.")
    return replace(options, metric=next(iter(metrics), None))


def _recipe(sets: list[_VectorTables], options: ReadOptions, runtime: Runtime) -> Recipe:
    name = sets[0].tables[0].name
    metric = options.metric or "cosine"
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
    if has_masks and metric != "hamming" and isinstance(sets[0].tables[0], _InMemory):
        raise InputError(f"Masks are for metric='hamming', not {metric!r}. Leave them out.")
    float_type = np.float32 if kinds <= {pa.float16(), pa.float32()} else np.float64
    are_bits = metric == "hamming" and (
        kinds == {pa.bool_()} or holds_single_bits(sets[0].tables, sets[0].columns, runtime)
    )
    return Recipe(metric, sets[0].width, float_type, options.missing_score, are_bits)


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    options = _with_metric(tables, options)
    sets = [_VectorTables(tables, options.probe_ids, options, runtime)]
    gallery_tables, findings = _gallery_tables(tables, options, runtime)
    if gallery_tables:
        sets.append(_VectorTables(gallery_tables, options.reference_ids, options, runtime))
        sets[1].reorder_as(sets[0].features)
    recipe = _recipe(sets, options, runtime)
    probes = sets[0].read(recipe, options, runtime)
    gallery = sets[1].read(recipe, options, runtime) if gallery_tables else None
    references = (gallery or probes).axis
    if gallery and gallery.staged.parts[0].shape[1] != probes.staged.parts[0].shape[1]:
        raise InputError(
            f"{gallery_tables[0].name}: its bits are packed unlike the probes'. Use one type."
        )
    for one, vectors in zip(sets, [probes, gallery or probes], strict=False):
        findings += tuple(equal_vectors(vectors.staged, vectors.axis.subjects, one.tables[0].name))
    if gallery is None:
        pairs, sample_ids = f"all pairs of {probes.axis.size:,} vectors", "shared"
    else:
        pairs = f"{probes.axis.size:,} vectors against a gallery of {references.size:,}"
        named = options.finds_subjects or all(one.columns.sample is not None for one in sets)
        sample_ids = "auto" if named else "separate"
    unit = "bits " if recipe.has_single_bits else ""
    note = f"as embeddings: {recipe.metric} on {pairs}, {recipe.width:,} {unit}long"
    partitions, cross_match = plan_tiles(recipe.metric, recipe.float_type, probes, gallery)
    source = Source(
        partitions,
        recipe.float_type if POLARITIES[recipe.metric] == "similarity" else np.float64,
        ", ".join([tables[0].kind, note, *sets[0].columns.notes]),
        polarity=POLARITIES[recipe.metric],
        symmetric=gallery is None,
        may_repeat_rows=False,
        sample_ids=sample_ids,
        findings=findings,
        uses_subject_option=True,
        cross_match=cross_match,
        **id_traits(probes.axis, references),
    )
    return [source]
