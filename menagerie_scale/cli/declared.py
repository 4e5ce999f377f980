"""Click options from the declarations in `options`."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import click

from menagerie_scale.options import Options, flag_name

Command = TypeVar("Command", bound=Callable[..., Any])


def declared_options(*groups: type[Options]) -> Callable[[Command], Command]:
    """Add the groups' options to a command. Values reach it as typed, for the groups to check."""

    def decorate(command: Command) -> Command:
        for declared in reversed([declared for group in groups for declared in fields(group)]):
            about, default = declared.metadata, declared.default
            if not about["help"]:
                continue
            shown = "" if default is False or default in (None, ()) else f" Default: {default}."
            command = click.option(
                flag_name(declared.name),
                is_flag=default is False,
                multiple=default == (),
                metavar="|".join(about["choices"]) or about["metavar"],
                help=about["help"] + shown,
            )(command)
        return command

    return decorate
