"""What `audit` and `demo` do with their result."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from menagerie_scale.errors import InputError

if TYPE_CHECKING:
    from menagerie_scale.result import AuditResult
    from menagerie_scale.storage import Location


@contextmanager
def destination(output: str | None, stem: str, *, report: bool) -> Iterator["Location"]:
    """The folder for an audit that is about to run, known to be usable."""
    from menagerie_scale.folder import first_free
    from menagerie_scale.saving import check_destination
    from menagerie_scale.storage import Location

    if output is None:
        with first_free(stem) as folder:
            yield folder
    elif not output.strip():
        raise InputError("-o is empty. Name a folder, or leave the option out.")
    else:
        folder = Location.of(output)
        check_destination(folder, report=report)
        yield folder


def show(text: str, *, err: bool = False) -> None:
    """Print even where the stream's encoding lacks a character of some id."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)


def show_summary(result: "AuditResult") -> None:
    from menagerie_scale.summary import styled_summary

    show(styled_summary(result) + "\n")


def show_saved(folder: "Location", *, report: bool, err: bool = False) -> None:
    from menagerie_scale.saving import REPORT
    from menagerie_scale.wording.table import visible

    advice = f"Open {folder / REPORT}" if report else f"Saved in {folder}"
    show(click.style(visible(advice), bold=True), err=err)
