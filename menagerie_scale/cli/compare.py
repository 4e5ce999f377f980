"""`menagerie compare`."""

import click

from menagerie_scale.cli.output import destination, refuse_key_in, show_saved


@click.command("compare")
@click.argument("audits", metavar="DIR DIR...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    help="Folder or URL for the results. An earlier comparison there is replaced, an audit never. "
    "Default: the first free menagerie-comparison[-N].",
)
@click.option(
    "--name",
    "names",
    metavar="NAME",
    multiple=True,
    help="What to call a system: once for each audit, in order. Default: the folders' names.",
)
@click.option(
    "--key",
    "--pseudonymize",
    metavar="KEYFILE",
    help="Pseudonymize, under this key, those of the audits that have real ids.",
)
@click.option("--json", "as_json", is_flag=True, help="Print comparison.json, not the summary.")
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@click.option("--quiet", is_flag=True, help="Show no summary.")
def command(
    audits: tuple[str, ...],
    output: str | None,
    names: tuple[str, ...],
    key: str | None,
    as_json: bool,
    no_report: bool,
    quiet: bool,
) -> None:
    """Set finished audits of the same population side by side.

    Shows over which range of FMR each system is better, whether the same people stay animals, and
    whether the systems fail the same people.
    """
    from menagerie_scale.io.serial import to_json
    from menagerie_scale.tools.compare.comparing import compare
    from menagerie_scale.tools.compare.saving import check_destination, save
    from menagerie_scale.tools.compare.summary import styled_summary

    report = not no_report
    with destination(output, "menagerie-comparison", check_destination, report=report) as folder:
        refuse_key_in(folder, key)
        comparison = compare(*audits, names=names or None, key=key)
        save(comparison, folder, report=report)
    if as_json:
        click.echo(to_json(comparison.to_dict()), nl=False)
    if not quiet:
        if not as_json:
            click.echo(styled_summary(comparison) + "\n")
        show_saved(folder, report=report, err=as_json)
