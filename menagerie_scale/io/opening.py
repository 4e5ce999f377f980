"""From whatever the user named to one `Source`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from menagerie_scale.errors import InputError
from menagerie_scale.findings import settled
from menagerie_scale.io import dataset, keyed_values, layouts
from menagerie_scale.io.columns import SideOptions
from menagerie_scale.io.combining import combine
from menagerie_scale.io.containers import gather, open_files
from menagerie_scale.io.model import Source
from menagerie_scale.io.rows.comparisons import uniform_runs
from menagerie_scale.options import MeaningOptions, ReadOptions
from menagerie_scale.runtime.running import Runtime


def open_source(
    inputs: Sequence[object],
    options: ReadOptions,
    runtime: Runtime,
    meaning: MeaningOptions | None = None,
) -> Source:
    """Plan to read the inputs, with what the user says of the scores added to what is known."""
    origins, files, tables = gather(inputs, runtime)
    imported, others = dataset.plan(files, origins, options, runtime)
    tables += open_files(others, options, runtime)
    dataset.refuse_orphans(tables)
    source = combine(imported + layouts.plan(tables, options, runtime), origins)
    source = replace(source, findings=tuple(settled(source.findings, options.accept, source.name)))
    return _with_meaning(source, options, meaning or MeaningOptions())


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
    origins, files, tables = gather(inputs, runtime)
    # An imported dataset is read as plain Parquet here, but it must still be whole.
    _, others = dataset.plan(files, origins, ReadOptions(), runtime)
    # The two names show which row of a text file is the header.
    tables += open_files(files, SideOptions(**vars(options), wanted=(value, by)), runtime)
    loose = {file.name for _, file in others}
    dataset.refuse_orphans([table for table in tables if table.name in loose])
    sources = [
        keyed_values.plan(group, value, by, options)
        for _, same_names in groupby(tables, lambda table: (table.names, list(table.keys)))
        for group in uniform_runs(list(same_names))
    ]
    return combine(sources, origins)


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
            f"'{source.polarity}', which contradicts --polarity {meaning.polarity}. Leave it out."
        )
    return replace(
        source,
        polarity=source.polarity if meaning.polarity == "auto" else meaning.polarity,
        symmetric=source.symmetric or meaning.symmetric,
        symmetry_is_claimed=source.symmetry_is_claimed
        or (meaning.symmetric and not source.symmetric),
        sample_ids=source.sample_ids if reading.sample_ids == "auto" else reading.sample_ids,
    )
