"""The commands that run an audit."""

from typing import Any

import click

from menagerie_scale.analyses import parts
from menagerie_scale.cli.declared import HeadedCommand, declared_options
from menagerie_scale.cli.output import (
    EXIT_STATUS,
    Output,
    as_typed,
    destination,
    output_options,
    refuse_key_in,
    show_result,
    show_saved,
    verbose_option,
    warn_of_real_ids,
)
from menagerie_scale.options import (
    AnalysisOptions,
    MeaningOptions,
    Options,
    ReadOptions,
    RunOptions,
)

_STEM = "menagerie-audit"


def spare_unused_imports() -> None:
    """SciPy touches every name in NumPy, and so would load its Fortran tools, for 0.1 s."""
    import numpy as np

    vars(np).setdefault("f2py", None)


@click.command("audit", cls=HeadedCommand, epilog=EXIT_STATUS)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@declared_options(
    ReadOptions, MeaningOptions, AnalysisOptions, *parts("options", Options).values(), RunOptions
)
@output_options(_STEM, "audit.json")
def audit_command(sources: tuple[str, ...], **options: Any) -> None:
    """Audit the scores in files, folders, globs or URLs.

    Columns, format and polarity are recognized where they can be, so most audits need no option.
    """
    spare_unused_imports()
    from menagerie_scale.api import audit
    from menagerie_scale.results.saving import audit_files, check_destination, save

    output = Output.taken_from(options)
    with destination(output.folder, _STEM, check_destination, report=output.report) as folder:
        refuse_key_in(folder, output.keyfile)
        result = audit(*sources, **options)
        save(result, folder, report=output.report)
    if output.keyfile:
        warn_of_real_ids(folder, audit_files(report=output.report))
    show_result(result, folder, output)


@click.command("demo")
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    help="Folder for the results. Default: the first free menagerie-demo[-N].",
)
@verbose_option
def demo_command(output: str | None, verbose: bool) -> None:
    """Simulate a system with planted animals, and audit it."""
    from menagerie_scale.report.summary import short_summary, verbose_summary
    from menagerie_scale.report.terminal import passage, tabulated
    from menagerie_scale.results.saving import check_destination, save
    from menagerie_scale.tools.demo import run_demo

    with destination(output, "menagerie-demo", check_destination, report=True) as folder:
        result, recovery = run_demo()
        save(result, folder, report=True)
    if verbose:
        click.echo(verbose_summary(result, as_typed(folder), ending=tabulated(recovery)))
    else:
        truth = passage(recovery.title, [recovery.notes[-1]])
        click.echo(short_summary(result, as_typed(folder), ending=truth))
    show_saved(folder, report=True)


COMMANDS = [demo_command, audit_command]
