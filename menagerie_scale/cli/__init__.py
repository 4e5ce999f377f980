"""The `menagerie` command. Each subcommand imports its machinery only when it runs."""

import atexit
import gc
import signal
import sys
from types import FrameType
from typing import NoReturn

import click

from menagerie_scale.errors import MenagerieError, RunError, redact
from menagerie_scale.terminal import printable
from menagerie_scale.version import __version__

from . import audit, demo, export, plot, simulate


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="menagerie")
def menagerie() -> None:
    """Audit a biometric system subject by subject."""


menagerie.add_command(audit.command)
menagerie.add_command(demo.command)
menagerie.add_command(export.command)
menagerie.add_command(plot.command)
menagerie.add_command(simulate.command)


def _stop(message: str, status: int) -> NoReturn:
    click.echo(f"menagerie: {printable(redact(message))}", err=True)
    sys.exit(status)


def _leave(number: int, frame: FrameType | None) -> NoReturn:
    """Unwind, so that scratch files and half-written folders are removed."""
    _stop("stopped.", 128 + number)


def main() -> None:
    # Imports make a great many objects and no garbage: searching them costs 0.2 s a run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGINT, _leave)
    signal.signal(signal.SIGTERM, _leave)
    try:
        menagerie(prog_name="menagerie")
    except MenagerieError as error:
        _stop(str(error), error.exit_status)
    except Exception as error:
        _stop(f"the run failed: {type(error).__name__}: {error}", RunError.exit_status)
