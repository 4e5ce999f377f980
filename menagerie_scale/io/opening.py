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
from menagerie_scale.io.inputs.listing import logs_and_others
from menagerie_scale.io.model import Source
from menagerie_scale.io.rows.comparisons import uniform_runs
from menagerie_scale.io.rows.where import folders_match
from menagerie_scale.io.rows.where_checks import unmatched_values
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
    keys: Sequence[Table] = (),
) -> Source:
    """Plan to read the inputs, with what the user says of the scores added to what is known.

    `side_files` hold no scores, although they may lie in the same folder. `keys` are the
    tables of --trials, whose columns --where may name too.
    """
    gathered = _without(side_files, gather_distinct(inputs, options, runtime))
    source = _plan_reading(gathered, options, runtime, plan, keys)
    return _with_meaning(source, options, meaning or MeaningOptions())


def _without(side_files: Sequence[File], gathered: Gathered) -> Gathered:
    apart = {file.identity for file in side_files}
    if not apart:
        return gathered
    files = [file for file in gathered.files if file.identity not in apart]
    others = [file for file in gathered.passed_over if file.identity not in apart]
    if not files and len(gathered.origins) == 1:
        files, others = logs_and_others(others)
    return gathered._replace(files=files, passed_over=others)


@retried
def _plan_reading(
    gathered: Gathered, options: ReadOptions, runtime: Runtime, plan: Planner, keys: Sequence[Table]
) -> Source:
    """An outage can be retried here, since streams have been copied to scratch by now."""
    opened, manifests = _open(gathered, options, runtime)
    datasets: dict[dataset.Manifest, list[Table]] = {}
    loose: list[Table] = []
    for table in opened:
        if table.name in manifests and not keys:  # Joined to a key, it is only plain Parquet.
            datasets.setdefault(manifests[table.name], []).append(table)
        else:
            loose.append(table)
    # If --where leaves no folder, the files are needed to say what values there are.
    loose = [table for table in loose if folders_match(table, options)] or loose
    findings = check_files(gathered, loose, options, runtime)
    sources = []
    for manifest, parts in datasets.items():
        sources += dataset.plan(parts, manifest, options, runtime)
    source = combine(sources + plan(gathered.frames + loose, options, runtime), gathered.origins)
    doubts = unmatched_values([*gathered.frames, *opened, *keys], options, runtime)
    accepted = settled([*findings, *source.findings, *doubts], options.accept, source.name)
    return replace(source, findings=tuple(accepted))


def _open(
    gathered: Gathered, options: ReadOptions, runtime: Runtime
) -> tuple[list[Table], dict[str, dataset.Manifest]]:
    """Open the files, of which any imported dataset must be whole."""
    manifests = dataset.manifests_of(gathered.files, gathered.origins)
    tables = open_files(gathered.files, options, runtime)
    for table in tables:
        if table.name not in manifests:
            dataset.refuse_orphan(table)
    return tables, manifests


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
    opened, _ = _open(gathered, side_options, runtime)
    check_files(gathered, opened, side_options, runtime)
    tables = gathered.frames + opened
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
