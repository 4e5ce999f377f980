"""The `menagerie` command. Each subcommand imports its machinery only when it runs."""

import atexit
import gc
import os
import signal
import sys
from types import FrameType
from typing import Any, NoReturn

import click

from menagerie_scale.cli import audit, datasets, finished, identify, improve
from menagerie_scale.cli.output import forgiving
from menagerie_scale.errors import InputError, MenagerieError, RunError, redact
from menagerie_scale.text import printable
from menagerie_scale.version import __version__


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, EOFError) as error:
            # Click would end with status 1, which says that a requirement failed.
            raise RunError(_unexpected(error)) from error


@click.group(
    cls=_Commands,
    commands=[
        *audit.COMMANDS,
        identify.identify_command,
        improve.improve_command,
        *finished.COMMANDS,
        *datasets.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with `menagerie demo`. `menagerie COMMAND --help` lists a command's options.",
)
@click.version_option(__version__, prog_name="menagerie")
def menagerie() -> None:
    """Audit a biometric system subject by subject."""


def _unexpected(error: Exception) -> str:
    return f"the run failed: {type(error).__name__}: {error}"


def _stop(message: str, status: int) -> NoReturn:
    click.echo(f"menagerie: {printable(redact(message))}", err=True)
    sys.exit(status)


def _stop_on_signal(number: int, frame: FrameType | None) -> NoReturn:
    """Unwind, so that scratch files and half-written folders are removed."""
    _stop("stopped.", 128 + number)


def main() -> None:
    # Imports make a great many objects and no garbage: searching them costs 0.2 s a run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Dask supplies the threads. OpenBLAS would start its own, which spin while it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGINT, _stop_on_signal)
    signal.signal(signal.SIGTERM, _stop_on_signal)
    sys.stdout = forgiving(sys.stdout)
    sys.stderr = forgiving(sys.stderr)
    try:
        sys.exit(menagerie(prog_name="menagerie", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(InputError.exit_status)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "menagerie"
        _stop(f"{error.format_message()} See `{command} --help`.", InputError.exit_status)
    except MenagerieError as error:
        command = f"\n\n  {error.advice.command(sys.argv[1:])}" if error.advice else ""
        _stop(error.command_message + command, error.exit_status)
    except Exception as error:
        _stop(_unexpected(error), RunError.exit_status)
