"""A self-contained page made of sections. Users' text stays text in it."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from menagerie_scale.io.output.marks import MARK
from menagerie_scale.report.plots import palette
from menagerie_scale.report.view import Section
from menagerie_scale.report.wording.table import Table
from menagerie_scale.text import visible
from menagerie_scale.version import __version__


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("menagerie_scale.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["visible"] = visible
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(palette=palette, mark=MARK, version=__version__)
    return environment


def fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def render(
    title: str, subtitle: str, sections: Sequence[Section], template: str, **values: Any
) -> str:
    """Sections that have nothing to show are left out."""
    shown = [section for section in sections if section.shown]
    return fill(template, title=title, subtitle=subtitle, sections=shown, **values)
