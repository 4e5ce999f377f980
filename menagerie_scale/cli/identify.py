"""The command that measures searches of a gallery."""

from typing import Any

import click

from menagerie_scale.analyses.by_options import ByOptions
from menagerie_scale.cli.audit import spare_unused_imports
from menagerie_scale.cli.declared import HeadedCommand, declared_options
from menagerie_scale.cli.output import EXIT_STATUS, Output, output_options, run_into_folder
from menagerie_scale.options import MeaningOptions, ReadOptions, RunOptions
from menagerie_scale.tools.identify.options import IdentifyOptions

_STEM = "menagerie-identification"


@click.command("identify", cls=HeadedCommand, epilog=EXIT_STATUS)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@declared_options(ReadOptions, MeaningOptions, IdentifyOptions, ByOptions, RunOptions)
@output_options(_STEM, "identification.json")
def identify_command(sources: tuple[str, ...], **options: Any) -> None:
    """Measure 1:N search: the CMC, FNIR and FPIR, larger galleries, and who causes the errors.

    The sources are whole scores, embeddings, or each search's candidates.
    """
    spare_unused_imports()
    from menagerie_scale.tools.identify.identifying import identify
    from menagerie_scale.tools.identify.result import IdentificationResult

    output = Output.taken_from(options)
    run_into_folder(IdentificationResult, lambda: identify(*sources, **options), _STEM, output)
