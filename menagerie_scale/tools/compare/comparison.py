"""What `compare` returns: the figures, with the ways to print, draw and save them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from menagerie_scale.report.terminal import NO_BLANK_LINES, Blocks, Cut, joined, passage, tabulated
from menagerie_scale.report.view import Overview, Picture, Section
from menagerie_scale.results.saving import COMPARISON
from menagerie_scale.results.stored import StoredResult
from menagerie_scale.text import listing, plural
from menagerie_scale.tools.compare import tables
from menagerie_scale.tools.compare.conclusion import (
    FUSION_LIMITS,
    conclusion,
    headline,
    one_of_each_kind,
    pair_conclusion,
)
from menagerie_scale.tools.compare.result import ComparisonFigures, Pair

if TYPE_CHECKING:
    from menagerie_scale.tools.compare.plots import ComparisonPlots


class Comparison(ComparisonFigures, StoredResult):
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

    file_name = COMPARISON

    @property
    def plot(self) -> "ComparisonPlots":
        """Matplotlib figures, such as `comparison.plot.det()`."""
        # Imported late, here and below, since Matplotlib is slow to load.
        from menagerie_scale.tools.compare.plots import ComparisonPlots

        return ComparisonPlots(self)

    def summary_blocks(self) -> Blocks:
        names = [system.name for system in self.systems]
        shared = f"{listing(names)} share {plural(self.subjects_in_all, 'subject')}."
        return {
            "title": passage(f"Comparison of {len(names)} audits", [shared]),
            "caveats": passage("Read this first", [caveat.message for caveat in self.findings]),
            "conclusion": passage(headline(self), conclusion(self)),
            "systems": tabulated(tables.systems_table(self)),
            "rates": tabulated(tables.fnmr_table(self)),
            "ranges": tabulated(tables.ranges_table(self)) if len(names) > 2 else "",
            "verdicts": tabulated(tables.verdicts_table(self)),
            "pairs": joined(block for pair in self.pairs for block in self._pair_blocks(pair)),
            "fusion": passage("On fusion", [FUSION_LIMITS]),
        }

    def _pair_blocks(self, pair: Pair) -> Iterator[str]:
        short = tables.short_names(self)
        if len(self.pairs) > 1:
            yield passage(f"{pair.first} and {pair.second}", pair_conclusion(pair))
        yield tabulated(tables.rates_table(pair, short))
        if pair.shared_subjects:
            yield tabulated(tables.corner_table(pair, short))
            yield tabulated(tables.animals_table(pair, short))
            yield tabulated(tables.correlations_table(pair))
            yield tabulated(tables.errors_table(pair, short))
            yield tabulated(tables.lasting_table(pair, most=5))

    def summary_cuts(self) -> Iterator[Cut]:
        yield "pairs", ""
        yield "verdicts", ""
        yield "ranges", ""
        step = "Measure what fusion would gain: menagerie improve SCORES --fuse OTHER."
        yield "fusion", passage("Next step", [step]) if self.subjects_in_all else ""
        yield "conclusion", passage(headline(self), conclusion(self)[:2])
        yield "caveats", passage("Read this first", one_of_each_kind(self.findings))
        yield NO_BLANK_LINES
        yield "rates", ""
        yield "systems", ""

    def overview(self) -> Overview:
        from menagerie_scale.tools.compare.report import overview

        return overview(self)

    def sections(self) -> list[Section]:
        from menagerie_scale.tools.compare.report import sections

        return sections(self)

    def main_picture(self) -> Picture | None:
        from menagerie_scale.tools.compare.report import det

        return det(self)

    def __repr__(self) -> str:
        return f"<Comparison of {[system.name for system in self.systems]}: {headline(self)!r}>"
