"""`menagerie audit`."""

from typing import Any

import click

from menagerie_scale.cli.declared import declared_options
from menagerie_scale.options import AnalysisOptions, MeaningOptions, ReadOptions, RunOptions


@click.command("audit")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@declared_options(ReadOptions, MeaningOptions, AnalysisOptions, RunOptions)
def command(sources: tuple[str, ...], **options: Any) -> None:
    """Audit the scores in files, folders, globs or URLs."""
    from menagerie_scale.auditing import audit

    audit(*sources, **options)
