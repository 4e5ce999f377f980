"""--trials: the rows of a key, each with the score that belongs to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.job import Job
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io import layouts
from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.io.columns import (
    describe_table,
    has_column,
    listed,
    only_column,
    polarity_named_by,
)
from menagerie_scale.io.combining import combine
from menagerie_scale.io.ids import Speller, id_cleaner
from menagerie_scale.io.model import Batch, Origin, Partition, Source
from menagerie_scale.io.numbers import FloatType, Marker, float_rows, float_type
from menagerie_scale.io.rows.comparisons import SAMPLES, SIDES, comparisons, uniform_runs
from menagerie_scale.io.table import Chunk, Table, converted
from menagerie_scale.options import CONDITION, ReadOptions
from menagerie_scale.sources.join import (
    Joined,
    StoredScores,
    first_batch,
    join_by_position,
    join_scores,
)
from menagerie_scale.sources.pair_columns import PairColumns, Sides, plain_scores
from menagerie_scale.text import plural

_WHOLE_LABEL = "^.+$"
_OF_THE_SCORES = ("score", "metric", "features", "gallery", "probe_ids", "reference_ids")


def plan_trials(
    job: Job, keys: Sequence[Table], tables: Sequence[Table], options: ReadOptions
) -> list[Source]:
    """Join the scores in `tables` to the key's files, and plan to read those as score tables."""
    key = keys[0]
    if not tables:
        raise InputError(f"{key.name}: is the key, and there are no scores. Name their file too.")
    by_position = all(plain_scores(table) is not None for table in tables)
    of_key, of_scores = _shared_out(options, key, tables[0], by_position)
    found = PairColumns(key, of_key)
    label = only_column(key, found.labels, "label")
    sides = found.sides(has_scores=False)
    if by_position:
        offered = _plain_scores(keys, tables, options.missing_score)
        joined = join_by_position(job, _pairs_of(keys, sides), offered)
    else:
        offered, own = _scores_with_ids(job, tables, of_scores, sides)
        sides = sides.following(own)
        wanted = _pairs_of(keys, sides)
        joined = join_scores(job, wanted, offered, either_way=options.sample_ids != "separate")
        if joined.unscored == joined.rows:
            raise _nothing_joined(wanted, offered)
        if joined.is_reversed and own.are_stated and not sides.are_stated:
            sides = sides.exchanged()
    columns = {**sides.columns, "score": len(key.names)}
    if label is not None:
        columns["label"] = label
    stored = iter(joined.scores)
    scored = [_ScoredKey.of(each, stored) for each in keys]
    how = "by position" if by_position else "by their ids"
    findings = (*offered.findings, *_findings(joined))
    sources = (comparisons(run, columns, of_key) for run in uniform_runs(scored))
    return [
        replace(
            source,
            description=f"{offered.description}; joined {how} to the key {key.name}, "
            + source.description.replace(", score = score", ""),
            polarity=offered.polarity,
            named_polarity=offered.named_polarity,
            uses_subject_option=offered.uses_subject_option,
            findings=findings,
            set_aside={"scores_without_trial": joined.unused} if joined.unused and not at else {},
        )
        for at, source in enumerate(sources)
    ]


def _shared_out(
    options: ReadOptions, key: Table, scores: Table, by_position: bool
) -> tuple[ReadOptions, ReadOptions]:
    """Return the options for the key, and those for the scores, of which only ids are wanted."""
    of_key: dict[str, Any] = dict.fromkeys(_OF_THE_SCORES)
    of_scores: dict[str, Any] = dict.fromkeys(["label", "instance", "subject_pattern", "samples"])
    for part in (*SIDES, *SAMPLES):
        if (given := getattr(options, part)) is None or by_position:
            continue
        # A number is a column of the scores, and a name that of whichever table has it.
        if given.isdecimal() or not has_column(key, given):
            of_key[part] = None
        elif not has_column(scores, given):
            of_scores[part] = None

    def is_of_scores(condition: str) -> bool:
        match = CONDITION.fullmatch(condition)
        name = match["column"].strip("'\"") if match else ""
        return not (name == "score" or has_column(key, name)) and has_column(scores, name)

    of_scores["where"] = [each for each in options.where if is_of_scores(each)]
    of_key["where"] = [each for each in options.where if not is_of_scores(each)]
    return replace(options, **of_key), replace(options, **of_scores, loose_ids=False)


def _origins(tables: Sequence[Table]) -> list[Origin]:
    """Name the tables for the messages of a join, at the places that their partitions state."""
    return [Origin(tables[0].name, None)] * (1 + max(table.origin for table in tables))


def _pairs_of(keys: Sequence[Table], sides: Sides) -> Source:
    titles = [keys[0].describe_column(column) for column in sides.pair]
    parts = [
        part.through(partial(_pairs, titles)) for key in keys for part in key.slices(sides.pair)
    ]
    if not parts:
        raise InputError(f"{keys[0].name}: holds no trials. Check that it is the right key.")
    return Source(parts, np.float32, " and ".join(reversed(titles)), _origins(keys))


def _pairs(titles: Sequence[str], chunks: Iterator[Chunk]) -> Iterator[Batch]:
    cleaners, speller = list(map(id_cleaner, titles)), Speller(loose=False)

    def batch(chunk: Chunk) -> Batch:
        cells = zip(SIDES, cleaners, chunk.fields, strict=True)
        probes, references = (speller(side, clean(ids)) for side, clean, ids in cells)
        return Batch(np.zeros(chunk.rows, np.float32), probes, references)

    return converted(batch, chunks)


def _plain_scores(keys: Sequence[Table], tables: Sequence[Table], missing: Marker) -> Source:
    for files in (tables, keys):
        if len(files) > 1:
            raise InputError(
                f"{files[0].name} and {files[1].name}: scores without ids are joined by position, "
                "and several files have no sure order. Name one file of scores and one key."
            )
    table, column = tables[0], plain_scores(tables[0]) or 0
    score_type = float_type(tables, [column])
    as_batches = partial(converted, partial(_without_ids, score_type, missing))
    parts = [part.through(as_batches) for part in table.slices([], [column])]
    named = polarity_named_by(table.title(column))
    return Source(parts, score_type, table.kind, _origins(tables), named_polarity=named)


def _without_ids(score_type: FloatType, missing: Marker, chunk: Chunk) -> Batch:
    return Batch(float_rows(chunk.numbers, score_type, missing, 1).ravel(), None, None)


def _scores_with_ids(
    job: Job, tables: Sequence[Table], options: ReadOptions, of_key: Sides
) -> tuple[Source, Sides]:
    """Return scores whose "subjects" are the ids of the key, and the columns of those."""
    if layouts.layout_of(tables, options) not in ("table", "bob"):
        # With a pattern, the labels of a matrix or of vectors become sample ids.
        labelled = replace(options, subject_pattern=_WHOLE_LABEL)
        source = combine(layouts.plan(tables, labelled, job.runtime), _origins(tables))
        return replace(
            source,
            partitions=[part.through(_by_samples) for part in source.partitions],
            description=source.description.replace(f", subjects by '{_WHOLE_LABEL}'", ""),
        ), of_key
    sources = []
    for _, alike in groupby(tables, attrgetter("names", "types")):
        first, *others = alike
        found = PairColumns(first, options)
        if (score := only_column(first, found.scores, "score")) is None:
            raise InputError(
                f"{first.name}: has no scores to join to the key. Name just the file of scores, "
                f"or their column with --score. {describe_table(first)}"
            )
        sides = found.sides(has_scores=True).following(of_key)
        columns = {**dict(zip(SIDES, sides.pair, strict=True)), "score": score}
        description = f"{first.kind}: score = {first.title(score)}"
        description += "".join(f", where {condition}" for condition in options.where)
        runs = (comparisons(run, columns, options) for run in uniform_runs([first, *others]))
        sources += [replace(source, description=description) for source in runs]
    return combine(sources, _origins(tables)), sides


def _by_samples(batches: Iterator[Batch]) -> Iterator[Batch]:
    for batch in batches:
        yield batch._replace(probe=batch.probe_sample, reference=batch.reference_sample)


def _nothing_joined(wanted: Source, offered: Source) -> InputError:
    def example(source: Source) -> str:
        batch = first_batch(source)
        if batch is None:
            return "none at hand"
        return listed([str(ids[0].as_py()) for ids in (batch.reference, batch.probe)])

    return InputError(
        f"{wanted.name}: no trial has a score in {offered.name}. The key's first pair, in "
        f"{wanted.description}, is {example(wanted)}, and that of the scores is "
        f"{example(offered)}. Write the ids alike, or name their columns with --probe-sample and "
        "--reference-sample."
    )


def _findings(joined: Joined) -> Iterator[Finding]:
    if joined.unscored:
        message = (
            f"{joined.unscored:,} of the key's {joined.rows:,} trials found no score. Such a "
            "trial counts as a failed comparison."
        )
        yield Finding("trials_without_score", message, changes_answer=False)
    if joined.unused:
        message = f"The audit leaves out {plural(joined.unused, 'score')} that no trial asks for."
        yield Finding("scores_without_trial", message, changes_answer=False)


@dataclass(kw_only=True)
class _ScoredKey(Table):
    """A file of the key, with the scores as a last column."""

    key: Table
    scores: list[StoredScores]
    """For each of its slices."""

    @classmethod
    def of(cls, key: Table, stored: Iterator[StoredScores]) -> "_ScoredKey":
        scores = list(islice(stored, len(key.slices([0]))))
        names = key.names if key.has_header else [""] * len(key.names)
        kind = pa.from_numpy_dtype(scores[0].dtype) if scores else pa.float32()
        return cls(
            name=key.name,
            kind=key.kind,
            names=(*names, "score"),
            types=[*key.types, kind],
            first_row=key.first_row,
            keys=key.keys,
            key=key,
            scores=scores,
        )

    def stored_slices(self, fields: Sequence[int], numbers: Sequence[int]) -> list[Partition]:
        stored = [at for at in fields if at < len(self.key.names)] or [0]
        places = [stored.index(at) if at in stored else len(stored) for at in fields]
        parts = zip(self.key.stored_slices(stored, []), self.scores, strict=True)
        return [
            replace(part.through(partial(_with_scores, scores, places)), rows=scores.rows)
            for part, scores in parts
        ]


def _with_scores(
    stored: StoredScores, places: Sequence[int], chunks: Iterator[Chunk]
) -> Iterator[Chunk]:
    for chunk, scores in stored.beside(chunks, attrgetter("rows")):
        columns = [*chunk.fields, from_numpy(scores)]
        yield Chunk([columns[at] for at in places], columns[-1:], chunk.place)
