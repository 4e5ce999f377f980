"""`menagerie demo`."""

import click

from menagerie_scale.cli.output import destination, show_saved, show_summary


@click.command("demo")
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    help="Folder for the results. Default: the first free menagerie-demo[-N].",
)
def command(output: str | None) -> None:
    """Simulate a system with planted animals, and audit it."""
    from menagerie_scale.report.terminal import tabulated
    from menagerie_scale.results.saving import check_destination, save
    from menagerie_scale.tools.demo import run_demo

    with destination(output, "menagerie-demo", check_destination, report=True) as folder:
        result, recovery = run_demo()
        save(result, folder, report=True)
    show_summary(result)
    click.echo(tabulated(recovery) + "\n")
    show_saved(folder, report=True)
