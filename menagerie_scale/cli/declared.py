"""Click options from the declarations in `options`, and help that groups them under headings."""

from collections.abc import Callable, Mapping
from dataclasses import Field, fields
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
    """Lists each declared option under its group's heading, and the rest as output."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                heading = getattr(parameter, "heading", _OTHER_HEADING)
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)


def declared_options(
    *groups: type[Options], renamed: Mapping[str, str] = {}
) -> Callable[[Command], Command]:
    """Add the groups' options to a command. Values reach it as typed, for the groups to check.

    `renamed` gives another flag to a keyword, where the command has its own use for the usual one.
    """

    def decorate(command: Command) -> Command:
        # Click lists first the option that was added last.
        headings = {declared: group.heading for group in groups for declared in fields(group)}
        for declared, heading in reversed(headings.items()):
            if not declared.metadata["python_only"]:
                flag = renamed.get(declared.name, flag_name(declared.name))
                command = _click_option(declared, flag, heading)(command)
        return command

    return decorate


def _click_option(declared: Field[Any], flag: str, heading: str) -> Callable[[Command], Command]:
    default = declared.default
    help = declared.metadata["help"]
    if default is not False and default not in (None, ()):
        help += f" Default: {default}."
    return click.option(
        flag,
        declared.name,
        cls=DeclaredOption,
        heading=heading,
        # With is_flag=False the value would be optional, and a negative number taken for an option.
        is_flag=True if default is False else None,
        multiple=default == (),
        metavar="|".join(declared.metadata["choices"]) or declared.metadata["metavar"],
        help=help,
    )
