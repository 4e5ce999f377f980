"""A section of a page: paragraphs, tables and pictures."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from menagerie_scale.report.wording.table import Table


class Picture(NamedTuple):
    svg: str
    caption: str


def picture(drawing: Any, caption: str) -> Picture | None:
    """Take a `Drawing`, or None where there was nothing to draw."""
    return Picture(drawing.inline_svg(caption), caption) if drawing else None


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
        return [b for b in self.blocks if (b.rows if isinstance(b, Table) else b)]
