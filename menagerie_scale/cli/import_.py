"""`menagerie import`."""

import shlex
from typing import Any

import click

from menagerie_scale.cli.declared import HeadedCommand, declared_options
from menagerie_scale.options import MeaningOptions, ReadOptions, RunOptions
from menagerie_scale.text import printable


@click.command("import", cls=HeadedCommand)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@declared_options(ReadOptions, MeaningOptions, RunOptions)
@click.option("-o", "--output", metavar="DATASET", required=True, help="Folder or URL to write.")
def command(sources: tuple[str, ...], output: str, **options: Any) -> None:
    """Rewrite scores as Parquet that is quick to audit."""
    from menagerie_scale.tools.importing import import_scores

    imported = import_scores(*sources, output=output, **options)
    if options["quiet"]:
        return
    counts = (f"{name.replace('_', ' ')}: {count:,}" for name, count in imported.set_aside.items())
    noted = f" Noted in its manifest: {'; '.join(counts)}." if imported.set_aside else ""
    lines = [
        f"Read as {imported.read_as}.",
        f"Wrote {imported.rows:,} comparisons.{noted} To audit them:",
        f"  {shlex.join(['menagerie', 'audit', imported.folder])}",
    ]
    click.echo(printable("\n".join(lines)))
