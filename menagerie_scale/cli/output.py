"""Where the commands put their results, and how they print them."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import click

from menagerie_scale.cli.declared import Command
from menagerie_scale.errors import InputError
from menagerie_scale.text import listing, printable, visible

if TYPE_CHECKING:
    from menagerie_scale.results.audit import AuditResult
    from menagerie_scale.results.stored import StoredResult
    from menagerie_scale.runtime.location import Location


EXIT_STATUS = "Exit status: 0 done, 1 a --require failed, 2 bad input or usage, 3 the run failed."


verbose_option = click.option(
    "--verbose", is_flag=True, help="Print every table, and not just one screen."
)


def output_options(stem: str, file_name: str) -> Callable[[Command], Command]:
    """Add the options of a command that reads scores, and writes a folder of results."""
    options = [
        click.option(
            "-o",
            "--output",
            metavar="DIR",
            help="Folder or URL for the results. Earlier ones of this command are replaced. "
            f"Default: the first free {stem}[-N].",
        ),
        click.option(
            "--pseudonymize",
            metavar="KEYFILE",
            help="Replace ids by hashes under the secret in this file, and drop paths, in every "
            "output.",
        ),
        verbose_option,
        click.option(
            "--json", "as_json", is_flag=True, help=f"Print {file_name} instead of the summary."
        ),
        click.option("--no-report", is_flag=True, help="Write neither report.html nor a plot."),
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


class Output(NamedTuple):
    """What a command's options say about saving and showing its result."""

    folder: str | None
    report: bool
    as_json: bool
    verbose: bool
    quiet: bool
    keyfile: str | None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Output":
        """Remove those options that the Python function does not take."""
        return cls(
            folder=options.pop("output"),
            report=not options.pop("no_report"),
            as_json=options.pop("as_json"),
            verbose=options.pop("verbose"),
            quiet=options["quiet"],
            keyfile=options["pseudonymize"],
        )


def run_into_folder(
    kind: type["StoredResult"], run: Callable[[], "StoredResult"], stem: str, output: Output
) -> None:
    """Check the folder, do the work, and save and show its result."""
    with destination(output.folder, stem, kind.check_destination, report=output.report) as folder:
        refuse_key_in(folder, output.keyfile)
        result = run()
        result.save(folder, report=output.report)
    if output.keyfile:
        written = [kind.file_name, *kind.side_names]
        warn_of_real_ids(folder, [*written, "report.html"] if output.report else written)
    show_result(result, folder, output)


def show_result(result: "StoredResult | AuditResult", folder: "Location", output: Output) -> None:
    """Print the JSON or the summary, and end with status 1 if a requirement failed."""
    from menagerie_scale.io.output.serial import to_json

    shows_summary = not (output.as_json or output.quiet)
    if output.as_json:
        click.echo(to_json(result.to_dict()), nl=False)
    if shows_summary:
        click.echo(result.styled_summary(verbose=output.verbose, folder=as_typed(folder)))
    if not output.quiet:
        show_saved(folder, report=output.report, err=output.as_json)
    failures = result.failures()
    # Whoever watches a terminal has just read the reasons. A program finds them on standard error.
    if not (shows_summary and sys.stdout.isatty() and sys.stderr.isatty()):
        for failure in failures:
            click.echo(f"menagerie: {printable(failure)}", err=True)
    if failures:
        click.get_current_context().exit(1)


@contextmanager
def destination(
    output: str | None, stem: str, check: Callable[..., None], *, report: bool
) -> Iterator["Location"]:
    """Choose the folder for the results, and refuse a bad one before the work starts."""
    from menagerie_scale.io.output.folders import first_free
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


def warn_of_real_ids(folder: "Location", written: list[str]) -> None:
    """A folder with pseudonyms is meant to be handed on, but a user's files are never removed."""
    from menagerie_scale.io.output.folders import marked_files

    if kept := [file.name for file in marked_files(folder) if file.name not in written]:
        warning = (
            f"{folder} still holds {listing(kept)}, copied or edited from an earlier audit. "
            "Check for real ids before you hand the folder on."
        )
        click.echo(f"menagerie: {visible(warning)}", err=True)


def as_typed(location: "Location") -> str:
    """Leave out the working directory, which would make a line too long."""
    with suppress(FileNotFoundError):  # The working directory may have been deleted.
        return str(location).removeprefix(os.getcwd() + os.sep)
    return str(location)


def show_saved(folder: "Location", *, report: bool, err: bool = False) -> None:
    from menagerie_scale.results.saving import REPORT

    advice = f"Open {as_typed(folder / REPORT)}" if report else f"Saved in {as_typed(folder)}"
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
