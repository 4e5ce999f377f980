"""`menagerie simulate`."""

import shlex
from typing import Any

import click

from menagerie_scale.cli.declared import HeadedCommand, declared_options
from menagerie_scale.options import RunOptions
from menagerie_scale.text import printable
from menagerie_scale.tools.simulate.options import SimulationOptions


@click.command("simulate", cls=HeadedCommand)
@click.option("-o", "--output", metavar="DATASET", required=True, help="Folder or URL to write.")
@declared_options(SimulationOptions, RunOptions)
def command(output: str, **options: Any) -> None:
    """Write seeded synthetic scores of any size."""
    from menagerie_scale.tools.simulate.writing import simulate

    written = simulate(output, **options)
    if not options["quiet"]:
        audit = ["menagerie", "audit", written.folder, *["--symmetric"] * written.symmetric]
        summary = f"Wrote {written.rows:,} comparisons of {written.subjects:,} subjects."
        click.echo(printable(f"{summary} To audit them:\n  {shlex.join(audit)}"))
