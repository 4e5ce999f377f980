"""`menagerie audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from menagerie_scale.cli.declared import declared_options
from menagerie_scale.cli.output import destination, show_saved, show_summary
from menagerie_scale.errors import InputError
from menagerie_scale.options import AnalysisOptions, MeaningOptions, ReadOptions, RunOptions

if TYPE_CHECKING:
    from menagerie_scale.storage import Location


@click.command("audit")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    help="Folder or URL for the results. An earlier audit there is replaced. "
    "Default: the first free menagerie-audit[-N].",
)
@declared_options(ReadOptions, MeaningOptions, AnalysisOptions, RunOptions)
@click.option(
    "--pseudonymize",
    metavar="KEYFILE",
    help="Replace ids by hashes under the secret in this file, and drop paths, in every output.",
)
@click.option("--json", "as_json", is_flag=True, help="Print audit.json instead of the summary.")
@click.option("--no-report", is_flag=True, help="Write neither report.html nor zoo.png.")
def command(
    sources: tuple[str, ...], output: str | None, as_json: bool, no_report: bool, **options: Any
) -> None:
    """Audit the scores in files, folders, globs or URLs."""
    with destination(output, "menagerie-audit", report=not no_report) as folder:
        from menagerie_scale.auditing import audit
        from menagerie_scale.saving import save
        from menagerie_scale.serial import to_json

        if keyfile := options["pseudonymize"]:
            _refuse_key_in(folder, keyfile)
        result = audit(*sources, **options)
        save(result, folder, report=not no_report)
    if as_json:
        click.echo(to_json(result.to_dict()), nl=False)
    if not options["quiet"]:
        if not as_json:
            show_summary(result)
        show_saved(folder, report=not no_report, err=as_json)


def _refuse_key_in(folder: "Location", keyfile: str) -> None:
    if folder.is_local and Path(keyfile).resolve().is_relative_to(Path(folder.path).resolve()):
        raise InputError(
            f"{keyfile}: the key is inside the audit folder, and would be handed on with it. "
            "Keep it elsewhere, or name another folder with -o."
        )
