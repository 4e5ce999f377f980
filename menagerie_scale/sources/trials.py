"""--trials: the rows of a key, each with the score that belongs to it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from menagerie_scale.engine.job import Job
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding
from menagerie_scale.io.cells.ids import Speller, id_cleaner
from menagerie_scale.io.columns import (
    FurtherOptions,
    further_columns,
    has_column,
    listed,
    only_column,
)
from menagerie_scale.io.model import SAMPLES, SIDES, Batch, Source
from menagerie_scale.io.rows.comparisons import column_names, comparisons, uniform_runs
from menagerie_scale.io.rows.compound_ids import channel_column, with_channel
from menagerie_scale.io.rows.where import split_condition
from menagerie_scale.io.table import Chunk, Column, Table, converted
from menagerie_scale.options import ReadOptions
from menagerie_scale.sources.join import (
    Joined,
    TwoScores,
    first_batch,
    join_by_position,
    join_scores,
)
from menagerie_scale.sources.joined_key import JoinedColumn, join_texts, with_columns
from menagerie_scale.sources.offered_scores import (
    is_score_table,
    lacks_ids,
    offer_of_arrays,
    offer_of_tables,
    offer_without_ids,
    origins_of,
)
from menagerie_scale.sources.pair_columns import PairColumns
from menagerie_scale.text import plural

_OF_THE_SCORES = ("score", "metric", "features", "gallery", "probe_ids", "reference_ids")


def plan_trials(
    job: Job,
    keys: Sequence[Table],
    tables: Sequence[Table],
    options: ReadOptions,
    filters_first: bool = True,
) -> list[Source]:
    """Join the scores in `tables` to the key's files, and plan to read those as score tables.

    With `filters_first`, --where applies to a column of the scores before the join.
    """
    key = keys[0]
    if not tables:
        raise InputError(f"{key.name}: is the key, and there are no scores. Name their file too.")
    by_position = lacks_ids(tables, options)
    of_key, of_scores = _shared_out(options, key, tables[0], by_position, filters_first)
    found = PairColumns(key, of_key)
    label = only_column(key, found.labels, "label")
    sides = found.sides(has_scores=False)
    channel = channel_column(key, sides.pair[0])
    if by_position:
        _refuse_several_files(keys, tables)
        offer = offer_without_ids(tables[0], options)
    elif is_score_table(tables, of_scores):
        offer = offer_of_tables(tables, of_scores, sides, bool(channel))
    else:
        offer = offer_of_arrays(tables, of_scores, job.runtime)
    sides, offered = sides.following(offer.sides or sides), offer.scores

    wanted = _pairs_of(keys, [*sides.pair, *channel.values()] if offer.has_channel else sides.pair)
    if by_position:
        join = partial(join_by_position, job, wanted)
    else:
        join = partial(join_scores, job, wanted, either_way=options.sample_ids != "separate")
    joined = join(offered)
    if joined.unscored == joined.rows:
        raise _nothing_joined(job, wanted, offered)
    if joined.shared and channel and not offer.has_channel:
        raise InputError(
            f"{offered.name}: has one score for trials of {key.name} that may differ in their "
            "side. Add the column `side` to the scores."
        )
    if joined.unscored and of_scores.where:
        # A trial that --where leaves out has not failed. But if the column tells matchers apart,
        # all the scores cannot be joined, and one that the chosen matcher lacks is a failure.
        with suppress(TwoScores):
            return plan_trials(job, keys, tables, options, filters_first=False)
    if joined.is_reversed and offer.sides and offer.sides.are_stated and not sides.are_stated:
        sides = sides.exchanged()

    columns = {**sides.columns, **channel, "score": len(key.names)}
    if label is not None:
        columns["label"] = label
    added = {"score": JoinedColumn(joined.scores)}
    # The scores' labels check the key's or, if every trial has one, stand in for them.
    is_checked = label is not None and "label_conflicts" not in options.accept
    if offer.label and (is_checked or (label is None and not joined.unscored)):
        columns["second_label" if is_checked else "label"] = len(key.names) + len(added)
        added[f"that in {offered.name}"] = join_texts(job, offered, offer.label, join)
    further = {n for given in of_scores.further for n in offered.further_columns.get(given, ())}
    added |= {name: join_texts(job, offered, name, join) for name in sorted(further)}

    how = "by position" if by_position else "by their ids"
    findings = (*offered.findings, *_findings(joined))
    sources = (comparisons(run, columns, of_key) for run in uniform_runs(with_columns(keys, added)))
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
    options: ReadOptions, key: Table, scores: Table, by_position: bool, filters_first: bool
) -> tuple[ReadOptions, FurtherOptions]:
    """Return the options for the key, and those for the scores."""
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

    tested = {each: split_condition(each)[0] for each in options.where}
    in_scores = {
        condition: name
        for condition, name in tested.items()
        if name != "score" and not has_column(key, name) and has_column(scores, name)
    }
    of_scores["where"] = list(in_scores) if filters_first else []
    of_key["where"] = [each for each in tested if each not in of_scores["where"]]
    further = list(options.further) if isinstance(options, FurtherOptions) else []
    if not filters_first:
        further += in_scores.values()
    names = column_names(key).values()
    of_scores["further"] = tuple(
        name for name in further if not name.isdecimal() and not further_columns(names, name)
    )
    of_scores["loose_ids"] = False
    return replace(options, **of_key), FurtherOptions(**vars(options) | of_scores)


def _refuse_several_files(keys: Sequence[Table], tables: Sequence[Table]) -> None:
    for files in (tables, keys):
        if len(files) > 1:
            raise InputError(
                f"{files[0].name} and {files[1].name}: scores without ids are joined by position, "
                "and several files have no sure order. Name one file of scores and one key."
            )


def _pairs_of(keys: Sequence[Table], columns: Sequence[Column]) -> Source:
    """The columns are the probe's, the reference's, and perhaps the probe's channel."""
    titles = [keys[0].describe_column(column) for column in columns]
    parts = [part.through(partial(_pairs, titles)) for key in keys for part in key.slices(columns)]
    if not parts:
        raise InputError(f"{keys[0].name}: holds no trials. Check that it is the right key.")
    return Source(parts, np.float32, f"{titles[1]} and {titles[0]}", origins_of(keys))


def _pairs(titles: Sequence[str], chunks: Iterator[Chunk]) -> Iterator[Batch]:
    cleaners, speller = list(map(id_cleaner, titles)), Speller(loose=False)

    def batch(chunk: Chunk) -> Batch:
        cells = zip(cleaners, chunk.fields, strict=True)
        probes, references, *channels = (clean(ids) for clean, ids in cells)
        if channels:
            probes = with_channel(probes, *channels)
        scores = np.zeros(chunk.rows, np.float32)
        return Batch(scores, speller("probe", probes), speller("reference", references))

    return converted(batch, chunks)


def _nothing_joined(job: Job, wanted: Source, offered: Source) -> InputError:
    def example(source: Source) -> str:
        batch = first_batch(job, source)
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
            "trial counts as a failed comparison, unless it is left out for another reason."
        )
        yield Finding.of("trials_without_score", message)
    if joined.unused:
        message = f"The audit leaves out {plural(joined.unused, 'score')} that no trial asks for."
        yield Finding.of("scores_without_trial", message)
