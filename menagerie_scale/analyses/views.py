"""The figures of the analyses in an audit. Only the views of those that ran are imported."""

from collections.abc import Mapping
from typing import Any

from menagerie_scale.analyses import ANALYSES, EMPTY, part
from menagerie_scale.report.view import View
from menagerie_scale.stats.figures import Figures


def view_type(analysis: str) -> type[View[Any]]:
    found: type[View[Any]] = part(analysis, "view", View)
    return found


def views_of(figures: Figures) -> dict[str, View[Any]]:
    return {name: view_type(name)(own, figures) for name, own in figures.analyses.items() if own}


def with_absent(found: Mapping[str, Any]) -> dict[str, Any]:
    """Return the figures of every analysis, given those of the ones that ran."""
    absent = {name: EMPTY[name]() if name in EMPTY else None for name in ANALYSES}
    return absent | dict(found)
