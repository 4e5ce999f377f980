"""What `compare` returns: the figures, with the ways to print, draw and save them."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from menagerie_scale.errors import InputError
from menagerie_scale.io.folders import Writer, check_writable, publish
from menagerie_scale.io.serial import to_json
from menagerie_scale.report.terminal import passage, tabulated
from menagerie_scale.results.saving import COMPARISON, FIGURES, REPORT, is_replaceable
from menagerie_scale.runtime.location import Location
from menagerie_scale.text import listing, plural
from menagerie_scale.tools.compare import tables
from menagerie_scale.tools.compare.conclusion import (
    FUSION_LIMITS,
    conclusion,
    headline,
    pair_conclusion,
)
from menagerie_scale.tools.compare.result import ComparisonFigures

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


def check_destination(folder: Location, *, report: bool) -> None:
    """Refuse now what `save` would refuse after the work."""
    check_writable(folder, [COMPARISON, REPORT] if report else [COMPARISON], is_replaceable)
    if folder.fs.exists((folder / FIGURES).path):
        raise InputError(
            f"{folder}: it holds an audit, whose {REPORT} a comparison would replace. "
            "Name another folder with -o."
        )


def save(comparison: Comparison, folder: Location, *, report: bool) -> None:
    check_destination(folder, report=report)
    files: dict[str, Writer] = {}
    if report:
        from menagerie_scale.tools.compare.report import report_html

        files[REPORT] = lambda stream: stream.write(report_html(comparison).encode())
    files[COMPARISON] = lambda stream: stream.write(to_json(comparison.to_dict()).encode())
    publish(folder, files, lambda old: old.name == REPORT and is_replaceable(old), is_replaceable)


def styled_summary(comparison: ComparisonFigures) -> str:
    """With escape codes, which `click.echo` drops unless it writes to a terminal."""
    return "\n\n".join(filter(None, _blocks(comparison)))


def _blocks(comparison: ComparisonFigures) -> Iterator[str]:
    names = [system.name for system in comparison.systems]
    short = tables.short_names(comparison)
    shared = plural(comparison.subjects_in_all, "subject")
    yield passage(f"Comparison of {len(names)} audits", [f"{listing(names)} share {shared}."])
    yield passage("Read this first", [caveat.message for caveat in comparison.findings])
    yield passage(headline(comparison), conclusion(comparison))
    yield tabulated(tables.systems_table(comparison))
    yield tabulated(tables.fnmr_table(comparison))
    if len(names) > 2:
        yield tabulated(tables.ranges_table(comparison))
    yield tabulated(tables.verdicts_table(comparison))
    for pair in comparison.pairs:
        if len(comparison.pairs) > 1:
            yield passage(f"{pair.first} and {pair.second}", pair_conclusion(pair))
        yield tabulated(tables.corner_table(pair, short))
        yield tabulated(tables.animals_table(pair, short))
        yield tabulated(tables.correlations_table(pair))
        yield tabulated(tables.errors_table(pair, short))
        yield tabulated(tables.lasting_table(pair, most=5))
    yield passage("On fusion", [FUSION_LIMITS])
