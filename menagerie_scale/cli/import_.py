"""`menagerie import`."""

from typing import Any

import click

from menagerie_scale.cli.declared import HeadedCommand, declared_options
from menagerie_scale.cli.output import dataset_output, show_dataset
from menagerie_scale.options import MeaningOptions, ReadOptions, RunOptions


@click.command("import", cls=HeadedCommand)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@declared_options(ReadOptions, MeaningOptions, RunOptions)
@dataset_output
def command(sources: tuple[str, ...], output: str, **options: Any) -> None:
    """Rewrite scores as Parquet that is quick to audit."""
    from menagerie_scale.tools.importing import import_scores

    imported = import_scores(*sources, output=output, **options)
    if options["quiet"]:
        return
    summary = f"Read as {imported.read_as}.\nWrote {imported.rows:,} comparisons."
    counts = [f"{name.replace('_', ' ')}: {count:,}" for name, count in imported.set_aside.items()]
    if counts:
        summary += f" Noted in its manifest: {'; '.join(counts)}."
    show_dataset(summary, imported.folder)
