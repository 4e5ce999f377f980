"""`menagerie simulate`."""

from typing import Any

import click

from menagerie_scale.cli.declared import HeadedCommand, declared_options
from menagerie_scale.cli.output import dataset_output, show_dataset
from menagerie_scale.options import RunOptions
from menagerie_scale.tools.simulate.options import SimulationOptions


@click.command("simulate", cls=HeadedCommand)
@dataset_output
@declared_options(SimulationOptions, RunOptions)
def command(output: str, **options: Any) -> None:
    """Write seeded synthetic scores of any size."""
    from menagerie_scale.tools.simulate.writing import simulate

    written = simulate(output, **options)
    if not options["quiet"]:
        summary = f"Wrote {written.rows:,} comparisons of {written.subjects:,} subjects."
        flags = ["--symmetric"] if written.symmetric else []
        show_dataset(summary, written.folder, *flags)
