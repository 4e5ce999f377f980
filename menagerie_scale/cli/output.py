"""What the commands do with their results."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from menagerie_scale.errors import InputError
from menagerie_scale.text import printable, visible

if TYPE_CHECKING:
    from menagerie_scale.results.audit import AuditResult
    from menagerie_scale.runtime.location import Location

dataset_output = click.option(
    "-o", "--output", metavar="DATASET", required=True, help="Folder or URL to write."
)


@contextmanager
def destination(
    output: str | None, stem: str, check: Callable[..., None], *, report: bool
) -> Iterator["Location"]:
    """Choose the folder for the results, and refuse a bad one before the work starts."""
    from menagerie_scale.io.folders import first_free
    from menagerie_scale.runtime.location import Location

    if output is None:
        with first_free(stem) as folder:
            yield folder
    elif not output.strip():
        raise InputError("-o is empty. Name a folder, or leave the option out.")
    else:
        folder = Location.of(output)
        check(folder, report=report)
        yield folder


def refuse_key_in(folder: "Location", keyfile: str | None) -> None:
    if not (keyfile and folder.is_local):
        return
    if Path(keyfile).expanduser().resolve().is_relative_to(Path(folder.path).resolve()):
        raise InputError(
            f"{keyfile}: the key is inside the audit folder, and would be handed on with it. "
            "Keep it elsewhere, or name another folder with -o."
        )


def show_summary(result: "AuditResult") -> None:
    from menagerie_scale.report.summary import styled_summary

    click.echo(styled_summary(result) + "\n")


def show_saved(folder: "Location", *, report: bool, err: bool = False) -> None:
    from menagerie_scale.results.saving import REPORT

    advice = f"Open {folder / REPORT}" if report else f"Saved in {folder}"
    click.echo(click.style(visible(advice), bold=True), err=err)


def show_dataset(summary: str, *audit_arguments: str) -> None:
    command = shlex.join(["menagerie", "audit", *audit_arguments])
    click.echo(printable(f"{summary} To audit them:\n  {command}"))
