"""Click options from the declarations in `options`, and help that groups them under headings."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import click

from menagerie_scale.options import Options, flag_name

Command = TypeVar("Command", bound=Callable[..., Any])

_OTHER_HEADING = "Output"


class DeclaredOption(click.Option):
    def __init__(self, *arguments: Any, heading: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.heading = heading


class HeadedCommand(click.Command):
    """Lists each declared option under its group's docstring, and the rest as output."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                heading = getattr(parameter, "heading", _OTHER_HEADING)
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)


def declared_options(*groups: type[Options]) -> Callable[[Command], Command]:
    """Add the groups' options to a command. Values reach it as typed, for the groups to check."""

    def decorate(command: Command) -> Command:
        for group, declared in reversed([(g, each) for g in groups for each in fields(g)]):
            about, default = declared.metadata, declared.default
            if about["python_only"]:
                continue
            shown = "" if default is False or default in (None, ()) else f" Default: {default}."
            command = click.option(
                flag_name(declared.name),
                cls=DeclaredOption,
                heading=group.__doc__ or "Options",
                # Not False, which makes the value optional and so a negative number an option.
                is_flag=default is False or None,
                multiple=default == (),
                metavar="|".join(about["choices"]) or about["metavar"],
                help=about["help"] + shown,
            )(command)
        return command

    return decorate
