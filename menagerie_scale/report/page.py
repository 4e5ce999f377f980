"""A self-contained page made of sections. Users' text stays text in it."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeGuard

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from menagerie_scale.io.folders import MARK
from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.canvas import Drawing
from menagerie_scale.report.wording.table import Table
from menagerie_scale.text import visible
from menagerie_scale.version import __version__


class Picture(NamedTuple):
    svg: Markup
    caption: str


def picture(drawing: Drawing | None, caption: str) -> Picture | None:
    return Picture(Markup(drawing.inline_svg(caption)), caption) if drawing else None


Block = str | Table | Picture | None
"""Text is a paragraph. None, and a table without rows, are left out."""


class Section(NamedTuple):
    title: str
    lead: str
    blocks: Sequence[Block]

    @property
    def anchor(self) -> str:
        return "-".join(self.title.lower().replace(":", "").split())

    @property
    def shown(self) -> list[Block]:
        return [block for block in self.blocks if (block.rows if _is_table(block) else block)]


def _is_table(block: Block) -> TypeGuard[Table]:
    return isinstance(block, Table)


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
    environment.tests["table"] = _is_table
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(palette=palette, mark=MARK, version=__version__)
    return environment


def fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def render(
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    template: str = "page.html",
    **values: Any,
) -> str:
    """Sections that have nothing to show are left out."""
    shown = [section for section in sections if section.shown]
    return fill(template, title=title, subtitle=subtitle, sections=shown, **values)
