"""Ranked lists under pseudonyms, with no trace of the order of the real ids.

That order settled ties, and so also which of several equals made the end of a full list.
"""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from itertools import groupby
from typing import Any

from menagerie_scale.findings import Finding


def reordered(
    entries: Sequence[Any], standing: Callable[[Any], object], full: int, name: str
) -> tuple[tuple[Any, ...], list[Finding]]:
    """Put equals in the order of their pseudonyms. A full list with ties loses its last equals."""
    runs = [list(equals) for _, equals in groupby(entries, standing)]
    # Entries that never tie within the list are taken not to tie across its end.
    if len(runs) < len(entries) == full:
        runs.pop()
    if entries and not runs:
        message = (
            f"A full list of the {name} ties for first place. It is withheld, since the choice "
            "among equals would betray the order of the real ids. An audit without "
            "--pseudonymize shows it."
        )
        return (), [Finding("withheld_ties", message, changes_answer=False)]
    return in_order_of_names([entry for run in runs for entry in run], standing), []


def in_order_of_names(entries: Sequence[Any], standing: Callable[[Any], object]) -> tuple[Any, ...]:
    """Put equals in the order of their pseudonyms, in a list whose end parts no equals."""
    runs = (sorted(equals, key=_texts) for _, equals in groupby(entries, standing))
    return tuple(entry for run in runs for entry in run)


def _texts(entry: Any) -> tuple[str, ...]:
    return tuple(value for value in astuple(entry) if isinstance(value, str))
