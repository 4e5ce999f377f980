"""A self-contained page made of sections. Users' text stays text in it."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from menagerie_scale.io.output.marks import MARK
from menagerie_scale.report.plots import palette
from menagerie_scale.report.view import Section
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.report.wording.table import Table
from menagerie_scale.text import visible
from menagerie_scale.version import __version__

_CHARACTERS_ACROSS_PAPER = 135
_LONGEST_UNBROKEN_CELL = 18


def _column_parts(table: Table) -> list[list[int]]:
    """A table too wide for paper is set in parts, each of which repeats its first column."""
    columns, characters = list(range(len(table.columns))), 0
    for heading, *cells in zip(table.headings, *table.cells, strict=True):
        longest = max(len(text) for text in [*heading.split(), *(cell.text for cell in cells)])
        characters += min(longest, _LONGEST_UNBROKEN_CELL) + 2
    parts = math.ceil(characters / _CHARACTERS_ACROSS_PAPER)
    if table.sortable or parts == 1:
        return [columns]
    # Columns go in twos, which keeps each figure beside its interval.
    twos = list(range(1, len(columns) - 1, 2))
    starts = twos[:: math.ceil(len(twos) / parts)]
    return [[0, *range(start, stop)] for start, stop in pairwise([*starts, len(columns)])]


def _prose(text: str) -> Markup:
    """An option is set as code, so that no line breaks between its hyphens."""
    escaped = str(escape(visible(text)))
    return Markup(re.sub(r"(?<![^ (])--[a-z-]{2,24}", r"<code>\g<0></code>", escaped))


def _split_at_ids(text: str, subject_ids: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Yield the pieces of a text, each with the subject whom it names, if any.

    The ids are sought in order, because two long ones can read alike once shortened.
    """
    done = 0
    for subject_id in subject_ids:
        in_quotes = re.escape(quoted(subject_id)) + "|" + re.escape(f"'{subject_id}'")
        if found := re.compile(in_quotes).search(text, done):
            yield text[done : found.start() + 1], None
            yield found[0][1:-1], subject_id
            yield found[0][-1], None
            done = found.end()
    yield text[done:], None


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("menagerie_scale.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        visible=visible, prose=_prose, split_at_ids=_split_at_ids, column_parts=_column_parts
    )
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(longest_unbroken_cell=_LONGEST_UNBROKEN_CELL)
    environment.globals.update(palette=palette, mark=MARK, version=__version__)
    # A page may override these. `named_in` gives the subjects whom each finding's message names.
    environment.globals.update(in_notebook=False, named_in={})
    return environment


def fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def render(
    title: str, subtitle: str, sections: Sequence[Section], template: str, **values: Any
) -> str:
    """Sections that have nothing to show are left out."""
    shown = [section for section in sections if section.shown]
    return fill(template, title=title, subtitle=subtitle, sections=shown, **values)
