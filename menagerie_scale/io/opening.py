"""From whatever the user named to one `Source`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from menagerie_scale.errors import InputError
from menagerie_scale.findings import settled
from menagerie_scale.io import dataset, keyed_values, layouts
from menagerie_scale.io.columns import SideOptions
from menagerie_scale.io.combining import combine
from menagerie_scale.io.files import File
from menagerie_scale.io.formats.detection import open_files
from menagerie_scale.io.inputs.gathering import Gathered, check_files, gather_distinct
from menagerie_scale.io.inputs.listing import LOG
from menagerie_scale.io.model import Source
from menagerie_scale.io.rows.comparisons import uniform_runs
from menagerie_scale.io.rows.where import in_matching_folders
from menagerie_scale.io.table import Table
from menagerie_scale.options import MeaningOptions, ReadOptions
from menagerie_scale.runtime.outages import retried
from menagerie_scale.runtime.running import Runtime

Planner = Callable[[Sequence[Table], ReadOptions, Runtime], list[Source]]


def open_source(
    inputs: Sequence[object],
    options: ReadOptions,
    runtime: Runtime,
    meaning: MeaningOptions | None = None,
    plan: Planner = layouts.plan,
    side_files: Sequence[File] = (),
) -> Source:
    """Plan to read the inputs, with what the user says of the scores added to what is known.

    `side_files` hold no scores, although they may lie in the same folder.
    """
    gathered = _without(side_files, gather_distinct(inputs, options, runtime))
    source = _plan_reading(gathered, options, runtime, plan)
    return _with_meaning(source, options, meaning or MeaningOptions())


def _without(side_files: Sequence[File], gathered: Gathered) -> Gathered:
    apart = {file.identity for file in side_files}
    if not apart:
        return gathered
    files = [(origin, file) for origin, file in gathered.files if file.identity not in apart]
    others = [file for file in gathered.passed_over if file.identity not in apart]
    if not files and len(gathered.origins) == 1:
        # With nothing else there, the logs must be what is meant.
        files = [(0, file) for file in others if LOG.fullmatch(file.location.name)]
        others = [file for file in others if (0, file) not in files]
    return gathered._replace(files=files, passed_over=others)


@retried
def _plan_reading(
    gathered: Gathered, options: ReadOptions, runtime: Runtime, plan: Planner
) -> Source:
    """This can be repeated, since streams have been copied to scratch by now."""
    if options.trials is None:
        imported, others = dataset.plan(gathered.files, gathered.origins, options, runtime)
        opened = open_files(others, options, runtime)
        dataset.refuse_orphans(opened)
    else:
        imported, opened = [], _open_as_plain(gathered, options, runtime)
    opened = in_matching_folders(opened, options)
    about_files = check_files(gathered, opened, options, runtime)
    sources = imported + plan(gathered.tables + opened, options, runtime)
    source = combine(sources, gathered.origins)
    findings = settled(about_files + source.findings, options.accept, source.name)
    return replace(source, findings=tuple(findings))


def _open_as_plain(gathered: Gathered, options: ReadOptions, runtime: Runtime) -> list[Table]:
    """An imported dataset is read as plain Parquet here, but it must still be whole."""
    _, others = dataset.plan(gathered.files, gathered.origins, ReadOptions(), runtime)
    opened = open_files(gathered.files, options, runtime)
    loose = {file.name for _, file in others}
    dataset.refuse_orphans([table for table in opened if table.name in loose])
    return opened


def open_columns(
    inputs: Sequence[object],
    value: str | int,
    by: str | int,
    options: ReadOptions,
    runtime: Runtime,
) -> Source:
    """Any table, with the column `value` as the score and `by` as both probe and reference.

    A row without a key gets a NaN score under another key, which need have no other scores.
    """
    value, by = str(value), str(by)
    # The two names show which row of a text file is the header.
    side_options = SideOptions(**vars(options), wanted=(value, by))
    gathered = gather_distinct(inputs, side_options, runtime)
    opened = _open_as_plain(gathered, side_options, runtime)
    check_files(gathered, opened, side_options, runtime)
    tables = gathered.tables + opened
    sources = [
        keyed_values.plan(group, value, by, options)
        for _, same_names in groupby(tables, lambda table: (table.names, list(table.keys)))
        for group in uniform_runs(list(same_names))
    ]
    return combine(sources, gathered.origins)


def refuse_unused_subject(source: Source, reading: ReadOptions) -> None:
    """Refuse --subject if the source has no use for it. Call this unless --groups has one."""
    if reading.subject is not None and not source.uses_subject_option:
        raise InputError(
            f"{source.origins[0].name}: has no use for --subject, which names a column of "
            "embeddings or of --groups. Name the subjects of scores with --probe and --reference."
        )


def _with_meaning(source: Source, reading: ReadOptions, meaning: MeaningOptions) -> Source:
    if "auto" not in (meaning.polarity, source.polarity) and meaning.polarity != source.polarity:
        raise InputError(
            f"{source.origins[0].name}: these scores are known to be of the kind "
            f"'{source.polarity}', which contradicts --polarity {meaning.polarity}, as given or "
            "taken from a baseline. Leave it out, or give the source's own."
        )
    return replace(
        source,
        polarity=source.polarity if meaning.polarity == "auto" else meaning.polarity,
        symmetric=source.symmetric or meaning.symmetric,
        symmetry_is_claimed=source.symmetry_is_claimed
        or (meaning.symmetric and not source.symmetric),
        sample_ids=source.sample_ids if reading.sample_ids == "auto" else reading.sample_ids,
    )
