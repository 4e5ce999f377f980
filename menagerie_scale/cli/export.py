"""`menagerie export`."""

import click

from menagerie_scale.text import visible


@click.command("export")
@click.argument("audit", metavar="DIR")
@click.option("-o", "--output", metavar="FILE", help="Default: subjects.csv in the audit's folder.")
def command(audit: str, output: str | None) -> None:
    """Write the subject table of a finished audit as CSV."""
    from menagerie_scale.results.audit import load
    from menagerie_scale.results.saving import SUBJECTS_CSV, audit_folder, export_csv
    from menagerie_scale.runtime.location import Location

    file = Location.of(output) if output else audit_folder(audit) / SUBJECTS_CSV
    export_csv(load(audit).subjects, file)
    click.echo(visible(str(file)))
