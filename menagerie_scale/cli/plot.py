"""`menagerie plot`."""

import click

from menagerie_scale.text import visible


@click.command("plot")
@click.argument("audit", metavar="DIR")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["png", "pdf", "svg"], case_sensitive=False),
    default="png",
    help="Default: png.",
)
@click.option("-o", "--output", metavar="DIR", help="Folder for the files. Default: the audit's.")
def command(audit: str, kind: str, output: str | None) -> None:
    """Draw the figures of a finished audit, one file each."""
    from menagerie_scale.io.folders import publish
    from menagerie_scale.results.audit import load
    from menagerie_scale.results.saving import audit_folder
    from menagerie_scale.runtime.location import Location

    drawings = load(audit).plot.all()
    folder = Location.of(output) if output else audit_folder(audit)
    files = {f"{name}.{kind}": drawing.writer(kind) for name, drawing in drawings.items()}
    publish(folder, files)
    for name in files:
        click.echo(visible(str(folder / name)))
