"""The options that would let an audit go on, as a sample of the rows and the files nearby show."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property
from itertools import compress
from typing import TypeGuard

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.ids import as_text, order_of
from menagerie_scale.errors import Advice, InputError
from menagerie_scale.io.arrow import from_strings
from menagerie_scale.io.cells.ids import subjects_in
from menagerie_scale.io.columns import usual_columns
from menagerie_scale.io.embeddings.staging import prepared
from menagerie_scale.io.formats.arrays import ArrayTable, to_arrow
from menagerie_scale.io.formats.detection import fullest_scp
from menagerie_scale.io.rows.comparisons import names_samples_apart
from menagerie_scale.io.rows.labels import ATTACK, GENUINE, label_meaning
from menagerie_scale.io.rows.score_table import MOST_SCORE_COLUMNS
from menagerie_scale.io.side_files.tables import open_side_tables
from menagerie_scale.io.table import Column, Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime
from menagerie_scale.sources.pair_columns import (
    PairColumns,
    plain_scores,
    sampled_cells,
    sampled_score,
)
from menagerie_scale.sources.patterns import pattern_by_labels, pattern_by_scores
from menagerie_scale.sources.samples import sample_columns

_LIKELY_TABLE = re.compile(r"(?i)[^.]+|[^.].*\.(txt|csv|tsv|lst|trl|parquet)(\.gz)?")
_OTHER_KALDI_TABLE = re.compile(r"(spk|utt|reco)2(?!spk)")
_MOST_NEIGHBOURS = 32
_SAMPLED_RUNS, _STEPS = 40, (0, 1, 2, 4, 8, 16, 32, 64)


def advise(named: Sequence[Table], options: ReadOptions, runtime: Runtime) -> Advice:
    """`named` are the tables that the user gave as scores. The advice may be empty."""
    scored = [each for each in named if _holds_scores(each)]
    vectors = [each for each in named if _has_only_named_vectors(each)]
    with suppress(InputError):  # The error that called for advice stands.
        if vectors and not scored and not options.finds_subjects:
            return _advice_for_vectors(vectors, named, options, runtime)
        if named:
            return _advice(scored or named, named, options, runtime)
    return Advice()


def _holds_scores(table: Table) -> bool:
    has_floats = any(map(pa.types.is_floating, table.types))
    return (has_floats and len(table.names) > 2) or plain_scores(table) is not None


class _Pairs:
    """A sample of the rows of a key, or of scores that have ids. It holds no attack."""

    def __init__(self, table: Table, options: ReadOptions, has_scores: bool) -> None:
        self.table, self.found = table, PairColumns(table, options, prefers_subjects=has_scores)
        self.sides = self.found.sides(has_scores=has_scores)
        self.scores = self.found.scores if has_scores else []
        has_labels = not has_scores or self.found.labels_beside_scores is not None
        self.labels = labels = self.found.labels[:1] if has_labels else []
        columns = [*self.sides.pair, *labels, *self.scores[:1]]
        rows = list(zip(*(self.found.cells.get(at, []) for at in columns), strict=False))
        self.rows = [row for row in rows if not labels or label_meaning(row[2]) != ATTACK]
        self.pairs = {frozenset(row[:2]) for row in self.rows}
        self.ids = {each for pair in self.pairs for each in pair}

    @cached_property
    def pattern(self) -> str | None:
        if self.labels:
            labels = np.array([label_meaning(row[2]) == GENUINE for row in self.rows])
            return pattern_by_labels(*_sides_of(self.rows), labels)
        rows = [row for row in self.rows if not math.isnan(sampled_score(row[-1]))]
        scores = np.array([sampled_score(row[-1]) for row in rows])
        differ = np.array([row[0] != row[1] for row in rows], np.bool_)
        # Equal ids are subjects, unless they outscore all others as a sample does with itself.
        equal, others = scores[~differ], scores[differ]
        if len(equal) and len(others) and others.min() < np.median(equal) < others.max():
            return None
        return pattern_by_scores(*_sides_of(list(compress(rows, differ))), others)

    @property
    def has_subjects(self) -> bool:
        has_equal_ids = any(len(pair) == 1 for pair in self.pairs)
        if self.labels:
            genuine = [row for row in self.rows if label_meaning(row[2]) == GENUINE]
            has_equal_ids = 2 * sum(row[0] == row[1] for row in genuine) > len(genuine)
        return names_samples_apart(self.sides.columns) or (has_equal_ids and not self.pattern)


def _sides_of(rows: Sequence[tuple[str, ...]]) -> tuple[pa.Array, pa.Array]:
    return from_strings([row[0] for row in rows]), from_strings([row[1] for row in rows])


def _advice(
    scored: Sequence[Table], named: Sequence[Table], options: ReadOptions, runtime: Runtime
) -> Advice:
    table, advice = scored[0], Advice()
    own = key = None
    if not PairColumns(table, options).lacks_ids:
        own = _Pairs(table, options, has_scores=True)
        if not own.scores or (len(own.scores) > MOST_SCORE_COLUMNS and not own.labels):
            return advice
    neighbours = []
    if own is None or not own.has_subjects:
        neighbours = _neighbours(table, named, options, runtime)
        if own is None or not own.labels:
            key = _key(table, own, neighbours)
    if (pairs := key or own) is None:
        return advice
    needs_subjects = not options.finds_subjects and not pairs.has_subjects
    samples = _table_of_samples(neighbours, pairs.ids, options) if needs_subjects else None
    if own is not None:
        _name_columns(advice, own, has_key=key is not None, has_samples=samples is not None)
    if key is not None and options.trials is None:
        advice.add(trials=key.table.name)
    if samples is not None:
        advice.add(samples=samples.name)
    elif needs_subjects:
        _find_subjects(advice, pairs, is_key=key is not None)

    if key is not None or samples is not None:
        advice.sources = _sources(scored, named, advice, key)
    return advice


def _sources(
    scored: Sequence[Table], named: Sequence[Table], advice: Advice, key: _Pairs | None
) -> list[str]:
    """Return the files of scores, if the user's folder holds more than those and the advised."""
    kept = [each.name for each in scored if each.names == scored[0].names]
    # With a key for each file of scores, they are different lists of trials.
    if key and sum(each.types == key.table.types for each in named) > 1:
        kept = kept[:1]
    used = {*kept, *advice.options.values()}
    return [] if all(each.name in used for each in named) else kept


def _has_only_named_vectors(table: Table) -> TypeGuard[ArrayTable]:
    """Whether it has vectors and their samples' ids, but no subjects, as Kaldi's files do."""
    has_both = all(usual_columns(table, part) for part in ("sample", "vector"))
    return isinstance(table, ArrayTable) and has_both and len(table.names) == 2


def _advice_for_vectors(
    tables: Sequence[ArrayTable], named: Sequence[Table], options: ReadOptions, runtime: Runtime
) -> Advice:
    sizes = {each.name: each.estimated_rows() for each in tables}
    if scp := fullest_scp(sizes):
        tables = [each for each in tables if each.name == scp]
    table = max(tables, key=lambda each: sizes[each.name])
    columns = (usual_columns(table, part)[0] for part in ("sample", "vector"))
    ids, vectors = (table.arrays[table.title(column)] for column in columns)
    ids = as_text(to_arrow(ids))
    advice = Advice(sources=[each.name for each in tables] if len(tables) < len(named) else [])
    others = [each for each in named if not isinstance(each, ArrayTable)]
    neighbours = _neighbours(table, others, options, runtime)
    if samples := _table_of_samples(neighbours, set(ids.to_pylist()), options):
        advice.add(samples=samples.name)
        return advice
    # Ids that sort close together may share a recording, and those further apart only a subject.
    starts = np.linspace(0, len(ids), _SAMPLED_RUNS, endpoint=False, dtype=int)
    places = order_of(ids)[np.unique((starts[:, None] + _STEPS).clip(max=len(ids) - 1))]
    some = prepared(np.vstack([vectors[at : at + 1] for at in places], dtype=float), "cosine")
    one, other = np.triu_indices(len(places), 1)
    scores = np.nan_to_num(some @ some.T)[one, other]
    if pattern := pattern_by_scores(ids.take(places[one]), ids.take(places[other]), scores):
        _add_pattern(advice, pattern, ids.take(places))
    return advice


def _neighbours(
    table: Table, named: Sequence[Table], options: ReadOptions, runtime: Runtime
) -> list[Table]:
    """Open the other named files and, on this machine, the likely ones beside the scores."""
    paths = [each.name for each in named]
    if table.is_local_file and os.path.isfile(table.name):
        folder = os.path.dirname(table.name)
        with suppress(OSError):
            names = sorted(filter(_LIKELY_TABLE.fullmatch, os.listdir(folder or ".")))
            paths += filter(os.path.isfile, (os.path.join(folder, name) for name in names))
    paths = [path for path in dict.fromkeys(paths) if path != table.name]
    paths.sort(key=lambda path: -SequenceMatcher(None, path, table.name).ratio())
    neighbours = []
    for path in paths[:_MOST_NEIGHBOURS]:
        with suppress(InputError):
            neighbours += open_side_tables(path, options, runtime).tables[:1]
    return neighbours


def _key(table: Table, own: _Pairs | None, neighbours: Sequence[Table]) -> _Pairs | None:
    """Choose the list of labelled pairs that shares most with the scores: ids, or else length."""
    fits = {}
    for each in neighbours:
        if usual_columns(each, "score") or (_holds_scores(each) and not each.has_header):
            continue
        with suppress(InputError):
            key = _Pairs(each, ReadOptions(), has_scores=False)
            if not key.labels and not names_samples_apart(key.sides.columns):
                continue
            if own is None:
                rows = sorted([table.estimated_rows(), each.estimated_rows()])
                fits[key] = round(rows[0] / rows[1] - 0.5, 1)
            else:
                fits[key] = len(key.pairs & own.pairs) + len(key.ids & own.ids)
    return max((key for key in fits if fits[key] > 0), key=fits.__getitem__, default=None)


def _table_of_samples(
    neighbours: Sequence[Table], ids: set[str], options: ReadOptions
) -> Table | None:
    best, most = None, 0
    for each in neighbours:
        is_other = _OTHER_KALDI_TABLE.search(os.path.basename(each.name))
        if is_other or (not each.has_header and len(each.names) != 2):
            continue
        with suppress(InputError):
            sample, subject = sample_columns(each, options)
            if subject is None:
                continue
            cells = sampled_cells(each)
            rows = set(zip(cells.get(sample, []), cells.get(subject, []), strict=False))
            samples, subjects = {row[0] for row in rows}, {row[1] for row in rows}
            # A sample has one subject, and a subject several samples. Two values may be sexes.
            if 2 < len(subjects) < len(samples) == len(rows) and len(ids & samples) > most:
                best, most = each, len(ids & samples)
    return best


def _name_columns(advice: Advice, own: _Pairs, has_key: bool, has_samples: bool) -> None:
    table, (score, *others) = own.table, own.scores
    columns: dict[str, Column] = {}
    if not has_key:
        # Lists of trials name the enrolment first, and other files of scores the probe.
        is_list = has_samples or (bool(own.labels) and not own.has_subjects)
        sides = own.found.sides(has_scores=True, reference_first=is_list)
        columns = dict(sorted(sides.columns.items()))
        if not sides.are_stated:
            reference = table.describe_column(columns["reference"])
            advice.add(f"If {reference} is not the enrolment, exchange the first two options.")
    if others or not (has_key or usual_columns(table, "score")):
        columns["score"] = score
    # The labels check the subjects, and mark the attacks.
    if not has_key and (label := own.found.true_labels) is not None:
        columns["label"] = label
    if others:
        advice.add(f"The score may also be {table.describe_column(others[0])}.")
    elif not table.has_header and len(table.names) in (4, 5) and not own.found.labels:
        advice.add("If these are Bob's columns, give --format bob instead.")
    advice.add(**{part: _typed(at) for part, at in columns.items() if part not in own.found.given})


def _typed(column: Column) -> str:
    return str(column + 1) if isinstance(column, int) else column


def _find_subjects(advice: Advice, pairs: _Pairs, is_key: bool) -> None:
    labels = pairs.labels
    if labels and not is_key and "label" not in pairs.found.given:
        advice.add(label=_typed(labels[0]))
    if pairs.pattern:
        _add_pattern(advice, pairs.pattern, from_strings(sorted(pairs.ids)))
    elif labels:
        advice.add(
            "The genuine pairs will link the samples into subjects, so the labels must be the "
            "truth, and not the matcher's decisions."
        )
    elif pairs.rows:
        advice.add(
            "No row examined has equal ids. If they name samples, say whose those are too, with "
            "--samples FILE, --trials FILE or --subject-pattern."
        )


def _add_pattern(advice: Advice, pattern: str, ids: pa.Array) -> None:
    subjects = subjects_in(ids, pattern, "the ids")
    advice.add(
        f"By that pattern, the {len(ids):,} ids examined are {len(subjects.unique()):,} "
        f"subjects: {ids[0].as_py()!r} is of {subjects[0].as_py()!r}.",
        subject_pattern=pattern,
    )
