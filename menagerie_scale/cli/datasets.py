"""The commands that write a dataset of scores."""

import shlex
from typing import Any

import click

from menagerie_scale.cli.declared import HeadedCommand, declared_options
from menagerie_scale.options import MeaningOptions, ReadOptions, RunOptions
from menagerie_scale.text import clipped, printable
from menagerie_scale.tools.simulate.options import SimulationOptions

dataset_output = click.option(
    "-o", "--output", metavar="DATASET", required=True, help="Folder or URL to write."
)


def show_dataset(summary: str, *audit_arguments: str) -> None:
    command = shlex.join(["menagerie", "audit", *audit_arguments])
    click.echo(printable(f"{summary} To audit them:\n  {command}"))


@click.command("import", cls=HeadedCommand)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@declared_options(ReadOptions, MeaningOptions, RunOptions)
@click.option(
    "--keep", metavar="COLUMN", multiple=True, help="A further column to store. Repeatable."
)
@dataset_output
def import_command(sources: tuple[str, ...], output: str, **options: Any) -> None:
    """Rewrite scores as Parquet that is quick to audit."""
    from menagerie_scale.tools.importing import import_scores

    imported = import_scores(*sources, output=output, **options)
    if options["quiet"]:
        return
    summary = f"Read as {imported.read_as}.\nWrote {imported.rows:,} comparisons."
    counts = [f"{name.replace('_', ' ')}: {count:,}" for name, count in imported.set_aside.items()]
    if counts:
        summary += f" Noted in its manifest: {'; '.join(counts)}."
    if imported.left_out:
        names = clipped(", ".join(imported.left_out), 80)
        summary += f" It lacks the other columns ({names}). For --by or --where, give --keep."
    show_dataset(summary, imported.folder)


@click.command("simulate", cls=HeadedCommand)
@dataset_output
@declared_options(SimulationOptions, RunOptions)
def simulate_command(output: str, **options: Any) -> None:
    """Write seeded synthetic scores of any size."""
    from menagerie_scale.tools.simulate.writing import simulate

    written = simulate(output, **options)
    if not options["quiet"]:
        summary = f"Wrote {written.rows:,} comparisons of {written.subjects:,} subjects."
        flags = ["--symmetric"] if written.symmetric else []
        show_dataset(summary, written.folder, *flags)


COMMANDS = [import_command, simulate_command]
