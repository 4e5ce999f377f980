"""The commands that read finished audits."""

from typing import Any

import click

from menagerie_scale.cli.declared import HeadedCommand, declared_options
from menagerie_scale.cli.output import Output, run_into_folder, verbose_option
from menagerie_scale.options import ReadOptions, RunOptions
from menagerie_scale.text import visible


# An id may start with a hyphen.
@click.command("subject", context_settings={"ignore_unknown_options": True})
@click.argument("audit", metavar="DIR")
@click.argument("subject_id", metavar="ID")
@click.option(
    "--key",
    "--pseudonymize",
    metavar="KEYFILE",
    help="The key of a pseudonymized audit, to find the subject by their real id.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def subject_command(audit: str, subject_id: str, key: str | None, as_json: bool) -> None:
    """Describe one subject of a finished audit in plain words."""
    from menagerie_scale.io.output.serial import to_json
    from menagerie_scale.tools.subject.describing import subject
    from menagerie_scale.tools.subject.summary import styled_summary

    portrait = subject(audit, subject_id, key=key)
    click.echo(to_json(portrait.to_dict()).rstrip() if as_json else styled_summary(portrait))


@click.command("errors", cls=HeadedCommand)
@click.argument("audit", metavar="DIR")
@click.argument("sources", metavar="[SOURCE...]", nargs=-1)
@click.option("--subject", "subject_id", metavar="ID", help="Only this subject's errors.")
@click.option("-o", "--output", metavar="FILE", help="Write all the errors, as .csv or .parquet.")
@click.option(
    "--key",
    "--pseudonymize",
    metavar="KEYFILE",
    help="The key of a pseudonymized audit. With a key, only pseudonyms are shown and written.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the counts and the worst as JSON.")
@declared_options(ReadOptions, RunOptions, renamed={"subject": "--subject-column"})
def errors_command(
    audit: str,
    sources: tuple[str, ...],
    subject_id: str | None,
    output: str | None,
    key: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """List the false matches and false non-matches of a finished audit, worst first.

    It reads the audit's sources again, with the audit's options. Name them only if they have moved,
    or if the audit is pseudonymized. Scores that have changed are refused.
    """
    from menagerie_scale.io.output.serial import to_json
    from menagerie_scale.results.errors.finding import find_errors
    from menagerie_scale.results.errors.reopening import recorded_sources
    from menagerie_scale.results.finished import FinishedAudit
    from menagerie_scale.tools import errors as shown

    finished = FinishedAudit.of(audit)
    file = None
    if output is not None:
        file = shown.check_destination(output, sources or recorded_sources(finished.provenance))
    errors = find_errors(finished, sources, subject_id, key, options)
    if file is not None:
        shown.write(errors, file)
    if as_json:
        click.echo(to_json(shown.document(errors)), nl=False)
    elif not options["quiet"]:
        click.echo(shown.styled_summary(errors, file))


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
    help="What to call a system: once for each audit, in order. Default: the folders' names, "
    "or numbers under pseudonyms.",
)
@click.option(
    "--key",
    "--pseudonymize",
    "pseudonymize",
    metavar="KEYFILE",
    help="Pseudonymize, under this key, those of the audits that have real ids.",
)
@click.option(
    "--memory-limit",
    metavar="SIZE",
    help="Memory for the whole run. Default: 75% of the machine's or container's.",
)
@click.option("--json", "as_json", is_flag=True, help="Print comparison.json, not the summary.")
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@click.option("--quiet", is_flag=True, help="Show no summary.")
@verbose_option
def compare_command(
    audits: tuple[str, ...], names: tuple[str, ...], memory_limit: str | None, **options: Any
) -> None:
    """Set finished audits side by side, of the same subjects or others.

    Shows over which range of FMR each system is better, whether the same people stay animals, and
    whether the systems fail the same people.
    """
    from menagerie_scale.tools.compare.comparing import compare
    from menagerie_scale.tools.compare.comparison import Comparison

    output = Output.taken_from(options)
    key = output.keyfile
    run_into_folder(
        Comparison,
        lambda: compare(*audits, names=names or None, key=key, memory_limit=memory_limit),
        "menagerie-comparison",
        output,
    )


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
def plot_command(audit: str, kind: str, output: str | None) -> None:
    """Draw the figures of a finished audit, one file each."""
    from menagerie_scale.results.audit import load
    from menagerie_scale.results.saving import audit_folder, save_plots
    from menagerie_scale.runtime.location import Location

    result = load(audit)
    drawings = result.plot.all()
    folder = Location.of(output) if output else audit_folder(audit)
    files = {f"{name}.{kind}": drawing.writer(kind) for name, drawing in drawings.items()}
    save_plots(result, folder, files)
    for name in files:
        click.echo(visible(str(folder / name)))


@click.command("export")
@click.argument("audit", metavar="DIR")
@click.option("-o", "--output", metavar="FILE", help="Default: subjects.csv in the audit's folder.")
def export_command(audit: str, output: str | None) -> None:
    """Write the subject table of a finished audit as CSV."""
    from menagerie_scale.results.audit import load
    from menagerie_scale.results.saving import SUBJECTS_CSV, audit_folder, export_csv
    from menagerie_scale.runtime.location import Location

    file = Location.of(output) if output else audit_folder(audit) / SUBJECTS_CSV
    export_csv(load(audit).subjects, file)
    click.echo(visible(str(file)))


COMMANDS = [subject_command, errors_command, compare_command, plot_command, export_command]
