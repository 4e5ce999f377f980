"""The command that tries remedies."""

from typing import Any

import click

from menagerie_scale.analyses.groups.options import GroupOptions
from menagerie_scale.cli.declared import DeclaredOption, HeadedCommand, declared_options
from menagerie_scale.cli.output import EXIT_STATUS, Output, output_options, run_into_folder
from menagerie_scale.options import MeaningOptions, ReadOptions, RunOptions
from menagerie_scale.tools.improve.options import ImproveOptions

_STEM = "menagerie-improvements"


@click.command("improve", cls=HeadedCommand, epilog=EXIT_STATUS)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--fuse",
    cls=DeclaredOption,
    heading=ImproveOptions.heading,
    metavar="OTHER",
    multiple=True,
    help="Another matcher's scores of the same comparisons, read with the same options. "
    "Repeatable.",
)
@declared_options(ImproveOptions, GroupOptions, ReadOptions, MeaningOptions, RunOptions)
@output_options(_STEM, "improvements.json")
def improve_command(sources: tuple[str, ...], **options: Any) -> None:
    """Try remedies, and rank them by their measured gain.

    Z-, T- and S-norm, subject thresholds and fusion are each fitted on half of the subjects, and
    measured on the others. A finished audit's folder stands for its scores, its options for
    reading them, and its threshold.
    """
    from menagerie_scale.tools.improve.improvements import Improvements
    from menagerie_scale.tools.improve.improving import improve

    output = Output.taken_from(options)
    # A flag that was not typed must not override an audit's.
    options = {name: value for name, value in options.items() if value is not False and value != ()}
    run_into_folder(Improvements, lambda: improve(*sources, **options), _STEM, output)
