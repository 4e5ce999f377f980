"""What `compare` returns: the figures, with the ways to print, draw and save them."""

import os
from typing import TYPE_CHECKING

import click

from menagerie_scale.runtime.location import Location
from menagerie_scale.tools.compare.conclusion import headline
from menagerie_scale.tools.compare.result import ComparisonFigures
from menagerie_scale.tools.compare.saving import save
from menagerie_scale.tools.compare.summary import styled_summary

if TYPE_CHECKING:
    from menagerie_scale.tools.compare.plots import ComparisonPlots


class Comparison(ComparisonFigures):
    """Audits side by side, with the figures of comparison.json as attributes.

    Attributes
    ----------
    systems, pairs
        Each audit in the order given, and each pair of them.
    ranges
        The FMRs at which one system is better than all the others.
    findings
        What differs between the audits other than the system.
    subjects_in_all
        How many subjects every audit has.
    alpha, pseudonymized
        The smallest of the audits' false-alarm rates, and whether the ids are pseudonyms.
    """

    def save(self, folder: str | os.PathLike[str], *, report: bool = True) -> None:
        """Write comparison.json and report.html, replacing an earlier comparison there."""
        save(self, Location.of(folder), report=report)

    @property
    def plot(self) -> "ComparisonPlots":
        """Matplotlib figures, such as `comparison.plot.det()`."""
        # Imported late, here and below, since Matplotlib is slow to load.
        from menagerie_scale.tools.compare.plots import ComparisonPlots

        return ComparisonPlots(self)

    def _repr_html_(self) -> str:
        from menagerie_scale.tools.compare.report import notebook_html

        return notebook_html(self)

    def __str__(self) -> str:
        return click.unstyle(styled_summary(self))

    def __repr__(self) -> str:
        return f"<Comparison of {[system.name for system in self.systems]}: {headline(self)!r}>"
