"""A self-contained page made of sections. Users' text stays text in it."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from menagerie_scale.io.output.marks import MARK
from menagerie_scale.report.plots import palette
from menagerie_scale.report.view import Section
from menagerie_scale.report.wording.table import Table
from menagerie_scale.text import visible
from menagerie_scale.version import __version__

_MOST_COLUMNS, _COLUMNS_IN_PART = 11, 8


def _column_parts(table: Table) -> list[list[int]]:
    """A table too wide for paper is set in parts, each of which repeats its first column."""
    columns = list(range(len(table.columns)))
    if table.sortable or len(columns) <= _MOST_COLUMNS:
        return [columns]
    # The last part takes in a column that would stand alone.
    starts = columns[1:-1:_COLUMNS_IN_PART]
    return [[0, *columns[start:stop]] for start, stop in pairwise([*starts, len(columns)])]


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
    environment.filters["column_parts"] = _column_parts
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
