"""Where the commands put their results, and how they print them."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from menagerie_scale.errors import InputError
from menagerie_scale.text import listing, visible

if TYPE_CHECKING:
    from menagerie_scale.runtime.location import Location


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


def warn_of_real_ids(folder: "Location", *, report: bool) -> None:
    """A folder with pseudonyms is meant to be handed on, but a user's files are never removed."""
    from menagerie_scale.io.folders import marked_files
    from menagerie_scale.results.saving import audit_files

    if kept := [file.name for file in marked_files(folder) if file.name not in audit_files(report)]:
        warning = (
            f"{folder} still holds {listing(kept)}, copied or edited from an earlier audit. "
            "Check for real ids before you hand the folder on."
        )
        click.echo(f"menagerie: {visible(warning)}", err=True)


def show_saved(folder: "Location", *, report: bool, err: bool = False) -> None:
    from menagerie_scale.results.saving import REPORT

    advice = f"Open {folder / REPORT}" if report else f"Saved in {folder}"
    click.echo(click.style(visible(advice), bold=True), err=err)


class _Pipe(io.FileIO):
    """A reader that has left, as `head` does, changes neither the work nor the exit status."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def forgiving(stream: TextIO | Any) -> TextIO | Any:
    """Make a stream outlive its reader, and spell out characters that its encoding lacks."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream.isatty():
        stream.reconfigure(errors="backslashreplace")
        return stream
    pipe = _Pipe(stream.fileno(), "w", closefd=False)
    return io.TextIOWrapper(pipe, stream.encoding, "backslashreplace", write_through=True)
